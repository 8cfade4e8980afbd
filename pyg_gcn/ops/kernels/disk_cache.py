"""Keeps compiled kernels on disk. Trouble with the disk costs time, and never a run."""

import contextlib
import functools
import pickle
from importlib import resources
from typing import Any

import xxhash
from numba.core import caching, serialize

from pyg_gcn.ops.backend import warn_once


@functools.cache
def source_digest() -> str:
    """Changes with any file of this package. numba itself watches only a kernel's own file."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    sources = [file.read_bytes() for file in files if file.name.endswith(".py")]
    return xxhash.xxh3_64_hexdigest(b"".join(sources))


def enable_disk_cache(kernel: Any) -> None:
    try:
        kernel._cache = _ForgivingCache(kernel.py_func)
    except (RuntimeError, OSError) as error:  # No folder is writable.
        _warn("cannot be written", error)


def _warn(trouble: str, error: Exception) -> None:
    warn_once(
        "disk cache",
        f"numba's cache {trouble} ({type(error).__name__}: {error}), so pyg_gcn starts slower "
        "while it compiles its kernels again. NUMBA_CACHE_DIR chooses another folder",
    )


class _WithChecksum(caching.CompileResultCacheImpl):
    """Damaged machine code would load without an error, and then crash the process."""

    def reduce(self, result: Any) -> tuple[bytes, bytes]:
        content = serialize.dumps(super().reduce(result))
        return xxhash.xxh3_64_digest(content), content

    def rebuild(self, target_context: Any, payload: tuple[bytes, bytes]) -> Any:
        checksum, content = payload
        if xxhash.xxh3_64_digest(content) != checksum:
            raise ValueError("wrong checksum")
        return super().rebuild(target_context, pickle.loads(content))


class _ForgivingCache(caching.FunctionCache):
    _impl_class = _WithChecksum

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception as error:  # A damaged pickle can raise anything.
            with contextlib.suppress(OSError):
                self.flush()  # Or the new code could not be saved either.
            _warn("cannot be read", error)
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except Exception as error:
            _warn("cannot be written", error)
