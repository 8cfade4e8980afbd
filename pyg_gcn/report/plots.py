"""The embedding, the curves, and where the model errs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyg_gcn.data.arrays import Bools, Floats
from pyg_gcn.report.findings import Findings
from pyg_gcn.report.networks import MAX_NAMED_NODES
from pyg_gcn.report.sample import some_rows
from pyg_gcn.report.style import BLUE, ORANGE, Colouring, Palette, class_order, figure, label

MAX_POINTS = 5000
_MAX_CURVES = 20
_MAX_WRITTEN_COUNTS = 100
_CURVE_POINTS = 4000
_MAX_CONFUSED_CLASSES = 50


def _principal_plane(vectors: Floats) -> Floats:
    if vectors.shape[1] <= 2:
        return np.pad(vectors, [(0, 0), (0, 2 - vectors.shape[1])])
    centred = vectors - vectors.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]


def draw_embedding(embeddings: pd.DataFrame, colouring: Colouring) -> Figure:
    meaning, values, palette = colouring
    rows = some_rows(len(values), MAX_POINTS)
    rows = rows[embeddings.iloc[rows, -1].notna()]
    vectors = embeddings.iloc[rows].drop(columns="type", errors="ignore")
    points, is_small = _principal_plane(vectors.to_numpy(np.float64)), len(rows) <= MAX_NAMED_NODES
    canvas, (axes,) = figure(7.5, 5.5)
    colours, size = palette(values.iloc[rows]), 90 if is_small else 10
    axes.scatter(points[:, 0], points[:, 1], c=colours, s=size, linewidths=0, alpha=0.85)
    if is_small:
        for point, name, row in zip(points, vectors.index, rows, strict=True):
            text = label(name, 14, number=row + 1)
            axes.annotate(text, point, (5, 4), textcoords="offset points", fontsize=8)
    note = f", a sample of {MAX_POINTS:,}" if len(values) > MAX_POINTS else ""
    axes.set_title(f"Embedding by {meaning} (principal components{note})", fontsize=11)
    palette.add_key(canvas)
    return canvas


def _draw_runs(axes: Axes, runs: list[list[float]], colour: str, name: str | None) -> None:
    """The first run in full colour, and the others faintly."""
    for run, values in enumerate(runs[:_MAX_CURVES]):
        if values:
            axes.plot(
                np.arange(1, len(values) + 1),
                values,
                color=colour,
                alpha=0.15 if run else 1,
                linewidth=1.2,
                label=None if run else name,
                marker="." if len(values) < 3 else "",
            )


def draw_curves(findings: Findings) -> Figure:
    runs = findings.progress
    has_score = bool(runs[0].val_score) and findings.criterion != "loss"
    canvas, panels = figure(12, 3.8, 2) if has_score else figure(7.5, 3.8)
    _draw_runs(panels[0], [run.train_loss for run in runs], BLUE, "training")
    _draw_runs(panels[0], [run.val_loss for run in runs], ORANGE, "validation")
    if has_score:
        _draw_runs(panels[1], [run.val_score for run in runs], ORANGE, None)
    for axes, name in zip(panels, ("loss", f"validation {findings.criterion}"), strict=False):
        kept = runs[0].best_epoch
        axes.axvline(kept, color="black", linestyle=":", linewidth=1, label="epoch kept")
        axes.set(xlabel="epoch", ylabel=name)
    panels[0].legend(frameon=False)
    return canvas


def draw_residuals(rows: pd.DataFrame) -> Figure:
    rows = rows.iloc[some_rows(len(rows), MAX_POINTS)]
    canvas, (left, right) = figure(12, 4.5, 2)
    left.scatter(rows["target"], rows["prediction"], s=12, alpha=0.6, linewidths=0)
    middle = rows["target"].mean()
    left.axline((middle, middle), slope=1, color="black", linewidth=1)
    left.set(xlabel="actual", ylabel="predicted")
    right.hist(rows["prediction"] - rows["target"], bins=30)
    right.set(xlabel="predicted minus actual", ylabel="rows")
    return canvas


def draw_precision_and_recall(chance: Floats, is_positive: Bools, is_flagged: Bools) -> Figure:
    order = np.argsort(-chance, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(chance[order]) != 0, True))  # Ties are taken together.
    hits = is_positive[order].cumsum()[ends]
    shown = np.flatnonzero(np.diff(hits, prepend=0))
    shown = shown[:: 1 + len(shown) // _CURVE_POINTS]
    canvas, (axes,) = figure(7.5, 4.2)
    axes.step(
        (hits / hits[-1])[shown],
        (hits / (ends + 1))[shown],
        ".-" if len(shown) < 50 else "-",
        where="pre",
        color=BLUE,
    )
    axes.axhline(is_positive.mean(), color="grey", linestyle=":", label="picking at random")
    if is_flagged.any():
        found = (is_flagged & is_positive).sum()
        point = found / hits[-1], found / is_flagged.sum()
        axes.plot(*point, "o", color=ORANGE, label=f"the {is_flagged.sum():,} that it flags")
    axes.set(xlim=(0, 1.02), ylim=(0, 1.03))
    axes.set(xlabel="recall: the share of the positives found", ylabel="precision: the share right")
    axes.legend(frameon=False)
    return canvas


def draw_confusion(rows: pd.DataFrame, palette: Palette) -> Figure:
    cells = rows.groupby(["target", "prediction"]).size()
    totals = pd.concat([cells.droplevel(0), cells.droplevel(1)]).groupby(level=0).sum()
    names = sorted(totals.nlargest(_MAX_CONFUSED_CLASSES).index, key=class_order)
    table = cells.reindex(pd.MultiIndex.from_product([names, names]), fill_value=0)
    counts = table.to_numpy(np.int64).reshape(len(names), -1)
    side, size = min(10.0, 3.5 + 0.25 * len(names)), 9 if len(names) < 20 else 7
    canvas, (axes,) = figure(side + 0.5, side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    largest = np.argsort(-counts, axis=None)[: min(np.count_nonzero(counts), _MAX_WRITTEN_COUNTS)]
    for row, column in zip(*np.unravel_index(largest, counts.shape), strict=True):
        colour = "white" if shares[row, column] > 0.6 else "black"
        count = str(counts[row, column])
        axes.text(
            column,
            row,
            count,
            ha="center",
            va="center",
            fontsize=size,
            color=colour,
            in_layout=False,
        )
    texts = [palette.label(name, 18) for name in names]
    rotation = 90 if max(map(len, texts)) > 3 else 0
    axes.set_xticks(range(len(names)), texts, rotation=rotation, fontsize=size)
    axes.set_yticks(range(len(names)), texts, fontsize=size)
    axes.set(xlabel="predicted", ylabel="actual")
    return canvas
