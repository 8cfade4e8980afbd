"""Pictures of graphs. Large ones are drawn from a connected sample."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from pyg_gcn.data.dataset import Ints, undirected_matrix
from pyg_gcn.report.findings import Findings
from pyg_gcn.report.style import BLUE, GREY, ORANGE, Palette, figure, label

MAX_NODES = 400
MAX_NAMED_NODES = 60
_NEIGHBOURS_FOLLOWED = 4
_MAX_MIRRORED_EDGES = 1_000_000
_GALLERY = 8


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


def arrange(neighbours: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each node's position, and each edge as a line."""
    places = nx.spring_layout(
        nx.from_scipy_sparse_array(neighbours),
        seed=0,
        iterations=60 if neighbours.shape[0] > 100 else 200,
    )
    positions = np.array([places[node] for node in range(neighbours.shape[0])])
    # Loose pieces drift far out, and would squeeze the rest into a dot.
    positions -= np.median(positions, axis=0)
    radius = np.linalg.norm(positions, axis=1, keepdims=True) + 1e-9
    edge = 1.5 * np.quantile(radius, 0.8)
    positions *= np.minimum(radius, edge + 0.15 * (radius - edge)) / radius
    return positions, positions[np.stack(sp.triu(neighbours).coords, axis=1)]


def draw_network(
    axes: Any,
    positions: np.ndarray,
    lines: np.ndarray,
    colours: Any,
    names: Sequence[Any] | None = None,
    ringed: Any = None,
) -> None:
    is_named = names is not None and len(positions) <= MAX_NAMED_NODES
    axes.add_collection(
        LineCollection(
            list(lines),
            colors="#999999",
            linewidths=0.7 if len(lines) < 500 else 0.3,
            alpha=0.6,
            zorder=1,
        )
    )
    rings = np.where(np.zeros(len(positions), bool) if ringed is None else ringed, "black", "white")
    if is_named:  # Paler, so that the names can be read.
        colours = 0.65 * to_rgba_array(colours) + 0.35
    axes.scatter(
        *positions.T,
        c=colours,
        s=200 if is_named else 30,
        edgecolors=rings,
        linewidths=1.6 if is_named else 0.5,
        zorder=2,
    )
    for position, name in (
        zip(positions, names, strict=True) if is_named and names is not None else ()
    ):
        axes.text(*position, label(name, 12), fontsize=7, ha="center", va="center", zorder=3)
    axes.margins(0.06)
    axes.set_axis_off()


def _sample(findings: Findings) -> tuple[Ints, np.ndarray, np.ndarray, str]:
    graph = findings.graph
    if graph.edges.shape[1] <= _MAX_MIRRORED_EDGES:
        links = graph.neighbours
    else:  # The sorted edges are already one half of the matrix, which is enough to sample from.
        starts = np.searchsorted(graph.edges[0], np.arange(graph.num_nodes + 1, dtype=np.int32))
        parts = np.ones(starts[-1], np.int8), graph.edges[1], starts.astype(np.int32)
        links = sp.csr_array(parts, (graph.num_nodes, graph.num_nodes))
    nodes = sample_nodes(links)
    among = np.stack(links[nodes][:, nodes].tocoo().coords)
    note = f" ({len(nodes)} of {graph.num_nodes:,} nodes)" if len(nodes) < graph.num_nodes else ""
    return nodes, *arrange(undirected_matrix(among, None, len(nodes), loops=False)), note


def _labels_beside_predictions(findings: Findings) -> Figure:
    nodes, positions, lines, note = _sample(findings)
    rows, table = findings.table.iloc[nodes], findings.table
    palette = Palette([table["target"], table["prediction"]])
    canvas, panels = figure(12, 5.5, 2)
    is_train = (rows["split"] == "train").fillna(False).to_numpy(bool)
    is_wrong = (
        rows["target"].notna() & (rows["target"] != rows["prediction"]) & (palette.scale is None)
    ).to_numpy(bool)
    for axes, column, ringed, title in (
        (panels[0], "target", is_train, f"Labels{note}; training nodes are ringed"),
        (
            panels[1],
            "prediction",
            is_wrong,
            "Predictions" + "; mistakes are ringed" * (palette.scale is None),
        ),
    ):
        draw_network(axes, positions, lines, palette(rows[column]), list(rows.index), ringed)
        axes.set_title(title, fontsize=11)
    palette.add_key(canvas)
    return canvas


def _held_out_links(findings: Findings) -> Figure:
    nodes, positions, lines, note = _sample(findings)
    names, table = findings.embeddings.index[nodes], findings.table
    canvas, axes = figure(8, 6)
    draw_network(axes, positions, lines, GREY, list(names))
    ends = np.stack([names.get_indexer(table[side]) for side in ("source", "target")], axis=1)
    is_shown = (ends >= 0).all(axis=1) & (table["is_edge"] == 1)
    for is_found, colour, name in (
        (True, BLUE, "found (score above 0.5)"),
        (False, ORANGE, "missed"),
    ):
        chosen = ends[is_shown & ((table["score"] > 0.5) == is_found)]
        axes.add_collection(
            LineCollection(
                list(positions[chosen]), colors=colour, linewidths=1.6, label=name, zorder=1.5
            )
        )
    axes.set_title(f"Held-out links{note}", fontsize=11)
    canvas.legend(loc="outside lower center", ncols=2, frameon=False)
    return canvas


def _gallery(findings: Findings) -> Figure:
    graph, table = findings.graph, findings.table
    assert graph.graph_of is not None
    usable = np.flatnonzero(table["prediction"].notna())
    tested = usable[(table["split"].iloc[usable] == "test").fillna(False)]
    chosen = np.sort(
        np.random.default_rng(0).permutation(tested if len(tested) else usable)[:_GALLERY]
    )
    palette = Palette([table["target"], table["prediction"]])
    canvas = Figure((12, 5.5), dpi=110, layout="constrained")
    for place, index in enumerate(chosen, 1):
        nodes, row = slice(*np.searchsorted(graph.graph_of, [index, index + 1])), table.iloc[index]
        whole = graph.neighbours[nodes][:, nodes]
        sample, axes = sample_nodes(whole), canvas.add_subplot(2, _GALLERY // 2, place)
        draw_network(
            axes, *arrange(whole[sample][:, sample]), palette(table["prediction"].iloc[[index]])
        )
        target, prediction = (
            f"{v:.3g}" if isinstance(v, float) else label(v, 14)
            for v in row[["target", "prediction"]]
        )
        axes.set_title(
            f"{label(table.index[index])}\nis {target}, predicted {prediction}", fontsize=9
        )
    return canvas


def draw_graph(findings: Findings) -> Figure:
    drawings = {"node": _labels_beside_predictions, "link": _held_out_links, "graph": _gallery}
    return drawings[findings.config.task](findings)


def draw_explanation(found: Any) -> Figure:
    canvas, (left, right) = figure(12, 5.5, 2)
    edges, network = found.edges.head(25), nx.Graph()
    network.add_node(found.node)
    network.add_edges_from(zip(edges["source"], edges["target"], strict=True))
    names = list(network)
    positions, lines = arrange(nx.to_scipy_sparse_array(network))
    draw_network(
        left,
        positions,
        lines[:0],
        ["#ffd54f", *[GREY] * (len(names) - 1)],
        names,
        np.arange(len(names)) == 0,
    )
    strength = edges["importance"].to_numpy()
    segments = [
        positions[[names.index(a), names.index(b)]]
        for a, b in zip(edges["source"], edges["target"], strict=True)
    ]
    widths = 0.5 + 5 * np.abs(strength) / np.abs(strength).max(initial=1e-12)
    left.add_collection(
        LineCollection(
            segments,
            colors=[BLUE if s > 0 else ORANGE for s in strength],
            linewidths=widths,
            zorder=1,
        )
    )
    left.set_title(
        f"Why {label(found.node)} is {label(found.answer)}: blue supports it, orange opposes it",
        fontsize=11,
    )
    features = found.features.head(12)[::-1]
    right.barh(
        range(len(features)),
        features["importance"],
        color=[BLUE if s > 0 else ORANGE for s in features["importance"]],
    )
    right.set_yticks(range(len(features)), [label(name, 34) for name in features["feature"]])
    right.set_title("Features", fontsize=11)
    return canvas
