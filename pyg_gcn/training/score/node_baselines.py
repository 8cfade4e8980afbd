"""Trees and a linear model on a node's features, its neighbours' means and their labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp
import torch

from pyg_gcn.data.arrays import DenseOrSparse, Floats, Ints, runs_of_cost
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.score import learners
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.score.columns import Columns

_MAX_NEIGHBOURS = 50  # Whose features are averaged.
_VALUES_PER_CHUNK = 1 << 25
_MAX_LINEAR_VALUES = 3e7
_PENALTIES = (1.0, 10.0)


def _as_means(rows: sp.csr_array) -> sp.csr_array:
    counts = np.diff(rows.indptr)
    shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
    return sp.csr_array((shares, rows.indices, rows.indptr), rows.shape)


def _thinned(rows: sp.csr_array) -> sp.csr_array:
    """A hub keeps neighbours at even steps."""
    counts = np.diff(rows.indptr)
    places = np.arange(rows.nnz) - np.repeat(rows.indptr[:-1], counts)
    is_kept = places % np.repeat(1 + counts // _MAX_NEIGHBOURS, counts) == 0
    pointer = np.append(0, is_kept.cumsum())[rows.indptr]
    return sp.csr_array((rows.data[is_kept], rows.indices[is_kept], pointer), rows.shape)


@dataclass(frozen=True, eq=False)
class _Tables:
    """Rows for the nodes of one graph, whose training nodes have the labels ``y``."""

    graph: EncodedGraph
    train: Ints
    y: Floats
    columns: Columns

    def _neighbours(self, nodes: Ints) -> sp.csr_array:
        """Each row lists all of a node's neighbours."""
        pattern = self.graph.label_matrix().select_rows(torch.tensor(nodes)).pattern
        col, rowptr = pattern.col.numpy(), pattern.rowptr.numpy()
        is_other = col != np.repeat(nodes, np.diff(rowptr))
        rows = sp.csr_array((is_other.astype(np.float32), col, rowptr), pattern.shape)
        rows.eliminate_zeros()
        return rows

    def _blocks(
        self, nodes: Ints, prepared: Callable[[DenseOrSparse], DenseOrSparse]
    ) -> list[DenseOrSparse]:
        """Own features, neighbours' means, their labels' means, then how many there are."""
        features, around = self.graph.features, self._neighbours(nodes)
        some, labelled = _thinned(around), around[:, self.train]
        needed = np.unique(some.indices)
        means = _as_means(some)[:, needed] @ prepared(features.rows(needed))
        labels = _as_means(labelled) @ (self.y - self.y.mean(axis=0))
        counts = np.log1p(np.column_stack([np.diff(rows.indptr) for rows in (around, labelled)]))
        return [prepared(features.rows(nodes)), means, labels, counts.astype(np.float32)]

    def for_trees(self, nodes: Ints) -> Floats:
        return np.hstack(self._blocks(nodes, self.columns.for_trees))

    def for_linear(self, nodes: Ints) -> DenseOrSparse:
        blocks = self._blocks(nodes, self.columns.for_linear)[:-1]
        if self.graph.features.is_sparse:
            return sp.hstack(list(map(sp.csr_array, blocks)), format="csr")
        return np.hstack(blocks)

    def costs(self, nodes: Ints) -> Floats:
        """About how many values it takes to make each one's row."""
        degrees = self.graph.label_matrix().pattern.rowptr.diff().numpy()[nodes]
        return np.minimum(degrees, _MAX_NEIGHBOURS) * float(self.graph.features.values_per_node)

    def in_chunks(self, nodes: Ints, compute: Callable[[Ints], DenseOrSparse]) -> DenseOrSparse:
        runs = runs_of_cost(self.costs(nodes), _VALUES_PER_CHUNK)
        parts = [compute(nodes[run]) for run in runs]
        return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts)


def _trees(training: _Tables, test: _Tables, nodes: Ints) -> tuple[str, Floats]:
    rows = learners.some_rows(len(training.y))
    x, y = training.in_chunks(training.train[rows], training.for_trees), training.y[rows]
    is_boosted = y.shape[1] <= learners.MAX_BOOSTED_COLUMNS
    model = learners.BoostedTrees(x, y) if is_boosted else learners.Forest(x, y, 0.1)
    found = test.in_chunks(nodes, lambda chunk: model.predict(test.for_trees(chunk)))
    return "boosted trees" if is_boosted else "forest", found


def _affordable(tables: _Tables, nodes: Ints) -> Ints:
    """Positions among ``nodes``, with few enough values for a linear model."""
    features = tables.graph.features
    each = tables.costs(nodes).mean() if features.is_sparse else 2 * features.width
    return learners.some_rows(len(nodes), 1 + int(_MAX_LINEAR_VALUES / max(each, 1)))


def _linear(encoded: Encoded, training: _Tables, test: _Tables, nodes: Ints) -> Floats:
    rows = _affordable(training, training.train)
    x = training.in_chunks(training.train[rows], training.for_linear)
    fit = partial(learners.Linear, x, training.y[rows])
    models = [fit(_PENALTIES[0])]
    if len(encoded.val) and encoded.validation_dataset is encoded.dataset:
        rows = _affordable(training, encoded.val.items)
        x = training.in_chunks(encoded.val.items[rows], training.for_linear)
        y = encoded.objective.as_summable(encoded.val.y[rows])
        models += map(fit, _PENALTIES[1:])
        models.sort(key=lambda model: np.nanmean(np.square(model.predict(x) - y)))
    return test.in_chunks(nodes, lambda chunk: models[0].predict(test.for_linear(chunk)))


def tabular(encoded: Encoded, graph: EncodedGraph, question: Question) -> dict[str, Floats]:
    """``graph`` is the one that training sees."""
    objective, train = encoded.objective, encoded.train.items
    if objective.width > learners.MAX_COLUMNS:
        return {}
    y, columns = objective.as_filled(encoded.train.y), Columns(graph.features, train)
    training = _Tables(graph, train, y, columns)
    test = _Tables(graph.moved_to(question.graph.dataset), question.train, y, columns)
    found = dict([_trees(training, test, question.examples)])
    if len(columns.wide):
        found["linear model"] = _linear(encoded, training, test, question.examples)
    return {name: objective.mean_as_estimates(mean) for name, mean in found.items()}
