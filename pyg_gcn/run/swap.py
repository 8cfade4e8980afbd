"""Puts a new run's files in the place of the old run's, so that a folder holds one of them whole.

The journal is written once the new files are on the disk. From then on, whoever next opens the
folder finishes the move, whatever stopped it.
"""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from pyg_gcn.files import flush, replacing
from pyg_gcn.run import names


class Swap:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.new, self.old = folder / names.WORK / "new", folder / names.WORK / "old"
        self.journal = folder / names.WORK / "swap.json"

    def prepare(self) -> Path:
        """An empty folder for the new files."""
        self.clear()
        self.new.mkdir()
        self.old.mkdir()
        return self.new

    def commit(self, outgoing: Iterable[str]) -> None:
        """On an error the old run is put back."""
        for path in self.new.iterdir():
            flush(path)
        plan = {"old": list(outgoing), "new": [path.name for path in self.new.iterdir()]}
        with replacing(self.journal) as path:
            path.write_text(json.dumps(plan), "utf-8")
        try:
            self.finish()
        except BaseException:
            if self.journal.exists():
                self._undo()
            raise

    def _plan(self) -> tuple[list[str], list[str]]:
        """A folder without a model is no run, so the model leaves first and arrives last."""
        plan = json.loads(self.journal.read_bytes())
        old, new = ([Path(name).name for name in plan[key]] for key in ("old", "new"))
        old.sort(key=lambda name: name != names.MODEL)
        new.sort(key=lambda name: name == names.MODEL)
        return old, new

    def finish(self) -> None:
        outgoing, incoming = self._plan()
        for name in outgoing:
            if not os.path.lexists(self.old / name):
                (self.folder / name).replace(self.old / name)
        for name in incoming:
            if (self.new / name).exists():
                (self.new / name).replace(self.folder / name)
        self.journal.unlink()
        self.clear()

    def _undo(self) -> None:
        outgoing, incoming = self._plan()
        for name in reversed(incoming):
            if not (self.new / name).exists():
                (self.folder / name).replace(self.new / name)
        for name in reversed(outgoing):
            if os.path.lexists(self.old / name):
                (self.old / name).replace(self.folder / name)
        self.journal.unlink()

    def clear(self) -> None:
        """Removes both runs' spare files, unless a move still needs them."""
        if not self.journal.exists():
            shutil.rmtree(self.new, ignore_errors=True)
            shutil.rmtree(self.old, ignore_errors=True)
