"""Dates, however they are spelled."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import dateutil.parser
import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Bools, Floats
from pyg_gcn.data.tables.spelling import Reading, Spelling

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_SHORT_DATE = r"(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})"
DATE = (
    rf"(\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{_SHORT_DATE}|\d{{1,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}},? \d{{4}}|[12]\d{{3}}-(0[1-9]|1[0-2]))([t ,]+\d{{1,2}}:\d\d.*)?"
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Databases write the first and the last day of their calendars for "always" and "never".
_FIRST_REAL_DAY = (datetime(2, 1, 1, tzinfo=UTC) - _EPOCH).days
_LAST_REAL_DAY = (datetime(9999, 1, 1, tzinfo=UTC) - _EPOCH).days - 1


class Dates(NamedTuple):
    days: Floats  # Since 1970.
    is_date: Bools
    is_unclear: Bools  # Words whose day and month could be swapped, where nothing chooses.
    dayfirst: bool | None


def parse_dates(words: pd.Series, spelling: Spelling, known: Reading) -> Dates:
    """``words`` are distinct, folded, and not gaps."""
    words = words.str.replace(r"^(\d{4}-\d\d-\d\d)t", r"\1 ", regex=True)
    stamps = pd.to_datetime(words.str.upper(), format="ISO8601", errors="coerce", utc=True)
    moments = stamps.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
    days = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    dayfirst, is_unclear = spelling.dayfirst, np.zeros(len(words), bool)
    if np.isnan(days).any():
        if dayfirst is None:
            dayfirst, is_unclear = _day_order(words, known.dayfirst)
        is_left = np.isnan(days) & words.str.fullmatch(DATE).to_numpy(bool)
        days[is_left] = [_days(word, dayfirst=bool(dayfirst)) for word in words[is_left]]
    is_real = (days >= _FIRST_REAL_DAY) & (days <= _LAST_REAL_DAY)
    return Dates(np.where(is_real, days, np.nan), ~np.isnan(days), is_unclear, dayfirst)


def _day_order(words: pd.Series, usual: bool | None) -> tuple[bool | None, Bools]:
    parts = words.str.extract(f"^{_SHORT_DATE}")
    first, second = parts[0].astype(float), parts[2].astype(float)
    is_day_first = bool((first > 12).any() or (parts[1] == ".").any())
    is_month_first = bool((second > 12).any())
    if is_day_first != is_month_first:
        return is_day_first, np.zeros(len(words), bool)
    if usual is not None and not is_day_first:
        return usual, np.zeros(len(words), bool)
    return None, (first.notna() & (first != second)).to_numpy(bool)


def _days(word: str, *, dayfirst: bool) -> float:
    try:
        moment = dateutil.parser.parse(
            word.upper(),
            dayfirst=dayfirst and not word[:4].isdigit(),
            tzinfos=lambda name, offset: offset,  # A zone's bare name does not say its offset.
        )
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(days=1)
    except ValueError, ArithmeticError:
        return np.nan
