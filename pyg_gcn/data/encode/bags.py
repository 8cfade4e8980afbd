"""Columns whose cells each hold several tags."""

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


def common_terms(terms: pd.Series, cells: Ints) -> list[str]:
    """``terms`` has a row for each term, under its cell's position. A cell counts each once."""
    per_cell = terms[terms.index.isin(cells)].rename("term").reset_index().drop_duplicates()
    return kept_values(per_cell["term"], MAX_TERMS)


def term_counts(terms: pd.Series, known: list[str] | pd.Index, num_cells: int) -> sp.csr_array:
    """A row for each cell, and a column for each known term."""
    codes = pd.Index(known, dtype=TEXT).get_indexer(terms)
    places = terms.index.to_numpy(np.int64)[codes >= 0], codes[codes >= 0]
    return sp.csr_array((np.ones(len(places[0]), np.float32), places), (num_cells, len(known)))


def survey_of_terms(terms: pd.Series, encoded: sp.csr_array) -> Survey:
    is_missing = ~np.isin(np.arange(encoded.shape[0]), terms.index)
    return Survey(is_missing, ~is_missing & (np.diff(encoded.indptr) == 0))


@dataclass(frozen=True, eq=False)
class TagsEncoder(ColumnEncoder):
    """An output for each tag. One that training never saw sets nothing."""

    kind = "tags"
    values: list[str]

    @classmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        return cls(column.name, common_terms(folded(column.tags), train))

    @property
    def width(self) -> int:
        return len(self.values)

    def names(self, dataset: Dataset) -> list[str]:
        return [f"{self.column} has {value}" for value in self.values]

    def encode(self, column: Column) -> sp.csr_array:
        return term_counts(folded(column.tags), self.values, len(column.cells)).sign()

    def survey(self, column: Column) -> Survey:
        return survey_of_terms(column.tags, self.encode(column))
