"""One column of a table: its type, decided once, and its cells read as that type."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from pyg_gcn.config.schema import ColumnType
from pyg_gcn.data.arrays import Bools, Floats, Ints, has_fractions, is_flag_or_gap
from pyg_gcn.data.tables import lists
from pyg_gcn.data.tables.cells import GAPS, SURE_GAPS, TEXT, as_text, folded
from pyg_gcn.data.tables.dates import DATE, Dates, parse_dates
from pyg_gcn.data.tables.numbers import Numbers, parse_numbers
from pyg_gcn.data.tables.spelling import Reading, Spelling
from pyg_gcn.errors import InputError

_FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "t"], 1.0)
_FLAGS |= dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n", "f"], 0.0)
LARGEST = float(np.finfo(np.float32).max)
_FEW_NUMBERS = 10
_FEW_CODES = 50
_SAMPLE_WORDS = 2000


@dataclass(frozen=True, eq=False)
class Column:
    """A column's cells, indexed by row number. Each reading of them is made once, and kept.

    ``flags`` and ``numbers`` have NaN for gaps, and are ``None`` where the column holds
    something else. Their ``required_`` forms name the cell that is in the way.
    """

    cells: pd.Series
    name: str
    origin: str
    spelling: Spelling = Spelling()  # noqa: RUF009
    known: Reading = Reading()  # noqa: RUF009

    def fail(self, where: ArrayLike, problem: str) -> NoReturn:
        """Raises for the first cell that ``where`` marks."""
        is_marked = np.asarray(where)
        position, count = int(np.argmax(is_marked)), int(is_marked.sum())
        found = str(self.cells.iloc[position])[:60]
        share = f" ({count:,} of {len(is_marked):,} cells are like it)" if count > 1 else ""
        raise InputError(
            f"{self.origin}, row {self.cells.index[position]}, column {self.name!r}: "
            f"found {found!r}, {problem}{share}"
        )

    def _typed_as(self, type_: ColumnType) -> str:
        return f"'data.columns={{{self.name}: {type_}}}'"

    @cached_property
    def type(self) -> ColumnType:
        if self.known.type is not None:
            return self.known.type
        if self._has_leading_zeros():
            return ColumnType.CATEGORY
        if self.flags is not None:
            return ColumnType.FLAG
        if self.numbers is not None:
            return ColumnType.NUMBER
        sample = self._filled.iloc[:: 1 + len(self._filled) // _SAMPLE_WORDS]
        if sample.str.fullmatch(DATE).mean() >= 0.9:
            return ColumnType.DATE
        if lists.are_vectors(sample):
            return ColumnType.VECTOR
        if lists.are_tags(sample):
            return ColumnType.TAGS
        self._refuse_stray_words()
        return (
            ColumnType.TEXT
            if lists.are_texts(self._filled, len(self.cells))
            else ColumnType.CATEGORY
        )

    @property
    def reading(self) -> Reading:
        """What a model must remember to read this column again."""
        reading = replace(self.known, type=self.type)
        if self.type == ColumnType.NUMBER:
            return replace(reading, decimal=self.decimal)
        if self.type == ColumnType.DATE:
            return replace(reading, dayfirst=self._dates.dayfirst)
        return (
            replace(reading, separator=self._separator) if self.type == ColumnType.TAGS else reading
        )

    def _has_leading_zeros(self) -> bool:
        """Postcodes and the like are not amounts."""
        if self._is_numeric:
            return False
        if (numbers := self._plain_numbers) is not None and has_fractions(numbers):
            return False
        is_padded = self._filled.str.match(r"0\d")
        return bool(is_padded.any() and self._filled.str.fullmatch(r"[^\W_]+").all())

    def _refuse_stray_words(self) -> None:
        """A few words among many numbers are a mistake, unless all are codes, as 22 and X are."""
        parsed = self._numbers
        numbers, strays = parsed.values[~np.isnan(parsed.values)], np.isnan(parsed.values)
        is_whole = not has_fractions(numbers)
        if parsed.looks_numeric.mean() <= 0.6 or (is_whole and len(numbers) <= _FEW_NUMBERS):
            return
        is_code = self._filled[strays].str.fullmatch(r"(?:[a-z]{1,2}|\d+[a-z+])").all()
        if not (is_whole and is_code and len(numbers) <= _FEW_CODES):
            self.required_numbers()

    @cached_property
    def text(self) -> pd.Series:
        return as_text(self.cells)

    @cached_property
    def _distinct(self) -> tuple[Ints, pd.Series]:
        codes, distinct = pd.factorize(self.text)
        return codes, folded(pd.Series(distinct, dtype=TEXT))

    @property
    def _stated_gaps(self) -> list[str]:
        return list(folded(pd.Index(self.spelling.missing or [], dtype=TEXT)))

    @cached_property
    def filled_text(self) -> pd.Series:
        """Text in which the words that surely mean no value are empty."""
        codes, words = self._distinct
        gaps = [*(SURE_GAPS if self.known.has_gap_words else []), *self._stated_gaps]
        return self.text.mask(words.isin(gaps).to_numpy()[codes], "")

    @cached_property
    def categories(self) -> pd.Series:
        """Filled text in which spellings that differ only by case become the most common one."""
        text = self.filled_text
        counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        spellings = pd.Series(counts.index, index=folded(counts.index))
        if spellings.index.is_unique:
            return text
        return folded(text).map(spellings[~spellings.index.duplicated()])

    @cached_property
    def _vocabulary(self) -> tuple[Ints, pd.Series]:
        """Each cell's place among the distinct lower-case cells that are not gaps, or -1."""
        codes, words = self._distinct
        is_filled = ~words.isin([*GAPS, *self._stated_gaps]).to_numpy()
        return np.where(is_filled, is_filled.cumsum() - 1, -1)[codes], words[is_filled]

    @property
    def _filled(self) -> pd.Series:
        return self._vocabulary[1]

    def _per_cell(self, per_word: ArrayLike) -> Floats:
        values = np.asarray(per_word, np.float64)
        gap = np.full((1, *values.shape[1:]), np.nan)
        return np.concatenate([values, gap])[self._vocabulary[0]]

    def _fail_at_distinct(self, is_bad: ArrayLike, problem: str) -> NoReturn:
        self.fail(self._per_cell(is_bad) == 1, problem)

    @cached_property
    def flags(self) -> Floats | None:
        if (numbers := self._plain_numbers) is not None:
            return numbers if is_flag_or_gap(numbers).all() else None
        if len(self._filled) > 99 or not self._filled.isin(list(_FLAGS)).all():
            return None
        return self._per_cell([_FLAGS[word] for word in self._filled])

    def required_flags(self) -> Floats:
        if self.flags is None:
            advice = f"If it is a count, train with {self._typed_as(ColumnType.NUMBER)}"
            self._fail_at_distinct(
                ~self._filled.isin(list(_FLAGS)), f"which is not yes or no. {advice}"
            )
        return self.flags

    @cached_property
    def _is_numeric(self) -> bool:
        return self.cells.dtype.kind in "iufb"

    @cached_property
    def _plain_numbers(self) -> Floats | None:
        """The quick way, for a column that is numeric already or written as programs write it."""
        if self._is_numeric:
            numbers = self.cells.to_numpy(np.float64, na_value=np.nan)
        elif "," in (self.spelling.decimal, self.known.decimal) or self.spelling.prefers_comma:
            return None
        else:
            try:
                numbers = np.asarray(pa.array(self.text).cast(pa.float64()))
            except pa.ArrowInvalid:
                return None
        if self.spelling.missing:
            stand_ins = pd.to_numeric(list(self.spelling.missing), errors="coerce")
            numbers = np.where(np.isin(numbers, stand_ins), np.nan, numbers)
        return numbers

    @cached_property
    def _is_typed(self) -> Bools:
        """Cells that came as numbers among text, as a sheet's do. No decimal mark bears on them."""
        if self.cells.dtype != object:
            return np.zeros(len(self.cells), bool)
        return np.array([isinstance(cell, float) for cell in self.cells], bool)

    @cached_property
    def _numbers(self) -> Numbers:
        words, places = self._filled, self._vocabulary[0]
        is_typed = np.isin(np.arange(len(words)), places[self._is_typed])
        parsed = parse_numbers(words.mask(is_typed, "0"), self.spelling, self.known)
        parsed.values[is_typed] = words[is_typed].astype(np.float64)
        return parsed

    @cached_property
    def numbers(self) -> Floats | None:
        numbers = self._plain_numbers
        if numbers is None:
            parsed = self._numbers
            if np.isnan(parsed.values).any():
                return None
            if parsed.is_unclear.any():
                self._fail_at_distinct(
                    parsed.is_unclear,
                    "which could have decimals or thousands. Set data.decimal to . or ,",
                )
            numbers = self._per_cell(parsed.values)
        if (too_large := np.abs(numbers) > LARGEST).any():
            self.fail(too_large, "which is not a finite number. Correct it or leave it empty")
        return numbers

    def required_numbers(self, advice: str | None = None) -> Floats:
        if self.numbers is None:
            as_category = self._typed_as(ColumnType.CATEGORY)
            advice = advice or f"Correct it, list it in data.missing, or train with {as_category}"
            self._fail_at_distinct(
                np.isnan(self._numbers.values), f"which is not a number. {advice}"
            )
        return self.numbers

    @property
    def decimal(self) -> str | None:
        """The decimal mark, where the cells show it."""
        if self._plain_numbers is None:
            return self._numbers.decimal
        return "." if not self._is_numeric and has_fractions(self._plain_numbers) else None

    @cached_property
    def _dates(self) -> Dates:
        return parse_dates(self._filled, self.spelling, self.known)

    def required_days(self) -> Floats:
        """Days since 1970."""
        dates = self._dates
        if dates.is_unclear.any():
            self._fail_at_distinct(
                dates.is_unclear,
                "whose day and month could be either way round. Set data.dayfirst to true or false",
            )
        if not dates.is_date.all():
            self._fail_at_distinct(
                ~dates.is_date,
                "which is not a date. Write it as 2024-12-31, or list it in data.missing",
            )
        return self._per_cell(dates.days)

    @cached_property
    def vectors(self) -> Floats:
        """A row of numbers for each cell."""
        words = self._filled
        if not (is_vector := lists.holds_numbers(words)).all():
            self._fail_at_distinct(~is_vector, "which is not a list of numbers")
        if words.empty:
            return np.full((len(self.cells), 1), np.nan)
        counts = lists.lengths(words)
        if (is_odd := counts != counts.mode()[0]).any():
            self._fail_at_distinct(is_odd, f"where the others hold {counts.mode()[0]} numbers")
        vectors = lists.vectors(words)
        if (too_large := (np.abs(vectors) > LARGEST).any(axis=1)).any():
            self._fail_at_distinct(too_large, "which holds a number that is not finite")
        return self._per_cell(vectors)

    @property
    def _separator(self) -> str:
        return lists.separator(self._filled, self.known.separator)

    @cached_property
    def tags(self) -> pd.Series:
        """A row for each tag, under its cell's position."""
        return lists.tags(self.filled_text, self._separator)

    @cached_property
    def words(self) -> pd.Series:
        """A row for each word of a text, in lower case, under its cell's position."""
        return lists.words_of(folded(self.filled_text))

    @cached_property
    def values(self) -> Floats:
        """The cells as numbers that are equal where the cells mean the same, and NaN for gaps."""
        if self.type == ColumnType.FLAG:
            return self.required_flags()
        if self.type == ColumnType.NUMBER:
            return self.required_numbers()
        if self.type == ColumnType.DATE:
            return self.required_days()
        return self._per_cell(pd.factorize(self._filled)[0])
