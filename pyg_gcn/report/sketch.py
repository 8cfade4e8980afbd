"""A network as it is to be drawn, in a picture or in the page."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.display_names import display_names
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.link_space import Side
from pyg_gcn.report.layout import layout
from pyg_gcn.report.sample import Degrees, around_in_graph, sample_nodes

MAX_EDGES = 4000
_WIDENING = 1.25  # Pictures are wider than they are high.


class Shape(NamedTuple):
    sign: str
    in_matplotlib: str
    in_bokeh: str


SHAPES = [
    Shape("●", "o", "circle"),
    Shape("■", "s", "square"),
    Shape("▲", "^", "triangle"),
    Shape("◆", "D", "diamond"),
    Shape("▼", "v", "inverted_triangle"),
    Shape("✚", "P", "plus"),
    Shape("★", "*", "star"),
    Shape("⬢", "h", "hex"),
]


def node_kinds(dataset: Dataset) -> pd.Categorical | None:
    """Each node's type, or its side."""
    if dataset.sides is None:
        return dataset.nodes.types
    names = list(dataset.end_columns_read or ("source", "target"))
    return pd.Categorical.from_codes((dataset.sides == Side.TARGET).astype(int), names)


def _edges_among(dataset: Dataset, nodes: Ints) -> Edges:
    """By their ends' places in ``nodes``, without loops or relations."""
    edges, places = dataset.edges, pd.Index(nodes)
    near = edges.take(np.r_[*(edges.rows_from(node, node + 1) for node in nodes)])
    near = replace(near, pairs=places.get_indexer(near.pairs.ravel()).reshape(2, -1))
    inside = near.take((near.pairs[1] >= 0) & ~near.is_loop)
    return inside.as_one_kind(len(nodes), directed=edges.directed)


@dataclass(frozen=True, eq=False)
class Sketch:
    """All but ``pairs`` have a row for each node that is shown."""

    positions: Floats
    pairs: Ints  # [edges, 2], by those rows.
    degree: Ints  # In the whole graph.
    names: list[str]
    nodes: Ints  # Their positions in the whole graph.
    kinds: pd.Categorical | None = None
    has_arrows: bool = False
    note: str = ""  # What is left out.
    scale: float = 1  # Of the nodes' size.
    is_degree_estimated: bool = False

    @classmethod
    def of_edges(cls, edges: Edges, names: list[str], scale: float = 1) -> Self:
        """For a small graph, whole."""
        count = len(names)
        degree = np.bincount(edges.pairs.ravel(), minlength=count)
        return cls(
            layout(edges, count), edges.pairs.T, degree, names, np.arange(count), scale=scale
        )

    @classmethod
    def of_part(
        cls, neighbours: sp.csr_array, nodes: Ints, names: list[str], scale: float = 1
    ) -> Self:
        return cls.of_edges(
            Edges(np.stack(sp.triu(neighbours[nodes][:, nodes]).coords)), names, scale
        )

    @classmethod
    def of(cls, dataset: Dataset, groups: Ints) -> Self:
        """A sample keeps each of ``groups`` and each type. The layout knows nothing of them."""
        count, kinds, degrees = dataset.num_nodes, node_kinds(dataset), Degrees.of(dataset)
        if kinds is not None:
            groups = groups * len(kinds.categories) + kinds.codes
        nodes = sample_nodes(around_in_graph(dataset), degrees.counts, groups)
        among = _edges_among(dataset, nodes)
        drawn = np.sort(np.random.default_rng(0).permutation(len(among))[:MAX_EDGES])
        notes = []
        if len(nodes) < count:
            notes.append(f"a sample of {len(nodes):,} of the {count:,} nodes")
        if len(drawn) < len(among):
            notes.append(f"{len(drawn):,} of {'their' if notes else 'the'} {len(among):,} edges")
        return cls(
            layout(among, len(nodes)) * [_WIDENING, 1],
            among.pairs[:, drawn].T,
            degrees.counts[nodes],
            display_names(dataset, nodes).tolist(),
            nodes,
            None if kinds is None else kinds[nodes],
            dataset.edges.directed,
            " and ".join(notes),
            is_degree_estimated=degrees.is_estimate,
        )

    @property
    def shapes(self) -> Ints:
        """Each node's place in ``SHAPES``."""
        return (
            np.zeros(len(self.nodes), int) if self.kinds is None else self.kinds.codes % len(SHAPES)
        )

    @property
    def diameters(self) -> Floats:
        """In pixels, for a picture about 600 high. A hub is larger."""
        usual = np.clip(130 / np.sqrt(len(self.nodes)), 4.5, 17)
        importance = np.sqrt(self.degree / self.degree.max(initial=1))
        return self.scale * (0.75 * usual + 1.5 * importance * min(usual, 8))

    @property
    def edge_opacity(self) -> float:
        return float(np.clip(6 / np.sqrt(max(1, len(self.pairs))), 0.08, 0.5))

    def arrows(self) -> tuple[Floats, Floats]:
        """Where each edge's arrowhead is, and its direction as an angle."""
        start, end = self.positions[self.pairs.T]
        return start + 0.7 * (end - start), np.arctan2(*(end - start).T[::-1])
