"""Runs a layer that aggregates and then maps as one convolution, in the cheapest order."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from torch import Tensor
from torch_geometric.nn.aggr import SumAggregation

from pyg_gcn import ops
from pyg_gcn.nn import family
from pyg_gcn.nn.our_operators import without_our_operators
from pyg_gcn.nn.product import find_product, has_hooks
from pyg_gcn.ops import Normalization
from pyg_gcn.ops.backend import has_sparse_product, is_eager


@without_our_operators
def _with_root(
    layer: Any, lin: Any, root: Any, x: Any, edge_index: Any, weight: Any, size: Any
) -> Tensor | None:
    """``lin(A @ x) + root(x)``, where ``root`` may be ``None`` and ``x`` have two sides."""
    sides = (x, x) if isinstance(x, Tensor) else x
    if not isinstance(sides, (tuple, list)) or len(sides) != 2:
        return None
    if family.is_small(edge_index, x, weight):
        return None
    sent, own = sides
    has_root = root is not None and own is not None
    if not family.is_plain_map(lin, sent) or (has_root and not family.is_plain_map(root, own)):
        return None
    if has_root and (root.bias is not None or len(root.weight) != len(lin.weight)):
        return None
    product = find_product(layer, edge_index, size, sides, weight)
    if product is None:
        return None
    if has_root and own is sent:
        return ops.convolve(product.weighted(), sent, lin.weight, lin.bias, root.weight)
    out = ops.convolve(product.weighted(), sent, lin.weight, lin.bias, x_may_change=True)
    return ops.linear(own, root.weight, out) if has_root else out


def _sage_conv(layer: Any, x: Any, edge_index: Any, size: Any = None) -> Tensor | None:
    if layer.project:
        return None
    root = layer.lin_r if layer.root_weight else None
    out = _with_root(layer, layer.lin_l, root, x, edge_index, None, size)
    return F.normalize(out, dim=-1) if out is not None and layer.normalize else out


def _graph_conv(
    layer: Any, x: Any, edge_index: Any, edge_weight: Any = None, size: Any = None
) -> Tensor | None:
    return _with_root(layer, layer.lin_rel, layer.lin_root, x, edge_index, edge_weight, size)


def _first_step(network: Any) -> Any:
    """The module that alone sees the network's input, as far as that is known."""
    if type(network) is torch.nn.Sequential and len(network) > 0 and not has_hooks(network):
        return _first_step(network[0])
    if type(network) is pyg.MLP and not has_hooks(network):
        return network.lins[0]
    return network


@without_our_operators
def _gin_input(layer: Any, x: Any, edge_index: Any, size: Any) -> family.Unaggregated | None:
    """A node's own share is a self loop, unless it is learned."""
    if family.is_small(edge_index, x) or layer.eps.requires_grad or layer.eps.numel() != 1:
        return None
    if type(layer.aggr_module) is not SumAggregation or not has_sparse_product(layer.eps):
        return None
    if not family.is_plain_map(_first_step(layer.nn), x):
        return None
    rule = Normalization("none", "add", 1 + layer.eps.item())
    product = find_product(layer, edge_index, size, (x, x), None, rule=rule)
    return None if product is None else family.Unaggregated(product.matrix, x)


def _gin_conv(layer: Any, x: Any, edge_index: Any, size: Any = None) -> Tensor | None:
    summed = _gin_input(layer, x, edge_index, size)
    return None if summed is None else layer.nn(summed)


_FORWARDS: dict[type, Callable[..., Tensor | None]] = {
    pyg.SAGEConv: _sage_conv,
    pyg.GraphConv: _graph_conv,
    pyg.GINConv: _gin_conv,
}


class _Forward:
    """Takes the place of one layer's ``forward``."""

    def __init__(self, layer: Any) -> None:
        self.layer = layer

    @property
    def __wrapped__(self) -> Callable[..., Tensor]:
        return type(self.layer).forward.__get__(self.layer)

    def __call__(self, *arguments: Any, **named: Any) -> Tensor:
        layer = self.layer
        if is_eager() and type(layer) in _FORWARDS and family.has_our_propagate(layer):
            out = None if layer.explain else _FORWARDS[type(layer)](layer, *arguments, **named)
            if out is not None:
                return out
        return type(layer).forward(layer, *arguments, **named)  # Torch 2.10 cannot trace `__get__`.


def fuse_layer(layer: torch.nn.Module) -> None:
    """Leaves other kinds of layer alone, and any whose ``forward`` has been set."""
    if type(layer) in _FORWARDS:
        vars(layer).setdefault("forward", _Forward(layer))
