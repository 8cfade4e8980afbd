"""One sparse product for a ``propagate`` whose message is a number per edge times ``x_j``."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.modules import module as every_module
from torch_geometric import EdgeIndex
from torch_geometric.nn.aggr import MeanAggregation, SumAggregation
from torch_geometric.nn.conv import MessagePassing

from pyg_gcn import ops
from pyg_gcn.ops import Adjacency, Normalization
from pyg_gcn.ops.backend import has_sparse_product, is_eager
from pyg_gcn.ops.cache import cached_adjacency, reweighted

_STEPS = ("message", "aggregate", "update", "message_and_aggregate", "explain_message")
_HOOKS = tuple(
    f"_{step}_forward_{when}hooks"
    for step in ("propagate", "message", "aggregate", "message_and_aggregate")
    for when in ("", "pre_")
)
_RULES = {SumAggregation: ops.AS_IT_IS, MeanAggregation: Normalization("row", "none")}


def has_hooks(module: Module) -> bool:
    """Whether anything is waiting to see this module called."""
    return "forward" in module.__dict__ or has_registered_hooks(module)


def has_registered_hooks(module: Module) -> bool:
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or every_module._global_forward_hooks
        or every_module._global_forward_pre_hooks
        or every_module._global_backward_hooks
        or every_module._global_backward_pre_hooks
    )


def is_plain_matrix(weight: Tensor) -> bool:
    """Whether it is an ordinary tensor of 32 or 64 bits, which autocast will not change."""
    is_wide = weight.dtype in (torch.float32, torch.float64) and has_sparse_product(weight)
    return is_wide and not torch.is_autocast_enabled(weight.device.type)


def sums_or_averages(layer: MessagePassing) -> bool:
    """Whether its class does nothing to the messages but that."""
    kind = type(layer)
    return (
        type(layer.aggr_module) in _RULES
        and kind.aggregate is MessagePassing.aggregate
        and kind.update is MessagePassing.update
        and kind.explain_message is MessagePassing.explain_message
        # PyG generates each class's own `propagate`, in a module of this name.
        and kind.propagate.__module__.endswith(("_propagate", MessagePassing.__module__))
    )


def is_watched(layer: MessagePassing) -> bool:
    """Whether a hook, or a method set on the layer itself, expects single messages."""
    return (
        any(getattr(layer, name) for name in _HOOKS)
        or any(name in layer.__dict__ for name in _STEPS)
        or has_hooks(layer.aggr_module)
    )


class Product(NamedTuple):
    """A ``propagate`` as ``matrix @ x``, with each edge's entry times its ``weight``."""

    matrix: Adjacency
    x: Tensor
    weight: Tensor | None
    has_heads: bool

    def weighted(self, head: int = 0) -> Adjacency:
        weight = self.weight
        if weight is None:
            return self.matrix
        if self.has_heads:
            weight = weight[:, min(head, weight.size(1) - 1)]
        return reweighted(self.matrix, weight)


def sparse_product(
    layer: MessagePassing, edge_index: Any, size: Any, x: Any, weight: Any, owner: object = None
) -> Tensor | None:
    """What ``propagate`` gives for the message ``weight * x_j``, or ``None`` to leave it to PyG."""
    product = find_product(layer, edge_index, size, x, weight, owner)
    if product is None:
        return None
    if not product.has_heads:
        return ops.spmm(product.weighted(), product.x)
    heads = enumerate(product.x.unbind(1))
    return torch.stack([ops.spmm(product.weighted(head), sent) for head, sent in heads], 1)


def find_product(
    layer: MessagePassing,
    edge_index: Any,
    size: Any,
    x: Any,
    weight: Any,
    owner: object = None,
    rule: Normalization | None = None,
) -> Product | None:
    """``None`` unless this ``propagate`` provably is one.

    Args:
        weight: ``None``, a number per edge, or for ``x`` of ``[nodes, heads, width]`` one per head.
        owner: The graph stays cached while this lives. By default, ``edge_index``.
        rule: By default, that of the layer's aggregation.
    """
    if not is_eager() or not sums_or_averages(layer) or is_watched(layer):
        return None
    if type(edge_index) not in (Tensor, EdgeIndex) or edge_index.layout != torch.strided:
        return None
    found = _sources_and_shape(layer, layer._check_input(edge_index, size), x)
    if found is None:
        return None
    x, shape = found
    pairs = edge_index.as_tensor() if isinstance(edge_index, EdgeIndex) else edge_index
    has_heads = x.dim() == 3 and layer.node_dim == 0
    if weight is not None and not _fits(weight, x, pairs.size(1), has_heads=has_heads):
        return None
    if pairs.device != x.device or not (
        has_heads or layer.node_dim == -2 or (layer.node_dim, x.dim()) == (0, 2)
    ):
        return None
    if layer.explain:
        weight = _masked(layer, weight, x, pairs.size(1), shape[0])
        if weight.dtype != x.dtype:
            return None

    rule, flipped = rule or _RULES[type(layer.aggr_module)], layer.flow == "target_to_source"
    owner, is_weighted = edge_index if owner is None else owner, weight is not None
    matrix = cached_adjacency(
        pairs, None, shape, rule, x.dtype, flipped, owner, keep_edges=is_weighted
    )
    return Product(matrix, x, weight, has_heads)


def _sources_and_shape(
    layer: MessagePassing, size: list[int | None], x: Any
) -> tuple[Tensor, tuple[int, int]] | None:
    """The features that are sent, and the matrix's targets by sources, as PyG would find them."""
    source, target = (0, 1) if layer.flow == "source_to_target" else (1, 0)
    sides = (
        list(x) if isinstance(x, (tuple, list)) else [x if i == source else None for i in (0, 1)]
    )
    sent = sides[source] if len(sides) == 2 else None
    if not isinstance(sent, Tensor):
        return None
    if source == 1 and isinstance(x, (tuple, list)) and x[0] is not x[1]:
        return None  # PyG's generated `propagate` and its general one send different sides.
    if sent.dim() < 2 or sent.layout != torch.strided or not has_sparse_product(sent):
        return None
    for i, side in enumerate(sides):
        if isinstance(side, Tensor):
            if size[i] not in (None, side.size(layer.node_dim)):
                return None
            size[i] = side.size(layer.node_dim)
    num_sources, num_targets = sent.size(layer.node_dim), size[target]
    return sent, (num_sources if num_targets is None else num_targets, num_sources)


def _fits(weight: Any, x: Tensor, num_edges: int, *, has_heads: bool) -> bool:
    if not isinstance(weight, Tensor) or not has_sparse_product(weight):
        return False
    if (weight.dtype, weight.device, weight.layout) != (x.dtype, x.device, torch.strided):
        return False
    if has_heads:
        return weight.shape == (num_edges, x.size(1))
    return weight.shape in ((num_edges,), (num_edges, 1))


def _masked(
    layer: MessagePassing, weight: Tensor | None, x: Tensor, num_edges: int, num_targets: int
) -> Tensor:
    """An explainer's mask multiplies each message, so PyG can apply it to the weights instead."""
    weight = x.new_ones(num_edges) if weight is None else weight
    column = weight if weight.dim() == 2 else weight.unsqueeze(1)
    return layer.explain_message(column, num_targets)
