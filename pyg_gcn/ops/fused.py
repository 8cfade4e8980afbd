"""A convolution and its residual as one kernel forward and one backward.

Both passes aggregate first, so they keep nothing but the input, and write nothing but the result.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.ops.adjacency import Adjacency
from pyg_gcn.ops.backend import Array, as_array, is_plain_gradient, kernels
from pyg_gcn.ops.buffers import empty
from pyg_gcn.ops.dense import (
    fits_bias,
    fits_dense_kernels,
    is_cpu_float32,
    is_tall,
    needed_factors,
    num_slices,
)
from pyg_gcn.ops.sparse import is_large, padded, spmm

DENSE_PER_SPARSE = 8  # Dense multiplications that take as long as one sparse one.
_MIN_SLICE_ROWS = 256
_NOTHING = np.empty((0, 0), np.float32)


def can_fuse(adjacency: Adjacency, x: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    value = adjacency.value
    return (
        x.dim() == 2
        and (is_large(adjacency.pattern, x) or is_tall(x, weight))
        and fits_dense_kernels(x, weight)
        and x.size(0) == adjacency.shape[1]
        and min(*adjacency.shape, *weight.shape) > 0
        and fits_bias(bias, weight)
        and is_cpu_float32(value)
        and not value.requires_grad
        and kernels("fused") is not None
    )


def fused_convolve(
    adjacency: Adjacency, x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None
) -> Tensor:
    """``adjacency @ x @ weight.T + x @ residual.T + bias``, where :func:`can_fuse` holds."""
    weights = [weight] if residual is None else [weight, residual]
    return _Convolution.apply(adjacency, x, bias, *weights)


class _Sums(NamedTuple):
    """For each slice of the rows."""

    products: Array
    rows: Array


def _run(
    adjacency: Adjacency,
    x: Tensor,
    weight: Array,
    *,
    bias: Tensor | None = None,
    out: Tensor | None = None,
    right: Tensor | None = None,
    sums_rows: bool = False,
) -> _Sums:
    """Calls the kernel. Small arrays are NumPy's, whose calls cost a fraction of torch's."""
    pattern, (depth, width) = adjacency.pattern, weight.shape
    pattern.check_values(adjacency.value)  # The attribute may have been assigned to.
    slices = num_slices(pattern.shape[0], max(_MIN_SLICE_ROWS, 4 * depth))
    sums = _Sums(
        np.empty((slices, depth, 0 if right is None else width), np.float32),
        np.zeros((slices, x.size(1)), np.float32) if sums_rows else _NOTHING,
    )
    num_products = (out is not None) + (right is not None)
    kernels("fused").convolve(
        pattern.rowptr,
        pattern.col,
        adjacency.value.contiguous(),
        padded(pattern, x),
        x.size(1),
        np.ascontiguousarray(weight),
        np.zeros((1, width), np.float32) if bias is None else as_array(bias.contiguous())[None],
        _NOTHING if out is None else out,
        _NOTHING if right is None else right,
        *sums,
        num_products * depth * width // (x.size(1) * DENSE_PER_SPARSE),
    )
    return sums


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, adjacency: Adjacency, x: Tensor, bias: Tensor | None, *weights: Tensor
    ) -> Tensor:
        _, for_x, _, *for_weights = ctx.needs_input_grad
        ctx.adjacency, ctx.width = adjacency, x.size(1)
        ctx.save_for_backward(*needed_factors(x, weights, for_x, any(for_weights)))
        out = empty(adjacency.shape[0], weights[0].size(0), dtype=x.dtype)
        stacked = np.concatenate([as_array(weight).T for weight in weights])
        _run(adjacency, x.contiguous(), stacked, bias=bias, out=out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, *weights = ctx.saved_tensors
        _, for_x, for_bias, *for_weights = ctx.needs_input_grad
        transposed, grad = ctx.adjacency.t(keep_edges=False), grad.contiguous()
        if not is_plain_gradient(grad):
            spread = [spmm(transposed, grad), grad][: len(weights)]
            return (
                None,
                torch.cat(spread, dim=1) @ torch.cat(weights) if for_x else None,
                grad.sum(0) if for_bias else None,
                *(None if x is None else part.t() @ x for part in spread),
            )

        (rows, _), size = transposed.shape, grad.size(1)
        if for_x:
            grad_x = empty(rows, ctx.width, dtype=grad.dtype)
            stacked = np.concatenate([as_array(weight) for weight in weights])
        else:  # Only the shape counts.
            grad_x, stacked = None, np.zeros((len(weights) * size, ctx.width), np.float32)
        right, sums_rows = None if x is None else x.contiguous(), for_bias and rows == grad.size(0)
        sums = _run(transposed, grad, stacked, out=grad_x, right=right, sums_rows=sums_rows)
        grad_bias = None
        if for_bias:
            grad_bias = _total(sums.rows) if len(sums.rows) else grad.sum(0)
        grad_weights = [
            _total(sums.products[:, i * size : (i + 1) * size]) if is_wanted else None
            for i, is_wanted in enumerate(for_weights)
        ]
        return None, grad_x, grad_bias, *grad_weights


def _total(slices: Array) -> Tensor:
    return torch.from_numpy(slices).sum(0)
