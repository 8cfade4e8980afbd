"""Columns of numbers, dates or yes/no."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import ColumnEncoder, Survey, moments, standardised
from pyg_gcn.data.tables.column import Column

_BINS = 16
_MIN_ROWS_FOR_BINS = 100
_MIN_SKEWNESS = 1.5


def _bin_edges(values: Floats, mean: float, scale: float) -> list[float]:
    """None, unless the values are many and skewed."""
    if len(values) < _MIN_ROWS_FOR_BINS:
        return []
    skewness = np.mean(((values - mean) / scale) ** 3)
    edges = np.unique(np.quantile(values, np.linspace(0, 1, _BINS + 1)))
    return edges.tolist() if abs(skewness) > _MIN_SKEWNESS and len(edges) > 2 else []


@dataclass(frozen=True, eq=False)
class NumberEncoder(ColumnEncoder):
    """Standardises. Gaps get the training mean, and a flag of their own.

    Most of a skewed column would be squeezed into a sliver, so it also gets quantile bins. Each
    rises evenly from its lower edge to its upper one (Gorishniy et al. 2022).
    """

    kind = "number"
    has_unit = True
    mean: float
    scale: float
    has_gaps: bool
    edges: list[float] = field(default_factory=list)

    @classmethod
    def read(cls, column: Column) -> Floats:
        return column.required_numbers()

    @classmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        values = cls.read(column)[train]
        mean, scale = moments(values)
        is_gap = np.isnan(values)
        edges = _bin_edges(values[~is_gap], float(mean), float(scale)) if cls.has_unit else []
        return cls(column.name, float(mean), float(scale), bool(is_gap.any()), edges)

    @property
    def width(self) -> int:
        return max(1, len(self.edges)) + self.has_gaps

    def names(self, dataset: Dataset) -> list[str]:
        return [*[self.column] * max(1, len(self.edges)), f"{self.column} is missing"][: self.width]

    def encode(self, column: Column) -> Floats:
        values = self.read(column)
        bins = [np.interp(values, ends, [-0.5, 0.5]) for ends in pairwise(self.edges)]
        outputs = [standardised(values, self.mean, self.scale), *map(np.nan_to_num, bins)]
        outputs.append(np.isnan(values))
        return np.stack(outputs[: self.width], axis=1, dtype=np.float32)

    def survey(self, column: Column) -> Survey:
        return Survey.of_amounts(self.read(column), has_unit=self.has_unit)


class FlagEncoder(NumberEncoder):
    kind = "flag"
    has_unit = False

    @classmethod
    def read(cls, column: Column) -> Floats:
        return column.required_flags()

    @classmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        return cls(column.name, 0.0, 1.0, bool(np.isnan(cls.read(column)[train]).any()))


class DateEncoder(NumberEncoder):
    kind = "date"
    has_unit = False

    @classmethod
    def read(cls, column: Column) -> Floats:
        return column.required_days()
