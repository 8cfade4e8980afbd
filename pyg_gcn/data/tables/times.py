"""A column as times: dates, Unix times, or any numbers that put rows in order."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import ColumnType
from pyg_gcn.data.arrays import Floats
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.names import is_position, simplified

_SECONDS_PER_DAY = 86_400
_UNIX_SECONDS = (3e8, 5e9)  # From 1979 to 2128.
_TIME_NAME = re.compile(r"time|date|stamp|when|epoch|created|^ts?$")


class Times(NamedTuple):
    values: Floats  # NaN for gaps.
    are_dates: bool  # If so, in days since 1970.


def _unix_days(numbers: Floats) -> Floats | None:
    """For seconds, or thousandths of them down to nanoseconds."""
    typical = np.median(filled) if len(filled := numbers[~np.isnan(numbers)]) else 0
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= typical / per_second < _UNIX_SECONDS[1]:
            return numbers / per_second / _SECONDS_PER_DAY
    return None


def read_times(column: Column) -> Times:
    if column.type == ColumnType.DATE:
        return Times(column.required_days(), are_dates=True)
    numbers = column.required_numbers("Times are dates, such as 2024-12-31, or numbers")
    days = _unix_days(numbers)
    return Times(numbers, are_dates=False) if days is None else Times(days, are_dates=True)


def holds_dates(column: Column) -> bool:
    """Amounts can be as large as Unix times, so those count only under a fitting name, or none."""
    if column.type != ColumnType.NUMBER:
        return column.type == ColumnType.DATE
    could_be = is_position(column.name) or _TIME_NAME.search(simplified(column.name))
    return bool(could_be) and read_times(column).are_dates


def spelled(time: float, *, is_date: bool) -> str:
    if not is_date:
        return f"{time:.15g}"
    moment = pd.Timestamp(round(time * _SECONDS_PER_DAY), unit="s")
    return moment.isoformat(" ").removesuffix(" 00:00:00")
