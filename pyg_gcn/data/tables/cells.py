"""Reads a column's cells as text, numbers, yes/no or dates, however they are spelled."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyg_gcn.errors import InputError

Floats = NDArray[np.float64]

GAPS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "<na>", "nat"]
_FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "t"], 1.0)
_FLAGS |= dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n", "f"], 0.0)
_PLAIN = r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
_WITH_POINT = rf"{_PLAIN}|[-+]?[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d+)?"
_WITH_COMMA = r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?(e[-+]?\d+)?"
_ORNAMENTS = "[$€£¥% '\u2019\u00a0\u202f]"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_SHORT_DATE = r"(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})"
_DATE = (
    rf"(\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{_SHORT_DATE}|\d{{1,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}},? \d{{4}})([t ,]+\d{{1,2}}:\d\d.*)?"
)


def as_text(values: Any) -> pd.Series:
    """Cells as stripped text, empty where missing. Whole floats lose their ``.0``."""
    values = pd.Series(values) if not isinstance(values, pd.Series) else values
    if (
        values.dtype.kind == "f"
        and (values.dropna() % 1 == 0).all()
        and not (values.abs() > 2**62).any()
    ):
        values = values.astype("Int64")
    if values.dtype.kind in "iu":
        values = values.astype("uint64[pyarrow]" if values.dtype.kind == "u" else "int64[pyarrow]")
        values = values.astype("string[pyarrow]")
    elif values.dtype == object:
        values = values.map(
            lambda v: str(int(v) if isinstance(v, float) and v.is_integer() else v),
            na_action="ignore",
        )
    return values.astype("str").fillna("").str.strip()


def folded(text: Any) -> Any:
    """A Series or Index of text, without differences of letter case or Unicode form."""
    return text.str.normalize("NFKC").str.lower()


@dataclass
class Column:
    """A column with what its errors need: the file's name, and an index of row numbers."""

    values: pd.Series
    name: str
    origin: str
    decimal: str | None = None
    dayfirst: bool | None = None
    prefers_comma: bool = False  # Spreadsheets write semicolons where the comma is decimal.

    def fail(self, where: Any, problem: str) -> NoReturn:
        """Raises for the first cell that ``where`` marks."""
        position = int(np.argmax(np.asarray(where)))
        found = str(self.values.iloc[position])[:60]
        raise InputError(
            f"{self.origin}, row {self.values.index[position]}, column {self.name!r}: "
            f"found {found!r}, {problem}"
        )

    def text(self) -> pd.Series:
        return as_text(self.values)

    def _distinct(self) -> tuple[NDArray[np.intp], pd.Series]:
        """Each cell's place among the distinct lower-case cells that are not gaps, or -1."""
        codes, distinct = pd.factorize(self.text())
        lower = folded(pd.Series(distinct))
        real = ~lower.isin(GAPS).to_numpy()
        return np.where(real, real.cumsum() - 1, -1)[codes], lower[real]

    def flags(self, required: bool = False) -> Floats | None:
        """1, 0 and NaN, or ``None`` if the column holds anything but yes and no."""
        codes, cells = self._distinct()
        values = np.array(
            [*(_FLAGS.get(cell, -1.0) for cell in cells[: None if required else 99]), np.nan]
        )
        if (values != -1).all():
            return values[codes]
        return self.fail(values[codes] == -1, "which is not yes or no") if required else None

    def numbers(self, required: bool = False) -> Floats | None:
        """Numbers with NaN for gaps, or ``None`` if the column holds text."""
        if self.values.dtype.kind in "iufb":
            numbers = self.values.to_numpy(np.float64, na_value=np.nan)
        else:
            codes, cells = self._distinct()
            cells = cells.str.replace(_ORNAMENTS, "", regex=True).str.replace("−", "-")
            cells = cells.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
            point = cells.str.fullmatch(_WITH_POINT).to_numpy()
            comma = (cells.str.fullmatch(_WITH_COMMA) & cells.str.contains(r"^[-+,]*\d")).to_numpy()
            is_comma = self._uses_comma(codes, cells, point, comma)
            readable = comma if is_comma else point
            if not readable.all():
                # A few stray cells among many numbers are a mistake, not a set of categories.
                mostly = readable.sum() > 10 and (point | comma).mean() >= 0.9
                if required or mostly:
                    self.fail(
                        np.append(~readable, False)[codes],
                        "which is not a number like the others. Correct it or leave it empty",
                    )
                return None
            cells = cells.str.replace("." if is_comma else ",", "").str.replace(",", ".")
            numbers = np.append(cells.astype(np.float64), np.nan)[codes]
        if (too_large := np.abs(numbers) > np.finfo(np.float32).max).any():
            self.fail(too_large, "which is not a finite number. Correct it or leave it empty")
        return numbers

    def _uses_comma(self, codes: Any, cells: pd.Series, point: Any, comma: Any) -> bool:
        if self.decimal:
            return self.decimal == ","
        if not (point.all() and comma.all()):
            return bool(comma.sum() > point.sum())
        # Both readings fit: 1,234 anywhere, and 1.234 where commas are decimal.
        unclear = cells.str.contains("[.,]" if self.prefers_comma else ",").to_numpy()
        if unclear.any():
            self.fail(
                np.append(unclear, False)[codes],
                "which could have decimals or thousands. Set data.decimal to . or ,",
            )
        return False

    def days(self, required: bool = False) -> Floats | None:
        """Days since 1970 with NaN for gaps, or ``None`` if the column holds no dates."""
        codes, cells = self._distinct()
        is_date = cells.str.fullmatch(_DATE).to_numpy()
        if not required and (cells.empty or is_date.mean() < 0.9):
            return None
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        if dates.isna().any():
            dayfirst = self._is_day_first(codes, cells)
            for group, first in (
                (cells.str.match(r"\d{4}"), False),
                (~cells.str.match(r"\d{4}"), dayfirst),
            ):
                spelled = cells[group & is_date].str.upper()
                parsed = pd.to_datetime(
                    spelled, format="mixed", dayfirst=first, errors="coerce", utc=True
                )
                dates = dates.dt.as_unit("us").fillna(parsed.dt.as_unit("us"))
        if dates.isna().any():
            self.fail(
                np.append(dates.isna(), False)[codes], "which is not a date. Write it as 2024-12-31"
            )
        days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
        return np.append(days.to_numpy(np.float64), np.nan)[codes]

    def _is_day_first(self, codes: Any, cells: pd.Series) -> bool:
        if self.dayfirst is not None:
            return self.dayfirst
        parts = cells.str.extract(f"^{_SHORT_DATE}")
        first, second = parts[0].astype(float), parts[2].astype(float)
        day_first = (first > 12).any() or (parts[1] == ".").any()
        differ = (first.notna() & (first != second)).to_numpy()
        if day_first == (second > 12).any() and differ.any():
            self.fail(
                np.append(differ, False)[codes],
                "whose day and month could be either way round. Set data.dayfirst to true or false",
            )
        return bool(day_first)

    def categories(self) -> pd.Series:
        """Text in which spellings that differ only by case become the most common one."""
        text = self.text()
        counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        spellings = pd.Series(counts.index, index=folded(counts.index))
        if spellings.index.is_unique:
            return text
        return folded(text).map(spellings[~spellings.index.duplicated()])
