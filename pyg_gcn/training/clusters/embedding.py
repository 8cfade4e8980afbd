"""A vector for each node, from its features and from the graph, smoothed over its neighbours."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.random import Generator
from scipy.sparse.csgraph import connected_components

from pyg_gcn.data.arrays import Bools, Floats
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.encode.identity import IdentityEncoder
from pyg_gcn.data.encode.types import TypeEncoder
from pyg_gcn.ops import Normalization
from pyg_gcn.training.clusters import directions
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.heads.cluster import unit_vectors

_RULE = Normalization("row", "missing")
_STRUCTURE_BESIDE_FEATURES = 0.4


def described(features: Features) -> Features | None:
    """What is known of the nodes beyond their ids and their types."""
    own = [e for e in features.encoders if not isinstance(e, (IdentityEncoder, TypeEncoder))]
    return Features(own, features.dataset) if any(e.width for e in own) else None


class Block(NamedTuple):
    """Some directions, from the strongest."""

    weight: Floats  # A row for each of the model's features.
    origin: Floats
    smoothed: Floats  # A row for each node.

    def part(self, columns: slice | Bools) -> Block:
        return Block(*(values[..., columns] for values in self))

    def of_length(self, length: float) -> Block:
        """On average over the nodes."""
        factor = length / max(
            float(np.linalg.norm(self.smoothed - self.origin, axis=1).mean()), 1e-30
        )
        return Block(*(values * factor for values in self))

    def vectors(self) -> Floats:
        return unit_vectors(torch.from_numpy(self.smoothed), torch.from_numpy(self.origin)).numpy()


def _rows_of(features: Features, own: Features, weight: Floats) -> Floats:
    """With zeros for the other encoders' outputs."""
    is_own = [encoder in own.encoders for encoder in features.encoders]
    rows = np.zeros((features.width, weight.shape[1]), np.float32)
    rows[np.repeat(is_own, [encoder.width for encoder in features.encoders])] = weight
    return rows


@dataclass(frozen=True, eq=False)
class Embedding:
    """Holds enough directions for any number of clusters up to the one that it was fitted for."""

    of_structure: Block
    of_pieces: Block
    of_features: Block | None
    is_shared: Bools  # For each direction of the features, whether neighbours are alike in it.

    @classmethod
    def fit(cls, graph: EncodedGraph, hops: int, max_clusters: int, random: Generator) -> Self:
        features, dataset = graph.features, graph.dataset
        matrix, links = graph.matrix(_RULE, merges_directions=True), dataset.undirected
        smooth = directions.smoothing(matrix, hops)

        ids = Features([e for e in features.encoders if isinstance(e, IdentityEncoder)], dataset)

        def of_nodes(rows: Floats) -> Block:
            weight = _rows_of(features, ids, ids.rows().T @ rows)
            return Block(weight, np.zeros(rows.shape[1], np.float32), smooth(rows))

        pieces = connected_components(links, directed=False)[1]
        of_structure = of_nodes(directions.of_structure(links, pieces, max_clusters + 1, random))
        of_graph = of_structure, of_nodes(_STRUCTURE_BESIDE_FEATURES * directions.of_pieces(pieces))
        if (own := described(features)) is None:
            return cls(*of_graph, None, np.zeros(0, bool))

        x, smooth_back = own.rows(), directions.smoothing(matrix.t(), hops)
        weight = directions.of_features(x, smooth, smooth_back, max_clusters, random)
        values = x @ weight
        block = Block(_rows_of(features, own, weight), values.mean(axis=0), smooth(values))
        types = None if dataset.nodes.types is None else dataset.nodes.types.codes
        return cls(*of_graph, block, directions.shared_by_neighbours(values, links, types, random))

    def for_clusters(self, count: int) -> Block:
        """The first directions of each kind, side by side."""
        structure = self.of_structure.part(slice(count + 1)).of_length(_STRUCTURE_BESIDE_FEATURES)
        is_missed = structure.smoothed.any(axis=1) @ self.of_pieces.smoothed == 0
        blocks = [structure, self.of_pieces.part(is_missed)]
        if self.of_features is not None:
            shared = self.of_features.part(slice(count)).part(self.is_shared[:count])
            # One or two directions cannot tell many clusters apart, so they must not rule.
            blocks.append(shared.of_length(len(shared.origin) / count))
        return Block(*(np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)))
