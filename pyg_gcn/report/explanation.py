"""The pictures of the edges or nodes, and the features, behind one prediction."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from pyg_gcn.data.edges import Edges
from pyg_gcn.report import molecules
from pyg_gcn.report.networks import draw_lines, draw_network
from pyg_gcn.report.sample import SAMPLE_SIZE
from pyg_gcn.report.sketch import Sketch
from pyg_gcn.report.style import BLUE, GREY, ORANGE, figure, label

_EDGES = 25
_FEATURES = 12
_YELLOW = "#ffd54f"
_PALE = to_rgba_array("#f4f4f4")


def _colours(importance: pd.Series) -> list[str]:
    return [BLUE if value > 0 else ORANGE for value in importance]


def _beside_features(name: Hashable, answer: str, features: pd.DataFrame) -> tuple[Figure, Axes]:
    """With the features on the right, and empty axes on the left."""
    canvas, (left, right) = figure(12, 5.5, 2)
    title = f"Why {label(name, 40, number=1)} is {label(answer, 40)}"
    left.set_title(f"{title}\nBlue supports it, and orange opposes it", fontsize=11)
    features = features.head(_FEATURES)
    places = range(1, len(features) + 1)
    right.barh(places, features["importance"], color=_colours(features["importance"]))
    right.set_yticks(places, [label(n, 40, number=i) for i, n in enumerate(features["feature"], 1)])
    right.invert_yaxis()
    right.set_title("Features", fontsize=11)
    return canvas, left


def draw_edges(
    node: str, answer: str, edges: pd.DataFrame, features: pd.DataFrame, *, has_arrows: bool
) -> Figure:
    """The tables are an ``Explanation``'s."""
    canvas, left = _beside_features(node, answer, features)
    edges = edges.head(_EDGES)
    codes, names = pd.factorize(np.append(node, edges[["source", "target"]].to_numpy(object)))
    sketch = Sketch.of_edges(Edges(codes[1:].reshape(-1, 2).T), list(names))
    colours = [_YELLOW, *[GREY] * (len(names) - 1)]
    draw_network(left, replace(sketch, has_arrows=has_arrows), colours, np.arange(len(names)) == 0)
    strength = edges["importance"].abs().to_numpy()
    widths = 0.5 + 5 * strength / strength.max(initial=1e-12)
    lines = sketch.positions[sketch.pairs]
    draw_lines(left, lines, colors=_colours(edges["importance"]), linewidths=widths, zorder=0)
    return canvas


def draw_parts(
    graph: Hashable,
    answer: str,
    nodes: pd.DataFrame,
    neighbours: sp.csr_array,
    smiles: str | None,
    features: pd.DataFrame,
) -> Figure:
    """``nodes`` has a ``name`` and an ``importance`` for each row of ``neighbours``."""
    canvas, left = _beside_features(graph, answer, features)
    strength = nodes["importance"].abs().to_numpy()
    share = 0.8 * (strength / strength.max(initial=1e-12))[:, None]
    colours = _PALE + share * (to_rgba_array(_colours(nodes["importance"])) - _PALE)
    if smiles is not None:
        shades = dict(enumerate(map(tuple, colours.tolist())))
        molecules.show(left, molecules.formula(smiles, 900, 800, shades))
        return canvas
    shown = np.sort(np.argsort(-strength, kind="stable")[:SAMPLE_SIZE])
    sketch = Sketch.of_part(neighbours, shown, nodes["name"].iloc[shown].tolist())
    draw_network(left, sketch, colours[shown])
    return canvas
