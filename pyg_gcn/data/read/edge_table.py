"""Edge tables and node tables, straight into arrays."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Graph, Ints, Weights, no_columns
from pyg_gcn.data.tables.cells import folded
from pyg_gcn.data.tables.read import Table
from pyg_gcn.data.tables.sniff import endpoint_columns
from pyg_gcn.errors import InputError, listing


def weight_names(options: DataConfig) -> list[str]:
    return (
        []
        if options.weight is None
        else ["weight", "value"]
        if options.weight == "auto"
        else [options.weight]
    )


def filled_ids(table: Table, name: str, key: str = "") -> pd.Series:
    column = table.column(name, key)
    text = column.text()
    if (empty := text == "").any():
        column.fail(empty, "where an id should be. Fill it in or remove the row")
    return text


def endpoints(table: Table, named: tuple[str, str] | None = None) -> list[str]:
    """The two columns that hold the ends of each edge."""
    if named:
        return [table.column(name, "data.endpoints").name for name in named]
    if found := endpoint_columns(table.names):
        return [table.names[i] for i in found]
    names = table.names
    if table.has_header and names[0] == "0" and "1" not in names and len(names) > 2:
        names = names[1:]  # The row numbers that pandas and R write under an empty name.
    if len(names) < 2:
        raise InputError(
            f"{table.origin} has the one column {listing(names)}, but an edge needs two. "
            "Set data.delimiter if the columns were not told apart"
        )
    return names[:2]


def edge_weights(table: Table, options: DataConfig, ends: list[str], notes: list[str]) -> Weights:
    found = (table.find(name) for name in weight_names(options))
    name = next((name for name in found if name and name not in ends), None)
    if name is None and options.weight not in (None, "auto"):
        name = table.column(str(options.weight), "data.weight").name
    if unused := [other for other in table.names if other not in (*ends, name)]:
        notes.append(f"unused edge columns: {listing(unused)} (data.weight names a weight)")
    if name is None:
        return None
    column = table.column(name)
    weight = column.numbers(required=True)
    assert weight is not None
    if (bad := ~(weight >= 0)).any():
        column.fail(bad, "but a weight is a number from 0 up. Correct it, or set data.weight=null")
    notes.append(f"edge weights come from {name!r}")
    return weight


def from_edge_table(table: Table, options: DataConfig, prefix: pd.Series | None = None) -> Graph:
    """``prefix`` is put before both ids of each row, to keep several graphs' nodes apart."""
    ends = endpoints(table, options.endpoints)
    notes = [*table.notes, f"edges run from {ends[0]!r} to {ends[1]!r}"]
    sides = [filled_ids(table, name) for name in ends]
    codes, ids = pd.factorize(
        pd.concat(sides if prefix is None else [prefix + s for s in sides], ignore_index=True)
    )
    weight = edge_weights(table, options, ends, notes)
    if twins := int(ids.str.lower().duplicated().sum()):
        notes.append(
            f"{twins:,} ids differ from another only in letter case, and stay separate nodes"
        )
    edges = codes.astype(np.int32).reshape(2, -1)
    return Graph(
        ids, edges, weight, True, no_columns(len(ids), table.origin), table.origin, notes=notes
    )


def key_column(table: Table, name: str | None) -> str:
    if name is not None:
        return table.column(name, "data.id").name
    has_row_numbers = table.has_header and table.names[0] == "0" and "1" not in table.names
    named = table.find("id") or (
        has_row_numbers and (table.find("node") or table.find("node_id") or table.find("name"))
    )
    return named or table.names[0]


def distinct_rows(table: Table, ids: pd.Series, key: str) -> tuple[Table, pd.Index]:
    """Drops exact repeats, and refuses an id that comes with different values."""
    if not ids.is_unique:
        repeated = ids.duplicated(keep=False).to_numpy()
        copies = np.zeros(len(ids), bool)
        copies[repeated] = table.frame[repeated].astype(str).duplicated()
        if (clash := ids.duplicated().to_numpy() & ~copies).any():
            first = ids.index[ids == ids[clash].iloc[0]][0]
            table.column(key).fail(clash, f"which row {first} lists with other values. Keep one")
        table.notes.append(f"{Path(table.origin).name}: dropped {copies.sum():,} repeated rows")
        table, ids = replace(table, frame=table.frame[~copies]), ids[~copies]
    return table, pd.Index(ids.array)


def check_match(
    wanted: pd.Index, found: pd.Index, rows: Ints, origin: str, table: Table | None = None
) -> None:
    """Raises where ``rows``, the place of each wanted id among the found, shows a wrong key."""
    matched = int((rows >= 0).sum())
    if matched == min(len(wanted), len(found)):
        return
    problem = (
        f"{origin}: only {matched:,} of its {len(found):,} ids match the graph's {len(wanted):,}"
    )
    missing, spare = wanted[rows < 0], found[wanted.get_indexer(found) < 0]
    for cause, fold in (
        ("letter case or Unicode form", folded),
        (
            "leading zeros or a trailing .0",
            lambda ids: ids.str.replace(r"^0+|\.0$", "", regex=True),
        ),
    ):
        if (alike := fold(missing).isin(fold(spare))).any():
            raise InputError(
                f"{problem}. Some, such as {missing[alike][0]!r}, differ only in {cause}. Spell "
                "them alike"
            )
    if 2 * matched >= min(len(wanted), len(found)) and (
        table is None or 10 * matched >= 9 * len(found)
    ):
        return
    for name in table.names[:50] if table else []:
        assert table is not None
        if (count := int(wanted.isin(table.column(name).text()).sum())) > max(
            matched, len(found) // 2
        ):
            raise InputError(f"{problem}, but {count:,} of column {name!r} do. Set data.id={name}")
    if 2 * matched < min(len(wanted), len(found)):
        raise InputError(
            f"{problem}. It has {listing(spare[:3])}, and the graph has {listing(missing[:3])}. "
            "Use the same ids in both, or name the key with data.id"
        )


def with_node_table(
    graph: Graph, table: Table, key: str, prefix: pd.Series | None = None
) -> tuple[Graph, Ints]:
    """Joins a row per node, and also returns each node's row. New ids become isolated nodes."""
    text = filled_ids(table, key)
    table, ids = distinct_rows(table, text if prefix is None else prefix + text, key)
    rows = ids.get_indexer(graph.ids)
    check_match(graph.ids, ids, rows, f"{table.origin}, column {key!r}", table)
    extra = np.setdiff1d(np.arange(len(ids)), rows[rows >= 0], assume_unique=True)
    notes = [*graph.notes, *table.notes, f"node ids come from {key!r}"]
    if absent := int((rows < 0).sum()):
        notes.append(
            f"{absent:,} nodes are not in the node table: they are predicted, and not scored"
        )
    if len(extra):
        if extra[-1] == len(ids) - 1 and ids[-1].lower() in (
            "total",
            "totals",
            "grand total",
            "sum",
        ):
            table.column(key).fail(ids == ids[-1], "which looks like a row of totals. Remove it")
        notes.append(
            f"{len(extra):,} nodes of the node table have no edges: {listing(ids[extra[:3]])}"
        )
    rows, old = (
        np.append(rows, extra),
        np.append(np.arange(graph.num_nodes), np.full(len(extra), -1)),
    )
    nodes = table.take(rows)
    nodes.key = key
    joined = replace(
        graph,
        ids=graph.ids.append(ids[extra]),
        nodes=graph.nodes.take(old).joined(nodes),
        matrix=graph.matrix and graph.matrix.take(old),
        keys=None if graph.keys is None else np.append(graph.keys, ids[extra].to_numpy(object)),
        masks=None
        if graph.masks is None
        else np.pad(graph.masks, [(0, 0), (0, 0), (0, len(extra))]),
        notes=notes,
    )
    return joined, rows
