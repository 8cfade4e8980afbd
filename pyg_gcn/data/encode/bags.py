"""Columns whose cells each hold several terms: tags, or the words of a text."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.categories import kept_values
from pyg_gcn.data.encode.encoder import ColumnEncoder, Survey
from pyg_gcn.data.tables.cells import TEXT, folded
from pyg_gcn.data.tables.column import Column

MAX_TERMS = 10_000


@dataclass(frozen=True, eq=False)
class BagEncoder(ColumnEncoder):
    """An output for each term. One that training never saw sets nothing."""

    values: list[str]

    @classmethod
    @abstractmethod
    def terms(cls, column: Column) -> pd.Series:
        """A row for each term, under its cell's position."""

    @classmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        terms = cls.terms(column)
        per_cell = terms[terms.index.isin(train)].rename("term").reset_index().drop_duplicates()
        return cls(column.name, kept_values(per_cell["term"], MAX_TERMS))

    @property
    def width(self) -> int:
        return len(self.values)

    def names(self, dataset: Dataset) -> list[str]:
        return [f"{self.column} has {value}" for value in self.values]

    def _marks(self, column: Column) -> sp.csr_array:
        terms = self.terms(column)
        codes = pd.Index(self.values, dtype=TEXT).get_indexer(terms)
        places = terms.index.to_numpy()[codes >= 0], codes[codes >= 0]
        ones = np.ones(len(places[0]), np.float32)
        marks = sp.csr_array((ones, places), (len(column.cells), self.width))
        marks.data[:] = 1
        return marks

    def encode(self, column: Column) -> sp.csr_array:
        return self._marks(column)

    def survey(self, column: Column) -> Survey:
        is_missing = ~np.isin(np.arange(len(column.cells)), self.terms(column).index)
        return Survey(is_missing, ~is_missing & (np.diff(self._marks(column).indptr) == 0))


class TagsEncoder(BagEncoder):
    kind = "tags"

    @classmethod
    def terms(cls, column: Column) -> pd.Series:
        return folded(column.tags)


class TextEncoder(BagEncoder):
    """Each row has length 1, so that a long text does not outweigh a short one."""

    kind = "text"

    @classmethod
    def terms(cls, column: Column) -> pd.Series:
        return column.words

    def encode(self, column: Column) -> sp.csr_array:
        marks = self._marks(column)
        counts = np.diff(marks.indptr)
        marks.data /= np.sqrt(np.repeat(counts, counts))
        return marks
