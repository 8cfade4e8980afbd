"""What is left of ``cached=True``: PyG's two attributes, and a warning where the numbers differ.

PyG keeps a layer's first graph and ignores every later one. We always use the graph that is given.
"""

import warnings
import weakref
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.typing import SparseTensor

from pyg_gcn.ops import Adjacency


@dataclass
class _LastGraph:
    adjacency: Adjacency
    was_sparse_tensor: bool
    has_warned: bool


# Beside the layers, so that their copies and pickles hold no graph.
_last_graphs: weakref.WeakKeyDictionary[Module, _LastGraph] = weakref.WeakKeyDictionary()


def note_graph(layer: Module, adjacency: Adjacency, *, was_sparse_tensor: bool) -> None:
    """Warns, once per layer, when the graph is not the one that PyG would have kept."""
    if adjacency.value.requires_grad:
        adjacency = adjacency.with_value(adjacency.value.detach())
    last = _last_graphs.get(layer)
    current = _LastGraph(adjacency, was_sparse_tensor, last is not None and last.has_warned)
    _last_graphs[layer] = current
    if last is None or last.has_warned or _is_same_matrix(last.adjacency, adjacency):
        return
    current.has_warned = True
    warnings.warn(
        "This layer has cached=True and was given another graph or other edge weights. PyG would "
        "go on using the first graph, but pyg_gcn uses the new one, so the numbers differ. "
        "Pass cached=False, which is as fast, or pass the first graph again",
        stacklevel=3,
    )


def _is_same_matrix(first: Adjacency, second: Adjacency) -> bool:
    """Up to rounding, the order of the edges, the type and the device."""
    if first is second:
        return True
    if first.pattern is second.pattern:
        return _are_close(first.value, second.value)
    one, other = first.to_sparse_coo().cpu(), second.to_sparse_coo().cpu()
    return torch.equal(one.indices(), other.indices()) and _are_close(one.values(), other.values())


def _are_close(first: Tensor, second: Tensor) -> bool:
    return torch.allclose(first.float(), second.float(), rtol=1e-4, equal_nan=True)


class CachedAttribute:
    """``_cached_edge_index`` or ``_cached_adj_t``, built only when it is read.

    What is assigned is kept as by any attribute, and ``None`` empties the cache, as in PyG.
    TorchScript would try to compile a ``property``.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, layer: Module, value: Any) -> None:
        vars(layer)[self.name] = value
        _last_graphs.pop(layer, None)

    def __get__(self, layer: Any, owner: type | None = None) -> Any:
        if layer is None:
            return None
        last, is_adj_t = _last_graphs.get(layer), self.name == "_cached_adj_t"
        if last is None or last.was_sparse_tensor != is_adj_t:
            return vars(layer).get(self.name)
        edge_index, weight = last.adjacency.edge_index(), last.adjacency.value.clone()
        if is_adj_t:
            return SparseTensor.from_edge_index(edge_index.flip(0), weight, last.adjacency.shape)
        return (edge_index if layer.flow == "source_to_target" else edge_index.flip(0)), weight
