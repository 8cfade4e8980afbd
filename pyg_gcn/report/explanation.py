"""The pictures of the edges or nodes, and the features, behind one prediction."""

from collections.abc import Hashable

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from pyg_gcn.data.arrays import Floats
from pyg_gcn.report.networks import MAX_NODES, arrange, draw_lines, draw_network
from pyg_gcn.report.style import BLUE, GREY, ORANGE, figure, label

_EDGES = 25
_FEATURES = 12
_YELLOW = "#ffd54f"
_PALE = to_rgba_array("#eeeeee")


def _colours(importance: pd.Series) -> list[str]:
    return [BLUE if value > 0 else ORANGE for value in importance]


def _beside_features(name: Hashable, answer: str, features: pd.DataFrame) -> tuple[Figure, Axes]:
    """With the features on the right, and empty axes on the left."""
    canvas, (left, right) = figure(12, 5.5, 2)
    title = f"Why {label(name)} is {label(answer)}: blue supports it, orange opposes it"
    left.set_title(title, fontsize=11)
    features = features.head(_FEATURES)[::-1]
    places = range(len(features))
    right.barh(places, features["importance"], color=_colours(features["importance"]))
    right.set_yticks(places, [label(name, 34) for name in features["feature"]])
    right.set_title("Features", fontsize=11)
    return canvas, left


def draw_edges(node: Hashable, answer: str, edges: pd.DataFrame, features: pd.DataFrame) -> Figure:
    """The tables are an ``Explanation``'s."""
    canvas, left = _beside_features(node, answer, features)
    edges, network = edges.head(_EDGES), nx.Graph()
    ends = list(zip(edges["source"], edges["target"], strict=True))
    network.add_node(node)
    network.add_edges_from(ends)
    names = list(network)
    positions, lines = arrange(nx.to_scipy_sparse_array(network))
    colours = [_YELLOW, *[GREY] * (len(names) - 1)]
    draw_network(left, positions, lines[:0], colours, names, np.arange(len(names)) == 0)
    strength = edges["importance"].abs().to_numpy()
    widths = 0.5 + 5 * strength / strength.max(initial=1e-12)
    segments = [positions[[names.index(a), names.index(b)]] for a, b in ends]
    draw_lines(left, segments, colors=_colours(edges["importance"]), linewidths=widths, zorder=1)
    return canvas


def draw_parts(
    graph: Hashable,
    answer: str,
    nodes: pd.DataFrame,
    neighbours: sp.csr_array,
    positions: Floats | None,
    features: pd.DataFrame,
) -> Figure:
    """``nodes`` has a ``name`` and an ``importance`` for each row of ``neighbours``."""
    canvas, left = _beside_features(graph, answer, features)
    strength = nodes["importance"].abs().to_numpy()
    shown = np.sort(np.argsort(-strength, kind="stable")[:MAX_NODES])
    nodes, neighbours = nodes.iloc[shown], neighbours[shown][:, shown]
    positions = arrange(neighbours)[0] if positions is None else positions[shown]
    share = (strength[shown] / strength.max(initial=1e-12))[:, None]
    colours = _PALE + share * (to_rgba_array(_colours(nodes["importance"])) - _PALE)
    lines = positions[np.stack(neighbours.nonzero(), axis=1)]
    draw_network(left, positions, lines, colours, nodes["name"].tolist())
    left.set_aspect("equal", adjustable="datalim")
    return canvas
