"""graph.png: the graph with what was predicted on it. Large ones are drawn from a sample."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from matplotlib.figure import Figure

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edges import Edges
from pyg_gcn.report.findings import Findings, in_part
from pyg_gcn.report.networks import arrange, draw_lines, draw_network, sample_nodes
from pyg_gcn.report.style import BLUE, GREY, ORANGE, Palette, figure, label

_MAX_MIRRORED_EDGES = 1_000_000
_GALLERY = 8


class _Sample(NamedTuple):
    nodes: Ints
    positions: Floats
    lines: Floats
    note: str  # For the title.


def _sample(dataset: Dataset) -> _Sample:
    count, (source, target) = dataset.num_nodes, dataset.edges.pairs
    if len(dataset.edges) <= _MAX_MIRRORED_EDGES:
        links = dataset.neighbours
    else:  # The sorted edges are already one half of the matrix, which is enough to sample from.
        starts = np.searchsorted(source, np.arange(count + 1, dtype=np.int32)).astype(np.int32)
        links = sp.csr_array((np.ones(len(target), np.int8), target, starts), (count, count))
    nodes = sample_nodes(links)
    among = Edges(np.stack(links[nodes][:, nodes].nonzero())).neighbours(len(nodes))
    note = f" ({len(nodes)} of {count:,} nodes)" if len(nodes) < count else ""
    return _Sample(nodes, *arrange(among), note)


def labels_beside_predictions(findings: Findings) -> Figure:
    nodes, positions, lines, note = _sample(findings.dataset)
    table, names = findings.table, list(findings.dataset.nodes.names[nodes])
    rows = table.reset_index(drop=True).reindex(nodes)  # Nodes of other types have no row.
    palette = Palette([table["target"], table["prediction"]])
    canvas, (left, right) = figure(12, 5.5, 2)
    is_train = in_part(rows, "train").to_numpy()
    draw_network(left, positions, lines, palette(rows["target"]), names, is_train)
    whose = "".join(f" of type {label(name)}" for name in list(findings.dataset.types)[:1])
    left.set_title(f"Labels{whose}{note}; training nodes are ringed", fontsize=11)
    is_wrong, title = None, "Predictions"
    if palette.scale is None:
        is_wrong = (rows["target"].notna() & (rows["target"] != rows["prediction"])).to_numpy(bool)
        title += "; mistakes are ringed"
    draw_network(right, positions, lines, palette(rows["prediction"]), names, is_wrong)
    right.set_title(title, fontsize=11)
    palette.add_key(canvas)
    return canvas


def held_out_links(findings: Findings) -> Figure:
    nodes, positions, lines, note = _sample(findings.dataset)
    dataset, table = findings.dataset, findings.table
    canvas, (axes,) = figure(8, 6)
    draw_network(axes, positions, lines, GREY, list(dataset.nodes.names[nodes]))
    ends = np.empty((len(table), 2), int)
    for end, name in enumerate(("source", "target")):
        places = np.flatnonzero(dataset.is_of_type(dataset.edge_tables[0].between[end])[nodes])
        ends[:, end] = np.append(places, -1)[dataset.ids_at(nodes[places]).get_indexer(table[name])]
    is_shown, is_found = (ends >= 0).all(axis=1) & (table["is_edge"] == 1), table["score"] > 0.5
    found, missed = positions[ends[is_shown & is_found]], positions[ends[is_shown & ~is_found]]
    draw_lines(
        axes, found, colors=BLUE, linewidths=1.6, label="found (score above 0.5)", zorder=1.5
    )
    draw_lines(axes, missed, colors=ORANGE, linewidths=1.6, label="missed", zorder=1.5)
    axes.set_title(f"Held-out links{note}", fontsize=11)
    canvas.legend(loc="outside lower center", ncols=2, frameon=False)
    return canvas


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else label(value, 14)


def gallery(findings: Findings) -> Figure:
    dataset, table = findings.dataset, findings.table
    is_usable = table["prediction"].notna().to_numpy()
    is_tested = is_usable & in_part(table, "test").to_numpy()
    shown = np.flatnonzero(is_tested if is_tested.any() else is_usable)
    shown = np.sort(np.random.default_rng(0).permutation(shown)[:_GALLERY])
    palette = Palette([table["target"], table["prediction"]])
    canvas = Figure((12, 5.5), dpi=110, layout="constrained")
    for place, index in enumerate(shown, 1):
        nodes, row = slice(*dataset.graph_starts[index : index + 2]), table.iloc[index]
        whole = dataset.neighbours[nodes][:, nodes]
        sample, axes = sample_nodes(whole), canvas.add_subplot(2, _GALLERY // 2, place)
        colour = palette(table["prediction"].iloc[[index]])
        draw_network(axes, *arrange(whole[sample][:, sample]), colour)
        answer = f"is {_short(row['target'])}, predicted {_short(row['prediction'])}"
        axes.set_title(f"{label(table.index[index])}\n{answer}", fontsize=9)
    return canvas
