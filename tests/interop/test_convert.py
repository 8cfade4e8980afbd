import networkx as nx
import numpy as np
import pytest
import torch
import torch_geometric.nn as pyg
import torch_geometric.transforms as T
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.loader import DataLoader

from pyg_gcn import GCNConv, InputError, LouvainLabels, NetworkXDataset, from_networkx, to_networkx
from pyg_gcn.data.structural import NAMES

KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
IDS = [0, 1, "1", "a", (0, 1), frozenset([2]), 2.5, -7]
attributes = st.dictionaries(
    st.sampled_from(["x", "y", "weight", "edge_index"]), st.sampled_from([1, 0.1, 7])
)


@pytest.mark.parametrize("kind", KINDS)
@given(
    st.lists(st.tuples(st.sampled_from(IDS), attributes)),
    st.lists(st.tuples(st.sampled_from(IDS), st.sampled_from(IDS), attributes)),
)
def test_round_trip_keeps_everything(kind, nodes, edges):
    graph = kind(name="g")
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    data = from_networkx(graph)
    assert data.validate()
    back = to_networkx(data.clone())
    assert type(back) is kind
    assert list(back) == list(graph)
    assert nx.utils.graphs_equal(back, graph)
    if len(graph):
        dense = torch.zeros(len(graph), len(graph)).index_put(
            tuple(data.edge_index), data.edge_weight, True
        )
        np.testing.assert_allclose(dense, nx.to_numpy_array(graph), rtol=1e-6)


def test_rows_follow_node_ids_and_the_label_stays_out_of_x():
    graph = nx.Graph([(2, 0, {"weight": 3}), (0, 1)])
    nx.set_node_attributes(graph, {n: {"a": 10.0 * n, "x": [n, n]} for n in graph})
    graph.nodes[0]["y"] = "cat"
    data = from_networkx(graph, target="y", features="a")
    assert data.node_ids == [2, 0, 1]
    assert data.x.tolist() == [[20], [0], [10]]
    assert (data.y.tolist(), data.classes, data.train_mask.tolist()) == (
        [-1, 0, -1],
        ["cat"],
        [False, True, False],
    )
    assert (data.edge_weight.tolist(), data.edge_weight.dtype) == ([3, 3, 1, 1], torch.float32)
    assert from_networkx(graph, features=["x", "a"]).x.shape == (3, 3)
    assert to_networkx(data, ["x"]).nodes[2]["x"] == [20]
    with pytest.raises(InputError, match="Node 2 has None as 'y'"):
        from_networkx(graph, features="y")
    with pytest.raises(InputError, match="No node has the attribute 'z'"):
        from_networkx(graph, target="z")


def test_graphs_batch_and_feed_pyg():
    graphs = [nx.karate_club_graph(), nx.MultiDiGraph([((0, 0), "b")]), nx.empty_graph(1)]
    batch = next(iter(DataLoader([from_networkx(g, features="structural") for g in graphs], 3)))
    assert pyg.GCNConv(len(NAMES), 2)(batch.x, batch.edge_index, batch.edge_weight).shape == (37, 2)
    assert nx.utils.graphs_equal(to_networkx(batch[1]), graphs[1])


def test_large_identity_features_are_sparse():
    data = from_networkx(nx.path_graph(3000))
    ours, theirs = GCNConv(3000, 2), pyg.GCNConv(3000, 2)
    theirs.load_state_dict(ours.state_dict())
    assert data.validate()
    assert data.x._nnz() == 3000
    torch.testing.assert_close(ours(data.x, data.edge_index), theirs(data.x, data.edge_index))


def test_structural_features_count_triangles():
    graph = nx.powerlaw_cluster_graph(80, 3, 0.5, seed=0)
    graph.add_node(80)
    x = from_networkx(graph, features="structural").x
    np.testing.assert_allclose(
        x[:, NAMES.index("clustering")], list(nx.clustering(graph).values()), atol=1e-6
    )


def labels_of(graph, **options):
    data = from_networkx(graph, **{"communities": "louvain"} | options)
    return dict(zip(data.node_ids, data.y.tolist(), strict=True))


@pytest.mark.parametrize("options", [{}, {"resolution": 2}, {"communities": "greedy_modularity"}])
@pytest.mark.parametrize("kind", KINDS)
def test_communities_ignore_order_and_direction(kind, options):
    karate, other = nx.Graph(list(nx.karate_club_graph().edges)), kind()
    other.add_nodes_from(reversed(list(karate)))
    other.add_edges_from(reversed(list(karate.edges)))
    assert labels_of(other, **options) == labels_of(karate, **options)


def test_community_count_grows_with_resolution():
    counts = [
        len(set(labels_of(nx.karate_club_graph(), resolution=r, weight=None).values()))
        for r in (0.1, 0.5, 1, 2)
    ]
    assert counts[:3] == [1, 2, 4]
    assert counts[3] > 5


def test_isolated_nodes_are_unlabelled_and_each_community_trains_one_node():
    graph = nx.karate_club_graph()
    graph.add_nodes_from(range(100, 200))
    data = from_networkx(graph, communities="louvain")
    assert (data.y[34:] == -1).all()
    assert data.train_mask.nonzero().view(-1).tolist() == sorted(
        data.y.tolist().index(c) for c in range(4)
    )
    assert data.test_mask.sum() == 30
    transformed = LouvainLabels()(from_networkx(graph, target="club"))
    assert torch.equal(transformed.y, data.y)
    assert torch.equal(transformed.train_mask, data.train_mask)


def test_dataset_numbers_classes_alike():
    graphs = [nx.path_graph(2), nx.path_graph(3)]
    for graph, name in zip(graphs, "ba", strict=True):
        graph.graph["kind"] = name
        nx.set_node_attributes(graph, name, "role")
    assert [d.y.tolist() for d in NetworkXDataset(graphs, target="role")] == [[1, 1], [0, 0, 0]]
    dataset = NetworkXDataset(graphs, "kind")
    assert (next(iter(DataLoader(dataset, 2))).y.tolist(), dataset.num_classes) == ([1, 0], 2)
    assert NetworkXDataset(nx.karate_club_graph(), communities="louvain")[0].x.shape == (34, 34)


def test_pygs_transforms_keep_ids_and_attributes():
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: (node, ("a",)))
    graph.add_node("alone")
    data = from_networkx(graph, target="club")
    kept = list(graph)[3:20]
    part = to_networkx(data.to("cpu").subgraph(torch.arange(3, 20)))
    assert nx.utils.graphs_equal(part, graph.subgraph(kept))
    assert T.RemoveIsolatedNodes()(from_networkx(graph)).node_ids == list(graph)[:-1]
    assert T.ToUndirected()(data).num_edges == 156
    assert T.RandomLinkSplit(is_undirected=True)(data)[0].num_edges < 156
