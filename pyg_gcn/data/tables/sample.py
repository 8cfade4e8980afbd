"""What a sample of a column shows, without deciding its type."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Floats, has_fractions
from pyg_gcn.data.tables.cells import GAPS, as_text, plain_ids
from pyg_gcn.data.tables.dates import DATE
from pyg_gcn.data.tables.numbers import parse_numbers
from pyg_gcn.data.tables.spelling import Reading
from pyg_gcn.data.tables.table import Table

_NUM_RUNS = 200
_RUN_ROWS = 100
_MOMENT = rf"(?:{DATE}|\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?)"


@dataclass(frozen=True, eq=False)
class Sample:
    table: Table
    name: str

    @cached_property
    def cells(self) -> pd.Series:
        cells = self.table.frame[self.name]
        # In runs of rows, so that a sorted column shows its repeats.
        if len(cells) > _NUM_RUNS * _RUN_ROWS:
            starts = np.linspace(0, len(cells) - _RUN_ROWS, _NUM_RUNS).astype(int)
            cells = pd.concat([cells.iloc[start : start + _RUN_ROWS] for start in starts])
        return plain_ids(as_text(cells))

    @cached_property
    def values(self) -> pd.Index:
        """The distinct cells that are not empty."""
        return pd.Index(self.cells[self.cells != ""].unique())

    @cached_property
    def _words(self) -> pd.Series:
        """By value, its lower case, unless it is a gap."""
        words = pd.Series(self.values.str.lower(), self.values)
        return words[~words.isin(GAPS)]

    @cached_property
    def numbers(self) -> Floats | None:
        """For each cell, with NaN for gaps."""
        parsed = parse_numbers(self._words, self.table.spelling, Reading()).values
        if np.isnan(parsed).any() or (self._words.empty and len(self.values)):
            return None
        return np.append(parsed, np.nan)[self._words.index.get_indexer(self.cells)]

    @property
    def is_text(self) -> bool:
        return self.numbers is None

    @cached_property
    def is_times(self) -> bool:
        return bool(len(self._words) and self._words.str.fullmatch(_MOMENT).all())

    @property
    def is_amounts(self) -> bool:
        return self.numbers is not None and has_fractions(self.numbers)

    @property
    def is_prose(self) -> bool:
        return bool(np.mean(self.values.str.count(" ")) >= 3)

    @property
    def is_constant(self) -> bool:
        return len(self.values) == 1 < len(self.cells)

    @property
    def is_unique(self) -> bool:
        return len(self.values) == len(self.cells) > 1

    @property
    def has_gaps(self) -> bool:
        return bool((self.cells == "").any())


@dataclass(frozen=True, eq=False)
class SamplePair:
    first: Sample
    second: Sample

    def __contains__(self, column: Sample) -> bool:
        return column in (self.first, self.second)

    @cached_property
    def num_shared(self) -> int:
        return int((self.second.values.get_indexer(self.first.values) >= 0).sum())

    @property
    def num_values(self) -> int:
        return len(self.first.values) + len(self.second.values) - self.num_shared

    @property
    def overlap(self) -> float:
        return self.num_shared / max(1, self.num_values)

    @property
    def shares_text(self) -> bool:
        """Two columns of numbers overlap by chance, and two of names do not."""
        return (self.first.is_text or self.second.is_text) and self.num_shared > 0

    @property
    def is_span(self) -> bool:
        """As the years in `start` and `end` are."""
        start, end = self.first, self.second
        if start.numbers is None or end.numbers is None:
            return start.is_times and end.is_times
        return not (start.numbers > end.numbers).any()

    @property
    def has_one_spread(self) -> bool:
        """Whether both cover the same numbers. A sample of a large graph shares few of them."""
        if self.first.numbers is None or self.second.numbers is None:
            return False
        own, other = (
            np.nanquantile(np.unique(numbers), [0.25, 0.5, 0.75], method="lower")
            for numbers in (self.first.numbers, self.second.numbers)
        )
        return bool((np.abs(own - other) <= (own[2] - own[0]) / 4).all())
