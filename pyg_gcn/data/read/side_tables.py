"""The tables that go with a source: a row per node, or a row per graph."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset, Nodes
from pyg_gcn.data.ids import id_order, integer_keys
from pyg_gcn.data.tables.cells import TOTALS
from pyg_gcn.data.tables.join import filled_ids, join, with_key
from pyg_gcn.data.tables.names import MAX_KEY_COLUMNS
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing

GRAPH = "graph"  # The column that says which graph a row belongs to.


def with_node_table(
    dataset: Dataset,
    table: Table,
    options: DataConfig,
    notes: list[str],
    prefix: pd.Series | None = None,
) -> tuple[Dataset, Ints]:
    """Also returns each node's row in the table. New ids become isolated nodes."""
    table, key = with_key(table, options.id, dataset.nodes.ids)
    ids = None if prefix is None else prefix + filled_ids(table, key)
    joined = join(dataset.nodes.ids, table, key, notes, ids)
    notes.append(f"node ids come from {key!r}")
    if joined.num_absent:
        notes.append(
            f"{joined.num_absent:,} nodes are not in the node table: they are predicted, and not "
            "scored"
        )
    nodes, extra = dataset.nodes, joined.unwanted_rows
    if len(extra):
        last = joined.ids[-1]
        if extra[-1] == len(joined.ids) - 1 and last.lower() in TOTALS:
            problem = "which looks like a row of totals. Remove it"
            joined.table.column(key).fail(joined.ids == last, problem)
        examples = listing(joined.ids[extra[:3]])
        notes.append(f"{len(extra):,} nodes of the node table have no edges: {examples}")
        nodes = _with_isolated(nodes, joined.ids[extra])
    own_keys = [] if dataset.nodes.keys is None else [pd.Series(dataset.nodes.keys).infer_objects()]
    if (keys := integer_keys(nodes.ids, *own_keys or [table.frame[key]])) is not None:
        nodes = replace(nodes, keys=keys)
    rows = np.append(joined.rows, extra)
    nodes = replace(nodes, columns=nodes.columns.beside(joined.table.take(rows)))
    return replace(dataset, nodes=nodes), rows


def _with_isolated(nodes: Nodes, ids: pd.Index) -> Nodes:
    rows = np.append(np.arange(len(nodes)), np.full(len(ids), -1))
    padding = [(0, 0), (0, 0), (0, len(ids))]
    return Nodes(
        nodes.ids.append(ids),
        nodes.columns.take(rows),
        None if nodes.keys is None else np.append(nodes.keys, ids.to_numpy(object)),
        matrix=None if nodes.matrix is None else nodes.matrix.take(rows),
        masks=None if nodes.masks is None else np.pad(nodes.masks, padding),
    )


def file_stem(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem


def column_of_graphs(ids: pd.Index, table: Table, skip: Sequence[str] = ()) -> str | None:
    """The first column that lists most of these graphs, by id or file name."""
    skipped = set(map(table.find, skip))
    for name in table.names[:MAX_KEY_COLUMNS]:
        text = table.column(name).text
        is_listed = ids.isin(text) | ids.isin(text.map(file_stem))
        if text.is_unique and is_listed.mean() > 0.5 and name not in skipped:
            return name
    return None


def with_graph_table(
    dataset: Dataset, table: Table, options: DataConfig, notes: list[str]
) -> Dataset:
    """Joins by the table's key, or else by row number."""
    graphs = dataset.graphs
    assert graphs is not None
    wanted = graphs.ids
    key = table.find(GRAPH) or table.find("id")
    key = key or column_of_graphs(wanted, table, options.target or [])
    if key is None and options.id:
        key = table.column(options.id, "data.id").name
    if key is None and wanted.str.isdigit().all() and len(table) == len(wanted):
        notes.append("the graph table has no key, so its rows follow the graphs' numbers")
        table = table.take(np.argsort(id_order(wanted)))
    else:
        table = _rows_by_key(wanted, table, key or table.names[0], notes)
    return replace(dataset, graphs=replace(graphs, columns=graphs.columns.beside(table)))


def _rows_by_key(wanted: pd.Index, table: Table, key: str, notes: list[str]) -> Table:
    text = filled_ids(table, key)
    joined = join(wanted, table, key, notes, text.where(text.isin(wanted), text.map(file_stem)))
    if len(unwanted := joined.ids[joined.unwanted_rows]):
        raise InputError(
            f"{table.origin} lists {listing(unwanted, 3)}, for which there are no nodes. Add them "
            "to the node table or the folder, or remove the rows"
        )
    if joined.num_absent:
        notes.append(
            f"{joined.num_absent:,} graphs are not in the graph table: they are predicted, and not "
            "scored"
        )
    return joined.table.take(joined.rows)
