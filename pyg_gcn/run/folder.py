"""The run folder. Files are written beside their places and moved in only when all are whole."""

import contextlib
import itertools
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from pyg_gcn.config.schema import Config
from pyg_gcn.errors import InputError

CONFIG, MODEL, METRICS = "config.yaml", "model.safetensors", "metrics.json"
PREDICTIONS, EMBEDDINGS = "predictions.csv", "embeddings.parquet"
TRIALS = "trials.csv"
_FILES = [
    CONFIG,
    MODEL,
    PREDICTIONS,
    EMBEDDINGS,
    "graph.png",
    "embedding.png",
    "curves.png",
    "report.html",
    TRIALS,
    METRICS,
]
_WORK = ".unfinished"


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another "
            "place. What was there is unchanged"
        ) from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of ``path`` once it is whole and on the disk."""
    temporary = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            _flush(temporary)
            temporary.replace(path)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


class RunFolder:
    """``work`` holds checkpoints and staged files until the run is finished."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / _WORK

    @classmethod
    def claim(cls, config: Config, force: bool, resume: bool) -> "RunFolder":
        folder = cls(Path(config.out) if config.out else _default_path(config, resume))
        taken = [name for name in _FILES if (folder.path / name).exists()]
        has_checkpoint = any(folder.work.glob("*.*"))
        if taken and not force:
            raise InputError(
                f"{folder.path} already holds {taken[0]}. Choose another `out`, or pass --force "
                "to replace the run"
            )
        if has_checkpoint and not (resume or force):
            raise InputError(
                f"{folder.path} holds an unfinished run. Pass --resume to continue it, or --force "
                "to start again"
            )
        with writing(folder.path):
            if not resume:
                shutil.rmtree(folder.work, ignore_errors=True)
            folder.work.mkdir(parents=True, exist_ok=True)
        return folder

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        staged = self.work / "files"
        try:
            with writing(self.path):
                shutil.rmtree(staged, ignore_errors=True)
                staged.mkdir()
                yield staged
                for path in staged.iterdir():
                    _flush(path)
                for name in _FILES:
                    if (staged / name).exists():
                        (staged / name).replace(self.path / name)
                    else:
                        (self.path / name).unlink(missing_ok=True)
                shutil.rmtree(self.work)
        finally:
            shutil.rmtree(staged, ignore_errors=True)

    def tidy(self) -> None:
        """Removes what a failed run made, unless it holds a checkpoint."""
        with contextlib.suppress(OSError):
            self.work.rmdir()
            if self.path != Path.cwd():
                self.path.rmdir()


def _default_path(config: Config, resume: bool) -> Path:
    """The next free ``runs/<source>-<number>``, or when resuming the last unfinished one."""
    name = (
        re.sub(r"\W+", "-", Path(config.data.source or "run").name.split(".")[0]).lower() or "run"
    )
    unfinished = [path.parent for path in Path("runs").glob(f"{name}-*/{_WORK}")] if resume else []
    if unfinished:
        return max(unfinished, key=lambda path: (len(path.name), path.name)).resolve()
    for number in itertools.count(1):
        path = Path("runs", f"{name}-{number}").resolve()
        with writing(path), contextlib.suppress(FileExistsError):
            path.mkdir(
                parents=True
            )  # Claims the name, even against a run that starts beside this one.
            return path
    raise AssertionError
