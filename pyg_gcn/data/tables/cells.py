"""Reads a column's cells as text, numbers, yes/no or dates, however they are spelled."""

from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from pyg_gcn.data.arrays import Bools, Floats, Ints
from pyg_gcn.errors import InputError

Texts = TypeVar("Texts", pd.Series, pd.Index)

# pandas 3 calls this "str". In pandas 2 that name means Python objects, and turns gaps into "nan".
try:
    TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
except TypeError:  # pandas 2.2
    TEXT = pd.StringDtype("pyarrow_numpy")

GAPS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "<na>", "nat"]
_FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "t"], 1.0)
_FLAGS |= dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n", "f"], 0.0)
_PLAIN = r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
# In a group, as pandas 2 anchors only the first and last of bare alternatives.
_WITH_POINT = rf"(?:{_PLAIN}|[-+]?[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d+)?)"
_WITH_COMMA = r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?(e[-+]?\d+)?"
_ORNAMENTS = "[$€£¥% '\u2019\u00a0\u202f]"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_SHORT_DATE = r"(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})"
_DATE = (
    rf"(\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{_SHORT_DATE}|\d{{1,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}},? \d{{4}})([t ,]+\d{{1,2}}:\d\d.*)?"
)
_NOT_A_NUMBER = "which is not a number like the others. Correct it or leave it empty"


def _spelled(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_text(values: ArrayLike | pd.Series) -> pd.Series:
    """Cells as stripped text, empty where missing. Whole floats lose their ``.0``."""
    cells = values if isinstance(values, pd.Series) else pd.Series(values)
    if cells.dtype.kind == "f":
        is_whole = (cells.dropna() % 1 == 0).all() and not (cells.abs() > 2**62).any()
        if is_whole:
            cells = cells.astype("Int64")
    if cells.dtype.kind in "iu":
        cells = cells.astype("uint64[pyarrow]" if cells.dtype.kind == "u" else "int64[pyarrow]")
        cells = cells.astype("string[pyarrow]")
    elif cells.dtype == object:
        cells = cells.map(_spelled, na_action="ignore")
    return cells.astype(TEXT).fillna("").str.strip()


def folded(text: Texts) -> Texts:
    """Without differences of letter case or Unicode form."""
    return text.str.normalize("NFKC").str.lower()


@dataclass(frozen=True)
class Spelling:
    """What is known about how a file writes numbers and dates."""

    decimal: str | None = None
    dayfirst: bool | None = None
    prefers_comma: bool = False  # Spreadsheets write semicolons where the comma is decimal.


@dataclass(frozen=True, eq=False)
class Column:
    """A column's cells, indexed by row number. Each reading of them is made once, and kept.

    ``flags``, ``numbers`` and ``days`` have NaN for gaps, and are ``None`` where the column holds
    something else. Their ``required_`` forms name the cell that is in the way.
    """

    cells: pd.Series
    name: str
    origin: str
    spelling: Spelling = Spelling()

    def fail(self, where: ArrayLike, problem: str) -> NoReturn:
        """Raises for the first cell that ``where`` marks."""
        position = int(np.argmax(np.asarray(where)))
        found = str(self.cells.iloc[position])[:60]
        raise InputError(
            f"{self.origin}, row {self.cells.index[position]}, column {self.name!r}: "
            f"found {found!r}, {problem}"
        )

    @cached_property
    def text(self) -> pd.Series:
        return as_text(self.cells)

    @cached_property
    def categories(self) -> pd.Series:
        """Text in which spellings that differ only by case become the most common one."""
        counts = self.text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        spellings = pd.Series(counts.index, index=folded(counts.index))
        if spellings.index.is_unique:
            return self.text
        return folded(self.text).map(spellings[~spellings.index.duplicated()])

    @cached_property
    def _vocabulary(self) -> tuple[Ints, pd.Series]:
        """Each cell's place among the distinct lower-case cells that are not gaps, or -1."""
        codes, distinct = pd.factorize(self.text)
        words = folded(pd.Series(distinct))
        is_filled = ~words.isin(GAPS).to_numpy()
        return np.where(is_filled, is_filled.cumsum() - 1, -1)[codes], words[is_filled]

    @property
    def _words(self) -> pd.Series:
        return self._vocabulary[1]

    def _per_cell(self, per_word: ArrayLike) -> Floats:
        return np.append(np.asarray(per_word, np.float64), np.nan)[self._vocabulary[0]]

    def _fail_at_word(self, is_bad: ArrayLike, problem: str) -> NoReturn:
        self.fail(self._per_cell(is_bad) == 1, problem)

    @cached_property
    def flags(self) -> Floats | None:
        if (numbers := self._plain_numbers) is not None:
            is_flag = (numbers == 0) | (numbers == 1) | np.isnan(numbers)
            return numbers if is_flag.all() else None
        if len(self._words) > 99 or not self._words.isin(list(_FLAGS)).all():
            return None
        return self._per_cell([_FLAGS[word] for word in self._words])

    def required_flags(self) -> Floats:
        if self.flags is None:
            self._fail_at_word(~self._words.isin(list(_FLAGS)), "which is not yes or no")
        return self.flags

    @cached_property
    def _plain_numbers(self) -> Floats | None:
        """The quick way, for a column that is numeric already or written as programs write it."""
        if self.cells.dtype.kind in "iufb":
            return self.cells.to_numpy(np.float64, na_value=np.nan)
        if self.spelling.decimal == "," or self.spelling.prefers_comma:
            return None
        try:
            return np.asarray(pa.array(self.text).cast(pa.float64()))
        except pa.ArrowInvalid:
            return None

    @cached_property
    def numbers(self) -> Floats | None:
        numbers = self._plain_numbers
        if numbers is None:
            numbers = self._spelled_numbers(required=False)
        if numbers is not None and (too_large := np.abs(numbers) > np.finfo(np.float32).max).any():
            self.fail(too_large, "which is not a finite number. Correct it or leave it empty")
        return numbers

    def required_numbers(self) -> Floats:
        numbers = self._spelled_numbers(required=True) if self.numbers is None else self.numbers
        assert numbers is not None
        return numbers

    def _spelled_numbers(self, *, required: bool) -> Floats | None:
        words = self._words.str.replace(_ORNAMENTS, "", regex=True).str.replace("−", "-")
        words = words.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
        with_point = words.str.fullmatch(_WITH_POINT).to_numpy()
        has_digit = words.str.contains(r"^[-+,]*\d").to_numpy()
        with_comma = words.str.fullmatch(_WITH_COMMA).to_numpy() & has_digit
        uses_comma = self._uses_comma(words, with_point, with_comma)
        is_number = with_comma if uses_comma else with_point
        if not is_number.all():
            # A few stray cells among many numbers are a mistake, not a set of categories.
            is_mostly_numbers = is_number.sum() > 10 and (with_point | with_comma).mean() >= 0.9
            if required or is_mostly_numbers:
                self._fail_at_word(~is_number, _NOT_A_NUMBER)
            return None
        thousands = "." if uses_comma else ","
        words = words.str.replace(thousands, "").str.replace(",", ".")
        return self._per_cell(words.astype(np.float64))

    def _uses_comma(self, words: pd.Series, with_point: Bools, with_comma: Bools) -> bool:
        if self.spelling.decimal:
            return self.spelling.decimal == ","
        if not (with_point.all() and with_comma.all()):
            return bool(with_comma.sum() > with_point.sum())
        # Both readings fit: 1,234 anywhere, and 1.234 where commas are decimal.
        is_unclear = words.str.contains("[.,]" if self.spelling.prefers_comma else ",")
        if is_unclear.any():
            self._fail_at_word(
                is_unclear, "which could have decimals or thousands. Set data.decimal to . or ,"
            )
        return False

    @cached_property
    def days(self) -> Floats | None:
        """Days since 1970."""
        if self._words.empty or self._words.str.fullmatch(_DATE).mean() < 0.9:
            return None
        return self._parsed_days

    def required_days(self) -> Floats:
        return self._parsed_days

    @cached_property
    def _parsed_days(self) -> Floats:
        words = self._words
        dates = pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True)
        if dates.isna().any():
            is_date, is_year_first = words.str.fullmatch(_DATE), words.str.match(r"\d{4}")
            for group, dayfirst in ((is_year_first, False), (~is_year_first, self._is_day_first())):
                spelled = words[group & is_date].str.upper()
                parsed = pd.to_datetime(
                    spelled, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True
                )
                dates = dates.dt.as_unit("us").fillna(parsed.dt.as_unit("us"))
        if dates.isna().any():
            self._fail_at_word(dates.isna(), "which is not a date. Write it as 2024-12-31")
        return self._per_cell((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1))

    def _is_day_first(self) -> bool:
        if self.spelling.dayfirst is not None:
            return self.spelling.dayfirst
        parts = self._words.str.extract(f"^{_SHORT_DATE}")
        first, second = parts[0].astype(float), parts[2].astype(float)
        is_day_first = (first > 12).any() or (parts[1] == ".").any()
        is_month_first = (second > 12).any()
        would_differ = first.notna() & (first != second)
        if is_day_first == is_month_first and would_differ.any():
            self._fail_at_word(
                would_differ,
                "whose day and month could be either way round. Set data.dayfirst to true or false",
            )
        return bool(is_day_first)

    @cached_property
    def values(self) -> Floats:
        """The cells as numbers that are equal where the cells mean the same, and NaN for gaps."""
        for reading in ("flags", "numbers", "days"):
            if (values := getattr(self, reading)) is not None:
                return values
        return self._per_cell(pd.factorize(self._words)[0])
