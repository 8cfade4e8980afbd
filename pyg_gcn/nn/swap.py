"""Moves an existing model onto the fast layer."""

from typing import Any, TypeVar

import torch
import torch_geometric.nn

from pyg_gcn.nn.gcn_conv import GCNConv

Model = TypeVar("Model", bound=torch.nn.Module)


def accelerate(model: Model) -> Model:
    """Turns each PyG ``GCNConv`` in ``model`` into :class:`~pyg_gcn.GCNConv`, and returns it.

    Each layer stays the same object with a new class, so its parameters, hooks and every reference
    to it survive. Subclasses of PyG's layer are left alone.
    """
    layer: Any
    for layer in model.modules():
        if type(layer) is not torch_geometric.nn.GCNConv:
            continue
        with torch.device("meta"):  # Draws no random numbers.
            template = GCNConv(1, 1)
        explain, pieces = layer.explain, layer.decomposed_layers
        layer.explain, layer.decomposed_layers = None, 1
        state = vars(layer)
        for name in ("_cached_edge_index", "_cached_adj_t", "propagate", "inspector"):
            state.pop(name, None)
        state.update(vars(template) | state)
        layer.__class__ = GCNConv
        # These setters bind `propagate` to the layer, so they run again for the new class.
        layer.explain, layer.decomposed_layers = explain, pieces
    return model
