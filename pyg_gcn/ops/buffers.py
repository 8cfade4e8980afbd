"""Output buffers for the CPU kernels.

Faulting in fresh pages costs as much as the sparse product that fills them. So buffers come from
NumPy, which asks Linux for huge pages, and a few freed ones are kept for the next call.
"""

import math
import weakref

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.ops.backend import Array

MAX_IDLE_BYTES = 256 << 20
_MIN_BYTES = 256 << 10
_MAX_KEPT_BYTES = 64 << 20  # Past this nearly every page is a huge one, and faults are cheap.
_CACHE_LINE = 64

# Oldest first. Only single dict operations touch it, as finalizers run on any thread at any time.
_idle: dict[int, Array] = {}


def release_buffers() -> None:
    _idle.clear()


def _keep(memory: Array) -> None:
    _idle[id(memory)] = memory
    total = 0
    for key, idle in reversed(_idle.copy().items()):
        total += idle.size
        if total > MAX_IDLE_BYTES:
            _idle.pop(key, None)


def _take(size: int) -> Array:
    for key, idle in reversed(_idle.copy().items()):  # The newest may still be in the cache.
        if idle.size == size and _idle.pop(key, None) is not None:
            return idle
    if size > _MAX_KEPT_BYTES:  # Memory matters most now, and small faults least.
        release_buffers()
    return np.empty(size, np.uint8)


def empty(*shape: int, dtype: torch.dtype) -> Tensor:
    """An uninitialised CPU tensor."""
    size = math.prod(shape) * dtype.itemsize
    if size < _MIN_BYTES:
        return torch.empty(shape, dtype=dtype, device="cpu")
    # Rounded up by at most an eighth, so that mini-batches of similar size share buffers.
    grain = 1 << (size.bit_length() - 4)
    memory = _take(-(-size // grain) * grain + _CACHE_LINE)
    skip = -memory.__array_interface__["data"][0] % _CACHE_LINE
    array = np.ndarray(shape, str(dtype).removeprefix("torch."), memory, skip)
    if size <= _MAX_KEPT_BYTES:
        weakref.finalize(array, _keep, memory).atexit = False
    return torch.from_numpy(array)
