"""A table's cells as the values that they spell, for a file that has types."""

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import ColumnType
from pyg_gcn.data.arrays import has_fractions
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError

_MAX_EXACT = 2**53
_PLAIN_NUMBER = r"-?[\d.,]*(?:[eE][-+]?\d+)?"


def _numbers(column: Column) -> pd.Series | None:
    """``None`` where a number would lose something: a unit, a plus, zeros, or an id's digits."""
    try:
        numbers = column.numbers if column.type in (ColumnType.NUMBER, ColumnType.FLAG) else None
    except InputError:
        return None
    if numbers is None or np.isnan(numbers).all() or (np.abs(numbers) >= _MAX_EXACT).any():
        return None
    if not column.text[~np.isnan(numbers)].str.fullmatch(_PLAIN_NUMBER).all():
        return None
    return pd.Series(numbers, dtype="Float64" if has_fractions(numbers) else "Int64")


def _values(column: Column) -> pd.Series:
    cells = column.cells.reset_index(drop=True)
    if cells.dtype.kind == "f":
        return cells
    if cells.dtype.kind in "iub":
        return cells.convert_dtypes()  # So that a gap elsewhere does not make them floats.
    if pd.api.types.infer_dtype(cells) == "boolean":
        return cells.astype("boolean")
    if (numbers := _numbers(column)) is not None:
        return numbers
    text = column.text.reset_index(drop=True)
    return text.mask(text == "")


def as_values(table: Table) -> pd.DataFrame:
    """Numbers, yes/no values or text, with gaps, and without the column of ids."""
    names = [name for name in table.names if name != table.key]
    columns = {name: _values(table.column(name)) for name in names}
    return pd.DataFrame(columns, pd.RangeIndex(len(table)))
