"""A whole graph convolution, eagerly and as an operator that ``torch.compile`` can call."""

from typing import Any

import torch
from torch import Tensor

from pyg_gcn.ops.adjacency import Adjacency
from pyg_gcn.ops.backend import is_transformed
from pyg_gcn.ops.cache import cached_adjacency
from pyg_gcn.ops.dense import linear
from pyg_gcn.ops.normalize import Normalization
from pyg_gcn.ops.sparse import spmm

_DENSE_PER_SPARSE = 8  # Dense multiplications that take as long as one sparse one.


def convolve(
    adjacency: Adjacency, x: Tensor | Adjacency, weight: Tensor, bias: Tensor | None
) -> Tensor:
    """``adjacency @ x @ weight.T + bias``, multiplied in the cheaper order."""
    if (
        isinstance(x, Tensor)
        and x.layout == torch.strided
        and _aggregates_first(adjacency, x, weight)
    ):
        return linear(spmm(adjacency, x), weight, bias)
    return spmm(adjacency, linear(x, weight), bias)


def _aggregates_first(adjacency: Adjacency, x: Tensor, weight: Tensor) -> bool:
    (targets, sources), (width_out, width_in) = adjacency.shape, weight.shape
    for_x = x.requires_grad and torch.is_grad_enabled()
    for_weight = weight.requires_grad and torch.is_grad_enabled()
    dense = width_in * width_out * (1 + for_x + for_weight) / _DENSE_PER_SPARSE
    first = adjacency.nnz * width_in * (1 + for_x) + targets * dense
    last = adjacency.nnz * width_out * (1 + (for_x or for_weight)) + sources * dense
    return first < last


def fits_compiled_operator(edge_index: Any, edge_weight: Tensor | None) -> bool:
    """Whether ``torch.compile`` is tracing a call that :func:`propagate` can serve.

    Exporters do not know the operator, and ``torch.func`` would get zero tangents from it.
    """
    return (
        torch.compiler.is_compiling()
        and not torch.compiler.is_exporting()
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
