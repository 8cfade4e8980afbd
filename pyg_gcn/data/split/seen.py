"""What a saved model remembers of its training graph, to tell a grown one from an unrelated one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from pyg_gcn.data.dataset import Graph, Ints, pair_keys
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.split.links import Keys, contains
from pyg_gcn.data.tables.cells import folded

_SAMPLED_EDGES = 2000


def _signatures(graph: Graph, encoders: Sequence[Encoder]) -> pd.Index:
    """A hash of each whole graph, in any node order, since its id may be a mere row number."""
    assert graph.graph_of is not None
    columns = (graph.nodes.find(getattr(encoder, "column", "")) for encoder in encoders)
    contents = [
        folded(graph.nodes.column(name).text()).to_numpy(object) for name in columns if name
    ]
    if graph.matrix is not None:
        mixer = np.sqrt(np.arange(2, 2 + graph.matrix.values.shape[1]))
        contents.append((graph.matrix.values @ mixer)[graph.matrix.rows].round(6))
    state = np.ones(graph.num_nodes, np.uint64)
    for content in contents:
        state = pd.util.hash_array(state + pd.util.hash_array(content))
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
    def of(cls, graph: Graph, parts: Ints, encoders: Sequence[Encoder]) -> "Seen":
        if graph.graph_ids is not None:
            return cls(
                _signatures(graph, encoders) + " " + graph.graph_ids, parts, graph.edges[:, :0]
            )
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
            return bool(graph.ids.isin(self.ids).mean() > 0.5)
        return bool(
            contains(np.sort(pair_keys(graph.edges, graph.num_nodes)), expected).mean() > 0.5
        )

    def parts_of(self, graph: Graph, encoders: Sequence[Encoder]) -> Ints:
        """The part that each node or graph had in training."""
        parts = np.append(self.parts, self.NEW)
        if graph.graph_ids is None:
            return (
                parts[self.ids.get_indexer(graph.ids)]
                if self.is_related(graph)
                else parts[np.full(graph.num_nodes, -1)]
            )
        signatures = _signatures(graph, encoders)
        rows = self.ids.get_indexer(signatures + " " + graph.graph_ids)
        # Under another id, a graph is still one that the model has seen.
        earliest = pd.Series(self.parts, self.ids.str.split(" ").str[0]).groupby(level=0).min()
        is_bare = all(encoder.kind == "structural" for encoder in encoders)
        if is_bare and earliest.index.isin(signatures).mean() < 0.5:  # Shapes repeat by chance.
            return parts[rows]
        return np.where(rows >= 0, parts[rows], earliest.reindex(signatures, fill_value=self.NEW))
