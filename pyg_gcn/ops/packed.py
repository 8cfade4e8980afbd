"""ReLU, dropout and the next dense product in one, on activations that are mostly zero."""

from typing import Any

import torch
from torch import Tensor

from pyg_gcn.ops.backend import kernels
from pyg_gcn.ops.buffers import empty
from pyg_gcn.ops.dense import is_tall, num_slices
from pyg_gcn.ops.dropout import draw_mask, elementwise_kernels
from pyg_gcn.ops.pattern import Pattern, index_dtype

# Below these, packing costs more than the smaller products save.
_MIN_DROPOUT = 0.4
_MIN_WIDTH = 96
_MIN_OUTPUTS = 32
_MAX_WIDTH = 256  # A column must fit in a byte.


def is_worth_packing(x: Tensor, weight: Tensor, p: float) -> bool:
    return (
        p >= _MIN_DROPOUT
        and _MIN_WIDTH <= x.size(1) <= _MAX_WIDTH
        and len(weight) >= _MIN_OUTPUTS
        and is_tall(x, weight)
        and elementwise_kernels(x) is not None
    )


def relu_dropout_linear_(x: Tensor, weight: Tensor, p: float) -> Tensor:
    """``dropout(relu(x), p) @ weight.T``, with the mask that ``relu_dropout_`` would draw.

    Overwrites ``x``, and may overwrite the gradient of its result. For the backward pass it keeps
    only the surviving values.
    """
    return _PackedLinear.apply(x, weight, p)[0]


def _packed(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    rowptr = torch.zeros(len(x) + 1, dtype=index_dtype(x.numel()), device="cpu")
    kernels("packed").count(x, rowptr[1:])
    count = int(rowptr.cumsum_(0)[-1])
    col, value = empty(count, dtype=torch.uint8), empty(count, dtype=x.dtype)
    kernels("packed").pack(x, rowptr, col, value)
    return rowptr, col, value


class _PackedLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, p: float) -> tuple[Tensor, Tensor]:
        seed, threshold, ctx.factor = draw_mask(p)
        flat = x.detach().view(-1)
        kernels("elementwise").drop(flat, True, seed, threshold, ctx.factor, flat)
        rowptr, col, value = _packed(x)
        if len(weight) == x.size(1):
            out = x
            ctx.mark_dirty(x)
        else:
            out = empty(len(x), len(weight), dtype=x.dtype)
        rows, no_bias = weight.t().contiguous(), x.new_zeros(len(weight))
        kernels("sparse").multiply(rowptr, col, value, rows, no_bias, out)
        ctx.save_for_backward(rowptr, col, value, weight)
        ctx.set_materialize_grads(False)
        return out, value  # As an output, `value` can carry second derivatives back to `x`.

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, grad_value: Tensor | None) -> tuple[Any, ...]:
        rowptr, col, value, weight = ctx.saved_tensors
        is_plain = grad is not None and grad_value is None and not torch.is_grad_enabled()
        if grad is None or not (is_plain and is_tall(grad, weight.t())):
            return *_differentiable_gradients(ctx, grad, grad_value), None
        grad, grad_x, grad_weight = grad.contiguous(), None, None
        if ctx.needs_input_grad[1]:
            sums = grad.new_zeros(num_slices(len(grad)), *weight.shape[::-1])
            kernels("packed").contract_rows(rowptr, col, value, grad, sums)
            grad_weight = sums.sum(0).t()
        if ctx.needs_input_grad[0]:
            kept = empty(len(value), dtype=value.dtype)
            rows = (weight.t() * ctx.factor).contiguous()
            kernels("sparse").sampled_dot(rowptr, col, grad, rows, kept)
            is_square = len(weight) == weight.size(1)
            grad_x = grad if is_square else empty(len(grad), weight.size(1), dtype=grad.dtype)
            kernels("packed").unpack(rowptr, col, kept, grad_x)
        return grad_x, grad_weight, None


def _differentiable_gradients(
    ctx: Any, grad: Tensor | None, grad_value: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    rowptr, col, value, weight = ctx.saved_tensors
    pattern = Pattern(rowptr, col, weight.size(1))
    places = pattern.row().long(), col.long()

    def unpacked(values: Tensor) -> Tensor:
        return values.new_zeros(pattern.shape).index_put(places, values)

    kept = torch.zeros_like(value) if grad_value is None else grad_value
    if grad is None:
        return unpacked(kept * ctx.factor), None
    return unpacked((kept + (grad @ weight)[places]) * ctx.factor), grad.t() @ unpacked(value)
