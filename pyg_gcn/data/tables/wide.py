"""Parses many columns of plain numbers at once. What is in any doubt is left to ``Column``."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyg_gcn.data.arrays import Array, Bools
from pyg_gcn.data.tables.spelling import Spelling

_MAX_ID_COLUMNS = 3
_CELLS_PER_CAST = 1 << 16
_GAPS = pa.array(["", "NA"], pa.large_string())
_SURE_DECIMAL = r"[.,](\d{1,2}|\d{4,})$|^-?0[.,]"  # Not a mark between thousands.


def numeric_columns(columns: list[pa.ChunkedArray], spelling: Spelling) -> tuple[Array, Bools]:
    """A row for each column of numbers, and which those are. The first ones may hold ids."""
    num_rows = len(columns[0])
    amounts, count = np.empty((len(columns), num_rows)), 0
    is_numeric = np.zeros(len(columns), bool)
    step = 1 + _CELLS_PER_CAST // num_rows
    for start in range(_MAX_ID_COLUMNS, len(columns), step):
        waiting = [range(start, min(start + step, len(columns)))]
        while waiting:
            group = waiting.pop()
            cells = pa.concat_arrays([chunk for i in group for chunk in columns[i].chunks])
            if (numbers := _as_numbers(cells, spelling)) is not None:
                amounts[count : count + len(group)] = numbers.reshape(len(group), -1)
                is_numeric[group], count = True, count + len(group)
            elif len(group) > 1:
                waiting += [group[len(group) // 2 :], group[: len(group) // 2]]
    return amounts[:count], is_numeric


def _as_numbers(cells: pa.LargeStringArray, spelling: Spelling) -> Array | None:
    """``None`` unless all are numbers or gaps, and none would lose a leading zero or a digit."""
    _, offsets, content = cells.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(cells) + 1)
    letters, lengths = np.frombuffer(content, np.uint8, bounds[-1]), np.diff(bounds)
    if (lengths == 1).all() and ((digits := letters - ord("0")) < 10).all():
        return digits
    starts = bounds[:-1][lengths > 1]
    if ((letters[starts] == ord("0")) & (letters[starts + 1] - ord("0") < 10)).any():
        return None
    for mark in ".,":
        if (letters == ord(mark)).any() and not _is_decimal(mark, cells, spelling):
            return None
    if (letters == ord(",")).any():
        cells = pc.replace_substring(cells, ",", ".")
    if not lengths.all() or (letters == ord("A")).any():
        cells = pc.if_else(pc.is_in(cells, _GAPS), pa.scalar(None, cells.type), cells)
    try:
        numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return None if (np.abs(numbers) >= 2**53).any() else numbers


def _is_decimal(mark: str, cells: pa.LargeStringArray, spelling: Spelling) -> bool:
    if spelling.decimal:
        return mark == spelling.decimal
    if not spelling.prefers_comma:
        return mark == "."
    other = "," if mark == "." else "."
    is_sure = pc.any(pc.match_substring_regex(cells, _SURE_DECIMAL)).as_py()
    return bool(is_sure and not pc.any(pc.match_substring(cells, other)).as_py())
