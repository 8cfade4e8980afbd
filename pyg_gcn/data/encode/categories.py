"""Columns of text."""

from dataclasses import dataclass
from typing import Self

import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import ColumnEncoder, node_column, one_hot, share_note
from pyg_gcn.data.tables.cells import TEXT, Column, folded

MAX_CATEGORIES = 1000
_FEW_CATEGORIES = 50


@dataclass(frozen=True, eq=False)
class CategoryEncoder(ColumnEncoder):
    """One-hot. A value that training never saw sets nothing."""

    kind = "category"
    values: list[str]

    @classmethod
    def matches(cls, column: Column) -> bool:
        return True

    @classmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        counts = column.categories.iloc[train].value_counts().drop("", errors="ignore")
        if len(counts) > _FEW_CATEGORIES:  # Names and free text: a value seen once teaches nothing.
            counts = counts[counts > 1].sort_index().nlargest(MAX_CATEGORIES)
        return cls(column.name, sorted(counts.index, key=str.lower))

    @property
    def width(self) -> int:
        return len(self.values)

    def names(self, dataset: Dataset) -> list[str]:
        return [f"{self.column}={value}" for value in self.values]

    def _codes(self, column: Column) -> Ints:
        codes, distinct = pd.factorize(column.text)
        return folded(pd.Index(self.values, dtype=TEXT)).get_indexer(folded(distinct))[codes]

    def encode(self, column: Column) -> sp.csr_array:
        return one_hot(self._codes(column), self.width)

    def compare(self, dataset: Dataset) -> list[str]:
        column, _ = node_column(dataset, self.column)
        is_unseen = (self._codes(column) < 0) & (column.text != "").to_numpy(bool)
        return share_note(self.column, is_unseen, "are not among those that trained")
