"""The picture of the edges and features behind one prediction."""

from collections.abc import Hashable

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pyg_gcn.report.networks import arrange, draw_lines, draw_network
from pyg_gcn.report.style import BLUE, GREY, ORANGE, figure, label

_EDGES = 25
_FEATURES = 12
_YELLOW = "#ffd54f"


def _colours(importance: pd.Series) -> list[str]:
    return [BLUE if value > 0 else ORANGE for value in importance]


def draw(node: Hashable, answer: str, edges: pd.DataFrame, features: pd.DataFrame) -> Figure:
    """The tables are an ``Explanation``'s."""
    canvas, (left, right) = figure(12, 5.5, 2)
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
    title = f"Why {label(node)} is {label(answer)}: blue supports it, orange opposes it"
    left.set_title(title, fontsize=11)

    features = features.head(_FEATURES)[::-1]
    places = range(len(features))
    right.barh(places, features["importance"], color=_colours(features["importance"]))
    right.set_yticks(places, [label(name, 34) for name in features["feature"]])
    right.set_title("Features", fontsize=11)
    return canvas
