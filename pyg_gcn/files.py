"""Writes a file whole or not at all, and never over one that is needed."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyg_gcn.errors import InputError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a full disk or a missing permission into an :class:`InputError`."""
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
            flush(temporary)
            temporary.replace(path)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def is_among(path: Path, inputs: Iterable[Path]) -> bool:
    """Whether ``path`` is one of these files under any name, or a file in one of these folders."""
    if not path.exists():
        return False
    for given in inputs:
        if given.is_dir():
            files = [*given.iterdir(), *given.glob("raw/*")]
            if any(file.is_file() and path.samefile(file) for file in files):
                return True
        elif given.exists() and path.samefile(given):
            return True
    return False


def check_output(path: Path, inputs: Iterable[Path], *, force: bool) -> None:
    if is_among(path, inputs):
        raise InputError(f"{path} is an input, and would be lost. Choose another name")
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} exists, and would be lost. Choose another name, or pass --force")
