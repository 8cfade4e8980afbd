"""The sparse product, its gradients, and the choice of its kernel."""

import functools
import os
import warnings
from typing import Any

import torch
from torch import Tensor

from pyg_gcn.ops.adjacency import Adjacency
from pyg_gcn.ops.backend import fits_cpu_kernels, is_eager, kernels
from pyg_gcn.ops.buffers import empty
from pyg_gcn.ops.normalize import check_edges
from pyg_gcn.ops.pattern import Pattern

_MIN_COMPILED_ENTRIES = 1 << 16  # Smaller graphs never wait for a compiler.
_MIN_COMPILED_WORK = 1 << 22  # Entries times width.
_MIN_READS_TO_PAD = 32
_LINE_BYTES = 64
_SUM = 0  # The mode of `torch.embedding_bag`.
_GATHER_ELEMENTS = 1 << 20


def spmm(adjacency: Adjacency, x: Tensor, bias: Tensor | None = None) -> Tensor:
    """``adjacency @ x + bias``, for ``x`` of shape ``[..., sources, width]``.

    Differentiable to any order in ``x``, ``bias`` and the adjacency's values. Half types are
    summed in float32.
    """
    if x.dim() < 2 or x.size(-2) != adjacency.shape[1]:
        raise ValueError(
            f"Expected features with a row for each of {adjacency.shape[1]} nodes, "
            f"found the shape {list(x.shape)}"
        )
    if x.device != adjacency.value.device:
        raise ValueError(
            f"The features are on {x.device}, but the graph on {adjacency.value.device}"
        )
    if bias is not None and (x.dim() > 2 or bias.shape != x.shape[1:]):
        return spmm(adjacency, x) + bias  # The kernels do not broadcast.
    if x.dim() > 2:
        nodes_first = x.movedim(-2, 0)
        out = spmm(adjacency, nodes_first.flatten(1)).unflatten(1, nodes_first.shape[1:])
        return out.movedim(0, -2).contiguous()
    adjacency = adjacency.for_features(x.dtype)
    return _product(adjacency, x, bias)


def _product(adjacency: Adjacency, x: Tensor, bias: Tensor | None) -> Tensor:
    adjacency.pattern.check_values(adjacency.value)  # The attribute may have been assigned to.
    if torch.is_grad_enabled() or not is_eager():
        return _Product.apply(x, adjacency.value, bias, adjacency)
    return _multiply(adjacency.pattern, adjacency.value.contiguous(), x.contiguous(), bias)


def pair_dot(x: Tensor, pairs: Tensor) -> Tensor:
    """``(x[pairs[0]] * x[pairs[1]]).sum(1)``, without either gathered matrix."""
    if x.dim() != 2:
        raise ValueError(f"Expected a row per node, found the shape {list(x.shape)}")
    check_edges(pairs, None, len(x), len(x))
    pattern, order = Pattern.from_coo(pairs[0], pairs[1], (len(x), len(x)))
    dots = _SampledDot.apply(x, x, Adjacency(pattern, x.new_empty(len(order))))
    return torch.empty_like(dots).index_copy(0, order.long(), dots)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, value: Tensor, bias: Tensor | None, adjacency: Adjacency
    ) -> Tensor:
        ctx.adjacency = adjacency
        if ctx.needs_input_grad[1]:
            ctx.save_for_backward(x)
        return _multiply(adjacency.pattern, value.contiguous(), x.contiguous(), bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        for_x, for_value, for_bias, _ = ctx.needs_input_grad
        return (
            _product(ctx.adjacency.t(keep_edges=False), grad, None) if for_x else None,
            _SampledDot.apply(grad, *ctx.saved_tensors, ctx.adjacency) if for_value else None,
            grad.sum(0) if for_bias else None,
            None,
        )


class _SampledDot(torch.autograd.Function):
    """``left[row] · right[col]`` for each entry: the gradient of the product's values."""

    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, adjacency: Adjacency) -> Tensor:
        ctx.adjacency = adjacency
        ctx.save_for_backward(left, right)
        dtype = adjacency.value.dtype
        left, right = (side.to(dtype).contiguous() for side in (left, right))
        return _sampled_dot(adjacency.pattern, left, right)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        weighted = ctx.adjacency.with_value(grad)
        return spmm(weighted, right), spmm(weighted.t(keep_edges=False), left), None


@functools.cache
def _suits_triton(device: torch.device) -> bool:
    """Triton supports NVIDIA's cards from Ampere on. Our kernel has not been tried on AMD's."""
    if os.environ.get("PYG_GCN_CUDA_KERNEL") == "cusparse" or torch.version.hip is not None:
        return False
    return torch.cuda.get_device_capability(device) >= (8, 0)


def _kernels_for(pattern: Pattern, x: Tensor) -> Any:
    """The module of our own kernels for this job, or ``None`` where torch's are used."""
    if x.is_cuda:
        return kernels("triton_sparse") if is_eager() and _suits_triton(x.device) else None
    return (
        kernels("sparse") if is_large(pattern, x) and fits_cpu_kernels(x) and is_eager() else None
    )


def is_large(pattern: Pattern, x: Tensor) -> bool:
    """Whether the product is worth waiting for a compiler."""
    entries, width = pattern.col.numel(), max(x.size(1), 16)  # A narrow row costs a cache line.
    return entries >= _MIN_COMPILED_ENTRIES and entries * width >= _MIN_COMPILED_WORK


def _multiply(pattern: Pattern, value: Tensor, x: Tensor, bias: Tensor | None) -> Tensor:
    if value.numel() == 0 or x.numel() == 0:
        out = x.new_zeros(pattern.shape[0], x.size(1))
    elif x.is_cuda and (compiled := _kernels_for(pattern, x)):
        return compiled.multiply(pattern, value, x, None if bias is None else bias.contiguous())
    elif x.dtype != value.dtype:
        wide_bias = None if bias is None else bias.to(value.dtype)
        return _multiply(pattern, value, x.to(value.dtype), wide_bias).to(x.dtype)
    elif compiled := _kernels_for(pattern, x):
        start = x.new_zeros(x.size(1)) if bias is None else bias.to(x.dtype).contiguous()
        out = empty(pattern.shape[0], x.size(1), dtype=x.dtype)
        compiled.multiply(pattern.rowptr, pattern.col, value, padded(pattern, x), start, out)
        return out
    elif fits_cpu_kernels(x) and x.dtype == torch.float32:
        # `F.embedding_bag`'s checks take as long as a small product. Detached, or it would prepare
        # its own backward pass.
        out, *_ = torch.embedding_bag(
            x.detach(), pattern.col, pattern.rowptr, False, _SUM, False, value.detach(), True
        )
    elif (fits_cpu_kernels(x) or x.is_cuda) and len(value) <= pattern.shape[0] * len(x):
        # cuSPARSE refuses more entries than cells, which repeats in a tiny graph can give.
        with torch.autocast(x.device.type, enabled=False):
            out = _as_torch_csr(pattern, value) @ x
    else:
        messages = value.unsqueeze(1) * x.index_select(0, pattern.col)
        out = x.new_zeros(pattern.shape[0], x.size(1)).index_add(0, pattern.row(), messages)
    return out if bias is None else out.add_(bias)


def padded(pattern: Pattern, x: Tensor) -> Tensor:
    """``x`` with rows of whole cache lines, if each is read often enough to repay the copy."""
    per_line, width = _LINE_BYTES // x.itemsize, x.size(1)
    is_aligned = width % per_line == 0 or per_line % width == 0
    if is_aligned or pattern.col.numel() < _MIN_READS_TO_PAD * len(x):
        return x
    wide = empty(len(x), -(-width // per_line) * per_line, dtype=x.dtype)
    wide[:, :width] = x
    return wide


def _sampled_dot(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    if compiled := _kernels_for(pattern, left):
        out = left.new_empty(pattern.col.numel())
        compiled.sampled_dot(pattern.rowptr, pattern.col, left, right, out)
        return out
    # In pieces, so that no edges × features tensor exists.
    step = max(1, _GATHER_ELEMENTS // max(1, left.size(1)))
    pieces = zip(pattern.row().split(step), pattern.col.split(step), strict=True)
    return torch.cat([(left[row] * right[col]).sum(1) for row, col in pieces])


@functools.cache
def _use_up_beta_warning() -> None:
    """Torch warns once per process that CSR is in beta, which our callers did not ask for."""
    with warnings.catch_warnings(action="ignore"):
        torch.zeros(1, 1, device="cpu").to_sparse_csr()


def _as_torch_csr(pattern: Pattern, value: Tensor) -> Tensor:
    _use_up_beta_warning()
    return torch.sparse_csr_tensor(
        pattern.rowptr, pattern.col, value, pattern.shape, check_invariants=False
    )
