"""Dropout, alone and fused with ReLU. Each mask follows from one draw of torch's generator."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.ops.adjacency import Adjacency
from pyg_gcn.ops.backend import fits_cpu_kernels, kernels
from pyg_gcn.ops.buffers import empty

_MIN_COMPILED_ELEMENTS = 1 << 19


def is_worth_compiling(elements: int) -> bool:
    return elements >= _MIN_COMPILED_ELEMENTS


def elementwise_kernels(x: Tensor) -> Any:
    """The module of fused kernels if they suit ``x``, else ``None``."""
    suits = is_worth_compiling(x.numel()) and fits_cpu_kernels(x) and x.is_contiguous()
    return kernels("elementwise") if suits else None


def draw_mask(p: float) -> tuple[int, int, float]:
    """A seed, the 32-bit number below which an element is dropped, and the survivors' factor."""
    if not 0 <= p <= 1:
        raise ValueError(f"Expected a dropout probability from 0 to 1, found {p}")
    if p == 0:
        return 0, 0, 1.0
    seed = int(torch.randint(1 << 62, (), device="cpu"))
    return seed, min(round(p * 2**32), 2**32 - 1), 0.0 if p == 1 else 1 / (1 - p)


def dropout(x: Tensor | Adjacency, p: float) -> Any:
    """Zeroes each element with probability ``p``, and scales the rest. Sparse stays sparse."""
    if p == 0:
        return x
    if isinstance(x, Adjacency):
        return x.with_value(dropout(x.value, p))
    if not fits_cpu_kernels(x):
        return F.dropout(x, p)
    seed, threshold, factor = draw_mask(p)
    if elementwise_kernels(x):
        return _Dropout.apply(x, seed, threshold, factor)
    # NumPy draws bits ten times faster than torch's Bernoulli sampler.
    bits = np.random.SFC64(seed).random_raw((x.numel() + 1) // 2).view(np.uint32)[: x.numel()]
    mask = torch.from_numpy((bits >= threshold).view(np.uint8)).to(x.dtype).mul_(factor)
    return x * mask.view(x.shape)


def relu_dropout_(x: Tensor, p: float, *, reuse_gradient: bool = False) -> Tensor:
    """``dropout(relu(x), p)``. May overwrite ``x``, and with ``reuse_gradient`` its gradient."""
    if elementwise_kernels(x):
        return _ReluDropout.apply(x, p, reuse_gradient)
    return dropout(x.relu_(), p)


def gate(grad: Tensor, out: Tensor, factor: float, *, in_place: bool = False) -> Tensor:
    """The gradient of ReLU and dropout, for which their output is its own mask."""
    grad = grad.contiguous()
    if torch.is_grad_enabled() or not (compiled := elementwise_kernels(grad)):
        return grad * (out > 0) * factor
    gated = grad if in_place else empty(*grad.shape, dtype=grad.dtype)
    compiled.gate(grad.view(-1), out.contiguous().view(-1), factor, gated.view(-1))
    return gated


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, seed: int, threshold: int, factor: float) -> Tensor:
        ctx.mask = seed, threshold, factor
        out = empty(*x.shape, dtype=x.dtype)
        kernels("elementwise").drop(x.view(-1), False, *ctx.mask, out.view(-1), 0)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return _Dropout.apply(grad.contiguous(), *ctx.mask), None, None, None


class _ReluDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, p: float, reuse_gradient: bool) -> Tensor:
        seed, threshold, ctx.factor = draw_mask(p)
        ctx.reuse_gradient = reuse_gradient
        flat = x.detach().view(-1)
        kernels("elementwise").drop(flat, True, seed, threshold, ctx.factor, flat, 0)
        ctx.mark_dirty(x)
        ctx.save_for_backward(x)
        return x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (out,) = ctx.saved_tensors
        return gate(grad, out, ctx.factor, in_place=ctx.reuse_gradient), None, None
