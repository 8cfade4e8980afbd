"""A dataset as tensors: its encoded features and its propagation matrices."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.data.arrays import DenseOrSparse, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.encode.features import Features
from pyg_gcn.ops import Adjacency, Normalization

# All runs and recipes on the same edges share these, for as long as the edges live.
_matrices: WeakKeyDictionary[Edges, dict[Normalization, Adjacency]] = WeakKeyDictionary()


def as_tensor(rows: DenseOrSparse) -> Tensor | Adjacency:
    """Encoded features as the layers take them."""
    if isinstance(rows, np.ndarray):
        return torch.from_numpy(rows if rows.flags.writeable else rows.copy())
    return Adjacency.from_scipy(rows)


def edge_tensors(edges: Edges) -> tuple[Tensor, Tensor | None]:
    """``edge_index``, in the edges' own integer type, and ``edge_weight``."""
    edges = edges.both_ways()
    weight = None if edges.weight is None else torch.from_numpy(edges.weight)
    return torch.from_numpy(edges.pairs), weight


def forget_matrices() -> None:
    _matrices.clear()


@dataclass(frozen=True, eq=False)
class EncodedGraph:
    features: Features
    edges: Edges
    device: torch.device

    @property
    def dataset(self) -> Dataset:
        return self.features.dataset

    @property
    def num_nodes(self) -> int:
        return self.dataset.num_nodes

    def x(self, nodes: Ints | None = None) -> Tensor | Adjacency:
        return as_tensor(self.features.rows(nodes)).to(self.device)

    def matrix(self, rule: Normalization) -> Adjacency:
        """Normalised over the whole graph, on the CPU."""
        known = _matrices.setdefault(self.edges, {})
        if rule not in known:
            is_symmetric = not self.edges.directed and rule.scaling != "row"
            known[rule] = Adjacency.from_edge_index(
                *edge_tensors(self.edges),
                self.num_nodes,
                rule,
                torch.float32,
                symmetric=is_symmetric,
            )
        return known[rule]
