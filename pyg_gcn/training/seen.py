"""What a saved model remembers of its training graph, to tell a grown one from an unrelated one."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from pyg_gcn.data.graph import Graph, Ints, pair_keys
from pyg_gcn.data.links import Keys, contains

_SAMPLED_EDGES = 2000


def _signatures(graph: Graph) -> pd.Index:
    """A hash of each whole graph, in any node order, since its id may be a mere row number."""
    assert graph.graph_of is not None
    state = np.ones(graph.num_nodes, np.uint64)
    frame = graph.nodes.frame[sorted(graph.own_columns)]
    if graph.matrix is not None:
        frame = pd.DataFrame(
            {"x": graph.matrix.values @ np.sqrt(np.arange(2, 2 + graph.matrix.values.shape[1]))}
        ).round(6)
    if frame.shape[1]:
        state = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    neighbours = graph.neighbours.astype(np.uint64)
    for _ in range(3):  # Weisfeiler and Lehman's refinement.
        state = pd.util.hash_array(pd.util.hash_array(state) + neighbours @ state)
    sums = np.zeros(len(graph.example_ids), np.uint64)
    np.add.at(sums, graph.graph_of, state)
    return pd.Index(sums).astype("str")


@dataclass
class Seen:
    ids: pd.Index  # Node ids, or graphs' signatures and ids.
    parts: Ints  # A position in `PARTS`, or one of the two codes below.
    edges: Ints  # As positions in `ids`: a sample, or for links all that were learned from.

    SPARE: ClassVar[int] = 3  # Labelled, and in no part.
    NEW: ClassVar[int] = 4  # Absent or unlabelled in training.

    @classmethod
    def of(cls, graph: Graph, parts: Ints) -> "Seen":
        if graph.graph_ids is not None:
            return cls(_signatures(graph) + " " + graph.graph_ids, parts, graph.edges[:, :0])
        return cls(graph.ids, parts, graph.edges[:, :: 1 + graph.edges.shape[1] // _SAMPLED_EDGES])

    def edges_in(self, graph: Graph) -> Keys:
        """The remembered edges whose ends are both in ``graph``, as its sorted keys."""
        pairs = graph.ids.get_indexer(self.ids)[self.edges]
        pairs = pairs[:, (pairs >= 0).all(axis=0) & (pairs[0] != pairs[1])]
        return np.sort(pair_keys(pairs, graph.num_nodes))

    def is_related(self, graph: Graph) -> bool:
        """Whether ``graph`` shares ids with the training graph, and most edges among those."""
        expected = self.edges_in(graph)
        if not len(expected):
            return bool(graph.ids.isin(self.ids).any())
        return bool(
            contains(np.sort(pair_keys(graph.edges, graph.num_nodes)), expected).mean() > 0.5
        )

    def parts_of(self, graph: Graph) -> Ints:
        """The part that each node or graph had in training."""
        parts = np.append(self.parts, self.NEW)
        if graph.graph_ids is None:
            return (
                parts[self.ids.get_indexer(graph.ids)]
                if self.is_related(graph)
                else parts[np.full(graph.num_nodes, -1)]
            )
        signatures = _signatures(graph)
        rows = self.ids.get_indexer(signatures + " " + graph.graph_ids)
        if graph.matrix is None and not graph.own_columns:  # Bare shapes repeat by chance.
            return parts[rows]
        # Under another id, a graph is still one that the model has seen.
        earliest = pd.Series(self.parts, self.ids.str.split(" ").str[0]).groupby(level=0).min()
        return np.where(rows >= 0, parts[rows], earliest.reindex(signatures, fill_value=self.NEW))
