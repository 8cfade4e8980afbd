"""Columns with one of a set of values in each cell."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import ColumnEncoder, Survey, one_hot
from pyg_gcn.data.tables.cells import TEXT, folded, without_zeros
from pyg_gcn.data.tables.column import Column

MAX_CATEGORIES = 1000
_FEW_CATEGORIES = 50


def kept_values(cells: pd.Series, limit: int) -> list[str]:
    counts = cells.value_counts().drop("", errors="ignore")
    if len(counts) > _FEW_CATEGORIES:  # Among names and words, a value seen once teaches nothing.
        counts = counts[counts > 1].sort_index().nlargest(limit)
    return sorted(counts.index, key=str.lower)


@dataclass(frozen=True, eq=False)
class CategoryEncoder(ColumnEncoder):
    """One-hot. A value that training never saw sets nothing."""

    kind = "category"
    values: list[str]

    @classmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        return cls(column.name, kept_values(column.categories.iloc[train], MAX_CATEGORIES))

    @property
    def width(self) -> int:
        return len(self.values)

    def names(self, dataset: Dataset) -> list[str]:
        return [f"{self.column}={value}" for value in self.values]

    @property
    def _folded_values(self) -> pd.Index:
        return folded(pd.Index(self.values, dtype=TEXT))

    def _codes(self, column: Column) -> Ints:
        codes, distinct = pd.factorize(column.text)
        return self._folded_values.get_indexer(folded(distinct))[codes]

    def encode(self, column: Column) -> sp.csr_array:
        return one_hot(self._codes(column), self.width)

    def survey(self, column: Column) -> Survey:
        codes, is_missing = self._codes(column), super().survey(column).is_missing
        is_unseen = (codes < 0) & ~is_missing
        vanished = self._folded_values.delete(np.unique(codes[codes >= 0]))
        unseen = pd.Index(column.text[is_unseen].unique())
        is_respelled = without_zeros(unseen).isin(without_zeros(vanished)).any()
        return Survey(is_missing, is_unseen, is_respelled=bool(is_respelled))
