"""A whole graph convolution, eagerly and as an operator that ``torch.compile`` can call."""

from enum import Enum, auto
from typing import Any

import torch
from torch import Tensor

from pyg_gcn.ops.adjacency import Adjacency
from pyg_gcn.ops.backend import is_transformed
from pyg_gcn.ops.cache import cached_adjacency
from pyg_gcn.ops.constant_product import aggregate_for, trains_on_constant
from pyg_gcn.ops.dense import linear
from pyg_gcn.ops.fused import DENSE_PER_SPARSE, can_fuse, fused_convolve
from pyg_gcn.ops.normalize import Normalization
from pyg_gcn.ops.sparse import spmm

_COST_OF_STORING = 4  # Writing a value and reading it back takes as long as this many entries.


class _Order(Enum):
    AGGREGATE_FIRST = auto()
    MAP_FIRST = auto()
    FUSED = auto()


def convolve(
    adjacency: Adjacency,
    x: Tensor | Adjacency,
    weight: Tensor,
    bias: Tensor | None,
    residual: Tensor | None = None,
    *,
    x_may_change: bool = False,
) -> Tensor:
    """``adjacency @ x @ weight.T + bias``, multiplied in the cheapest order.

    On a square matrix, ``residual`` adds ``x @ residual.T``. With ``x_may_change``, the backward
    pass does not depend on the caller's ``x``, as if it had been aggregated first.
    """
    order = _cheapest_order(adjacency, x, weight, bias)
    keeps_x = order is not _Order.AGGREGATE_FIRST and weight.requires_grad
    if x_may_change and keeps_x and torch.is_grad_enabled() and isinstance(x, Tensor):
        x = x.clone()
    if order is _Order.FUSED and (residual is None or _can_stack(adjacency, weight, residual)):
        assert isinstance(x, Tensor)
        return fused_convolve(adjacency, x, weight, bias, residual)
    if order is _Order.AGGREGATE_FIRST:
        assert isinstance(x, Tensor)
        out = linear(aggregate_for(adjacency, x, weight), weight, bias)
    else:
        out = spmm(adjacency, linear(x, weight), bias)
    return out if residual is None else linear(x, residual, out)


def _can_stack(adjacency: Adjacency, weight: Tensor, residual: Tensor) -> bool:
    is_alike = residual.shape == weight.shape and residual.dtype == weight.dtype
    return is_alike and residual.is_cpu and adjacency.shape[0] == adjacency.shape[1]


def _cheapest_order(
    adjacency: Adjacency, x: Tensor | Adjacency, weight: Tensor, bias: Tensor | None
) -> _Order:
    if not isinstance(x, Tensor) or x.layout != torch.strided:
        return _Order.MAP_FIRST
    (targets, sources), (width_out, width_in) = adjacency.shape, weight.shape
    for_x = x.requires_grad and torch.is_grad_enabled()
    for_weight = weight.requires_grad and torch.is_grad_enabled()
    has_backward, entries = for_x or for_weight, adjacency.nnz
    dense = width_in * width_out / DENSE_PER_SPARSE

    def cost_in_steps(width: int, passes: int, rows: int) -> float:
        sparse = (entries + _COST_OF_STORING * rows) * width * passes
        return sparse + rows * dense * (1 + for_x + for_weight)

    first = cost_in_steps(width_in, 1 + for_x, targets)
    last = cost_in_steps(width_out, 1 + has_backward, sources)
    fused_rows = targets + sources * (for_x + for_weight)
    fused = entries * (width_in + width_out * has_backward) + fused_rows * dense
    if fused < min(first, last) and can_fuse(adjacency, x, weight, bias):
        return _Order.FUSED
    if first < last or (first == last and trains_on_constant(adjacency, x, weight)):
        return _Order.AGGREGATE_FIRST
    return _Order.MAP_FIRST


def fits_compiled_operator(edge_index: Any, edge_weight: Tensor | None) -> bool:
    """Whether ``torch.compile`` is tracing a call that :func:`propagate` can serve.

    Exporters do not know the operator, and ``torch.func`` would get zero tangents from it.
    """
    return (
        torch.compiler.is_compiling()
        and not torch.compiler._is_exporting_flag  # Torch 2.10 traces `is_exporting()` as true.
        and not is_transformed()
        and type(edge_index) is Tensor
        and edge_index.layout == torch.strided
        and (edge_weight is None or not edge_weight.requires_grad)
    )


@torch.library.custom_op("pyg_gcn::propagate", mutates_args=())
def propagate(
    x: Tensor,
    edge_index: Tensor,
    edge_weight: Tensor | None,
    scaling: str,
    loops: str,
    loop_weight: float,
    flipped: bool,
    transposed: bool,
) -> Tensor:
    """The sparse product with a cached graph, opaque to the compiler. Weights get no gradient."""
    shape, rule = (x.size(-2), x.size(-2)), Normalization(scaling, loops, loop_weight)
    adjacency = cached_adjacency(edge_index, edge_weight, shape, rule, x.dtype, flipped)
    return spmm(adjacency.t() if transposed else adjacency, x.detach())


def _save_graph(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, edge_index, edge_weight, *ctx.settings, ctx.transposed = inputs
    ctx.save_for_backward(edge_index, edge_weight)


def _propagate_back(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return propagate(grad, *ctx.saved_tensors, *ctx.settings, not ctx.transposed), *[None] * 7


propagate.register_fake(lambda x, *_: x.new_empty(x.shape))
propagate.register_autograd(_propagate_back, setup_context=_save_graph)
