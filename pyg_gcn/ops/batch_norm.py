"""Batch normalisation, ReLU and dropout in two passes forward and two backward."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.ops.backend import kernels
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


def _column_sums(x: Tensor) -> Tensor:
    return x.new_empty(-(-len(x) // _ROWS_PER_SUM), 2, x.size(1))


class _BatchNormBlock(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, norm: Any, p: float) -> Tensor:
        compiled, rows = kernels("elementwise"), len(x)
        # Moments about a value near the mean do not cancel.
        pivot, sums = x[:: -(-rows // 64)].mean(0), _column_sums(x)
        compiled.moments(x, pivot, sums)
        offset, square = sums.sum(0, dtype=torch.float64) / rows
        mean, variance = pivot + offset.to(x.dtype), (square - offset**2).clamp(min=0).to(x.dtype)
        norm.num_batches_tracked += 1
        norm.running_mean.lerp_(mean, norm.momentum)
        norm.running_var.lerp_(variance * (rows / (rows - 1)), norm.momentum)

        inverse_std = (variance + norm.eps).rsqrt()
        seed, threshold, ctx.factor = draw_mask(p)
        out = empty(*x.shape, dtype=x.dtype)
        compiled.affine_drop(x, mean, weight * inverse_std, bias, seed, threshold, ctx.factor, out)
        ctx.eps = norm.eps
        ctx.save_for_backward(x, weight, out, mean, inverse_std)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, out, mean, inverse_std = (saved.contiguous() for saved in ctx.saved_tensors)
        grad = grad.contiguous()
        if torch.is_grad_enabled() or not (compiled := elementwise_kernels(grad)):
            return (
                *_differentiable_gradients(gate(grad, out, ctx.factor), x, weight, ctx.eps),
                None,
                None,
            )
        sums = _column_sums(x)
        compiled.gated_moments(grad, out, x, mean, sums)
        grad_bias, product = (sums.sum(0, dtype=torch.float64) * ctx.factor).to(x.dtype)
        grad_weight = product * inverse_std
        scale = weight * inverse_std
        per_row = scale / -len(x)
        terms = [scale * ctx.factor, per_row * grad_weight * inverse_std, per_row * grad_bias, mean]
        grad_x = empty(*x.shape, dtype=x.dtype)
        compiled.gated_affine(grad, out, x, torch.stack(terms), grad_x)
        return grad_x, grad_weight, grad_bias, None, None


def _differentiable_gradients(
    grad: Tensor, x: Tensor, weight: Tensor, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    standard = F.batch_norm(x, None, None, training=True, eps=eps)
    grad_weight, grad_bias = (grad * standard).sum(0), grad.sum(0)
    centred = grad - (grad_bias + standard * grad_weight) / len(x)
    return centred * weight * (x.var(0, correction=0) + eps).rsqrt(), grad_weight, grad_bias
