"""What this process can run, and how tensors reach compiled kernels."""

import functools
import importlib
import os
import warnings
from typing import Any

import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack

Array = NDArray[Any]

_FIRST_PROCESS = os.getpid()
_warned_topics: set[str] = set()


def is_forked() -> bool:
    return os.getpid() != _FIRST_PROCESS


def warn_once(topic: str, message: str) -> None:
    if topic not in _warned_topics:
        _warned_topics.add(topic)
        warnings.warn(message, RuntimeWarning, stacklevel=2)


@functools.cache
def kernels(name: str) -> Any:
    """The module ``ops.kernels.<name>``, or ``None`` where its compiler does not work."""
    try:
        return importlib.import_module(f"pyg_gcn.ops.kernels.{name}")
    except Exception as error:  # A broken compiler raises more than ImportError.
        compiler = "Triton" if name.startswith("triton") else "numba"
        warn_once(
            compiler,
            f"pyg_gcn cannot use {compiler} ({type(error).__name__}: {error}), "
            "so it runs on torch's operators, which can be slower on large graphs",
        )
        return None


def is_transformed() -> bool:
    """Whether ``torch.func`` or forward-mode differentiation is active."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def is_eager() -> bool:
    """Whether no tracer, compiler, transform or dispatch mode needs to see each operator."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or is_transformed():
        return False
    return torch._C._len_torch_dispatch_stack() == 0


def has_sparse_product(x: Tensor) -> bool:
    """Whether ``x`` is an ordinary tensor on a device that the sparse product supports."""
    ordinary = type(x) is Tensor or type(x) is torch.nn.Parameter
    return ordinary and (x.is_cpu or x.is_cuda) and x.is_floating_point()


def fits_cpu_kernels(x: Tensor) -> bool:
    """Whether ``x`` is a matrix that numba can read."""
    return (
        x.is_cpu
        and x.layout == torch.strided
        and x.dtype in (torch.float32, torch.float64)
        # Vectorised Jacobians send batched gradients, which have no memory of their own.
        and torch._C._has_storage(x)
    )


def is_plain_gradient(grad: Tensor) -> bool:
    """Whether kernels may take it: nothing will differentiate, batch or watch the backward pass."""
    return not torch.is_grad_enabled() and is_eager() and fits_cpu_kernels(grad)


def alias(tensor: Tensor) -> Tensor:
    """The same memory, under a storage that nothing else holds."""
    return torch.from_dlpack(to_dlpack(tensor.detach()))


def as_array(tensor: Tensor) -> Array:
    # `.numpy()` leaves a storage unresizable for good, and `np.from_dlpack` can be read-only.
    return alias(tensor).numpy()


def from_array(array: Array, dtype: DTypeLike) -> Tensor:
    """Shares the array's memory, unless it is strided, read-only or of another type."""
    if array.dtype != dtype or not (array.flags.c_contiguous and array.flags.writeable):
        array = array.astype(dtype, order="C")
    return torch.from_numpy(array)
