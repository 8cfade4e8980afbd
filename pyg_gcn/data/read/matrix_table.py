"""A table that is an adjacency matrix, with or without names on its sides."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Floats, has_fractions
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.ids import integer_keys, numbered_ids
from pyg_gcn.data.read import arrays
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.tables.cells import as_text, plain_ids
from pyg_gcn.data.tables.names import names_endpoints
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError

_MAX_EDGE_COLUMNS = 4  # Two ends, a weight and a time.


class _Square(NamedTuple):
    columns: list[str]  # In the order of the rows.
    ids: pd.Index | None
    is_named_twice: bool


def _square(table: Table) -> _Square | None:
    names, count = table.names, len(table)
    top = plain_ids(pd.Index(as_text(names))) if table.has_header else None
    if len(names) == count:
        left = None if table.own_index is None else pd.Index(as_text(table.own_index))
        if left is not None and left.equals(numbered_ids(count)):  # As any DataFrame has.
            left = None
    elif len(names) == count + 1:
        left, names = plain_ids(pd.Index(table.column(names[0]).text)), names[1:]
        top = None if top is None else top[1:]
    else:
        return None
    if top is not None and left is not None and left.is_unique and set(top) == set(left):
        return _Square([names[i] for i in top.get_indexer(left)], left, is_named_twice=True)
    return _Square(names, top if left is None else left, is_named_twice=False)


def _values(table: Table, columns: list[str]) -> Floats:
    """An empty cell is no edge."""
    advice = "Correct it, or set data.layout=edges"
    parsed = [table.column(name).required_numbers(advice) for name in columns]
    return np.nan_to_num(np.stack(parsed, axis=1))


def _is_matrix(table: Table) -> bool:
    """Raises where a square of numbers could as well be a list of edges."""
    if table.has_header and names_endpoints(table.names) and len(table.names) <= _MAX_EDGE_COLUMNS:
        return False
    square = _square(table)
    if square is None or any(table.column(name).numbers is None for name in square.columns):
        return False
    values, count = _values(table, square.columns), len(table)
    if square.is_named_twice:
        return count > 1
    has_left_column = len(table.names) > count
    if square.ids is not None and not square.ids.is_unique:
        return False
    if not has_left_column and has_fractions(values[:, :2]):  # No ids are fractions.
        return count > 1
    if count < 3:
        return False
    is_symmetric, has_no_loops = np.array_equal(values, values.T), not values.diagonal().any()
    is_large = count > _MAX_EDGE_COLUMNS
    if np.isin(values, (0, 1)).all() or is_symmetric + has_no_loops + is_large >= 2:
        return True
    if is_large or (has_no_loops and not has_left_column):
        raise InputError(
            f"{table.origin} is a square of numbers, which could be an adjacency matrix or a list "
            "of edges. Set data.layout to matrix or edges"
        )
    return False


class MatrixTableReader(Reader):
    def matches(self, source: Source) -> bool:
        options = source.options
        if not source.is_table or options.layout is not None:
            return source.is_table and options.layout == "matrix"
        return options.endpoints is None and _is_matrix(source.table)

    def read(self, source: Source, options: DataConfig) -> Dataset:
        table = source.table
        square = _square(table)
        if square is None:
            raise InputError(
                f"data.layout: {table.origin} has {len(table):,} rows of {len(table.names):,} "
                "cells, but an adjacency matrix is square"
            )
        ids, values = square.ids, _values(table, square.columns)
        numbering = "numbered from 0" if ids is None else "named on its sides"
        source.notes.append(f"read as an adjacency matrix, whose nodes are {numbering}")
        keys = np.arange(len(table)) if ids is None else ids.to_numpy(object)
        if ids is not None and table.own_index is not None:
            numbers = integer_keys(ids, table.own_index)
            keys = keys if numbers is None else numbers
        return arrays.from_adjacency(table.origin, values, keys, options)
