"""A table with a row per edge."""

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Floats
from pyg_gcn.data.dataset import Dataset, Nodes
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.read.source import Reader, Source, weight_names
from pyg_gcn.data.tables.join import filled_ids, has_row_numbers
from pyg_gcn.data.tables.sniff import endpoint_columns
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing


def endpoints(table: Table, named: tuple[str, str] | None = None) -> list[str]:
    """The two columns that hold the ends of each edge."""
    if named:
        return [table.column(name, "data.endpoints").name for name in named]
    if found := endpoint_columns(table.names):
        return [table.names[i] for i in found]
    names = table.names
    if has_row_numbers(table) and len(names) > 2:
        names = names[1:]
    if len(names) < 2:
        raise InputError(
            f"{table.origin} has the one column {listing(names)}, but an edge needs two. "
            "Set data.delimiter if the columns were not told apart"
        )
    return names[:2]


def _weight_column(table: Table, options: DataConfig, ends: list[str]) -> str | None:
    for name in map(table.find, weight_names(options)):
        if name and name not in ends:
            return name
    if options.weight is None or options.weight == "auto":
        return None
    return table.column(options.weight, "data.weight").name


def _weights(table: Table, options: DataConfig, ends: list[str], notes: list[str]) -> Floats | None:
    name = _weight_column(table, options, ends)
    if unused := [other for other in table.names if other not in (*ends, name)]:
        notes.append(f"unused edge columns: {listing(unused)} (data.weight names a weight)")
    if name is None:
        return None
    column = table.column(name)
    weight = column.required_numbers()
    if (bad := ~(weight >= 0)).any():
        column.fail(bad, "but a weight is a number from 0 up. Correct it, or set data.weight=null")
    notes.append(f"edge weights come from {name!r}")
    return weight


def from_edge_table(
    table: Table, options: DataConfig, notes: list[str], prefix: pd.Series | None = None
) -> Dataset:
    """``prefix`` is put before both ids of each row, to keep several graphs' nodes apart."""
    ends = endpoints(table, options.endpoints)
    notes.append(f"edges run from {ends[0]!r} to {ends[1]!r}")
    sides = [filled_ids(table, name) for name in ends]
    if prefix is not None:
        sides = [prefix + side for side in sides]
    codes, ids = pd.factorize(pd.concat(sides, ignore_index=True))
    edges = Edges(codes.astype(np.int32).reshape(2, -1), _weights(table, options, ends, notes))
    if twins := int(ids.str.lower().duplicated().sum()):
        notes.append(
            f"{twins:,} ids differ from another only in letter case, and stay separate nodes"
        )
    return Dataset(table.origin, Nodes(ids, Table.without_columns(len(ids), table.origin)), edges)


class EdgeTableReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.is_table

    def read(self, source: Source, options: DataConfig) -> Dataset:
        return from_edge_table(source.table, options, source.notes)
