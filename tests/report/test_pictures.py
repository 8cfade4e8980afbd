import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from pyg_gcn.data.edges import Edges
from pyg_gcn.report import plots, sample
from pyg_gcn.report.layout import layout
from pyg_gcn.report.networks import draw_network
from pyg_gcn.report.sample import SAMPLE_SIZE, around_in, sample_nodes
from pyg_gcn.report.sketch import Sketch
from pyg_gcn.report.style import Palette, as_png, figure, label
from tests.prepared import dataset_of


def edges_of(graph):
    return Edges(np.array(graph.edges).T, directed=False)


@pytest.mark.parametrize("size", [30, 500])  # Settled by forces, and in discs.
@pytest.mark.parametrize("seed", range(2))
def test_the_layout_keeps_communities_apart_and_nodes_off_each_other(size, seed):
    graph = nx.planted_partition_graph(5, size, 10 / size, 0.15 / size, seed=seed)
    xy = layout(edges_of(graph), len(graph))
    distance, nearest = (part[:, 1] for part in KDTree(xy).query(xy, 2))
    assert np.mean(nearest // size == np.arange(len(graph)) // size) > 0.97
    assert distance.min() > 0.3


def test_thousands_of_loose_pieces_do_not_overlap():
    positions = layout(Edges(np.arange(6000).reshape(-1, 2).T), 6100)
    assert KDTree(positions).query(positions, 2)[0][:, 1].min() > 0.3


@pytest.mark.parametrize(("seed", "surveyed"), [(0, 5000), (1, 5000), (2, 1000)])
def test_a_sample_keeps_every_class_and_its_edges(seed, surveyed, monkeypatch):
    monkeypatch.setattr(sample, "MAX_SURVEYED", surveyed)  # Fewer than all, as in a huge graph.
    neighbours = edges_of(nx.barabasi_albert_graph(5000, 2, seed)).neighbours(5000)
    graph = around_in(neighbours), np.diff(neighbours.indptr)
    classes = np.append(np.ones(4950, int), np.arange(2, 52))  # Fifty of one leaf each.
    nodes = sample_nodes(*graph, classes)
    assert SAMPLE_SIZE / 2 < len(nodes) <= SAMPLE_SIZE
    assert set(classes[nodes]) == set(classes)
    assert np.mean(np.diff(neighbours[nodes][:, nodes].indptr) > 0) > 0.9
    classes[-500:] = np.arange(2, 502)  # Too many for each to earn a node by its size.
    assert len(set(classes[sample_nodes(*graph, classes)])) == 501


@pytest.mark.parametrize("is_huge", [False, True])
def test_a_sketch_has_the_edges_among_its_nodes_and_their_degrees(is_huge, monkeypatch):
    if is_huge:
        monkeypatch.setattr(sample, "_MAX_MIRRORED_EDGES", 0)
        monkeypatch.setattr(sample, "_MAX_COUNTED_EDGES", 1000)
    graph = nx.barabasi_albert_graph(1500, 2, seed=0)
    sketch = Sketch.of(dataset_of({}, graph), np.zeros(1500, int))
    nodes = [int(name) for name in sketch.names]
    drawn = nx.Graph(np.take(nodes, sketch.pairs).tolist())
    assert nx.utils.edges_equal(drawn.edges, graph.subgraph(nodes).edges)
    assert len(drawn.edges) > len(nodes) / 2
    degree = np.array([graph.degree[node] for node in nodes])
    assert sketch.is_degree_estimated == is_huge == (sketch.degree != degree).any()
    assert sketch.degree.max() == pytest.approx(degree.max(), rel=0.1)


def test_the_confusion_matrix_counts_each_pair_of_classes():
    rows = pd.DataFrame({"target": list("aaab"), "prediction": list("aacc")})
    (axes,) = plots.draw_confusion(rows, Palette([rows["target"]])).axes
    assert [text.get_text() for text in axes.get_xticklabels()] == ["a", "b", "c"]
    counts = {text.get_position(): text.get_text() for text in axes.texts}
    assert counts == {(0, 0): "2", (2, 0): "1", (2, 1): "1"}


def test_a_name_that_the_font_lacks_becomes_a_number():
    canvas, (axes,) = figure(4, 4)
    draw_network(axes, Sketch.of_edges(edges_of(nx.path_graph(3)), ["Дарья", "好", "$a"]), "red")
    palette = Palette([pd.Series(["赤", "blue"])])
    palette.add_key(canvas)
    assert [text.get_text() for text in axes.texts] == ["Дарья", "#2", r"\$a"]
    assert [text.get_text() for text in canvas.legends[0].texts] == [" blue", " #2"]
    as_png(canvas)  # matplotlib would warn of a missing letter, which fails a test.


def test_long_addresses_stay_distinct():
    names = [f"http://example.org/groups/view/id{number}instance" for number in range(4)]
    assert len(set(map(label, names))) == 4


def test_the_curve_has_the_precision_at_each_positive():
    is_positive = np.array([True, False, True, False])
    canvas = plots.draw_precision_and_recall(
        np.array([0.9, 0.8, 0.7, 0.1]), is_positive, np.arange(4) < 2
    )
    curve, _, flagged = (line.get_xydata() for line in canvas.axes[0].lines)
    np.testing.assert_allclose(curve, [[0.5, 1], [1, 2 / 3]])
    np.testing.assert_allclose(flagged, [[0.5, 0.5]])


def test_classes_that_take_turns_in_a_huge_graph_all_show():
    classes = np.arange(400_000) % 4
    assert set(Palette([pd.Series(classes.astype(str))]).colours) == set("0123")
    nodes = sample_nodes(lambda _: np.empty(0, int), np.zeros(len(classes), int), classes)
    assert set(classes[nodes]) == {0, 1, 2, 3}
