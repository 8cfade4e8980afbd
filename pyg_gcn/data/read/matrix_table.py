"""A table that is an adjacency matrix, with or without names on its sides."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Floats, has_fractions
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.ids import integer_keys, numbered_ids
from pyg_gcn.data.read import arrays
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.tables.cells import TOTALS, as_text, plain_ids
from pyg_gcn.data.tables.names import names_endpoints, simplified
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError

_MAX_EDGE_COLUMNS = 4  # Two ends, a weight and a time.
_MAX_ROWS_PER_COLUMN = 10  # Past this, a table is a matrix only if `data.layout` says so.


class _Sides(NamedTuple):
    columns: list[str]  # Those of the matrix itself.
    left: pd.Index | None
    top: pd.Index | None

    @property
    def is_named_twice(self) -> bool:
        """Whether the names along the top come back down the side."""
        if self.left is None or self.top is None or not self.left.is_unique:
            return False
        if len(self.left) > len(self.top) and self.top.equals(numbered_ids(len(self.top))):
            return False  # pandas numbers the rows and the columns of any table.
        shared = int(self.top.isin(self.left).sum())
        return shared > 1 and 2 * shared >= min(len(self.top), len(self.left))

    @property
    def is_respelled(self) -> bool:
        """Whether the top has the side's names as R writes them: V1, X7 or Jon.Snow."""
        if self.left is None or self.top is None or len(self.left) != len(self.top):
            return False
        pairs = zip(map(simplified, self.left), map(simplified, self.top), strict=True)
        return all(
            top in (left, f"x{left}", f"v{i}", f"x{i}") for i, (left, top) in enumerate(pairs, 1)
        )


def _sides(table: Table) -> _Sides:
    names = table.names
    top = plain_ids(pd.Index(as_text(names))) if table.has_header else None
    index = None if table.own_index is None else pd.Index(as_text(table.own_index))
    if index is not None and not index.equals(numbered_ids(len(table))):  # As any DataFrame has.
        sides = _Sides(names, index, top)
        if sides.is_named_twice:
            return sides

    def beside(position: int) -> _Sides:
        left = plain_ids(pd.Index(table.column(names[position]).text))
        others = pd.Index(names).delete(position).tolist()
        return _Sides(others, left, None if top is None else top.delete(position))

    for position in (0, -1):
        if (sides := beside(position)).is_named_twice:
            return sides
    is_bare = len(names) == len(table) and table.column(names[0]).numbers is not None
    return _Sides(names, None, top) if is_bare else beside(0)


def _values(table: Table, columns: list[str]) -> Floats:
    """An empty cell is no edge."""
    advice = "In an adjacency matrix each cell is a weight. Correct it, or set data.layout=edges"
    parsed = [table.column(name).required_numbers(advice) for name in columns]
    return np.nan_to_num(np.stack(parsed, axis=1))


def _is_matrix(table: Table) -> bool:
    """Raises where a square of numbers could as well be a list of edges."""
    width, count = len(table.names), len(table)
    has_ends = table.has_header and names_endpoints(table.names) and width <= _MAX_EDGE_COLUMNS
    if has_ends or width < 2 or count > _MAX_ROWS_PER_COLUMN * width:
        return False
    sides = _sides(table)
    if sides.is_named_twice or (sides.is_respelled and count > 2):
        return True
    if len(sides.columns) != count:
        return False
    if sides.left is not None and (sides.top is not None or not sides.left.is_unique):
        return False  # Other names on each side are two kinds of node, or no matrix.
    if any(table.column(name).numbers is None for name in sides.columns):
        return False
    values = _values(table, sides.columns)
    if sides.left is None and has_fractions(values[:, :2]):  # No ids are fractions.
        return True
    if count < 3:
        return False
    is_symmetric, has_no_loops = np.array_equal(values, values.T), not values.diagonal().any()
    is_large = count > _MAX_EDGE_COLUMNS
    if np.isin(values, (0, 1)).all() or is_symmetric + has_no_loops + is_large >= 2:
        return True
    if is_large or (has_no_loops and sides.left is None):
        raise InputError(
            f"{table.origin} is a square of numbers, which could be an adjacency matrix or a list "
            "of edges. Set data.layout to matrix or edges"
        )
    return False


def _row_and_column_ids(sides: _Sides, table: Table) -> tuple[pd.Index, pd.Index]:
    left, top = sides.left, sides.top
    is_square = len(sides.columns) == len(table)
    if left is not None and top is not None and sides.columns:
        return left, left if sides.is_respelled else top
    if not is_square:
        raise InputError(
            f"data.layout: {table.origin} has {len(table):,} rows of {len(table.names):,} cells, "
            "but an adjacency matrix is square. If its first row holds names, set data.header=true"
        )
    ids = next(side for side in (left, top, numbered_ids(len(table))) if side is not None)
    return ids, ids


class MatrixTableReader(Reader):
    def matches(self, source: Source) -> bool:
        options = source.options
        if not source.is_table or options.layout is not None:
            return source.is_table and options.layout == "matrix"
        return options.endpoints is None and _is_matrix(source.table)

    def read(self, source: Source, options: DataConfig) -> Dataset:
        table = source.table
        sides = _sides(table)
        rows, columns = _row_and_column_ids(sides, table)
        for side in (rows, columns):
            if not side.is_unique or "" in side:
                raise InputError(f"{table.origin}: each row of the matrix needs a name of its own")
            if len(side) and side[-1].lower() in (*TOTALS, "all"):
                raise InputError(f"{table.origin}: {side[-1]!r} looks like totals. Remove them")
        ids, entries = rows.union(columns, sort=False), sp.coo_array(_values(table, sides.columns))
        places = entries.row, ids.get_indexer(columns)[entries.col]
        matrix = sp.coo_array((entries.data, places), (len(ids), len(ids)))

        is_numbered = sides.left is None and sides.top is None
        naming = "numbered from 0" if is_numbered else "named on its sides"
        source.notes.append(f"read as an adjacency matrix, whose nodes are {naming}")
        keys = np.arange(len(ids)) if is_numbered else None
        if keys is None and table.own_index is not None:
            keys = integer_keys(ids, table.own_index)
        keys = ids.to_numpy(object) if keys is None else keys
        return arrays.from_adjacency(table.origin, matrix, keys, options)
