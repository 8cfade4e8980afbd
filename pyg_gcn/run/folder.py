"""The run folder. One job writes to it at a time, and replaces only a run's own files."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import filelock

from pyg_gcn.config.schema import Config
from pyg_gcn.errors import InputError
from pyg_gcn.files import is_among, writing
from pyg_gcn.run import names
from pyg_gcn.run.reading import recorded_files
from pyg_gcn.run.swap import Swap
from pyg_gcn.training.fit.checkpoint import kept_files

_WAIT_FOR_SWAP_SECONDS = 10


class FolderInUse(InputError):
    """Another job holds its lock."""


class RunFolder:
    """``planned`` are the files that a job will write, and ``inputs`` the paths that it reads."""

    def __init__(
        self, path: Path, planned: Sequence[str] = (), inputs: Sequence[Path] = ()
    ) -> None:
        self.path, self.planned, self.inputs = path, planned, inputs
        self.work = path / names.WORK
        self._swap = Swap(path)
        # The system releases it when its process ends, so a dead job's lock does not block.
        self._lock = filelock.FileLock(self.work / "lock")
        self._made: list[Path] = []

    def _acquire(self, seconds: float) -> None:
        with writing(self.path):
            self._made = [p for p in (self.path, *self.path.parents) if not p.exists()]
            self.work.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(timeout=seconds)
            except filelock.Timeout:
                raise FolderInUse(
                    f"Another job is writing to {self.path}. Wait for it, or choose another `out`"
                ) from None

    def claim(self, *, force: bool, resume: bool) -> None:
        """Locks the folder until :meth:`release`, and removes nothing from it."""
        self._acquire(0)
        try:
            self._check(force=force, resume=resume)
        except BaseException:
            self.release()
            raise

    def _check(self, *, force: bool, resume: bool) -> None:
        self._finish_swap()
        if (outgoing := self._outgoing()) and not force:
            advice = "Choose another `out`, or pass --force to replace the run"
            if kept_files(self.work):
                advice += ". To continue the unfinished job that was replacing it, add --resume"
            raise InputError(f"{self.path} already holds {outgoing[0]}. {advice}")
        if kept_files(self.work) and not (resume or force):
            raise InputError(
                f"{self.path} holds an unfinished run. Pass --resume to continue it, or --force "
                "to start again"
            )

    def _finish_swap(self) -> None:
        if self._swap.journal.exists():
            with writing(self.path):
                self._swap.finish()
            self._drop_checkpoints()

    def _drop_checkpoints(self) -> None:
        for path in [*kept_files(self.work), *self.work.glob(".*")]:  # And what a kill left torn.
            with contextlib.suppress(OSError):
                path.unlink()

    def _outgoing(self) -> list[str]:
        """The files of the run that is there. Raises if any other is in the way."""
        owned = [name for name in recorded_files(self.path) if os.path.lexists(self.path / name)]
        for name in (*owned, *self.planned):
            path = self.path / name
            if is_among(path, self.inputs):
                raise InputError(f"{path} is an input, and would be lost. Choose another `out`")
            if os.path.lexists(path) and (name not in owned or path.is_dir()):
                raise InputError(
                    f"{self.path} already holds {name}, which no run recorded as its own, so it is "
                    "never replaced. Move it, or choose another `out`"
                )
        return owned

    @contextlib.contextmanager
    def replacing_run(self) -> Iterator[Path]:
        """A folder whose files take the place of the old run's, once all are written."""
        try:
            with writing(self.path):
                yield self._swap.prepare()
                self._swap.commit(self._outgoing())
            self._drop_checkpoints()
        finally:
            self._swap.clear()

    def release(self) -> None:
        """Also removes the folders that this job made, if they hold nothing."""
        if not self._lock.is_locked:
            return
        with contextlib.suppress(OSError):
            Path(self._lock.lock_file).unlink()
        self._lock.release()
        with contextlib.suppress(OSError):
            for folder in (self.work, *self._made):
                folder.rmdir()

    def mend(self) -> None:
        """Finishes moving a run into place, if a job died while it did that."""
        if not self._swap.journal.exists():
            return
        try:
            self._acquire(_WAIT_FOR_SWAP_SECONDS)
            self._finish_swap()
        except InputError:
            if self._swap.journal.exists():  # Otherwise a live job has finished it meanwhile.
                raise
        finally:
            self.release()


def claim_folder(
    config: Config, planned: Sequence[str], inputs: Sequence[Path], *, force: bool, resume: bool
) -> RunFolder:
    """``out``, or else the next free ``runs/<source>-<number>``."""
    stem = Path(config.data.source or "run").name.split(".")[0]
    name = re.sub(r"\W+", "-", stem).lower() or "run"
    path = Path(config.out) if config.out else None
    if path is None and resume:
        unfinished = [work.parent for work in Path("runs").glob(f"{name}-*/{names.WORK}")]
        path = max(unfinished, key=lambda path: (len(path.name), path.name), default=None)
    if path is not None:
        folder = RunFolder(path.resolve(), planned, inputs)
        folder.claim(force=force, resume=resume)
        return folder
    for number in itertools.count(1):
        folder = RunFolder(Path("runs", f"{name}-{number}").resolve(), planned, inputs)
        if not os.path.lexists(folder.path):
            with contextlib.suppress(FolderInUse):  # A job that started beside this one was first.
                folder.claim(force=False, resume=False)
                return folder
    raise AssertionError
