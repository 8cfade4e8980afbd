"""Columns of free text, as TF-IDF of their words and of pieces of those."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.bags import common_terms, survey_of_terms, term_counts
from pyg_gcn.data.encode.encoder import ColumnEncoder, Survey, node_column
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.column import Column

_MAX_PIECES = 10_000
_PIECE_LENGTHS = (3, 4)
_MAX_LETTERS = 200  # Of a word, which in some scripts is a whole clause.
_MAX_WORDS_WITH_PIECES = 30  # In a cell, on average. Longer texts have words enough.


def _pieces_of(words: pd.Index) -> pd.Series:
    """A row for each piece, under its word's position. A space marks a word's start or end."""
    places, pieces = [], []
    for place, word in enumerate(words.tolist()):
        padded = f" {word[:_MAX_LETTERS]} "
        own = [padded[i : i + n] for n in _PIECE_LENGTHS for i in range(len(padded) - n + 1)]
        places += [place] * len(own)
        pieces += own
    return pd.Series(pieces, places, dtype=TEXT)


def _word_counts(column: Column) -> tuple[sp.csr_array, pd.Index]:
    """Of all the column's words, known or not, so that each is cut into pieces once."""
    words = pd.Index(column.words.unique(), dtype=TEXT)
    return term_counts(column.words, words, len(column.cells)), words


def _in_how_many(counts: sp.csr_array) -> Ints:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def _tf_idf(counts: sp.csr_array, weights: Floats) -> sp.csr_array:
    """Each row has length 1, so that a long text does not outweigh a short one."""
    counts.data = (1 + np.log(counts.data)) * weights[counts.indices]
    counts.data /= np.repeat(np.sqrt((counts * counts).sum(axis=1)), np.diff(counts.indptr))
    return counts


@dataclass(frozen=True, eq=False)
class TextEncoder(ColumnEncoder):
    """Pieces let a word that training never saw count as those that are spelled like it."""

    kind = "text"
    words: list[str]
    pieces: list[str]
    weights: Floats  # The inverse document frequency of each word, then of each piece.

    @classmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        train, pieces = np.unique(train), []
        counts, words = _word_counts(column)
        if counts[train].sum() <= _MAX_WORDS_WITH_PIECES * len(train):
            cut = _pieces_of(words)
            names = pd.Index(cut.unique(), dtype=TEXT)
            found = pd.Series(
                _in_how_many(counts[train] @ term_counts(cut, names, len(words))), names
            )
            pieces = sorted(found[found > 1].sort_index().nlargest(_MAX_PIECES).index)
        encoder = cls(column.name, common_terms(column.words, train), pieces, np.ones(0))
        cells = _in_how_many((counts[train] @ encoder._terms_of(words)).tocsr())
        weights = 1 + np.log((1 + len(train)) / (1 + cells))
        return replace(encoder, weights=weights.astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.words) + len(self.pieces)

    @property
    def num_plain(self) -> int:
        return len(self.words)

    def names(self, dataset: Dataset) -> list[str]:
        terms = [*self.words, *(f"the letters {piece!r}" for piece in self.pieces)]
        return [f"{self.column} has {term}" for term in terms]

    def _terms_of(self, words: pd.Index) -> sp.csr_array:
        """The outputs that each of these words counts towards."""
        blocks = [term_counts(pd.Series(words), self.words, len(words))]
        if self.pieces:
            blocks.append(term_counts(_pieces_of(words), self.pieces, len(words)))
        return sp.hstack(blocks, format="csr")

    def encode(self, column: Column) -> sp.csr_array:
        counts, words = _word_counts(column)
        counts = counts @ self._terms_of(words)
        halves = slice(len(self.words)), slice(len(self.words), None)
        return sp.hstack([_tf_idf(counts[:, h], self.weights[h]) for h in halves], format="csr")

    def survey(self, column: Column) -> Survey:
        counts = term_counts(column.words, self.words, len(column.cells))
        return survey_of_terms(column.words, counts)

    def named(self, dataset: Dataset, nodes: Ints, importance: Floats) -> pd.Series:
        """A piece's importance goes to the words around these nodes that it is a part of."""
        column, rows = node_column(dataset, self.column)
        counts, words = _word_counts(column)
        uses = counts[rows[nodes]].sum(axis=0)
        words, uses = words[uses > 0], uses[uses > 0]
        terms = self._terms_of(words)
        per_use = importance / np.maximum(uses @ terms, 1)
        return pd.Series(uses * (terms @ per_use), f"{self.column} has " + words)
