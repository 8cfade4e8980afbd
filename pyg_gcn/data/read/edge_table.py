"""A table with a row per edge."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import ColumnType, DataConfig
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset, Nodes
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.ids import integer_keys
from pyg_gcn.data.read.arrays import note_unused_edge_columns
from pyg_gcn.data.read.end_ids import (
    check_ids,
    refuse_only_loops,
    refuse_two_kinds,
    stands_for_none,
)
from pyg_gcn.data.read.endpoints import find_endpoints, find_typed_endpoints, refuse_swapped_types
from pyg_gcn.data.read.source import Reader, Source, weight_names
from pyg_gcn.data.tables.cells import plain_ids
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.join import filled_ids, filled_text
from pyg_gcn.data.tables.names import is_position, names_endpoints
from pyg_gcn.data.tables.spelling import Reading, Readings
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import listing


def _weight_column(table: Table, source: Source, ends: list[str]) -> Column | None:
    options = source.options
    names = (name for name in map(table.find, weight_names(options)) if name and name not in ends)
    name = next(names, None if options.weight == "auto" else options.weight)
    if name is None:
        return None
    return replace(table.column(name, "data.weight"), known=(source.known or Readings()).weight)


def _weights(column: Column) -> Floats:
    advice = "Correct it, set data.weight=null, or name it in data.edge_features"
    weight = column.required_numbers(advice)
    if (bad := ~(weight >= 0)).any():
        column.fail(bad, f"but a weight is a number from 0 up. {advice}")
    return weight


def _numbered_ends(
    table: Table, ends: list[str], prefix: pd.Series | None
) -> tuple[Ints, pd.Index]:
    """Each end's position among the ids, and those."""
    if prefix is None:
        sides = [filled_text(table, name) for name in ends]
    else:
        sides = [prefix + filled_ids(table, name) for name in ends]
    codes, ids = pd.factorize(pd.concat(sides, ignore_index=True))
    if (plain := plain_ids(ids)) is not ids:  # Spelled once for each id, and not for each cell.
        places, ids = pd.factorize(plain)
        codes = places[codes]
    return codes.astype(np.int32).reshape(2, -1), ids


def _ends(table: Table, source: Source) -> list[str]:
    options, named = source.options, set(source.edge_columns_in(table))
    if options.endpoints:
        ends = find_endpoints(table, options.endpoints)
        if options.between is not None:
            refuse_swapped_types(ends, options.between)
        return ends
    saved = source.known.ends.get(source.table_name, []) if source.known else []
    if saved and all(map(table.find, saved)):  # In whatever order they now stand.
        return [table.column(name).name for name in saved]
    if named and len(table.names) - len(named) >= 2 and not names_endpoints(table.names):
        table = table.without(*named)
    if options.between is None:
        return find_endpoints(table)
    return find_typed_endpoints(table, options.between)


def from_edge_table(table: Table, source: Source, prefix: pd.Series | None = None) -> Dataset:
    """``prefix`` is put before both ids of each row, to keep several graphs' nodes apart."""
    notes, ends = source.notes, _ends(table, source)
    notes.append(f"edges run from {ends[0]!r} to {ends[1]!r}")
    pairs, ids = _numbered_ends(table, ends, prefix)
    if source.options.between is None:
        refuse_only_loops(pairs, table.origin)
        if source.known is None and prefix is None:
            refuse_two_kinds(ids, pairs, ends, table.origin)
    check_ids(ids, pairs, table.origin, notes)
    column = _weight_column(table, source, ends)
    used = {*ends, column and column.name, *source.edge_columns_in(table)}
    note_unused_edge_columns([name for name in table.names if name not in used], notes)
    columns = replace(table, references=ends) if source.wants_edge_columns else None
    edges, reading = Edges(pairs, columns=columns), Reading()
    if column is not None:
        notes.append(f"edge weights come from {column.name!r}")
        edges = replace(edges, weight=_weights(column))
        reading = replace(column.known, type=ColumnType.NUMBER, decimal=column.decimal)

    if (is_none := stands_for_none(ids, source.options, table.origin)).any():
        kept = edges.take(~(is_none[pairs[0]] | is_none[pairs[1]]))
        notes.append(f"{len(edges) - len(kept):,} rows have {listing(ids[is_none])} for an end")
        places = np.cumsum(~is_none, dtype=np.int32) - 1
        edges, ids = replace(kept, pairs=places[kept.pairs]), ids[~is_none]
    keys = integer_keys(ids, *(table.frame[name] for name in ends))
    nodes = Nodes(ids, Table.without_columns(len(ids), table.origin), keys)
    names = () if any(map(is_position, ends)) else tuple(ends)
    return Dataset(table.origin, nodes, edges, weight_reading=reading, end_columns_read=names)


class EdgeTableReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.is_table

    def read(self, source: Source, options: DataConfig) -> Dataset:
        return from_edge_table(source.table, source)
