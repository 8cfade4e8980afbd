"""Output buffers for the CPU kernels.

Faulting in fresh pages costs as much as the sparse product that fills them. So large buffers ask
Linux for huge pages, and a few freed ones are kept for the next call. They are torch's own
storages, as only those can be resized.
"""

import contextlib
import ctypes
import math
import mmap
import sys
import weakref

import torch
from torch import Tensor

MAX_IDLE_BYTES = 256 << 20
_MIN_BYTES = 256 << 10
_MIN_HUGE_BYTES = 4 << 20
_MAX_KEPT_BYTES = 64 << 20  # Past this nearly every page is a huge one, and faults are cheap.


class _Buffer:
    def __init__(self, size: int) -> None:
        self.storage = torch.UntypedStorage(size, device="cpu")
        if size >= _MIN_HUGE_BYTES:
            _ask_for_huge_pages(self.storage.data_ptr(), size)

    def holders(self) -> tuple[int, int]:
        """The references to the storage from tensors, and from Python."""
        return torch._C._storage_Use_Count(self.storage._cdata), sys.getrefcount(self.storage)

    def can_serve(self, size: int) -> bool:
        # Up to an eighth larger, so that mini-batches of similar size share buffers.
        if not size <= self.storage.nbytes() <= size + size // 8:
            return False
        # A tensor's memory can outlive it: in a detached tensor, an array or another process.
        if self.holders() != _NO_OTHER_HOLDERS:
            return False
        return self.storage.resizable() and not self.storage.is_shared()


_NO_OTHER_HOLDERS = _Buffer(1).holders()

# Oldest first. Only single dict operations touch it, as finalizers run on any thread at any time.
_idle: dict[int, _Buffer] = {}


def _ask_for_huge_pages(address: int, size: int) -> None:
    skip = -address % mmap.PAGESIZE
    with contextlib.suppress(AttributeError):  # Only Linux has them.
        advice = mmap.MADV_HUGEPAGE
        pages = ctypes.c_void_p(address + skip), ctypes.c_size_t(size - skip)
        ctypes.pythonapi.madvise(*pages, advice)


def release_buffers() -> None:
    """Gives the idle buffers back to the system."""
    _idle.clear()
    with contextlib.suppress(AttributeError):  # Only glibc has it, and keeps what is freed.
        ctypes.pythonapi.malloc_trim(0)


def _keep(buffer: _Buffer) -> None:
    if buffer.storage.nbytes() < _MIN_BYTES:  # Its user has shrunk it.
        return
    _idle[id(buffer)] = buffer
    total = 0
    for key, idle in reversed(_idle.copy().items()):
        total += idle.storage.nbytes()
        if total > MAX_IDLE_BYTES:
            _idle.pop(key, None)


def _take(size: int) -> _Buffer:
    for key, idle in reversed(_idle.copy().items()):  # The newest may still be in the cache.
        # Asked again once it is ours, as another thread may have used it in between.
        if idle.can_serve(size) and _idle.pop(key, None) is not None and idle.can_serve(size):
            return idle
    if size > _MAX_KEPT_BYTES:  # Memory matters most now, and small faults least.
        _idle.clear()
    return _Buffer(size)


def empty(*shape: int, dtype: torch.dtype) -> Tensor:
    """An uninitialised CPU tensor."""
    size = math.prod(shape) * dtype.itemsize
    if size < _MIN_BYTES:
        return torch.empty(shape, dtype=dtype, device="cpu")
    buffer = _take(size)
    # `torch.save` writes a whole storage, so no earlier result may linger behind this one.
    ctypes.memset(buffer.storage.data_ptr() + size, 0, buffer.storage.nbytes() - size)
    tensor = torch.empty(0, dtype=dtype, device="cpu")
    tensor.set_(buffer.storage, 0, shape, ())  # No strides means contiguous.
    if size <= _MAX_KEPT_BYTES:
        weakref.finalize(tensor, _keep, buffer).atexit = False
    return tensor
