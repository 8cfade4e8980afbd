"""What every reader produces: frozen tables of nodes, edges and, for a set, graphs."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config.features import FeatureEntry
from pyg_gcn.data.arrays import (
    Array,
    Bools,
    DenseOrSparse,
    Floats,
    Ints,
    contains,
    distinct,
    object_array,
)
from pyg_gcn.data.edge_tables import EdgeTable, merged_edges
from pyg_gcn.data.edges import Edges, pair_keys
from pyg_gcn.data.ids import IdHashes, id_order, text_ids
from pyg_gcn.data.link_space import LinkSpace, Side
from pyg_gcn.data.messages import Messages
from pyg_gcn.data.structural import structural_features
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.spelling import Reading
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError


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

    def take(self, nodes: Ints) -> FeatureMatrix:
        return replace(self, rows=np.append(self.rows, -1)[nodes])

    def with_structure(self, structure: Floats) -> FeatureMatrix:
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
    def from_keys(cls, keys: Sequence[Hashable] | Array, origin: str) -> Nodes:
        kept = keys if isinstance(keys, np.ndarray) else object_array(keys)
        return cls(text_ids(kept, origin), Table.without_columns(len(kept), origin), kept)

    @classmethod
    def of_types(cls, types: Mapping[str, Dataset], origin: str) -> Nodes:
        """One type after another. Their columns and features stay with the types."""
        parts = [own.nodes for own in types.values()]
        ids = parts[0].ids.append([part.ids for part in parts[1:]])
        indices = [part.index for part in parts]
        are_numbered = all(index.dtype.kind == "i" for index in indices)
        codes = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return cls(
            ids,
            Table.without_columns(len(ids), origin),
            np.concatenate(indices) if are_numbered else None,
            pd.Categorical.from_codes(codes, list(types)),
        )

    @cached_property
    def names(self) -> pd.Index:
        """The ids, made distinct by their types."""
        if self.types is None:
            return self.ids
        return pd.Index(self.types.astype(str), dtype=TEXT) + " " + self.ids

    @cached_property
    def hashes(self) -> IdHashes:
        return IdHashes.of(self.names if self.lasting_ids is None else self.lasting_ids)

    @property
    def matrices(self) -> list[FeatureMatrix]:
        return [matrix for matrix in (self.matrix, *self.file_matrices) if matrix is not None]

    def order(self) -> Ints:
        """By graph, then id."""
        order = id_order(self.ids)
        return order if self.graph is None else order[np.argsort(self.graph[order], kind="stable")]

    def take(self, rows: Ints) -> Nodes:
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
    """One graph, or with ``graphs`` many side by side.

    Each of its ``types`` is a dataset without edges. Their nodes follow one another in ``nodes``,
    and the first type has the labels, so its rows have the same numbers in both.
    """

    origin: str
    nodes: Nodes
    edges: Edges
    graphs: Entities | None = None
    labels: LabelColumns = LabelColumns()
    offered_features: tuple[FeatureEntry, ...] = ()  # What serves when none are named.
    file_columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # By feature file.
    has_unit_weights: bool = False  # The source gave weights, and all of them are 1.
    weight_reading: Reading = Reading()  # noqa: RUF009
    end_columns_read: tuple[str, ...] = ()  # The names that an edge table gave its two ends.
    smiles: str | None = None  # For molecules, the graphs' column that spells them.
    types: Mapping[str, Dataset] = field(default_factory=dict)
    edge_tables: tuple[EdgeTable, ...] = ()  # Kept where they say more than `edges` does.
    sides: Ints | None = None  # For links between two sides of one type, each node's `Side`.
    non_links: EdgeTable | None = None  # The rows of the first edge table that say no.

    @property
    def num_nodes(self) -> int:
        return len(self.nodes)

    @cached_property
    def num_edges(self) -> int:
        """Between different nodes. Each relation counts, and each direction that is kept."""
        return int((~self.edges.is_loop).sum())

    @property
    def labelled_type(self) -> Dataset:
        return next(iter(self.types.values()), self)

    @property
    def entities(self) -> Entities:
        """The things that get labels."""
        return self.labelled_type.nodes if self.graphs is None else self.graphs

    @property
    def smiles_strings(self) -> pd.Series:
        """For molecules, that of each."""
        if self.smiles is None:
            raise InputError(
                f"{self.origin} holds no molecules, as SMILES or in an SDF file. A model with "
                "model.descriptors=true needs them"
            )
        return self.entities.columns.column(self.smiles).text

    @property
    def tables(self) -> list[Table]:
        """Those of the nodes, by type, and of the graphs."""
        tables = [own.nodes.columns for own in self.types.values()] or [self.nodes.columns]
        return tables if self.graphs is None else [*tables, self.graphs.columns]

    @property
    def matrices(self) -> list[FeatureMatrix]:
        return [matrix for own in (self, *self.types.values()) for matrix in own.nodes.matrices]

    @cached_property
    def spans(self) -> dict[str, range]:
        """Where each type's nodes are."""
        starts = [0, *accumulate(own.num_nodes for own in self.types.values())]
        return {name: range(*ends) for name, ends in zip(self.types, pairwise(starts), strict=True)}

    def is_of_type(self, name: str) -> Bools:
        """All nodes, where the graph has no types."""
        types = self.nodes.types
        return np.ones(self.num_nodes, bool) if types is None else np.asarray(types == name)

    @cached_property
    def link_space(self) -> LinkSpace:
        """Links are the edges of the first table. Any others are only context."""
        table, count = self.edge_tables[0], self.num_nodes
        if self.sides is not None:
            ends = (np.flatnonzero(self.sides == side) for side in (Side.SOURCE, Side.TARGET))
            return LinkSpace(count, next(ends), next(ends), has_two_sides=True)
        sources, targets = (np.flatnonzero(self.is_of_type(name)) for name in table.between)
        is_directed = table.directed and table.rows.directed and not table.joins_two_types
        return LinkSpace(count, sources, targets, table.joins_two_types, is_directed)

    @property
    def links(self) -> Edges:
        return self.edge_tables[0].rows

    def joined_keys(self) -> Ints:
        """The sorted keys of the links, and of the pairs that context joins in either direction."""
        context = [table.rows.pairs for table in self.edge_tables[1:]]
        groups = [self.links.pairs, *context, *(pairs[::-1] for pairs in context)]
        return distinct(np.concatenate(list(map(self.link_space.keys, groups))))

    def ids_at(self, positions: Ints) -> pd.Index:
        """As results show them. Those of one type keep its own kind of id."""
        for name, span in self.spans.items():
            if ((positions >= span.start) & (positions < span.stop)).all():
                return self.types[name].nodes.index[positions - span.start]
        return self.nodes.index[positions]

    def end_positions(self, table: pd.DataFrame) -> Ints:
        """For a table of links as results show them, the pairs of shape ``[n, 2]``."""
        ends = []
        for end, kind in zip(("source", "target"), self.edge_tables[0].between, strict=True):
            among = np.flatnonzero(self.is_of_type(kind))
            ends.append(among[self.ids_at(among).get_indexer(table[end])])
        return np.stack(ends, axis=1)

    def end_columns(self, pairs: Ints) -> dict[str, object]:
        """``source`` and ``target`` for a table with a row per pair, then any types."""
        ends = dict(zip(("source", "target"), pairs.T, strict=True))
        columns: dict[str, object] = {end: self.ids_at(side) for end, side in ends.items()}
        if (types := self.nodes.types) is not None:
            columns |= {f"{end}_type": pd.array(types[side], TEXT) for end, side in ends.items()}
        return columns

    @cached_property
    def messages(self) -> Messages:
        return Messages.along(self.edges, self.nodes.types)

    @property
    def is_relational(self) -> bool:
        """Whether its edges differ in relation, in direction or in the types of their ends."""
        could_be = self.edges.directed or self.edges.relations is not None or bool(self.types)
        return could_be and len(self.messages.channels) > 1

    @cached_property
    def graph_starts(self) -> Ints:
        """Graph ``i`` has the nodes from ``graph_starts[i]`` up to ``graph_starts[i + 1]``."""
        assert self.graphs is not None and self.nodes.graph is not None
        return np.searchsorted(self.nodes.graph, np.arange(len(self.graphs) + 1))

    @cached_property
    def neighbours(self) -> sp.csr_array:
        return self.edges.neighbours(self.num_nodes)

    @cached_property
    def undirected(self) -> sp.csr_array:
        """With weights and loops, and without directions or relations."""
        return self.edges.symmetric_matrix(self.num_nodes)

    @cached_property
    def structure(self) -> Floats:
        return structural_features(self.neighbours)

    def require_weights(self) -> None:
        """For a model that was trained with them."""
        if self.edges.weight is None and not self.has_unit_weights and len(self.edges):
            raise InputError(
                f"The model was trained on weighted edges, and {self.origin} has no weights. "
                "Name them with data.weight, or set data.weight=null to count each edge as 1"
            )

    def with_nodes(self, **changes: object) -> Dataset:
        return replace(self, nodes=replace(self.nodes, **changes))  # type: ignore[arg-type]

    def with_tables(self, change: Callable[[Table], Table]) -> Dataset:
        """With the columns of the nodes, and of any graphs, changed alike."""
        graphs = self.graphs
        if graphs is not None:
            graphs = replace(graphs, columns=change(graphs.columns))
        return replace(self, graphs=graphs).with_nodes(columns=change(self.nodes.columns))

    def with_labels(self, labels: LabelColumns) -> Dataset:
        return replace(self, labels=labels)

    def offering(self, *features: FeatureEntry) -> Dataset:
        return replace(self, offered_features=(*self.offered_features, *features))

    def without_pairs(self, pairs: Ints) -> Dataset:
        """Without the rows of these links, nor any context between their ends."""

        def without(table: EdgeTable, keys: Callable[[Ints], Ints]) -> EdgeTable:
            return table.take(~contains(np.sort(keys(pairs)), keys(table.rows.pairs)))

        (first, *context), own = self.edge_tables, self.link_space.keys
        either_way = partial(pair_keys, num_nodes=self.num_nodes)
        tables = (without(first, own), *(without(table, either_way) for table in context))
        non_links = self.non_links and without(self.non_links, own)
        return replace(self, edge_tables=tables, non_links=non_links).with_merged_edges()

    def with_merged_edges(self) -> Dataset:
        """After a change to its edge tables."""
        edges = merged_edges(self.edge_tables, self.num_nodes)
        return replace(self, edges=edges).with_fresh_structure()

    def with_fresh_structure(self) -> Dataset:
        """Features that the source made from its edges are made again, from the present ones."""
        matrix = self.nodes.matrix
        if matrix is None or matrix.structural_start is None:
            return self
        return self.with_nodes(matrix=matrix.with_structure(self.structure))

    def reordered(self, order: Ints) -> Dataset:
        """With node ``order[i]`` in place ``i``."""
        if np.array_equal(order, np.arange(self.num_nodes)):
            return self
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        edges = replace(self.edges, pairs=place[self.edges.pairs])
        return replace(self, nodes=self.nodes.take(order), edges=edges)
