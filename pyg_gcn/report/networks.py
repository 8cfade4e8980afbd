"""Samples, lays out and draws a network."""

from collections import deque
from collections.abc import Sequence

import networkx as nx
import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array

from pyg_gcn.data.arrays import Bools, Floats, Ints
from pyg_gcn.report.style import label

MAX_NODES = 400
MAX_NAMED_NODES = 60
_NEIGHBOURS_FOLLOWED = 4


def sample_nodes(neighbours: sp.csr_array) -> Ints:
    """Grows outwards from the best-connected node, a few neighbours at a time."""
    if neighbours.shape[0] <= MAX_NODES:
        return np.arange(neighbours.shape[0])
    random, chosen = np.random.default_rng(0), set[int]()
    for start in np.argsort(-np.diff(neighbours.indptr), kind="stable"):
        waiting = deque([start])
        while waiting and len(chosen) < MAX_NODES:
            if (node := waiting.popleft()) not in chosen:
                chosen.add(node)
                around = neighbours.indices[neighbours.indptr[node] : neighbours.indptr[node + 1]]
                waiting.extend(random.permutation(around)[:_NEIGHBOURS_FOLLOWED])
        if len(chosen) == MAX_NODES:
            break
    return np.array(sorted(chosen))


def arrange(neighbours: sp.csr_array) -> tuple[Floats, Floats]:
    """Each node's position, and each edge as a line."""
    iterations = 60 if neighbours.shape[0] > 100 else 200
    places = nx.spring_layout(nx.from_scipy_sparse_array(neighbours), seed=0, iterations=iterations)
    positions = np.array([places[node] for node in range(neighbours.shape[0])])
    # Loose pieces drift far out, and would squeeze the rest into a dot.
    positions -= np.median(positions, axis=0)
    radius = np.linalg.norm(positions, axis=1, keepdims=True) + 1e-9
    edge = 1.5 * np.quantile(radius, 0.8)
    positions *= np.minimum(radius, edge + 0.15 * (radius - edge)) / radius
    return positions, positions[np.stack(sp.triu(neighbours).coords, axis=1)]


def draw_lines(axes: Axes, lines: Floats | Sequence[Floats], **style: object) -> None:
    axes.add_collection(LineCollection(list(lines), **style))  # type: ignore[arg-type]


def draw_network(
    axes: Axes,
    positions: Floats,
    lines: Floats,
    colours: str | list[str] | Floats,
    names: Sequence[object] | None = None,
    is_ringed: Bools | None = None,
) -> None:
    width = 0.7 if len(lines) < 500 else 0.3
    draw_lines(axes, lines, colors="#999999", linewidths=width, alpha=0.6, zorder=1)
    fill, size, ring_width = to_rgba_array(colours), 30, 0.5
    if names is not None and len(positions) <= MAX_NAMED_NODES:
        fill, size, ring_width = 0.65 * fill + 0.35, 200, 1.6  # Paler, so that names can be read.
        for (x, y), name in zip(positions, names, strict=True):
            axes.text(x, y, label(name, 12), fontsize=7, ha="center", va="center", zorder=3)
    rings = "white" if is_ringed is None else np.where(is_ringed, "black", "white").tolist()
    x, y = positions.T
    axes.scatter(x, y, c=fill, s=size, edgecolors=rings, linewidths=ring_width, zorder=2)
    axes.margins(0.06)
    axes.set_axis_off()
