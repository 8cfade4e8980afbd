"""Products that take packed activations, give them, or both.

Those that give them work a chunk of rows at a time, so their dense result never exists whole.
"""

from typing import Any

import torch
from torch import Tensor

from pyg_gcn.ops.adjacency import Adjacency
from pyg_gcn.ops.backend import is_plain_gradient, kernels
from pyg_gcn.ops.buffers import empty
from pyg_gcn.ops.dense import fits_bias, has_dense_kernels, is_cpu_float32, multiply, needed_factors
from pyg_gcn.ops.packed import (
    SLICES,
    Packed,
    apply_packing,
    chunks,
    is_huge,
    make_room,
    pack_,
    pack_chunks,
    pointers,
)
from pyg_gcn.ops.sparse import spmm


def linear_of_packed(x: Packed, weight: Tensor) -> Tensor:
    """``x @ weight.T``."""
    _check_width(x.width, weight)
    return _LinearOfPacked.apply(x, x.value, weight * x.factor)


def packed_linear(x: Tensor, weight: Tensor, bias: Tensor | None, p: float) -> Packed:
    """``dropout(relu(x @ weight.T + bias), p)``."""
    _check_width(x.size(1), weight)
    if not (has_dense_kernels(weight) and is_cpu_float32(x) and fits_bias(bias, weight)):
        return pack_(torch.nn.functional.linear(x, weight, bias), p)
    return apply_packing(_PackedLinear, len(weight), p, x.contiguous(), weight, bias)


def packed_convolve(
    adjacency: Adjacency, x: Packed, weight: Tensor, bias: Tensor | None, p: float
) -> Packed:
    """``dropout(relu(adjacency @ x @ weight.T + bias), p)``."""
    _check_width(x.width, weight)
    # Packed rows are slower to aggregate than dense ones in the cache, and as fast past it.
    is_worthwhile = is_huge(x.num_rows, len(weight)) and not adjacency.value.requires_grad
    fits = adjacency.shape[1] == x.num_rows and fits_bias(bias, weight)
    if not (is_worthwhile and fits and is_cpu_float32(adjacency.value) and is_cpu_float32(weight)):
        return pack_(spmm(adjacency, linear_of_packed(x, weight), bias), p)
    inputs = adjacency, x, x.value, weight * x.factor, bias
    return apply_packing(_PackedConvolution, len(weight), p, *inputs)


def _check_width(width: int, weight: Tensor) -> None:
    if width != weight.size(1):
        raise ValueError(f"Expected {weight.size(1)} features per node, found {width}")


def _times(x: Packed, matrix: Tensor) -> Tensor:
    out = empty(x.num_rows, matrix.size(1), dtype=matrix.dtype)
    no_bias = matrix.new_zeros(matrix.size(1))
    kernels("sparse").multiply(x.rowptr, x.col, x.value, matrix.contiguous(), no_bias, out)
    return out


def _transposed_times(x: Packed, matrix: Tensor) -> Tensor:
    sums = matrix.new_zeros(SLICES, x.width, matrix.size(1))
    kernels("packed").contract_rows(x.rowptr, x.col, x.value, matrix, sums)
    return sums.sum(0)


def _aggregated(adjacency: Adjacency, rows: slice, x: Packed) -> Tensor:
    pattern, out = adjacency.pattern, empty(rows.stop - rows.start, x.width, dtype=torch.float32)
    pattern.check_values(adjacency.value)  # The attribute may have been assigned to.
    matrix = pointers(pattern.rowptr, rows), pattern.col, adjacency.value.contiguous()
    kernels("packed").aggregate(*matrix, x.rowptr, x.col, x.value, out)
    return out


def _column_sums(x: Packed) -> Tensor:
    sums = x.value.new_zeros(4 * SLICES, x.width)
    kernels("packed").column_sums(x.col, x.value, sums)
    return sums.sum(0)


class _Gradients:
    """Those of ``x @ weight.T`` for packed ``x``, gathered from the rows of the result's own."""

    def __init__(self, x: Packed, weight: Tensor, *, for_x: bool, for_weight: bool) -> None:
        make_room(x.num_rows, x.width)
        self.x, self.rows_of_weight = x, weight.t().contiguous()
        self.of_values = empty(len(x.value), dtype=weight.dtype) if for_x else None
        self.sums = weight.new_zeros(SLICES, x.width, len(weight)) if for_weight else None

    def add(self, rows: slice, grad: Tensor) -> None:
        x, rowptr = self.x, pointers(self.x.rowptr, rows)
        if self.sums is not None:
            kernels("packed").contract_rows(rowptr, x.col, x.value, grad, self.sums)
        if self.of_values is not None:
            kernels("sparse").sampled_dot(rowptr, x.col, grad, self.rows_of_weight, self.of_values)

    def results(self) -> tuple[Tensor | None, Tensor | None]:
        return self.of_values, None if self.sums is None else self.sums.sum(0).t()


def _differentiable_gradients(x: Packed, weight: Tensor, grad: Tensor) -> tuple[Tensor, Tensor]:
    return (grad @ weight)[x.places()], grad.t() @ x.to_dense()


class _LinearOfPacked(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Packed, value: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x.rowptr, x.col, value, weight)
        return _times(x, weight.t())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        rowptr, col, value, weight = ctx.saved_tensors
        x, (_, for_x, for_weight) = Packed(rowptr, col, value, weight.size(1)), ctx.needs_input_grad
        if not is_plain_gradient(grad):
            return None, *_differentiable_gradients(x, weight, grad)
        gradients = _Gradients(x, weight, for_x=for_x, for_weight=for_weight)
        gradients.add(slice(0, x.num_rows), grad.contiguous())
        return None, *gradients.results()


class _PackedLinear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, mask: tuple[int, int], x: Tensor, weight: Tensor, bias: Tensor | None
    ) -> tuple[Tensor, ...]:
        shape = len(x), len(weight)
        rowptr, col, value = pack_chunks(lambda rows: multiply(x[rows], weight, bias), shape, *mask)
        ctx.save_for_backward(rowptr, col, *needed_factors(x, [weight], *ctx.needs_input_grad[1:3]))
        ctx.width = len(weight)
        ctx.set_materialize_grads(False)
        return rowptr, col, value

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        if grads[-1] is None:
            return (None,) * 4
        rowptr, col, x, weight = ctx.saved_tensors
        _, for_x, for_weight, for_bias = ctx.needs_input_grad
        grad = Packed(rowptr, col, grads[-1].contiguous(), ctx.width)
        if not is_plain_gradient(grad.value):
            dense = grad.to_dense()
            return (
                None,
                dense @ weight if for_x else None,
                dense.t() @ x if for_weight else None,
                dense.sum(0) if for_bias else None,
            )
        return (
            None,
            _times(grad, weight) if for_x else None,
            _transposed_times(grad, x) if for_weight else None,
            _column_sums(grad) if for_bias else None,
        )


class _PackedConvolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        mask: tuple[int, int],
        adjacency: Adjacency,
        x: Packed,
        x_value: Tensor,
        weight: Tensor,
        bias: Tensor | None,
    ) -> tuple[Tensor, ...]:
        def compute(rows: slice) -> Tensor:
            return multiply(_aggregated(adjacency, rows, x), weight, bias)

        rowptr, col, value = pack_chunks(compute, (adjacency.shape[0], len(weight)), *mask)
        ctx.adjacency = adjacency
        ctx.save_for_backward(rowptr, col, x.rowptr, x.col, x_value, weight)
        ctx.set_materialize_grads(False)
        return rowptr, col, value

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        if grads[-1] is None:
            return (None,) * 6
        rowptr, col, x_rowptr, x_col, x_value, weight = ctx.saved_tensors
        *_, for_x, for_weight, for_bias = ctx.needs_input_grad
        grad = Packed(rowptr, col, grads[-1].contiguous(), len(weight))
        x = Packed(x_rowptr, x_col, x_value, weight.size(1))
        transposed = ctx.adjacency.t(keep_edges=False)
        if not is_plain_gradient(grad.value):
            dense = grad.to_dense()
            found = _differentiable_gradients(x, weight, spmm(transposed, dense))
            return None, None, None, *found, dense.sum(0) if for_bias else None
        gradients = _Gradients(x, weight, for_x=for_x, for_weight=for_weight)
        for rows in chunks(x.num_rows):
            gradients.add(rows, _aggregated(transposed, rows, grad))
        return None, None, None, *gradients.results(), _column_sums(grad) if for_bias else None
