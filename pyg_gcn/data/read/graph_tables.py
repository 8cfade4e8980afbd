"""Edge and node tables that share a ``graph`` column. Ids may repeat between graphs."""

from dataclasses import replace

import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset, Entities
from pyg_gcn.data.ids import id_order, integer_keys
from pyg_gcn.data.read.edge_table import from_edge_table
from pyg_gcn.data.read.side_tables import GRAPH, with_node_table
from pyg_gcn.data.read.source import Reader, Shape, Source
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.join import filled_ids
from pyg_gcn.data.tables.read import read_side_table
from pyg_gcn.data.tables.table import Table

_SEPARATOR = "\x1f"  # Between a graph's id and its node's, either of which may hold a slash.


def _split_off_graph(table: Table) -> tuple[Table, pd.Series]:
    ids = filled_ids(table, GRAPH, "task=graph needs it, or SMILES in the column data.smiles")
    return table.without(table.column(GRAPH).name), ids + _SEPARATOR


class GraphTablesReader(Reader):
    holds = "many graphs"
    reads_node_table = True

    def matches(self, source: Source) -> bool:
        return source.is_table and source.shape == Shape.GRAPHS

    def read(self, source: Source, options: DataConfig) -> Dataset:
        table, prefix = _split_off_graph(source.table)
        dataset = from_edge_table(table, source, prefix)
        if source.node_table is not None:
            table = read_side_table(source.node_table, options, source.notes, source.header_names)
            table, prefix = _split_off_graph(table)
            dataset, _ = with_node_table(dataset, table, options, source.notes, prefix)
        node_ids = dataset.nodes.ids
        owners = node_ids.str.split(_SEPARATOR).str[0].astype(TEXT)
        ids = owners.unique()
        ids = ids[id_order(ids)]
        keys = integer_keys(ids, source.table.column(GRAPH).cells)
        graphs = Entities(ids, Table.without_columns(len(ids), dataset.origin), keys)
        dataset = replace(dataset, graphs=graphs).with_nodes(
            ids=node_ids.str.replace(_SEPARATOR, "/"), graph=ids.get_indexer(owners)
        )
        return dataset.reordered(dataset.nodes.order())
