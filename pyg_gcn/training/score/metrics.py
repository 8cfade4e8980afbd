"""Scores. In NumPy, as every epoch needs one. The tests hold them to scikit-learn's."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pyg_gcn.data.labels import Target

Scores = dict[str, Any]
Measure = Callable[[np.ndarray, np.ndarray], float]

HITS_AT = (10, 20, 50, 100)
_MAX_RANKED_VALUES = 1 << 24


def _counts_by_score(score: np.ndarray, is_positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positives and negatives at each distinct score, highest first."""
    distinct, place = np.unique(-score, return_inverse=True)
    positives = np.bincount(place, is_positive, len(distinct))
    return positives, np.bincount(place, minlength=len(distinct)) - positives


def roc_auc(score: np.ndarray, is_positive: np.ndarray) -> float:
    positives, negatives = _counts_by_score(score, is_positive)
    return float(
        negatives @ (positives.cumsum() - positives / 2) / (positives.sum() * negatives.sum())
    )


def average_precision(score: np.ndarray, is_positive: np.ndarray) -> float:
    positives, negatives = _counts_by_score(score, is_positive)
    return float(
        positives @ (positives.cumsum() / (positives + negatives).cumsum()) / positives.sum()
    )


def _mean_over_columns(measure: Measure, score: np.ndarray, truth: np.ndarray) -> float | None:
    """Leaves out gaps, and columns that are all yes or all no."""
    found = []
    for column, actual in zip(score.T, truth.T, strict=True):
        known = ~np.isnan(actual)
        if 0 < actual[known].sum() < known.sum():
            found.append(measure(column[known], actual[known] == 1))
    return float(np.mean(found)) if found else None


def ranking_score(
    measure: Measure, target: Target, values: np.ndarray, y: np.ndarray
) -> float | None:
    """For two classes that of the second, and for more the mean of each against the rest."""
    if target.kind == "class":
        step = 1 + values.size // _MAX_RANKED_VALUES if target.width > 2 else 1
        columns = np.arange(target.width == 2, target.width)
        values, y = values[::step, columns], (y[::step, None] == columns).astype(np.float32)
    return _mean_over_columns(measure, values, y)


def accuracy(target: Target, values: np.ndarray, y: np.ndarray) -> float:
    if target.kind == "class":
        return float((values.argmax(1) == y).mean())
    return float(((values > 0.5) == y)[~np.isnan(y)].mean())


def _class_scores(target: Target, values: np.ndarray, y: np.ndarray) -> Scores:
    if target.kind == "class":
        guess, size = values.argmax(1), max(target.width, y.max() + 1)
        hits, guessed, support = (np.bincount(v, minlength=size) for v in (y[guess == y], guess, y))
    else:
        is_yes = (values > 0.5) & ~np.isnan(y)
        hits, guessed, support = (v.sum(0) for v in (is_yes & (y == 1), is_yes, y == 1))
    f1 = 2 * hits / np.maximum(guessed + support, 1)
    occurs = guessed + support > 0
    per_class = {
        name: {
            "precision": float(hits[i] / max(guessed[i], 1)),
            "recall": float(hits[i] / max(support[i], 1)),
            "f1": float(f1[i]),
            "support": int(support[i]),
        }
        for i, name in enumerate(target.classes or target.columns)
        if occurs[i]
    }
    return {
        "accuracy": accuracy(target, values, y),
        "macro_f1": float(f1[occurs].mean()) if occurs.any() else None,
        "roc_auc": ranking_score(roc_auc, target, values, y),
        "average_precision": ranking_score(average_precision, target, values, y)
        if target.kind == "flags" or target.width == 2
        else None,
        "per_class": per_class,
    }


def _number_scores(target: Target, values: np.ndarray, y: np.ndarray) -> Scores:
    columns = {}
    for name, guess, actual in zip(
        target.columns, values.T, (y * target.scale + target.mean).T, strict=True
    ):
        if (known := ~np.isnan(actual)).any():
            error, variance = (guess - actual)[known], actual[known].var()
            columns[name] = {
                "rmse": float(np.sqrt(np.mean(error**2))),
                "mae": float(np.abs(error).mean()),
            }
            columns[name] |= {"r2": float(1 - np.mean(error**2) / variance)} if variance > 0 else {}
    return summarise(list(columns.values()), np.mean) | (
        {"per_target": columns} if target.width > 1 else {}
    )


def scores(target: Target, values: np.ndarray, y: np.ndarray) -> Scores:
    """``values`` are probabilities or numbers in the user's units, and ``y`` is encoded."""
    if not len(y):
        return {}
    found = (_number_scores if target.kind == "number" else _class_scores)(target, values, y)
    return {name: value for name, value in found.items() if value is not None}


def link_scores(score: np.ndarray, is_edge: np.ndarray) -> Scores:
    """Hits@K is the share of edges that outscore the K-th highest non-edge."""
    if is_edge.all() or not is_edge.any():
        return {}
    rivals = np.sort(score[~is_edge])[::-1]
    hits = {
        f"hits@{k}": float((score[is_edge] > rivals[k - 1]).mean())
        for k in HITS_AT
        if k <= len(rivals)
    }
    return {
        "roc_auc": roc_auc(score, is_edge),
        "average_precision": average_precision(score, is_edge),
    } | hits


def summarise(runs: Sequence[Scores], statistic: Callable[[list[float]], Any]) -> Scores:
    """A statistic of each score, at any depth, over the runs that have it."""
    summary = {}
    for name in dict.fromkeys(name for run in runs for name in run):
        values = [run[name] for run in runs if name in run]
        summary[name] = (
            summarise(values, statistic)
            if isinstance(values[0], dict)
            else float(statistic(values))
        )
    return summary
