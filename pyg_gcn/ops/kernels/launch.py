"""Compiles numba kernels, and runs them on torch's number of threads.

Each thread has a run of parts, and then takes those that others have left. So a slow core, such as
an efficiency core or a shared one, does not hold up the rest.
"""

import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic

from pyg_gcn.ops.backend import Array, as_array, is_forked
from pyg_gcn.ops.kernels.disk_cache import enable_disk_cache, source_digest

if numba.config.DISABLE_JIT:  # The kernels' vector operations do not exist in plain Python.
    raise ImportError("NUMBA_DISABLE_JIT is set")

# numba's fallback thread pool aborts the process on concurrent launches.
_pool_lock = threading.Lock()
_state = threading.local()
_kernel: Any = None  # Set in each copy of `_run_parts`.

_PARTS_PER_THREAD = 8
_MIN_PART_ROWS = 512  # To repay a part's set-up, such as copying the weights.
_COUNTER_STEP = 16  # Keeps the threads' counters in separate cache lines.

# Reassociation lets sums vectorise; blanket fastmath would also lose NaN.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def allocating(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compiles a function that kernels call, and that may make arrays."""
    compile_ = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS, **options)
    return compile_(function)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same without reference counts, over which the threads would fight on each call."""
    return allocating(function, _nrt=False)


@intrinsic
def _count_up(_: Any, counters: Any, index: Any) -> Any:
    """Adds 1 to a counter atomically, and gives what it was."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counters)(context, builder, arguments[0]).data
        one = context.get_constant(numba.int64, 1)
        return builder.atomic_rmw("add", builder.gep(data, [arguments[1]]), one, "monotonic")

    return numba.int64(counters, numba.intp), emit


@helper
def _next_part(taken: Array, thread: int, threads: int, each: int) -> int:
    """One that no thread has had yet, or -1. The thread's own come first, for its cache's sake."""
    for step in range(threads):
        owner = (thread + step) % threads
        part = _count_up(taken, owner * _COUNTER_STEP)
        if part < each:
            return owner * each + part
    return -1


def _run_parts(threads: int, each: int, taken: Array, arguments: tuple[Any, ...]) -> None:
    # One thread stays out of the pool: it is dead in a forked process, or held by another thread.
    if threads == 1:
        _kernel(0, 1, *arguments)
    else:
        for thread in numba.prange(threads):
            for _ in range(threads * each):
                part = _next_part(taken, np.int64(thread), threads, each)
                if part < 0:
                    break
                _kernel(part, threads * each, *arguments)


def _as_argument(argument: Any) -> Any:
    if not isinstance(argument, torch.Tensor):
        return argument
    if not argument.is_contiguous():  # Vector loads count from the first element.
        raise ValueError(f"Kernels take contiguous tensors, found the strides {argument.stride()}")
    return as_array(argument)


def threaded(function: Any, parts_per_thread: int = _PARTS_PER_THREAD) -> Callable[..., None]:
    """Compiles ``function(part, parts, array, ...)``.

    The result takes the arguments from ``array`` on, and runs every part. A short one has fewer.
    """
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
        wanted = torch.get_num_threads()
        threads = min(wanted, numba.config.NUMBA_NUM_THREADS)
        if not is_forked() and getattr(_state, "threads", None) != threads:
            numba.set_num_threads(threads)
            torch.set_num_threads(wanted)  # Starting numba's pool resets OpenMP's count.
            _state.threads = threads
        each = max(1, min(parts_per_thread, len(arrays[0]) // (threads * _MIN_PART_ROWS)))
        taken = np.zeros(threads * _COUNTER_STEP, np.int64)
        if threads > 1 and not is_forked() and _pool_lock.acquire(blocking=False):
            try:
                compiled(threads, each, taken, arrays)
            finally:
                _pool_lock.release()
        else:
            compiled(1, 1, taken, arrays)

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
