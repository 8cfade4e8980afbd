"""Columns of numbers, dates or yes/no."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import ColumnEncoder, Survey, moments, standardised
from pyg_gcn.data.tables.column import Column


@dataclass(frozen=True, eq=False)
class NumberEncoder(ColumnEncoder):
    """Standardises. Gaps get the training mean, and a flag of their own."""

    kind = "number"
    has_unit = True
    mean: float
    scale: float
    has_gaps: bool

    @classmethod
    def read(cls, column: Column) -> Floats:
        return column.required_numbers()

    @classmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        values = cls.read(column)[train]
        mean, scale = moments(values)
        return cls(column.name, float(mean), float(scale), bool(np.isnan(values).any()))

    @property
    def width(self) -> int:
        return 2 if self.has_gaps else 1

    def names(self, dataset: Dataset) -> list[str]:
        return [self.column, f"{self.column} is missing"][: self.width]

    def encode(self, column: Column) -> Floats:
        values = self.read(column)
        outputs = [standardised(values, self.mean, self.scale), np.isnan(values)]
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
