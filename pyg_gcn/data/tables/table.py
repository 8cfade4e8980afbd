"""A table whose columns are found by name and parsed on demand."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Array, Floats, Ints
from pyg_gcn.data.tables.column import LARGEST, Column
from pyg_gcn.data.tables.names import is_position, simplified
from pyg_gcn.data.tables.spelling import Reading, Spelling
from pyg_gcn.errors import InputError, suggestion

_UNKNOWN = Reading()


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame  # Cells as they were found. The index holds row numbers, for messages.
    origin: str
    spelling: Spelling = Spelling()  # noqa: RUF009
    has_header: bool = True
    key: str | None = None  # The column of ids.
    references: Sequence[str] = ()  # The columns that hold the ids of another table's rows.
    own_index: pd.Index | None = None  # A DataFrame's unnamed index of integers, which may be ids.
    readings: Mapping[str, Reading] = field(default_factory=dict)  # What is known, by column.
    whole: Table | None = None  # The table of which it is a part, and whose types it keeps.

    @classmethod
    def without_columns(cls, count: int, origin: str) -> Table:
        return cls(pd.DataFrame(index=pd.RangeIndex(1, count + 1)), origin)

    @classmethod
    def from_records(
        cls, records: Sequence[dict[Hashable, object]], origin: str, options: DataConfig
    ) -> Table:
        """A row for each dict of attributes."""
        frame = pd.DataFrame(list(records), index=pd.RangeIndex(1, len(records) + 1))
        return cls(with_vectors_spread(frame.rename(columns=str)), origin, Spelling.of(options))

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def names(self) -> list[str]:
        return self.frame.columns.tolist()

    @cached_property
    def _exact_names(self) -> set[str]:
        return set(self.names)

    @cached_property
    def _by_simplified_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.names:
            found[simplified(name)].append(name)
        found.pop("", None)
        return found

    @cached_property
    def _parsed(self) -> dict[str, Column]:
        return {}

    def find(self, name: str) -> str | None:
        """The column with this name, in any letter case, or at this position."""
        if name in self._exact_names:
            return name
        if is_position(name):
            is_inside = -len(self.names) <= int(name) < len(self.names)
            return self.names[int(name)] if is_inside else None
        matches = self._by_simplified_name.get(simplified(name), [])
        return matches[0] if len(matches) == 1 else None

    def find_first(self, names: Iterable[str]) -> str | None:
        return next(filter(None, map(self.find, names)), None)

    def column(self, name: str, purpose: str = "") -> Column:
        """``purpose`` tells a user who is missing this column why it was asked for."""
        found = self.find(name)
        if found is None:
            hint = suggestion(name, self.names) if self.names else "Give a table as data.nodes"
            reason = f" ({purpose})" if purpose else ""
            raise InputError(f"{self.origin} has no column {name!r}{reason}. {hint}")
        if found not in self._parsed:
            known = self.readings.get(found, _UNKNOWN)
            if self.whole is not None:
                known = self.whole.column(found).reading
            self._parsed[found] = Column(
                self.frame[found], found, self.origin, self.spelling, known
            )
        return self._parsed[found]

    @cached_property
    def plain_numbers(self) -> set[str]:
        """The columns that hold numbers already, and of which the user has said nothing."""
        if self.spelling.missing:
            return set()
        dtypes = zip(self.names, self.frame.dtypes, strict=True)
        numeric = {name for name, dtype in dtypes if dtype.kind in "iufb"}
        return numeric - self.readings.keys()

    def numbers(self, names: list[str]) -> Floats:
        """These columns side by side."""
        if self.plain_numbers.issuperset(names):
            values = self.frame[names].to_numpy(np.float64, na_value=np.nan)
            if max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) <= LARGEST:
                return values
        columns = [self.column(name, "a feature") for name in names]
        return np.stack([c.required_numbers() if c.flags is None else c.flags for c in columns]).T

    def knowing(self, readings: Mapping[str, Reading]) -> Table:
        """With the readings of those of these columns that it has."""
        own = {self.find(name): reading for name, reading in readings.items()}
        found = {name: reading for name, reading in own.items() if name is not None}
        return replace(self, readings={**self.readings, **found}) if found else self

    def with_missing(self, words: Sequence[str]) -> Table:
        return replace(self, spelling=replace(self.spelling, missing=tuple(words)))

    def take(self, rows: Ints) -> Table:
        """These rows, with an empty one for each -1."""
        if np.array_equal(rows, np.arange(len(self))):
            return replace(self, own_index=None)
        frame = self.frame.reset_index(drop=True).reindex(rows)
        frame.index = np.append(self.frame.index, 0)[rows]
        return replace(self, frame=frame, own_index=None)

    def part(self, rows: Ints) -> Table:
        """These rows, read as in the whole table: alone, they may not show a column's type."""
        return replace(self.take(rows), whole=self if self.whole is None else self.whole)

    def only(self, names: Sequence[str]) -> Table:
        return replace(self, frame=self.frame[list(names)])

    def find_all(self, name: str) -> list[str]:
        """The column, or a vector's columns."""
        if found := self.find(name):
            return [found]
        return [part for part in self.names if part.startswith(f"{name}[")]

    def without(self, *names: str) -> Table:
        return replace(self, frame=self.frame.drop(columns=list(names)))

    def with_columns(self, columns: dict[str, Array]) -> Table:
        return self.beside(replace(self, frame=pd.DataFrame(columns, self.frame.index)))

    def beside(self, other: Table) -> Table:
        """Both tables' columns, row by row. ``other`` wins where names collide."""
        kept = self.frame.drop(columns=other.names, errors="ignore").set_axis(other.frame.index)
        return replace(other, frame=pd.concat([kept, other.frame], axis=1))


def with_vectors_spread(frame: pd.DataFrame, skip: Collection[str] = ()) -> pd.DataFrame:
    """A column of lists or arrays of numbers becomes ``name[0]``, ``name[1]`` and so on."""
    for name in frame.columns[frame.dtypes == np.dtype(object)].difference(list(skip)):
        cells = frame[[name]].iloc[:, 0].reset_index(drop=True).dropna()
        is_vectors = all(isinstance(cell, (list, tuple)) or np.ndim(cell) == 1 for cell in cells)
        if cells.empty or not is_vectors:
            continue
        vectors = [cell.tolist() if hasattr(cell, "tolist") else list(cell) for cell in cells]
        width = max(map(len, vectors))
        padded = [vector + [np.nan] * (width - len(vector)) for vector in vectors]
        parts = pd.DataFrame(padded, cells.index).reindex(range(len(frame))).set_axis(frame.index)
        if all(dtype.kind in "iufb" for dtype in parts.dtypes):
            parts = parts.add_prefix(f"{name}[").add_suffix("]")
            frame = pd.concat([frame.drop(columns=name), parts], axis=1)
        else:  # Tags. Parquet gives arrays, whose text has no commas.
            tags = pd.Series(vectors, cells.index, object).reindex(range(len(frame)))
            frame = frame.assign(**{name: tags.set_axis(frame.index)})
    return frame
