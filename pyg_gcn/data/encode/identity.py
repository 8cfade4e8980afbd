"""A feature of its own for each node of the training graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Hashes, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder, Finding, Rows, one_hot
from pyg_gcn.data.ids import IdHashes
from pyg_gcn.errors import InputError

_MAX_REMEMBERED_EDGES = 250_000


@dataclass(frozen=True, eq=False)
class IdentityEncoder(Encoder):
    """New nodes have no feature. Edges tell a grown graph from one that merely reuses the ids."""

    kind = "identity"
    ids: Hashes  # As `IdHashes.as_rows`.
    edges: Hashes
    edge_share: float  # Of the training graph's edges, the share that `edges` holds.

    @classmethod
    def fit(cls, dataset: Dataset) -> Self:
        if dataset.graphs is not None:
            raise InputError(
                "data.features: identity cannot describe the nodes of a new graph. Use structural"
            )
        pairs = dataset.edges.pairs
        sample = pairs[:, :: 1 + pairs.shape[1] // _MAX_REMEMBERED_EDGES]
        return cls.of(dataset.nodes.hashes, sample, pairs.shape[1])

    @classmethod
    def of(cls, hashes: IdHashes, sample: Ints, num_edges: int) -> Self:
        edges = np.unique(hashes.of_pairs(sample[:, sample[0] != sample[1]]))
        return cls(hashes.as_rows(), edges, min(1, sample.shape[1] / max(1, num_edges)))

    @property
    def width(self) -> int:
        return self.ids.shape[1]

    def _positions(self, dataset: Dataset) -> Ints:
        return IdHashes.from_rows(self.ids).positions_of(dataset.nodes.hashes)

    def names(self, dataset: Dataset) -> list[str]:
        names, positions = (
            np.full(self.width, "is an absent node", object),
            self._positions(dataset),
        )
        names[positions[positions >= 0]] = "is node " + dataset.nodes.ids[positions >= 0]
        return names.tolist()

    def bind(self, dataset: Dataset) -> Rows:
        positions = self._positions(dataset)
        return lambda nodes: one_hot(positions[nodes], self.width)

    def compare(self, dataset: Dataset) -> list[Finding]:
        is_known = self._positions(dataset) >= 0
        pairs = dataset.edges.pairs
        pairs = pairs[:, is_known[pairs].all(axis=0) & (pairs[0] != pairs[1])]
        if pairs.size and len(self.edges):
            places = pd.Index(self.edges).get_indexer(dataset.nodes.hashes.of_pairs(pairs))
            hits = np.count_nonzero(np.bincount(places[places >= 0]))
            # A grown graph has most of the old edges, and a part of the graph has mostly old ones.
            num_links = pairs.shape[1] / (2 if dataset.edges.directed else 1)
            is_related = 2 * hits > min(len(self.edges), self.edge_share * num_links)
        else:
            is_related = is_known.mean() > 0.5
        if not is_related:
            raise InputError(
                f"This model knows nodes by their ids, and {dataset.origin} is not its training "
                "graph or a grown one. For a model that serves any graph, train with "
                "data.features=structural or with columns"
            )
        if is_known.all():
            return []
        count = f"{(~is_known).sum():,} of {len(is_known):,}"
        return [Finding(f"{count} nodes are new, and known only by their neighbours")]
