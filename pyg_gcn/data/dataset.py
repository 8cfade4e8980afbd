"""What every reader produces: frozen tables of nodes, edges and, for a set, graphs."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config.features import FeatureEntry
from pyg_gcn.data.arrays import Array, Bools, DenseOrSparse, Floats, Ints, object_array
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.ids import IdHashes, id_order, text_ids
from pyg_gcn.data.structural import structural_features
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.spelling import Reading
from pyg_gcn.data.tables.table import Table


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """Features that came as a matrix: dense, sparse or memory-mapped."""

    values: DenseOrSparse
    rows: Ints  # Each node's row, or -1.
    origin: str
    names: list[str] | None = None
    has_open_width: bool = False  # Whether another graph may use more or fewer columns.
    attributes: tuple[str, ...] = ()  # The node attributes that it was made from.
    structural_start: int | None = None  # Its first column that was made from the edges.

    def take(self, nodes: Ints) -> "FeatureMatrix":
        return replace(self, rows=np.append(self.rows, -1)[nodes])

    def with_structure(self, structure: Floats) -> "FeatureMatrix":
        """With its structural columns replaced by these, which have a row for each node."""
        assert self.structural_start is not None
        start, stop = self.structural_start, self.structural_start + structure.shape[1]
        by_row = np.zeros((self.values.shape[0], structure.shape[1]), np.float32)
        by_row[self.rows[self.rows >= 0]] = structure[self.rows >= 0]
        blocks = [self.values[:, :start], by_row, self.values[:, stop:]]
        if sp.issparse(self.values):
            return replace(self, values=sp.hstack(list(map(sp.csr_array, blocks)), format="csr"))
        return replace(self, values=np.hstack(blocks))


@dataclass(frozen=True, eq=False)
class Entities:
    """A table of things that have ids and can have labels: nodes, or whole graphs."""

    ids: pd.Index
    columns: Table
    keys: Array | None = None  # The caller's own ids, where those are not text.

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def index(self) -> pd.Index:
        """The ids as results show them."""
        return pd.Index(
            self.ids if self.keys is None else self.keys, name="id", tupleize_cols=False
        )


@dataclass(frozen=True, eq=False)
class Nodes(Entities):
    """A node is a type and an id."""

    types: pd.Categorical | None = None  # `None` where all nodes are of one type.
    graph: Ints | None = None  # In a set of graphs, each node's own. Ascending.
    matrix: FeatureMatrix | None = None  # The source's own features.
    file_matrices: tuple[FeatureMatrix, ...] = ()
    masks: Bools | None = None  # The source's own splits: [split, train/val/test, node].
    lasting_ids: pd.Index | None = None  # What a model knows them by, where `ids` are positions.

    @classmethod
    def from_keys(cls, keys: Sequence[Hashable] | Array, origin: str) -> "Nodes":
        kept = keys if isinstance(keys, np.ndarray) else object_array(keys)
        return cls(text_ids(kept, origin), Table.without_columns(len(kept), origin), kept)

    @cached_property
    def hashes(self) -> IdHashes:
        if self.lasting_ids is not None:
            return IdHashes.of(self.lasting_ids)
        if self.types is None:
            return IdHashes.of(self.ids)
        return IdHashes.of(pd.Index(self.types.astype(str), dtype=TEXT) + "/" + self.ids)

    @property
    def matrices(self) -> list[FeatureMatrix]:
        return [matrix for matrix in (self.matrix, *self.file_matrices) if matrix is not None]

    def order(self) -> Ints:
        """By graph, then type, then id."""
        order = id_order(self.ids)
        for group in (None if self.types is None else self.types.codes, self.graph):
            if group is not None:
                order = order[np.argsort(group[order], kind="stable")]
        return order

    def take(self, rows: Ints) -> "Nodes":
        return Nodes(
            self.ids[rows],
            self.columns.take(rows),
            None if self.keys is None else self.keys[rows],
            None if self.types is None else self.types[rows],
            None if self.graph is None else self.graph[rows],
            None if self.matrix is None else self.matrix.take(rows),
            tuple(matrix.take(rows) for matrix in self.file_matrices),
            None if self.masks is None else self.masks[..., rows],
            None if self.lasting_ids is None else self.lasting_ids[rows],
        )


@dataclass(frozen=True)
class LabelColumns:
    """Where the labels are, and what the source says about them."""

    names: tuple[str, ...] = ()
    type: str | None = None  # As `data.target_type`.
    aliases: tuple[str, ...] = ()  # Other columns that hold the same labels.


@dataclass(frozen=True, eq=False)
class Dataset:
    """One graph, or with ``graphs`` many side by side."""

    origin: str
    nodes: Nodes
    edges: Edges
    graphs: Entities | None = None
    labels: LabelColumns = LabelColumns()
    offered_features: tuple[FeatureEntry, ...] = ()  # What serves when none are named.
    file_columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # By feature file.
    has_unit_weights: bool = False  # The source gave weights, and all of them are 1.
    weight_reading: Reading = Reading()  # noqa: RUF009
    smiles: str | None = None  # For molecules, the graphs' column that spells them.

    @property
    def num_nodes(self) -> int:
        return len(self.nodes)

    @cached_property
    def num_edges(self) -> int:
        """Distinct pairs of different nodes."""
        if self.edges.may_repeat:
            return self.neighbours.nnz // 2
        return int((~self.edges.is_loop).sum())

    @property
    def entities(self) -> Entities:
        """The things that get labels and vectors."""
        return self.nodes if self.graphs is None else self.graphs

    @cached_property
    def graph_starts(self) -> Ints:
        """Graph ``i`` has the nodes from ``graph_starts[i]`` up to ``graph_starts[i + 1]``."""
        assert self.graphs is not None and self.nodes.graph is not None
        return np.searchsorted(self.nodes.graph, np.arange(len(self.graphs) + 1))

    @cached_property
    def neighbours(self) -> sp.csr_array:
        return self.edges.neighbours(self.num_nodes)

    @cached_property
    def structure(self) -> Floats:
        return structural_features(self.neighbours)

    def with_nodes(self, **changes: object) -> "Dataset":
        return replace(self, nodes=replace(self.nodes, **changes))  # type: ignore[arg-type]

    def with_tables(self, change: Callable[[Table], Table]) -> "Dataset":
        """With the columns of the nodes, and of any graphs, changed alike."""
        graphs = self.graphs
        if graphs is not None:
            graphs = replace(graphs, columns=change(graphs.columns))
        return replace(self, graphs=graphs).with_nodes(columns=change(self.nodes.columns))

    def with_labels(self, labels: LabelColumns) -> "Dataset":
        return replace(self, labels=labels)

    def offering(self, *features: FeatureEntry) -> "Dataset":
        return replace(self, offered_features=(*self.offered_features, *features))

    def with_edges(self, edges: Edges) -> "Dataset":
        return replace(self, edges=edges).with_fresh_structure()

    def with_fresh_structure(self) -> "Dataset":
        """Features that the source made from its edges are made again, from the present ones."""
        matrix = self.nodes.matrix
        if matrix is None or matrix.structural_start is None:
            return self
        return self.with_nodes(matrix=matrix.with_structure(self.structure))

    def reordered(self, order: Ints) -> "Dataset":
        """With node ``order[i]`` in place ``i``."""
        if np.array_equal(order, np.arange(self.num_nodes)):
            return self
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        edges = replace(self.edges, pairs=place[self.edges.pairs])
        return replace(self, nodes=self.nodes.take(order), edges=edges)
