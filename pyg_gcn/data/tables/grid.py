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

from pyg_gcn.data.arrays import Bools, Ints
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.names import MAX_KEY_COLUMNS
from pyg_gcn.data.tables.spelling import Spelling
from pyg_gcn.data.tables.wide import numeric_columns

_MIN_WIDE_COLUMNS = 200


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

    def frame(self, names: list[str], spelling: Spelling) -> pd.DataFrame:
        # A wide table's numbers become one block, on which pandas works as on one column.
        amounts, is_amounts = None, np.zeros(len(names), bool)
        if len(names) >= _MIN_WIDE_COLUMNS and not self.typed:
            amounts, is_amounts = numeric_columns(self.columns, spelling)
        others = {}
        for position in np.flatnonzero(~is_amounts).tolist():
            values = self.typed[position] if self.typed else None
            others[names[position]] = (
                self.text(position) if values is None else values[self.numbers]
            )
        frame = pd.DataFrame(others, self.numbers, copy=False)
        if amounts is None:
            return frame
        block = pd.DataFrame(amounts.T, self.numbers, pd.Index(names)[is_amounts], copy=False)
        frame = pd.concat([frame, block], axis=1)
        return frame if frame.columns.tolist() == names else frame[names]
