"""Filters, baselines and ranking scores, beside their dense formulas."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import chebyshev

from pyg_gcn.data.link_space import LinkSpace
from pyg_gcn.training.links import scorer
from pyg_gcn.training.links.filters import Filter, FilterScorer, ItemNeighbours
from pyg_gcn.training.links.ranking import Ranking
from pyg_gcn.training.links.scorer import LinkGraph, Scorer


def two_sides(seed, density=0.2):
    """The matrix of links and its graph. The two sides' nodes are mixed."""
    random = np.random.default_rng(seed)
    users, items = (np.sort(side) for side in np.split(random.permutation(70), [40]))
    matrix = (random.random((40, 30)) < density).astype(float)
    rows, columns = matrix.nonzero()
    pairs = np.stack([users[rows], items[columns]])
    return matrix, LinkGraph(LinkSpace(70, users, items, has_two_sides=True), pairs, pairs)


@given(seed=st.integers(0, 99), order=st.integers(1, 8), density=st.sampled_from([0.03, 0.3]))
def test_a_filter_is_a_polynomial_of_the_step_between_targets(seed, order, density):
    links, graph = two_sides(seed, density)
    weights = np.random.default_rng(seed).normal(size=order)
    users, items = np.maximum(links.sum(1), 1), np.maximum(links.sum(0), 1)
    scaled = links / np.sqrt(np.outer(users, items))
    values, vectors = np.linalg.eigh(scaled.T @ scaled)

    def filtered(weights):
        response = chebyshev.chebval(2 * values - 1, [0, *weights])
        response -= chebyshev.chebval(-1, [0, *weights])
        return links / items**0.3 @ (vectors * response) @ vectors.T * items**0.3

    best = np.where(links, 0, filtered([1])).max(1, keepdims=True)
    expected = filtered(weights) / np.where(best > 1e-9, best, 1)
    found = FilterScorer(Filter(0.3, weights), graph)
    np.testing.assert_allclose(found.against_all(graph.space.sources), expected, 1e-3, 1e-3)
    summed = np.tensordot(weights, found.terms(graph.space.sources), 1)
    np.testing.assert_allclose(summed[links == 0], expected[links == 0], 1e-3, 1e-3)


def test_item_knn_sums_cosines_and_pairs_come_in_their_own_order(monkeypatch):
    monkeypatch.setattr(scorer, "_VALUES_PER_CHUNK", 1)
    links, graph = two_sides(0)
    unit = links / np.linalg.norm(links, axis=0)
    rows, columns = np.random.default_rng(0).integers(30, size=(2, 200))
    pairs = np.stack([graph.space.sources[rows], graph.space.targets[columns]], axis=1)
    expected = (links @ unit.T @ unit)[rows, columns]
    np.testing.assert_allclose(ItemNeighbours(graph).of_pairs(pairs), expected, 1e-5)


class Given(Scorer):
    def __init__(self, graph, scores):
        self.graph, self.scores = graph, scores

    def against_all(self, sources):
        return torch.tensor(self.scores[np.searchsorted(self.graph.space.sources, sources)])


@given(seed=st.integers(0, 99))
def test_ranking_scores_follow_their_definitions(seed):
    links, graph = two_sides(seed, 0.1)
    random, space = np.random.default_rng(seed + 1), graph.space
    scores, role = random.random(links.shape), random.choice(3, links.shape, p=[0.85, 0.1, 0.05])
    wanted, skipped = ((role == kind) & (links == 0) for kind in (1, 2))
    each = []
    for user in np.flatnonzero(wanted.any(1)):
        ranked = [i for i in np.argsort(-scores[user]) if not (links[user, i] or skipped[user, i])]
        places = 1 + np.flatnonzero(wanted[user, ranked])
        ideal = sum(1 / np.log2(1 + place) for place in range(1, min(20, len(places)) + 1))
        gain = sum(1 / np.log2(1 + place) for place in places if place <= 20)
        each.append([np.mean(places <= 20), gain / ideal, 1 / places[0]])

    def pairs(mask):
        return np.stack([space.sources[mask.nonzero()[0]], space.targets[mask.nonzero()[1]]], 1)

    ranking = Ranking.of(graph, pairs(wanted), pairs(skipped))
    found = ranking.scores(Given(graph, scores), ranking.sample(1e9))
    assert [found["recall@20"], found["ndcg@20"], found["mrr"]] == pytest.approx(np.mean(each, 0))
    assert found["ranked"] == {"sources": len(each), "of": len(each)}


def test_equal_scores_earn_no_first_place():
    _, graph = two_sides(0, density=0)
    ranking = Ranking.of(graph, np.array([[graph.space.sources[0], graph.space.targets[0]]]))
    found = ranking.scores(Given(graph, np.zeros((40, 30))), ranking.sources)
    assert found["mrr"] == pytest.approx(1 / 15.5)
