"""A table with a row per edge."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import ColumnType, DataConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset, Nodes
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.ids import integer_keys
from pyg_gcn.data.read.endpoints import find_endpoints
from pyg_gcn.data.read.source import Reader, Source, weight_names
from pyg_gcn.data.tables.cells import plain_ids
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.join import filled_ids, filled_text
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing


def _weight_column(table: Table, source: Source, ends: list[str]) -> Column | None:
    options = source.options
    names = (name for name in map(table.find, weight_names(options)) if name and name not in ends)
    name = next(names, None if options.weight == "auto" else options.weight)
    if name is None:
        return None
    return replace(table.column(name, "data.weight"), known=source.known.weight)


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


def _check_ids(ids: pd.Index, origin: str, notes: list[str]) -> None:
    with_breaks = ids[ids.str.contains("\n", regex=False)]
    if len(swallowed := with_breaks[with_breaks.str.contains(r"[,;|\t]")]):
        raise InputError(
            f"{origin}: the id {swallowed[0][:60]!r} holds whole rows, between two stray quotes. "
            "Remove them"
        )
    if twins := int(ids.str.lower().duplicated().sum()):
        notes.append(
            f"{twins:,} ids differ from another only in letter case, and stay separate nodes"
        )


def from_edge_table(table: Table, source: Source, prefix: pd.Series | None = None) -> Dataset:
    """``prefix`` is put before both ids of each row, to keep several graphs' nodes apart."""
    notes, ends = source.notes, find_endpoints(table, source.options.endpoints)
    notes.append(f"edges run from {ends[0]!r} to {ends[1]!r}")
    pairs, ids = _numbered_ends(table, ends, prefix)
    _check_ids(ids, table.origin, notes)
    keys = integer_keys(ids, *(table.frame[name] for name in ends))
    nodes = Nodes(ids, Table.without_columns(len(ids), table.origin), keys)

    column = _weight_column(table, source, ends)
    if unused := [name for name in table.names if name not in (*ends, column and column.name)]:
        notes.append(f"unused edge columns: {listing(unused)} (data.weight names a weight)")
    if column is None:
        return Dataset(table.origin, nodes, Edges(pairs))
    weight = column.required_numbers("Correct it, or set data.weight=null")
    if (bad := ~(weight >= 0)).any():
        column.fail(bad, "but a weight is a number from 0 up. Correct it, or set data.weight=null")
    notes.append(f"edge weights come from {column.name!r}")
    reading = replace(column.known, type=ColumnType.NUMBER, decimal=column.decimal)
    return Dataset(table.origin, nodes, Edges(pairs, weight), weight_reading=reading)


class EdgeTableReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.is_table

    def read(self, source: Source, options: DataConfig) -> Dataset:
        return from_edge_table(source.table, source)
