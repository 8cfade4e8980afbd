"""Where the validation and test periods start."""

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import SplitConfig
from pyg_gcn.data.arrays import Floats
from pyg_gcn.data.split.periods import Starts
from pyg_gcn.data.split.shares import fractions
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.times import Times, read_times, spelled
from pyg_gcn.errors import InputError, listing

_ISO_DATE = r"\d{4}(-\d\d(-\d\d([ T].*)?)?)?"


def find_starts(
    times: Times, options: SplitConfig, notes: list[str], *, val: float, test: float
) -> Starts:
    """``times`` has one for each example. Examples of one moment are never parted."""
    val_share, test_share = fractions(options, val=val, test=0 if options.test_from else test)
    ordered = np.sort(times.values)
    if options.test_from:
        test_start = _stated("test_from", options.test_from, is_date=times.are_dates)
        ordered = ordered[ordered < test_start]  # So that later rows move no other start.
    else:
        test_start = _start_of_last(ordered, test_share, np.inf)
    if options.val_from:
        val_start = _stated("val_from", options.val_from, is_date=times.are_dates)
    else:
        val_start = _start_of_last(ordered, val_share + test_share, test_start)
        earlier = ordered[ordered < test_start]
        if val_share and val_start >= test_start and len(earlier) and earlier[0] < earlier[-1]:
            val_start = earlier[-1]
    starts = Starts(val_start, test_start)
    _check(starts, times, options, wants_test=bool(test_share or options.test_from))
    shown = [
        f"{name} from {spelled(start, is_date=times.are_dates)}"
        for name, start, end in (("validation", *starts), ("test", test_start, np.inf))
        if start < end
    ]
    notes.append(f"split by {listing(options.by or [])}: {', '.join(shown) or 'all rows train'}")
    return starts


def _start_of_last(ordered: Floats, share: float, default: float) -> float:
    count = round(share * len(ordered))
    return float(ordered[-count]) if count else default


def _stated(key: str, text: str, *, is_date: bool) -> float:
    cell = pd.Series([text])
    if is_date and cell.str.fullmatch(_ISO_DATE).all():
        cell += "-01-01"[len(text) - 4 :]  # A year or a month starts on its first day.
    try:
        time = read_times(Column(cell, key, "split"))
    except InputError:
        time = None
    if time is None or time.are_dates != is_date or np.isnan(time.values[0]):
        expected = "a date, such as 2024-12-31" if is_date else "a number"
        raise InputError(f"split.{key}: found {text!r}, but split.by calls for {expected}")
    return float(time.values[0])


def _check(starts: Starts, times: Times, options: SplitConfig, *, wants_test: bool) -> None:
    if starts.val > starts.test:
        raise InputError("split.val_from is later than split.test_from. Swap them")
    has_test = np.isfinite(starts.test) and (times.values >= starts.test).any()
    if (times.values < starts.val).any() and (has_test or not wants_test):
        return
    dated = times.values[np.isfinite(times.values)]
    found = f"{len(dated):,} of the {len(times.values):,} rows to split have a time"
    if len(dated):
        first, last = (
            spelled(float(t), is_date=times.are_dates) for t in (dated.min(), dated.max())
        )
        found += f", from {first} to {last}"
    lacking = "test" if (times.values < starts.val).any() else "training"
    raise InputError(
        f"split.by leaves no {lacking} rows: {found}. Give each row a time, or set "
        "split.val_from and split.test_from within that range"
    )
