"""Moves an existing model onto the fast layer."""

import warnings
from typing import Any

import torch
import torch_geometric.nn
from torch_geometric.nn.conv import MessagePassing
from torch_geometric.utils import is_sparse
from torch_geometric.utils.num_nodes import maybe_num_nodes

from pyg_gcn.nn import family, gcn, gcn_conv
from pyg_gcn.nn.cached_graph import note_graph
from pyg_gcn.nn.fused_layers import fuse_layer
from pyg_gcn.nn.graph_input import to_edges
from pyg_gcn.nn.our_operators import use_our_operators
from pyg_gcn.ops import AS_IT_IS, Adjacency


class GCNConv(gcn_conv.GCNConv, torch_geometric.nn.GCNConv):
    """An accelerated layer: all of its code is ours, but it still is an instance of PyG's class."""

    # Or PyG would take a parent's generated `propagate`, which cannot explain, for the plain one.
    propagate = MessagePassing.propagate
    # PyG reads the next line from the source, and skips parents of the same name.
    # propagate_type: (x: Tensor, edge_weight: OptTensor)


class GCN(gcn.GCN, torch_geometric.nn.GCN):
    """A fused model: all of its code is ours, but it still is an instance of PyG's class."""


def accelerate[Model: torch.nn.Module](model: Model, *, fuse: bool = False) -> Model:
    """Makes each layer of ``model`` that sums or averages its neighbours one sparse product.

    Works in place, and returns the model. Outputs, gradients, parameters, state dicts and hooks
    stay as they were. PyG's ``GCNConv`` itself also becomes a :class:`~pyg_gcn.GCNConv`.

    Args:
        fuse: Also use :func:`~pyg_gcn.dropout` and our dense product inside the model's
            ``forward``, fuse the blocks of PyG's ``GCN``, and run each ``SAGEConv``, ``GraphConv``
            and ``GINConv`` as one convolution. Dropout then draws other masks.
    """
    is_changed = False
    for layer in model.modules():
        if type(layer) is torch_geometric.nn.GCNConv:
            _change_class(layer)
        if isinstance(layer, gcn_conv.GCNConv):
            is_changed = True
        elif isinstance(layer, MessagePassing) and family.is_family(layer):
            family.speed_up(layer)
            if fuse:
                fuse_layer(layer)
            is_changed = True
        elif fuse and type(layer) is torch_geometric.nn.GCN:
            _fuse_blocks(layer)
    if fuse and not isinstance(model, gcn.GCN):
        use_our_operators(model)
    if not is_changed:
        warnings.warn(
            f"accelerate found no layer in {type(model).__name__} that sums or averages weighted "
            "neighbours, so it changed none",
            stacklevel=2,
        )
    return model


def _fuse_blocks(model: Any) -> None:
    model.__class__ = GCN
    model.input_dropout = gcn.InputDropout(0.0).train(model.training)
    model.residuals = torch.nn.ModuleList()


def _change_class(layer: Any) -> None:
    with torch.device("meta"):  # Draws no random numbers.
        template = GCNConv(1, 1)
    _take_over_cache(layer)
    explain, pieces = layer.explain, layer.decomposed_layers
    layer.explain, layer.decomposed_layers = None, 1
    state = vars(layer)
    for name in ("_cached_edge_index", "_cached_adj_t", "propagate", "inspector"):
        state.pop(name, None)
    state.update(vars(template) | state)
    layer.__class__ = GCNConv
    # These setters bind `propagate` to the layer, so they run again for the new class.
    layer.explain, layer.decomposed_layers = explain, pieces


def _take_over_cache(layer: Any) -> None:
    """A graph that PyG's layer has cached counts as the first, so that another one warns."""
    if layer._cached_adj_t is not None:
        graph, weight = layer._cached_adj_t, None
    elif layer._cached_edge_index is not None:
        graph, weight = layer._cached_edge_index
    else:
        return
    edge_index, weight = to_edges(graph, None if is_sparse(graph) else weight, layer.flow)
    num_nodes = maybe_num_nodes(edge_index)
    adjacency = Adjacency.from_edge_index(edge_index, weight, num_nodes, AS_IT_IS)
    note_graph(layer, adjacency, was_sparse_tensor=layer._cached_adj_t is not None)
