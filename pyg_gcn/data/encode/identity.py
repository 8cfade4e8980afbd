"""A feature of its own for each node of the training graph."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pyg_gcn.data.arrays import Bools, Hashes, Ints, contains, distinct
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder, Finding, Rows, one_hot
from pyg_gcn.data.ids import IdHashes
from pyg_gcn.errors import InputError

_MAX_REMEMBERED_EDGES = 250_000
_COMPARED_EDGES = 100_000


@dataclass(frozen=True, eq=False)
class IdentityEncoder(Encoder):
    """New nodes have no feature. Edges tell a grown graph from one that merely reuses the ids."""

    kind = "identity"
    ids: Hashes  # As `IdHashes.as_rows`.
    edges: Hashes
    edge_share: float  # Of the training graph's edges, the share that `edges` holds.
    types: list[str] | None = None  # Those whose nodes it knows, if not all.

    @classmethod
    def fit(cls, dataset: Dataset, types: list[str] | None = None) -> Self:
        if dataset.graphs is not None:
            raise InputError(
                "data.features: identity cannot describe the nodes of a new graph. Use structural"
            )
        pairs = dataset.edges.pairs
        sample = pairs[:, :: 1 + pairs.shape[1] // _MAX_REMEMBERED_EDGES]
        encoder = replace(cls.of(dataset.nodes.hashes, sample, pairs.shape[1]), types=types)
        return replace(encoder, ids=encoder.ids[:, ~encoder._is_of_another_type(dataset)])

    @classmethod
    def of(cls, hashes: IdHashes, sample: Ints, num_edges: int) -> Self:
        edges = distinct(hashes.of_pairs(sample[:, sample[0] != sample[1]]))
        return cls(hashes.as_rows(), edges, min(1, sample.shape[1] / max(1, num_edges)))

    @property
    def width(self) -> int:
        return self.ids.shape[1]

    def _is_of_another_type(self, dataset: Dataset) -> Bools:
        if self.types is None or dataset.nodes.types is None:
            return np.zeros(dataset.num_nodes, bool)
        return ~dataset.nodes.types.isin(self.types)

    def positions(self, dataset: Dataset) -> Ints:
        """Each node's place among those that it knows, or -1."""
        return IdHashes.from_rows(self.ids).positions_of(dataset.nodes.hashes)

    def names(self, dataset: Dataset) -> list[str]:
        names, positions = (
            np.full(self.width, "is an absent node", object),
            self.positions(dataset),
        )
        names[positions[positions >= 0]] = "is node " + dataset.nodes.names[positions >= 0]
        return names.tolist()

    def bind(self, dataset: Dataset) -> Rows:
        positions = self.positions(dataset)
        return lambda nodes: one_hot(positions[nodes], self.width)

    def _is_related(self, dataset: Dataset, is_known: Bools, step: int) -> bool:
        pairs = dataset.edges.pairs[:, ::step]
        pairs = pairs[:, is_known[pairs].all(axis=0) & (pairs[0] != pairs[1])]
        if not pairs.size or not len(self.edges):
            return step == 1 and bool(is_known.mean() > 0.5)
        hashes = distinct(dataset.nodes.hashes.of_pairs(pairs))
        hits = np.count_nonzero(contains(self.edges, hashes))
        # A grown graph has most of the old edges, and a part of the graph has mostly old ones.
        num_links = pairs.shape[1] / (2 if dataset.edges.directed else 1)
        return bool(2 * hits > min(len(self.edges), self.edge_share * num_links))

    def _is_known(self, dataset: Dataset) -> Bools:
        return (self.positions(dataset) >= 0) | self._is_of_another_type(dataset)

    def knows(self, dataset: Dataset) -> bool:
        """Whether it is the training graph, a part of it or a grown one."""
        is_known = self._is_known(dataset)
        # A sample shows the training graph or a part of it. A much larger graph takes every edge.
        steps = dict.fromkeys([1 + len(dataset.edges) // _COMPARED_EDGES, 1])
        return any(self._is_related(dataset, is_known, step) for step in steps)

    def compare(self, dataset: Dataset) -> list[Finding]:
        if not self.knows(dataset):
            raise InputError(
                f"This model knows nodes by their ids, and {dataset.origin} is not its training "
                "graph or a grown one. For a model that serves any graph, train with "
                "data.features=structural or with columns"
            )
        if (is_known := self._is_known(dataset)).all():
            return []
        count = f"{(~is_known).sum():,} of {len(is_known):,}"
        return [Finding(f"{count} nodes are new, and known only by their neighbours")]
