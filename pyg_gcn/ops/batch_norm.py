"""Batch normalisation, ReLU and dropout in two passes forward and two backward."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.ops.backend import Array, as_array, kernels
from pyg_gcn.ops.buffers import empty
from pyg_gcn.ops.dropout import draw_mask, elementwise_kernels, gate, relu_dropout_

_ROWS_PER_SUM = 256  # Short float32 sums, added up in float64.


def batch_norm_relu_dropout(x: Tensor, norm: torch.nn.BatchNorm1d, p: float) -> Tensor:
    """``dropout(relu(norm(x)), p)``, updating the running statistics as ``norm`` would."""
    if not (_fits_kernels(x, norm) and elementwise_kernels(x)):
        return relu_dropout_(norm(x), p)
    return _BatchNormBlock.apply(x, norm.weight.contiguous(), norm.bias.contiguous(), norm, p)


def _fits_kernels(x: Tensor, norm: torch.nn.BatchNorm1d) -> bool:
    """Whether ``norm`` is the usual kind, and made for ``x``. Torch serves or refuses the rest."""
    if not (norm.training and norm.track_running_stats and norm.momentum is not None):
        return False
    if x.dim() != 2 or len(x) < 2:
        return False
    return all(
        vector is not None and vector.shape == x.shape[1:] and vector.dtype == x.dtype
        for vector in (norm.weight, norm.bias, norm.running_mean, norm.running_var)
    )


def _column_sums(kernel: Callable[..., None], x: Array, *others: Array) -> Array:
    sums = np.empty((-(-len(x) // _ROWS_PER_SUM), 2, x.shape[1]), x.dtype)
    kernel(x, *others, sums)
    return sums.sum(0, dtype=np.float64)


class _BatchNormBlock(torch.autograd.Function):
    """The vectors of a value per column are NumPy's, whose calls cost a fraction of torch's."""

    @staticmethod
    @np.errstate(all="ignore")
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, norm: Any, p: float) -> Tensor:
        compiled, values, rows = kernels("elementwise"), as_array(x), len(x)
        pivot = values[:: -(-rows // 64)].mean(0)  # Moments about it do not cancel.
        offset, square = _column_sums(compiled.moments, values, pivot) / rows
        mean = (pivot + offset).astype(values.dtype)
        variance = np.maximum(square - offset**2, 0).astype(values.dtype)
        norm.num_batches_tracked.add_(1)
        norm.running_mean.lerp_(torch.from_numpy(mean), norm.momentum)
        norm.running_var.lerp_(torch.from_numpy(variance * (rows / (rows - 1))), norm.momentum)

        ctx.mean, ctx.inverse_std, ctx.eps = mean, (variance + norm.eps) ** -0.5, norm.eps
        ctx.scale = as_array(weight) * ctx.inverse_std
        seed, threshold, ctx.factor = draw_mask(p)
        out = empty(*x.shape, dtype=x.dtype)
        compiled.affine_drop(values, mean, ctx.scale, bias, seed, threshold, ctx.factor, out)
        ctx.save_for_backward(x, weight, out)
        return out

    @staticmethod
    @np.errstate(all="ignore")
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, out = (saved.contiguous() for saved in ctx.saved_tensors)
        grad = grad.contiguous()
        if torch.is_grad_enabled() or not (compiled := elementwise_kernels(grad)):
            return (
                *_differentiable_gradients(gate(grad, out, ctx.factor), x, weight, ctx.eps),
                None,
                None,
            )
        arrays, mean, scale = [as_array(tensor) for tensor in (grad, out, x)], ctx.mean, ctx.scale
        sums = _column_sums(compiled.gated_moments, *arrays, mean) * ctx.factor
        grad_bias, product = sums.astype(mean.dtype)
        grad_weight, per_row = product * ctx.inverse_std, scale / -len(x)
        slope = per_row * grad_weight * ctx.inverse_std
        terms = np.array([scale * ctx.factor, slope, per_row * grad_bias, mean])
        grad_x = empty(*x.shape, dtype=x.dtype)
        compiled.gated_affine(*arrays, terms, grad_x)
        return grad_x, torch.from_numpy(grad_weight), torch.from_numpy(grad_bias), None, None


def _differentiable_gradients(
    grad: Tensor, x: Tensor, weight: Tensor, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    standard = F.batch_norm(x, None, None, training=True, eps=eps)
    grad_weight, grad_bias = (grad * standard).sum(0), grad.sum(0)
    centred = grad - (grad_bias + standard * grad_weight) / len(x)
    return centred * weight * (x.var(0, correction=0) + eps).rsqrt(), grad_weight, grad_bias
