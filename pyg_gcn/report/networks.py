"""Draws a sketch with matplotlib."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from pyg_gcn.data.arrays import Bools, Floats, Ints
from pyg_gcn.report.sketch import SHAPES, Sketch
from pyg_gcn.report.style import EDGE_GREY, label

MAX_NAMED_NODES = 40
_NAMES_ON_A_LARGE_GRAPH = 18
_MARKERS = [shape.in_matplotlib for shape in SHAPES]
_POINTS_PER_PIXEL = 0.65
_LETTERS_ACROSS, _LINES_DOWN = 70, 32  # About how much text a picture holds.
_ARROWHEAD = np.array([1, -1 + 0.6j, -1 - 0.6j])


def draw_lines(axes: Axes, lines: Floats | Sequence[Floats], **style: object) -> None:
    axes.add_collection(LineCollection(list(lines), **style))  # type: ignore[arg-type]


def _draw_arrowheads(axes: Axes, sketch: Sketch) -> None:
    places, angles = sketch.arrows()
    size = np.ptp(sketch.positions) * (0.005 if len(angles) > 500 else 0.01)
    corners = size * np.exp(1j * angles)[:, None] * _ARROWHEAD
    triangles = places[:, None] + np.stack([corners.real, corners.imag], axis=-1)
    opacity = 2 * sketch.edge_opacity
    axes.add_collection(
        PolyCollection(list(triangles), color=EDGE_GREY, alpha=opacity, linewidths=0)
    )


def _named_nodes(sketch: Sketch, texts: list[str]) -> Ints:
    """All of a small graph. Otherwise the best connected, as far as their names do not overlap."""
    if len(texts) <= MAX_NAMED_NODES:
        return np.arange(len(texts))
    x, y = (sketch.positions / np.ptp(sketch.positions)).T
    half, named = np.array([len(text) + 3 for text in texts]) / _LETTERS_ACROSS / 2, list[int]()
    for node in np.argsort(-sketch.degree, kind="stable"):
        is_over = np.abs(x[named] - x[node]) < half[named] + half[node]
        if not (is_over & (np.abs(y[named] - y[node]) < 1.5 / _LINES_DOWN)).any():
            named.append(node)
        if len(named) == _NAMES_ON_A_LARGE_GRAPH:
            break
    return np.array(named)


def _draw_names(axes: Axes, sketch: Sketch) -> None:
    pairs = zip(sketch.names, sketch.nodes, strict=True)
    texts, diameters = [label(name, 20, number=node + 1) for name, node in pairs], sketch.diameters
    halo = [withStroke(linewidth=2, foreground="white")]
    for node in _named_nodes(sketch, texts):
        axes.annotate(
            texts[node],
            sketch.positions[node],
            (0, 1 + _POINTS_PER_PIXEL * diameters[node] / 2),
            textcoords="offset points",
            fontsize=8,
            ha="center",
            va="bottom",
            path_effects=halo,
            in_layout=False,
        )


def draw_network(
    axes: Axes,
    sketch: Sketch,
    colours: str | list[str] | Floats,
    is_ringed: Bools | None = None,
    *,
    has_names: bool = True,
) -> None:
    lines, count = sketch.positions[sketch.pairs], len(sketch.nodes)
    width = 0.8 if len(lines) < 500 else 0.4
    draw_lines(axes, lines, colors=EDGE_GREY, linewidths=width, alpha=sketch.edge_opacity, zorder=1)
    if sketch.has_arrows:
        _draw_arrowheads(axes, sketch)
    is_ringed = np.zeros(count, bool) if is_ringed is None else np.asarray(is_ringed)
    fill = np.broadcast_to(to_rgba_array(colours), (count, 4))
    areas = np.square(_POINTS_PER_PIXEL * sketch.diameters)
    for shape in np.unique(sketch.shapes):
        own = sketch.shapes == shape
        axes.scatter(
            sketch.positions[own, 0],
            sketch.positions[own, 1],
            c=fill[own],
            s=areas[own],
            marker=_MARKERS[shape],
            edgecolors=np.where(is_ringed[own], "black", "white").tolist(),
            linewidths=np.where(is_ringed[own], 1.4 if count < 200 else 0.7, 0.3).tolist(),
            zorder=2,
        )
    if has_names:
        _draw_names(axes, sketch)
    axes.margins(0.06)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()


def add_notes(canvas: Figure, sketch: Sketch) -> None:
    """What is left out, and the key to the shapes."""
    if sketch.note:
        canvas.text(0.995, 0.005, f"Shows {sketch.note}", ha="right", va="bottom", fontsize=8)
    if sketch.kinds is None:
        return
    kinds = sketch.kinds.categories[: len(_MARKERS)]
    marks = [
        Line2D([], [], marker=m, linestyle="", color=EDGE_GREY) for m in _MARKERS[: len(kinds)]
    ]
    texts = [" " + label(kind, number=place) for place, kind in enumerate(kinds, 1)]
    canvas.legend(marks, texts, loc="outside lower left", ncols=len(kinds), frameon=False)
