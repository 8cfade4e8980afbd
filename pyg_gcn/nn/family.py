"""Sends the products of PyG's own layers through our kernels. Their classes stay."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
import torch_geometric.nn as pyg
from torch import Tensor
from torch.nn import Module
from torch_geometric.nn.conv import MessagePassing

from pyg_gcn import ops
from pyg_gcn.nn.our_operators import without_our_operators
from pyg_gcn.nn.product import (
    has_registered_hooks,
    is_plain_matrix,
    sparse_product,
    sums_or_averages,
)
from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.backend import has_sparse_product, is_eager
from pyg_gcn.ops.dense import is_tall


class _Message(NamedTuple):
    weight: str | None = None  # The argument of `propagate` that multiplies `x_j`.
    has_heads: bool = False


_BY_EDGE_WEIGHT = (
    *(pyg.GCNConv, pyg.GraphConv, pyg.SGConv, pyg.SSGConv, pyg.APPNP, pyg.GCN2Conv, pyg.LGConv),
    *(pyg.TAGConv, pyg.ARMAConv, pyg.MixHopConv, pyg.SimpleConv),
)
# By the function itself, so a subclass counts for as long as it keeps its parent's message.
_MESSAGES: dict[Callable[..., Tensor], _Message] = {
    **{kind.message: _Message() for kind in (MessagePassing, pyg.SAGEConv, pyg.GINConv)},
    **{kind.message: _Message("edge_weight") for kind in _BY_EDGE_WEIGHT},
    **{kind.message: _Message("alpha", has_heads=True) for kind in (pyg.GATConv, pyg.GATv2Conv)},
    pyg.ChebConv.message: _Message("norm"),
    pyg.RGCNConv.message: _Message(),
}
_LINEAR_MAPS = (pyg.Linear, torch.nn.Linear)
_MIN_MESSAGE_VALUES = 1 << 17  # Edges times width. PyG sends fewer faster than we sort them.
_COST_OF_LEARNED_WEIGHTS = 4


def is_family(layer: MessagePassing) -> bool:
    return type(layer).message in _MESSAGES and sums_or_averages(layer)


def is_small(edge_index: Any, x: Any, weight: Any = None) -> bool:
    """Whether PyG's own path is the faster one. With int32 or half types it can be wrong."""
    sent = x[0] if isinstance(x, (tuple, list)) and len(x) > 0 else x
    if not (isinstance(sent, Tensor) and isinstance(edge_index, Tensor)):
        return False
    if edge_index.dtype != torch.int64 or sent.dtype.itemsize < 4:
        return False
    is_learned = isinstance(weight, Tensor) and weight.requires_grad
    width = max(16, sent.shape[1:].numel())  # A narrow row costs a cache line.
    limit = _MIN_MESSAGE_VALUES * (_COST_OF_LEARNED_WEIGHTS if is_learned else 1)
    return edge_index.numel() // 2 * width < limit


class _Graph:
    """Stands for a graph that a layer derives on each call, and keeps it in the cache."""


class _Propagate:
    """Takes the place of one layer's ``propagate``."""

    def __init__(self, layer: MessagePassing) -> None:
        self.layer = layer
        self.recent: deque[_Graph] = deque(maxlen=getattr(layer, "num_relations", 1) + 1)

    @without_our_operators
    def __call__(self, edge_index: Any, *arguments: Any, **named: Any) -> Any:
        layer, kind = self.layer, type(self.layer)
        is_general = layer.explain or layer.decomposed_layers != 1
        own = getattr(kind, "_orig_propagate", kind.propagate) if is_general else kind.propagate
        # A subclass can be left with its parent's generated code, which ignores masks.
        ignores_mask = layer.explain and own is not MessagePassing.propagate
        if is_eager() and not arguments and not ignores_mask:
            if (out := self._product(edge_index, named)) is not None:
                return out
        return own(layer, edge_index, *arguments, **named)

    def _product(self, edge_index: Any, named: dict[str, Any]) -> Tensor | None:
        message = _MESSAGES.get(type(self.layer).message)
        if message is None:
            return None
        others = named.keys() - {"x", "size", message.weight}
        if any(named[name] is not None for name in others):
            return None
        x, weight = named.get("x"), named.get(message.weight or "")
        if is_small(edge_index, x, weight):
            return None
        if weight is not None and message.has_heads != _has_heads(self.layer, x):
            return None
        self.recent.append(_Graph())
        return sparse_product(self.layer, edge_index, named.get("size"), x, weight, self.recent[-1])


def _has_heads(layer: MessagePassing, x: Any) -> bool:
    sides = x if isinstance(x, (tuple, list)) else [x]
    return layer.node_dim == 0 and any(
        isinstance(side, Tensor) and side.dim() == 3 for side in sides
    )


def has_our_propagate(layer: MessagePassing) -> bool:
    return isinstance(vars(layer).get("propagate"), _Propagate)


class Unaggregated(NamedTuple):
    """Stands for ``matrix @ x`` on the way to a linear map for which :func:`is_plain_map` holds."""

    matrix: Adjacency
    x: Tensor


class _Linear:
    """Takes the place of ``forward`` in a linear map inside a layer."""

    def __init__(self, linear: Any) -> None:
        self.linear = linear

    @without_our_operators
    def __call__(self, *arguments: Any, **named: Any) -> Tensor:
        linear, (x,) = self.linear, (*arguments, *named.values())
        if isinstance(x, Unaggregated):
            return ops.convolve(x.matrix, x.x, linear.weight, linear.bias, x_may_change=True)
        if is_eager() and has_sparse_product(x) and has_sparse_product(linear.weight):
            if is_tall(x, linear.weight):
                return ops.linear(x, linear.weight, linear.bias)
        return type(linear).forward(linear, x)


def is_plain_map(linear: Any, x: Any) -> bool:
    """Whether it is a linear map of ours that fits ``x``, and nothing is waiting for its input."""
    forward = vars(linear).get("forward") if isinstance(linear, Module) else None
    if not isinstance(forward, _Linear) or type(linear) not in _LINEAR_MAPS:
        return False
    if has_registered_hooks(linear) or not is_plain_matrix(weight := linear.weight):
        return False
    if not has_sparse_product(x) or x.layout != torch.strided:
        return False
    return (x.shape[1:], x.dtype, x.device) == (weight.shape[1:], weight.dtype, weight.device)


def _linear_maps(layer: MessagePassing) -> Iterator[Module]:
    return (part for part in layer.modules() if type(part) in _LINEAR_MAPS)


def _install(layer: MessagePassing, _arguments: object = None) -> None:
    """Runs before each call, since explaining a layer or copying it replaces its ``propagate``."""
    if not is_eager():
        return
    current, kind = vars(layer).get("propagate"), type(layer)
    if isinstance(current, _Propagate):
        is_replaceable = current.layer is not layer
    else:  # Unless the user has set one.
        pygs_own = (kind.propagate, getattr(kind, "_orig_propagate", None))
        is_replaceable = current is None or getattr(current, "__func__", current) in pygs_own
    if is_replaceable:
        vars(layer)["propagate"] = _Propagate(layer)
        for linear in _linear_maps(layer):
            if isinstance(vars(linear).get("forward", _Linear(linear)), _Linear):
                vars(linear)["forward"] = _Linear(linear)


def speed_up(layer: MessagePassing) -> None:
    if _install not in layer._forward_pre_hooks.values():
        layer.register_forward_pre_hook(_install)
        vars(layer)["__prepare_scriptable__"] = partial(_restored, layer)
    _install(layer)


def _restored(layer: MessagePassing) -> MessagePassing:
    """TorchScript cannot compile any of this, so scripting a layer makes it plain again."""
    for key, hook in list(layer._forward_pre_hooks.items()):
        if hook is _install:
            del layer._forward_pre_hooks[key]
    if has_our_propagate(layer):
        del vars(layer)["propagate"]
    for linear in _linear_maps(layer):
        if isinstance(vars(linear).get("forward"), _Linear):
            del vars(linear)["forward"]
    del vars(layer)["__prepare_scriptable__"]
    return layer
