"""A rectangle of text cells, before anything is known of a header.

It is held in Arrow, where a column costs a tenth of what it does in pandas.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyg_gcn.data.arrays import Array, Bools, Ints
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.names import MAX_KEY_COLUMNS

_MIN_WIDE_COLUMNS = 200
_EMPTY, _NO_TEXT = pa.scalar("", pa.large_string()), pa.scalar(None, pa.large_string())


def _equal(column: pa.ChunkedArray, cell: str) -> Bools:
    return np.asarray(pc.equal(column, pa.scalar(cell, pa.large_string())))


@dataclass(frozen=True, eq=False)
class Grid:
    columns: list[pa.ChunkedArray]
    numbers: pd.Index  # Of the rows, as an editor shows them.
    # A sheet's own values, by row number, for the columns in which they say more than the text.
    typed: Sequence[pd.Series | None] = field(default=())

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        arrays = (pa.array(cells, pa.large_string()) for _, cells in frame.items())
        return cls([pa.chunked_array(getattr(a, "chunks", [a])) for a in arrays], frame.index)

    def __len__(self) -> int:
        return len(self.numbers)

    def row(self, position: int) -> list[str]:
        return [column[position].as_py() for column in self.columns]

    def sample(self, start: int, count: int) -> list[tuple[str, ...]]:
        """Some rows of the first columns."""
        columns = self.columns[:MAX_KEY_COLUMNS]
        return list(zip(*(c.slice(start, count).to_pylist() for c in columns), strict=True))

    def text(self, position: int) -> pd.Series:
        return pd.Series(pd.array(self.columns[position], TEXT), self.numbers, copy=False)

    def holds(self, position: int, cell: str) -> bool:
        return bool(_equal(self.columns[position], cell).any())

    def rows_equal_to(self, cells: Sequence[str]) -> Ints:
        rows = np.flatnonzero(_equal(self.columns[0], cells[0]))
        for column, cell in zip(self.columns[1:], cells[1:], strict=True):
            if not len(rows):
                break
            rows = rows[_equal(column.take(rows), cell)]
        return rows

    def from_row(self, start: int) -> Self:
        columns = [column.slice(start) for column in self.columns]
        return replace(self, columns=columns, numbers=self.numbers[start:])

    def without_rows(self, rows: Ints) -> Self:
        if not len(rows):
            return self
        is_kept = np.ones(len(self), bool)
        is_kept[rows] = False
        mask = pa.array(is_kept)
        columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, numbers=self.numbers[is_kept])

    def trimmed(self) -> Self:
        """Without empty rows and columns."""
        grid = self.without_rows(self.rows_equal_to([""] * len(self.columns)))
        if not len(grid):
            return grid
        kept = [
            position
            for position, cell in enumerate(grid.row(0))
            if cell or not _equal(grid.columns[position], "").all()
        ]
        typed = [grid.typed[position] for position in kept] if grid.typed else ()
        return replace(grid, columns=[grid.columns[position] for position in kept], typed=typed)

    def frame(self, names: list[str], *, has_points: bool) -> pd.DataFrame:
        """``has_points`` says that a point is known not to stand between thousands."""
        is_wide = has_points and not self.typed and len(names) >= _MIN_WIDE_COLUMNS
        others, numbers = {}, {}
        for position, name in enumerate(names):
            column = self.columns[position]
            if self.typed and (values := self.typed[position]) is not None:
                others[name] = values[self.numbers]
            elif is_wide and position > 2 and (amounts := _amounts(column)) is not None:
                numbers[name] = amounts
            else:
                others[name] = self.text(position)
        frame = pd.DataFrame(others, self.numbers, copy=False)
        if not numbers:
            return frame
        # One block, on which pandas works as quickly as on one column.
        block = pd.DataFrame(np.stack(list(numbers.values())).T, self.numbers, list(numbers))
        return pd.concat([frame, block], axis=1)[names]


def _amounts(column: pa.ChunkedArray) -> Array | None:
    """The cells as numbers, where that loses nothing: no leading zero, and no digit."""
    cells = column.combine_chunks() if column.num_chunks > 1 else column.chunk(0)
    _, offsets, content = cells.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    lengths = bounds[1:] - bounds[:-1]
    try:
        filled = cells if lengths.all() else pc.if_else(pc.equal(cells, _EMPTY), _NO_TEXT, cells)
        amounts = filled.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if lengths.max() > 1:
        letters, starts = np.frombuffer(content, np.uint8), bounds[:-1][lengths > 1]
        is_padded = (letters[starts] == ord("0")) & (letters[starts + 1] != ord("."))
        if is_padded.any() or (np.abs(amounts) >= 2**53).any():
            return None
    return amounts
