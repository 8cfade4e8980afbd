import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from pyg_gcn.data.edges import Edges
from pyg_gcn.report import plots
from pyg_gcn.report.layout import layout
from pyg_gcn.report.networks import draw_network
from pyg_gcn.report.sample import SAMPLE_SIZE, sample_nodes
from pyg_gcn.report.sketch import Sketch
from pyg_gcn.report.style import Palette, as_png, figure, label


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


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_keeps_every_class_and_its_edges(seed):
    neighbours = edges_of(nx.barabasi_albert_graph(5000, 2, seed)).neighbours(5000)
    classes = np.append(np.zeros(4950, int), np.arange(1, 51))  # Fifty of one leaf each.
    nodes = sample_nodes(neighbours, np.diff(neighbours.indptr), classes)
    assert SAMPLE_SIZE / 2 < len(nodes) <= SAMPLE_SIZE
    assert set(classes[nodes]) == set(classes)
    assert np.mean(np.diff(neighbours[nodes][:, nodes].indptr) > 0) > 0.9
    classes[-500:] = np.arange(1, 501)  # Too many for each to earn a node by its size.
    assert len(set(classes[sample_nodes(neighbours, np.diff(neighbours.indptr), classes)])) == 501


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
