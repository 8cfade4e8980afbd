"""The edge tables of a typed graph, each with the ids that its two ends use."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import distinct
from pyg_gcn.data.dataset import Dataset, Nodes
from pyg_gcn.data.edge_tables import EdgeTable
from pyg_gcn.data.read import pyg_data
from pyg_gcn.data.read.arrays import note_unused
from pyg_gcn.data.read.dispatch import SourceContent, content_of, read_source
from pyg_gcn.data.read.hetero_data import ORIGIN, EdgeType
from pyg_gcn.data.read.source import Source
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.errors import InputError

if TYPE_CHECKING:
    from torch_geometric.data import Data

ONLY_TYPE = "node"  # Of tables that name no types.
WEIGHTS = "edge weights"  # The scope under which a saved model lists its weighted tables.


@dataclass(frozen=True, eq=False)
class Relation:
    table: EdgeTable  # Its pairs are positions in `ends`.
    ends: tuple[Nodes, Nodes]
    origin: str

    def among(self, types: dict[str, Dataset], spans: dict[str, range]) -> EdgeTable:
        """With positions among the nodes of all types."""
        sides = []
        for name, own, side in zip(
            self.table.between, self.ends, self.table.rows.pairs, strict=True
        ):
            places = types[name].nodes.ids.get_indexer(own.ids) + spans[name].start
            sides.append(places.astype(np.int32)[side])
        return replace(self.table, rows=replace(self.table.rows, pairs=np.stack(sides)))


def from_source(name: str, source: Source) -> Relation:
    """Any source of one graph. Only its edges are taken."""
    source = _as_in_training(name, source)
    content = read_source(source)
    nodes, edges = content.dataset.nodes, content.dataset.edges
    table = _edge_table(name, source.options.between or (ONLY_TYPE, ONLY_TYPE), content, source)
    note_unused(nodes.columns.names, "node attributes", source.notes)
    if not table.joins_two_types:
        return Relation(table, (nodes, nodes), content.dataset.origin)
    if not edges.directed:
        raise InputError(
            f"data.between: {content.dataset.origin} is undirected, so it does not say which end "
            f"of an edge is the {table.between[0]}. Give a table or a directed graph"
        )
    used = [distinct(side) for side in edges.pairs]
    pairs = np.stack([np.searchsorted(*both) for both in zip(used, edges.pairs, strict=True)])
    table = replace(table, rows=replace(table.rows, pairs=pairs))
    return Relation(table, (nodes.take(used[0]), nodes.take(used[1])), content.dataset.origin)


def from_edge_type(
    name: str, kind: EdgeType, data: Data, types: dict[str, Dataset], source: Source
) -> Relation:
    source, origin = _as_in_training(name, source), f"{kind} of {ORIGIN}"
    between = kind[0].lower(), kind[2].lower()
    ends = types[between[0]].nodes, types[between[1]].nodes
    data.num_nodes = max(map(len, ends))
    dataset = pyg_data.without_labels(data, source, origin)
    for own, side in zip(ends, dataset.edges.pairs, strict=True):
        if side.max(initial=-1) >= len(own):
            raise InputError(
                f"{origin}: an edge uses node {side.max()} of a type that has {len(own):,} nodes"
            )
    pyg_data.note_unused_fields([data], source)
    return Relation(_edge_table(name, between, content_of(dataset, source), source), ends, ORIGIN)


def _as_in_training(name: str, source: Source) -> Source:
    """A saved model reads the weights of those tables that had any."""
    source = replace(source, table_name=name)
    if source.known is None:
        return source
    reading = source.known.within(WEIGHTS).columns.get(name)
    if reading is None:
        return replace(source, options=source.options.replace(weight=None))
    return replace(source, known=replace(source.known, weight=reading))


def _edge_table(
    name: str, between: tuple[str, str], content: SourceContent, source: Source
) -> EdgeTable:
    dataset, edges = content.dataset, content.dataset.edges
    if source.known is not None and source.options.weight:
        dataset.require_weights()
    if name and edges.relations is None:
        names = pd.Index([name], dtype=TEXT)
        edges = replace(
            edges, relations=pd.Categorical.from_codes(np.zeros(len(edges), int), names)
        )
    elif name and edges.relations is not None:
        names = pd.Index([f"{name} {kind}" for kind in edges.relations.categories], dtype=TEXT)
        edges = replace(edges, relations=edges.relations.rename_categories(names))
    reading = None if edges.weight is None else dataset.weight_reading
    columns, directed = content.edge_columns, source.options.directed
    return EdgeTable(edges, columns, directed, name, between, reading, dataset.end_columns_read)
