"""Keeps ``adjacency @ x`` from one training step to the next, for features that do not change.

Only the last product is kept. A step would hold it anyway, for the weight's gradient.
"""

import weakref
from collections.abc import Hashable
from typing import NamedTuple

import torch
from torch import Tensor

from pyg_gcn.ops.adjacency import Adjacency
from pyg_gcn.ops.backend import fits_cpu_kernels, is_eager
from pyg_gcn.ops.digest import content_digest
from pyg_gcn.ops.sparse import is_large, spmm


class _Seen(NamedTuple):
    x: weakref.ref[Tensor]
    adjacency: weakref.ref[Adjacency]
    content: list[Hashable] | None = None
    product: Tensor | None = None


_last: _Seen | None = None  # Replaced whole, so that threads need no lock.


def forget_product(_: object = None) -> None:
    global _last
    _last = None


def trains_on_constant(adjacency: Adjacency, x: Tensor, weight: Tensor) -> bool:
    """Whether this is a first layer in training, on a graph whose product is worth keeping."""
    return (
        is_eager()
        and torch.is_grad_enabled()
        and weight.requires_grad
        and not (x.requires_grad or adjacency.value.requires_grad)
        and x.dim() == 2
        and fits_cpu_kernels(x)
        and is_large(adjacency.pattern, x)
    )


def aggregate_for(adjacency: Adjacency, x: Tensor, weight: Tensor) -> Tensor:
    """``adjacency @ x``, to be multiplied by ``weight``. The caller must not write to it."""
    global _last
    if not trains_on_constant(adjacency, x, weight):
        return spmm(adjacency, x)
    last = _last
    if last is None or last.x() is not x or last.adjacency() is not adjacency:
        # Features that come only once, as after dropout, are never hashed.
        _last = _Seen(weakref.ref(x, forget_product), weakref.ref(adjacency, forget_product))
        del last  # Frees its product before the next is made.
        return spmm(adjacency, x)
    content: list[Hashable] = [(t.shape, t.dtype, content_digest(t)) for t in (x, adjacency.value)]
    if last.product is not None and last.content == content:
        return last.product
    product = spmm(adjacency, x)
    _last = last._replace(content=content, product=product)
    return product
