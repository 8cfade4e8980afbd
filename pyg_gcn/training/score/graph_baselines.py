"""A forest on one row for each whole graph."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pyg_gcn.data import molecules
from pyg_gcn.data.arrays import Floats, Ints, runs_of_cost
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.features import Features
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.score import learners
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.score.columns import Columns

_NODES_PER_CHUNK = 100_000
_MAX_MOLECULES = 10_000
_SHARE_OF_FINGERPRINT = 0.1


def _nodes_of(dataset: Dataset, graphs: Ints) -> tuple[Ints, Ints]:
    """Their nodes, one graph after another, and how many each has."""
    starts, sizes = dataset.graph_starts[graphs], np.diff(dataset.graph_starts)[graphs]
    return np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes), sizes


def _pooled(features: Features, columns: Columns, graphs: Ints) -> Floats:
    """The sum, mean and maximum of the nodes' features and roles, and the number of nodes."""
    nodes, sizes = _nodes_of(features.dataset, graphs)
    x = np.hstack([columns.for_trees(features.rows(nodes)), features.dataset.structure[nodes]])
    starts = sizes.cumsum() - sizes
    sums = np.add.reduceat(x, starts)
    return np.column_stack([sums, sums / sizes[:, None], np.maximum.reduceat(x, starts), sizes])


def _of_molecules(features: Features, columns: Columns, graphs: Ints) -> Floats:
    """With the pooled features, which hold any columns that the user has named."""
    texts = features.dataset.smiles_strings.iloc[graphs]
    of_whole = molecules.descriptors(texts), molecules.morgan_counts(texts)
    return np.hstack([*of_whole, _pooled(features, columns, graphs)])


def _in_chunks(dataset: Dataset, graphs: Ints, compute: Callable[[Ints], Floats]) -> Floats:
    runs = runs_of_cost(np.diff(dataset.graph_starts)[graphs], _NODES_PER_CHUNK)
    return np.concatenate([compute(graphs[run]) for run in runs])


def forest(encoded: Encoded, question: Question) -> dict[str, Floats]:
    objective, features, train = encoded.objective, question.graph.features, question.train
    if objective.width > learners.MAX_COLUMNS:
        return {}
    dataset, y = features.dataset, objective.as_filled(encoded.train.y)
    rows = learners.some_rows(len(train), _MAX_MOLECULES)
    columns = Columns(features, _nodes_of(dataset, train[rows])[0])
    table = partial(_of_molecules if dataset.smiles else _pooled, features, columns)
    x, y = _in_chunks(dataset, train[rows], table), y[rows]
    model = (
        learners.Forest(x, y, _SHARE_OF_FINGERPRINT) if dataset.smiles else learners.Forest(x, y)
    )
    mean = _in_chunks(dataset, question.examples, lambda graphs: model.predict(table(graphs)))
    return {"forest": objective.mean_as_estimates(mean)}
