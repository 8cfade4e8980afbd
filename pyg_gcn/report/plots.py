"""The embedding, the curves, and where the model errs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pyg_gcn.report.findings import Findings
from pyg_gcn.report.networks import MAX_NAMED_NODES
from pyg_gcn.report.style import BLUE, ORANGE, Palette, class_order, figure, label

MAX_POINTS = 5000
_MAX_CONFUSED_CLASSES = 50


def _some(count: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, MAX_POINTS), replace=False)


def _principal_plane(vectors: np.ndarray) -> np.ndarray:
    if vectors.shape[1] <= 2:
        return np.pad(vectors, [(0, 0), (0, 2 - vectors.shape[1])])
    centred = vectors - vectors.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]


def draw_embedding(findings: Findings) -> Figure:
    rows = _some(len(findings.embeddings))
    rows = rows[findings.embeddings.iloc[rows, 0].notna()]
    vectors = findings.embeddings.iloc[rows]
    points, is_small = _principal_plane(vectors.to_numpy(np.float64)), len(rows) <= MAX_NAMED_NODES
    if findings.is_links:
        meaning, values = (
            "degree",
            pd.Series(np.diff(findings.graph.neighbours.indptr).astype(float)),
        )
        palette = Palette([values])
    else:
        meaning, values = "label", findings.table["target"]
        palette = Palette([values, findings.table["prediction"]])
    canvas, axes = figure(7.5, 5.5)
    axes.scatter(
        *points.T, c=palette(values.iloc[rows]), s=90 if is_small else 10, linewidths=0, alpha=0.85
    )
    for point, name in zip(points, vectors.index, strict=True) if is_small else ():
        axes.annotate(label(name, 14), point, (5, 4), textcoords="offset points", fontsize=8)
    note = f", a sample of {MAX_POINTS:,}" if len(findings.embeddings) > MAX_POINTS else ""
    axes.set_title(f"Embedding by {meaning} (principal components{note})", fontsize=11)
    palette.add_key(canvas)
    return canvas


def draw_curves(findings: Findings) -> Figure:
    has_score = bool(findings.curves[0]["val_score"]) and findings.criterion != "loss"
    canvas, panels = figure(12 if has_score else 7.5, 3.8, 1 + has_score)
    panels = np.atleast_1d(panels)
    series: list[tuple[Any, str, str, str | None]] = [
        (panels[0], "train_loss", BLUE, "training"),
        (panels[0], "val_loss", ORANGE, "validation"),
    ]
    series += [(panels[-1], "val_score", ORANGE, None)] * has_score
    for run, curves in enumerate(findings.curves[:20]):
        for axes, key, colour, name in (entry for entry in series if curves[entry[1]]):
            epochs = np.arange(1, len(curves[key]) + 1)
            axes.plot(
                epochs,
                curves[key],
                color=colour,
                alpha=0.15 if run else 1,
                linewidth=1.2,
                label=None if run else name,
                marker="." if len(epochs) < 3 else "",
            )
    for axes, name in zip(panels, ("loss", f"validation {findings.criterion}"), strict=False):
        axes.axvline(
            findings.curves[0]["best_epoch"],
            color="black",
            linestyle=":",
            linewidth=1,
            label="epoch kept",
        )
        axes.set(xlabel="epoch", ylabel=name)
    panels[0].legend(frameon=False)
    return canvas


def draw_residuals(rows: pd.DataFrame) -> Figure:
    rows = rows.iloc[_some(len(rows))]
    canvas, (left, right) = figure(12, 4.5, 2)
    left.scatter(rows["target"], rows["prediction"], s=12, alpha=0.6, linewidths=0)
    left.axline((rows["target"].mean(),) * 2, slope=1, color="black", linewidth=1)
    left.set(xlabel="actual", ylabel="predicted")
    right.hist(rows["prediction"] - rows["target"], bins=30)
    right.set(xlabel="predicted minus actual", ylabel="rows")
    return canvas


def draw_confusion(rows: pd.DataFrame) -> Figure:
    names = list(
        pd.concat([rows["target"], rows["prediction"]]).value_counts().index[:_MAX_CONFUSED_CLASSES]
    )
    names.sort(key=class_order)
    counts = (
        rows.groupby(["target", "prediction"])
        .size()
        .unstack(fill_value=0)
        .reindex(index=names, columns=names, fill_value=0)
        .to_numpy()
    )
    side, size = min(10.0, 3.5 + 0.25 * len(names)), 9 if len(names) < 20 else 7
    canvas, axes = figure(side + 0.5, side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*counts.nonzero(), strict=True):
        axes.text(
            column,
            row,
            counts[row, column],
            ha="center",
            va="center",
            fontsize=size,
            color="white" if shares[row, column] > 0.6 else "black",
        )
    texts = [label(name or "(none)", 18) for name in names]
    axes.set_xticks(
        range(len(names)), texts, rotation=90 if max(map(len, texts)) > 3 else 0, fontsize=size
    )
    axes.set_yticks(range(len(names)), texts, fontsize=size)
    axes.set(xlabel="predicted", ylabel="actual")
    return canvas
