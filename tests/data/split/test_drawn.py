"""Splits that are drawn at random."""

import networkx as nx
import numpy as np
import pytest

from pyg_gcn.data.edges import pair_keys
from tests.pipeline import people, people_tables
from tests.prepared import Prepared


def people_splits(*overrides):
    nodes = people()[1]
    nodes.loc[0, "team"] = "alone"
    return Prepared.of(None, ["data.target=team", *overrides], people_tables(nodes=nodes)).splits


def all_rows(split):
    return sorted([*split.train, *split.val, *split.test])


def test_the_default_is_stratified_and_a_lone_member_trains():
    splits = people_splits("runs=5")
    for split in splits:
        assert all_rows(split) == list(range(120))
        assert 0 in split.train
        for rows in (split.val, split.test):
            assert len(rows) == 24
            assert set(np.unique(split.labels.values[rows], return_counts=True)[1]) <= {7, 8, 9}
    splits += people_splits("runs=5", "seed=1")
    assert len({tuple(split.test) for split in splits}) == 10


def test_folds_test_each_row_once():
    splits = people_splits("split.folds=7")
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(120))
    assert all(all_rows(split) == list(range(120)) and len(split.val) == 10 for split in splits)


def test_per_class():
    (split,) = people_splits("split.per_class=5", "split.val=0.25")
    assert np.bincount(split.labels.codes[split.train]).tolist() == [1, 5, 5, 5]
    assert (all_rows(split), len(split.val)) == (list(range(120)), 30)


@pytest.mark.parametrize(
    "graph",
    [
        nx.karate_club_graph(),
        nx.MultiDiGraph(2 * list(nx.DiGraph(nx.karate_club_graph()).edges)),
        nx.gnp_random_graph(20, 0.8, 1),
    ],
)
def test_link_splits_cannot_leak(graph):
    prepared = Prepared.of({"task": "link", "runs": 5}, data=graph)
    for index, split in enumerate(prepared.splits):
        keys, encoded = pair_keys(split.examples.T, len(graph)), prepared.encoded(index)
        assert len(set(keys)) == len(keys)
        pairs = prepared.dataset.nodes.keys[split.examples]
        assert [graph.has_edge(*pair) for pair in pairs] == split.is_edge.tolist()
        assert split.is_edge[split.val].mean() == split.is_edge[split.test].mean() == 0.5
        assert set(pair_keys(encoded.dataset.edges.pairs, len(graph))) == set(keys[split.train])
        assert np.expm1(encoded.dataset.structure[:, 0]).round().sum() == 2 * len(split.train)

        epoch = encoded.train.for_epoch(np.random.default_rng(0))
        is_trained = np.isin(pair_keys(epoch.items.T, len(graph)), keys[split.train])
        assert is_trained.tolist() == (epoch.y[:, 0] == 1).tolist()
