"""A dataset as tensors: its encoded features and its propagation matrices."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.data.arrays import DenseOrSparse, Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edges import NO_EDGES, Edges
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.encode.relations import channels_of
from pyg_gcn.ops import Adjacency, Normalization, relational_adjacency
from pyg_gcn.training.fit import known_labels
from pyg_gcn.training.fit.known_labels import KnownLabels

EdgeFields = dict[str, Any]  # Tensors, by their names in a `Data`.

# All runs and recipes on the same edges share these, for as long as the edges live.
_matrices: WeakKeyDictionary[Edges, dict[Hashable, Any]] = WeakKeyDictionary()


def as_tensor(rows: DenseOrSparse) -> Tensor | Adjacency:
    """Encoded features as the layers take them."""
    if isinstance(rows, np.ndarray):
        return torch.from_numpy(rows if rows.flags.writeable else rows.copy())
    return Adjacency.from_scipy(rows)


def _edge_fields(pairs: Ints, weight: Floats | None) -> EdgeFields:
    """``edge_index`` keeps the pairs' own integer type."""
    edge_weight = None if weight is None else torch.from_numpy(weight)
    return {"edge_index": torch.from_numpy(pairs), "edge_weight": edge_weight}


def forget_matrices() -> None:
    _matrices.clear()


@dataclass(frozen=True, eq=False)
class EncodedGraph:
    features: Features
    device: torch.device
    has_edges: bool = True  # Without them, only features speak.
    known: KnownLabels | None = None

    @property
    def dataset(self) -> Dataset:
        return self.features.dataset

    @cached_property
    def edges(self) -> Edges:
        # A copy, as matrices are remembered by the object, and theirs have this graph's size.
        return self.dataset.edges if self.has_edges else replace(NO_EDGES)

    @property
    def num_nodes(self) -> int:
        return self.dataset.num_nodes

    def moved_to(self, dataset: Dataset) -> Self:
        """With the same encoders."""
        if dataset is self.dataset:
            return self
        return replace(self, features=Features(self.features.encoders, dataset))

    def x(self, nodes: Ints | None = None) -> Tensor | Adjacency:
        return as_tensor(self.features.rows(nodes)).to(self.device)

    def edge_tensors(self, *, merges_directions: bool) -> EdgeFields:
        """The fields of a ``Data`` whose edges are all of one kind."""
        directed = self.edges.directed and not merges_directions
        edges = self.edges.as_one_kind(self.num_nodes, directed=directed).both_ways()
        return _edge_fields(edges.pairs, edges.weight)

    def message_tensors(self) -> EdgeFields:
        """Those for a relational model. ``edge_type`` numbers its channels."""
        messages = self.dataset.messages
        codes = messages.codes_among(channels_of(self.features.encoders))
        weight = None if messages.weight is None else messages.weight[codes >= 0]
        fields = _edge_fields(messages.pairs[:, codes >= 0], weight)
        return fields | {"edge_type": torch.from_numpy(codes[codes >= 0])}

    def _remembered[Built](self, key: Hashable, build: Callable[[], Built]) -> Built:
        known = _matrices.setdefault(self.edges, {})
        if key not in known:
            known[key] = build()
        return known[key]

    def matrix(self, rule: Normalization, *, merges_directions: bool) -> Adjacency:
        """Normalised over the whole graph, on the CPU."""
        is_one_way = self.edges.directed and not merges_directions

        def build() -> Adjacency:
            return Adjacency.from_edge_index(
                **self.edge_tensors(merges_directions=merges_directions),
                num_nodes=self.num_nodes,
                rule=rule,
                dtype=torch.float32,
                symmetric=not is_one_way and rule.scaling != "row",
            )

        return self._remembered((rule, is_one_way), build)

    def relational_matrix(self, scaling: str) -> Adjacency:
        def build() -> Adjacency:
            edges = self.message_tensors()
            return relational_adjacency(**edges, num_nodes=self.num_nodes, scaling=scaling)

        return self._remembered((scaling, channels_of(self.features.encoders)), build)

    def label_matrix(self) -> Adjacency:
        return self.matrix(known_labels.RULE, merges_directions=True)

    def label_summaries(self) -> Tensor:
        """What each node is shown of the known labels, on the CPU."""
        known = self.known
        assert known is not None
        by_labels: WeakKeyDictionary[KnownLabels, Tensor]
        by_labels = self._remembered(KnownLabels, WeakKeyDictionary)
        if known not in by_labels:
            by_labels[known] = known.summaries(self.dataset, self.label_matrix())
        return by_labels[known]
