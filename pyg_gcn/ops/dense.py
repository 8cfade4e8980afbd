"""The product of node features with a weight matrix."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.ops.adjacency import AS_IT_IS, Adjacency
from pyg_gcn.ops.backend import alias, fits_cpu_kernels, is_eager, kernels
from pyg_gcn.ops.buffers import empty
from pyg_gcn.ops.cache import cached_sparse
from pyg_gcn.ops.sparse import spmm

_MIN_ROWS = 8192
_MIN_WORK = 1 << 20  # Multiplications.
_MIN_WORK_OF_FEW_ROWS = 1 << 27
_MAX_SIDE = 1024  # Past this a panel of the weights leaves the L1 cache, and BLAS is as fast.
_ROWS_PER_SUM = 2048
_MAX_SUMS = 64


def as_operand(x: Tensor | Adjacency) -> Tensor | Adjacency:
    """Torch sparse features as our own CSR, and anything else as it is."""
    if isinstance(x, Tensor) and x.layout != torch.strided and not x.requires_grad:
        return cached_sparse(x, AS_IT_IS, x.dtype)
    return x


def linear(x: Tensor | Adjacency, weight: Tensor, start: Tensor | None = None) -> Tensor:
    """``start + x @ weight.T`` for dense or sparse ``x``. ``start`` is a bias or a whole matrix."""
    x = as_operand(x)
    if isinstance(x, Adjacency):
        if x.shape[1] != weight.size(1):
            raise ValueError(f"Expected {weight.size(1)} features per node, found {x.shape[1]}")
        if start is None or start.dim() == 1:
            return spmm(x, weight.t(), start)
        return spmm(x, weight.t()).add_(start)
    if is_tall(x, weight) and _fits_kernel(start, x, weight):
        return _Linear.apply(x, weight, start)
    return F.linear(x, weight, start)


@functools.cache
def _has_wide_registers() -> bool:
    # Elsewhere, as on Apple's chips, the platform's BLAS has hardware that numba cannot reach.
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def is_tall_shape(rows: int, weight: Tensor) -> bool:
    work = rows * weight.numel()
    if rows >= _MIN_ROWS:
        return work >= _MIN_WORK
    return rows >= _ROWS_PER_SUM and work >= _MIN_WORK_OF_FEW_ROWS


def is_tall(x: Tensor, weight: Tensor) -> bool:
    """Whether our own kernels suit ``x @ weight.T``."""
    return (
        is_eager()  # First, as a tracer would record the comparisons of sizes.
        and x.dim() == 2
        and is_tall_shape(x.size(0), weight)
        and fits_dense_kernels(x, weight)
    )


def fits_dense_kernels(x: Tensor, weight: Tensor) -> bool:
    """Whether they can compute it, at any height."""
    return (
        x.dim() == weight.dim() == 2
        and x.size(1) == weight.size(1)
        and x.dtype == weight.dtype
        and fits_cpu_kernels(x)
        and has_dense_kernels(weight)
    )


def has_dense_kernels(weight: Tensor) -> bool:
    return (
        is_eager()
        and max(weight.shape) <= _MAX_SIDE
        and is_cpu_float32(weight)
        and not torch.is_autocast_enabled("cpu")
        and _has_wide_registers()
        and kernels("dense") is not None
    )


def _fits_kernel(start: Tensor | None, x: Tensor, weight: Tensor) -> bool:
    """The kernel neither broadcasts nor checks, so torch takes every other ``start``."""
    if start is None:
        return True
    has_shape = start.shape in ((len(weight),), (len(x), len(weight)))
    return has_shape and start.dtype == x.dtype and fits_cpu_kernels(start)


def fits_bias(bias: Tensor | None, weight: Tensor) -> bool:
    """Whether it is absent, or has a value for each output, of the type that the kernels read."""
    return bias is None or (bias.shape == weight.shape[:1] and is_cpu_float32(bias))


def is_cpu_float32(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32


def num_slices(rows: int, rows_per_sum: int) -> int:
    """It depends on the shape alone, so a sum has the same bits on any number of threads."""
    return min(_MAX_SUMS, 1 << (max(1, rows // rows_per_sum).bit_length() - 1))


def weight_gradient(grad: Tensor, x: Tensor) -> Tensor:
    """``grad.T @ x``."""
    if torch.is_grad_enabled() or not is_tall(grad, grad.new_empty(x.size(1), grad.size(1))):
        return grad.t() @ x
    sums = x.new_zeros(num_slices(len(x), _ROWS_PER_SUM), grad.size(1), x.size(1))
    kernels("dense").contract_rows(grad.contiguous(), x.contiguous(), sums)
    return sums.sum(0)


def multiply(x: Tensor, weight: Tensor, start: Tensor | None) -> Tensor:
    """The kernel of :func:`linear`, for inputs that fit it. Autograd does not see it."""
    out = empty(len(x), len(weight), dtype=x.dtype)
    first = x.new_zeros(len(weight)) if start is None else start
    first = first.reshape(-1, len(weight)).contiguous()
    kernels("dense").multiply(x.contiguous(), weight.t().contiguous(), first, out)
    return out


def needed_factors(
    x: Tensor, weights: Sequence[Tensor], for_x: bool, for_weights: bool
) -> list[Tensor | None]:
    """Each serves only the other's gradient. As in torch, one that is not kept may change."""
    return [x if for_weights else None, *(weight if for_x else None for weight in weights)]


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, start: Tensor | None) -> Tensor:
        ctx.save_for_backward(*needed_factors(x, [weight], *ctx.needs_input_grad[:2]))
        ctx.start_is_bias = start is not None and start.dim() == 1
        ctx.is_inner_residual = start is not None and start.dim() == 2 and not x.is_leaf
        return multiply(x, weight, start)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_start = ctx.needs_input_grad
        grad = grad.contiguous()
        grad_start = None
        if for_start:
            grad_start = grad.sum(0) if ctx.start_is_bias else grad
        grad_weight = weight_gradient(grad, x) if for_weight else None
        grad_x = linear(grad, weight.t()) if for_x else None
        if grad_x is not None and ctx.is_inner_residual and _can_add_into(grad_x):
            # Autograd adds the other branch in place only if our buffers do not hold the storage.
            grad_x = alias(grad_x)
        return grad_x, grad_weight, grad_start


def _can_add_into(grad: Tensor) -> bool:
    return not grad.requires_grad and is_eager() and fits_cpu_kernels(grad)
