import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from pyg_gcn.data.edges import Edges
from pyg_gcn.training.score.partitions import agreement, modularity, nmi_of_samples


@pytest.mark.parametrize("seed", range(10))
def test_modularity_is_that_of_networkx_with_weights_and_loops(seed):
    random = np.random.default_rng(seed)
    edges = Edges(random.integers(20, size=(2, 60)), random.random(60)).merged(20, directed=False)
    graph, groups = nx.empty_graph(20), random.integers(4, size=20)
    graph.add_weighted_edges_from(zip(*edges.pairs.tolist(), edges.weight, strict=True))
    expected = nx.community.modularity(graph, [np.flatnonzero(groups == g) for g in set(groups)])
    assert modularity(edges.symmetric_matrix(20), groups) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_nmi_of_a_sample_is_that_of_its_repeated_rows(seed):
    random = np.random.default_rng(seed)
    groups, labels = random.integers(-1, 5, size=50), random.integers(3, size=50)
    counts = random.poisson(size=(50, 3))
    expected = [normalized_mutual_info_score(labels.repeat(c), groups.repeat(c)) for c in counts.T]
    assert nmi_of_samples(groups, labels, counts.astype(float)) == pytest.approx(expected)


def test_accuracy_pairs_each_cluster_with_one_class():
    groups, labels = np.array([1, 1, 1, 0, 0, 2, -1]), np.array([0, 0, 1, 1, 1, 1, 0])
    assert agreement(groups, labels)["accuracy"] == pytest.approx(4 / 7)
