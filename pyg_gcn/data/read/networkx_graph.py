"""networkx graphs. This is the one place where they become arrays."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import networkx as nx
import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset, Nodes
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.origin import Attributes
from pyg_gcn.data.read.arrays import note_unused_edge_columns
from pyg_gcn.data.read.source import Reader, Source, weight_names
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.names import simplified
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, suggestion


@dataclass(frozen=True)
class EdgeList:
    """Every edge of a networkx graph. An undirected one is listed from both ends."""

    pairs: Ints  # Positions in the graph's own order of nodes.
    attributes: list[Attributes]
    keys: list[Hashable]  # Empty, except in a multigraph.

    @classmethod
    def of(cls, graph: nx.Graph) -> EdgeList:
        place = {key: i for i, key in enumerate(graph)}
        adjacency = dict(graph.adjacency())
        rows = [adjacency[key] for key in place]
        source = np.repeat(np.arange(len(rows)), np.fromiter(map(len, rows), np.int64, len(rows)))
        neighbours = map(place.__getitem__, chain.from_iterable(rows))
        pairs = np.stack([source, np.fromiter(neighbours, np.int64, len(source))])
        values = list(chain.from_iterable(row.values() for row in rows))
        if not graph.is_multigraph():
            return cls(pairs, values, [])
        pairs = np.repeat(pairs, np.fromiter(map(len, values), np.int64, len(values)), axis=1)
        attributes = [edge for parallel in values for edge in parallel.values()]
        return cls(pairs, attributes, list(chain.from_iterable(values)))

    @cached_property
    def names(self) -> dict[str, Hashable]:
        """The attributes that any edge has, by their lower case."""
        present = set().union(*filter(None, self.attributes))
        return {str(key).lower(): key for key in sorted(present, key=str)}

    def weight_name(self, names: Sequence[str], origin: str) -> Hashable | None:
        """The first of ``names`` that any edge has, in any letter case."""
        for name in names:
            if name.lower() in self.names:
                return self.names[name.lower()]
        if names and names[0] != "weight":  # The usual name is only an offer.
            hint = suggestion(names[0], self.names)
            raise InputError(f"{origin}: no edge has the attribute {names[0]!r}. {hint}")
        return None

    def weights(self, names: Sequence[str], origin: str) -> Floats | None:
        """Missing ones are 1."""
        name = self.weight_name(names, origin)
        if name is None:
            return None
        cells = pd.Series([edge.get(name, 1) for edge in self.attributes])
        column = Column(cells, str(name), f"the edges of {origin}")
        return column.required_numbers("Correct it, or name another weight")


def from_graph(graph: nx.Graph, source: Source, origin: str) -> Dataset:
    listed, options = EdgeList.of(graph), source.options
    weight = listed.weights(weight_names(options), origin)
    edges = Edges(listed.pairs.astype(np.int32), weight, directed=graph.is_directed())
    if source.wants_edge_columns:
        edges = replace(edges, columns=Table.from_records(listed.attributes, origin, options))
    if not edges.directed:
        edges = edges.take(edges.pairs[0] <= edges.pairs[1])
    if weight is not None:
        source.notes.append("edges are weighted (data.weight=null ignores that)")
    named = [listed.weight_name(weight_names(options), origin), "id", *source.edge_column_names]
    used = {simplified(str(name)) for name in named}
    unused = [name for name in listed.names.values() if simplified(str(name)) not in used]
    note_unused_edge_columns(unused, source.notes)
    columns = Table.from_records(list(graph.nodes.values()), origin, options)
    return Dataset(origin, replace(Nodes.from_keys(list(graph), origin), columns=columns), edges)


class NetworkXReader(Reader):
    def matches(self, source: Source) -> bool:
        return isinstance(source.value, nx.Graph)

    def read(self, source: Source, options: DataConfig) -> Dataset:
        return from_graph(source.value, source, "the graph")
