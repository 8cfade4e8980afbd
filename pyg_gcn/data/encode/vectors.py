"""Columns whose cells each spell several numbers, such as ``0,1,1``."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import ColumnEncoder, Survey, moments_or_flags, standardised
from pyg_gcn.data.tables.column import Column


@dataclass(frozen=True, eq=False)
class VectorEncoder(ColumnEncoder):
    """Each position as a column of its own would be: standardised, unless it is 0 or 1."""

    kind = "vector"
    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        return cls(column.name, *moments_or_flags(column.vectors[train]))

    @property
    def width(self) -> int:
        return len(self.mean)

    def names(self, dataset: Dataset) -> list[str]:
        return [f"{self.column}[{i}]" for i in range(self.width)]

    def _vectors(self, column: Column) -> Floats:
        vectors = column.vectors
        is_filled = ~np.isnan(vectors[:, 0])
        if is_filled.any() and vectors.shape[1] != self.width:
            column.fail(
                is_filled, f"but the model was trained on {self.width} numbers in each cell"
            )
        return np.broadcast_to(vectors, (len(vectors), self.width))

    def encode(self, column: Column) -> Floats:
        return standardised(self._vectors(column), self.mean, self.scale)

    def survey(self, column: Column) -> Survey:
        largest = np.abs(self._vectors(column)).max(axis=1)
        return Survey.of_amounts(largest, has_unit=True)
