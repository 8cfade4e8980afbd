"""Compiles numba kernels, and runs them on torch's number of threads."""

import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch

from pyg_gcn.ops.backend import Array, as_array, is_forked
from pyg_gcn.ops.kernels.disk_cache import enable_disk_cache, source_digest

if numba.config.DISABLE_JIT:  # The kernels' vector operations do not exist in plain Python.
    raise ImportError("NUMBA_DISABLE_JIT is set")

# numba's fallback thread pool aborts the process on concurrent launches.
_pool_lock = threading.Lock()
_state = threading.local()
_kernel: Any = None  # Set in each copy of `_run_parts`.

# Reassociation lets sums vectorise; blanket fastmath would also lose NaN.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def allocating(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compiles a function that kernels call, and that may make arrays."""
    compile_ = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS, **options)
    return compile_(function)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same without reference counts, over which the threads would fight on each call."""
    return allocating(function, _nrt=False)


def _run_parts(parts: int, arguments: tuple[Any, ...]) -> None:
    # One part stays out of the pool: it is dead in a forked process, or held by another thread.
    if parts == 1:
        _kernel(0, 1, *arguments)
    else:
        for part in numba.prange(parts):
            _kernel(np.int64(part), parts, *arguments)


def _as_argument(argument: Any) -> Any:
    if not isinstance(argument, torch.Tensor):
        return argument
    if not argument.is_contiguous():  # Vector loads count from the first element.
        raise ValueError(f"Kernels take contiguous tensors, found the strides {argument.stride()}")
    return as_array(argument)


def threaded(function: Any) -> Callable[..., None]:
    """Compiles ``function(part, parts, ...)``. The result takes the rest, and runs every part."""
    # A copy of `_run_parts` under the kernel's name and file: numba cannot cache a closure.
    # It reads the source at that place, which must be the start of a function.
    own = function.__code__
    code = _run_parts.__code__.replace(
        co_filename=own.co_filename, co_firstlineno=own.co_firstlineno
    )
    scope = {**globals(), "_kernel": allocating(function), "__name__": function.__module__}
    runner = FunctionType(code, scope)
    # Names its cache files. Two releases of numba would overwrite each other's while they run.
    release = numba.__version__.replace(".", "_")
    runner.__qualname__ = f"{function.__name__}_{release}_{source_digest()}"
    compiled = numba.njit(parallel=True, no_cfunc_wrapper=True, **_OPTIONS)(runner)
    enable_disk_cache(compiled)

    def launch(*arguments: Any) -> None:
        arrays = tuple(_as_argument(argument) for argument in arguments)
        threads = torch.get_num_threads()
        parts = min(threads, numba.config.NUMBA_NUM_THREADS)
        if not is_forked() and getattr(_state, "parts", None) != parts:
            numba.set_num_threads(parts)
            torch.set_num_threads(threads)  # Starting numba's pool resets OpenMP's count.
            _state.parts = parts
        if parts > 1 and not is_forked() and _pool_lock.acquire(blocking=False):
            try:
                compiled(parts, arrays)
            finally:
                _pool_lock.release()
        else:
            compiled(1, arrays)

    return launch


@helper
def share(count: int, part: int, parts: int) -> tuple[int, int]:
    """The range of ``count`` items that belongs to one of ``parts`` workers."""
    return count * part // parts, count * (part + 1) // parts


@allocating
def aligned_empty(size: int, like: Array) -> Array:
    """Starts on a cache line, so that no vector load straddles two."""
    spare = np.empty(size + 64 // like.itemsize, like.dtype)
    skip = -np.int64(spare.ctypes.data) % 64 // like.itemsize
    return spare[skip : skip + size]
