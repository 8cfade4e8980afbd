"""Scores. In NumPy, as every epoch needs one. The tests hold them to scikit-learn's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pyg_gcn.data.arrays import Array, Bools, Floats, Ints

Scores = dict[str, Any]  # Numbers, or further scores by class or by target.
Measure = Callable[[Floats, Bools], float]

HITS_AT = (10, 20, 50, 100)


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool = True

    def beats(self, own: float, other: float) -> bool:
        return own > other if self.higher_is_better else own < other


def _counts_by_score(score: Floats, is_positive: Bools) -> tuple[Array, Array]:
    """Positives and negatives at each distinct score, highest first."""
    distinct, place = np.unique(-score, return_inverse=True)
    positives = np.bincount(place, is_positive, len(distinct))
    return positives, np.bincount(place, minlength=len(distinct)) - positives


def roc_auc(score: Floats, is_positive: Bools) -> float:
    positives, negatives = _counts_by_score(score, is_positive)
    ranked_right = negatives @ (positives.cumsum() - positives / 2)
    return float(ranked_right / (positives.sum() * negatives.sum()))


def average_precision(score: Floats, is_positive: Bools) -> float:
    positives, negatives = _counts_by_score(score, is_positive)
    precision = positives.cumsum() / (positives + negatives).cumsum()
    return float(positives @ precision / positives.sum())


def mean_over_columns(measure: Measure, score: Floats, truth: Array) -> float | None:
    """Leaves out gaps, and columns that are all yes or all no."""
    found = []
    for column, actual in zip(score.T, truth.T, strict=True):
        known = ~np.isnan(actual)
        if 0 < actual[known].sum() < known.sum():
            found.append(measure(column[known], actual[known] == 1))
    return float(np.mean(found)) if found else None


class ClassCounts(NamedTuple):
    """The counts may go on past the names, for classes that the model does not know."""

    names: Sequence[str]
    hits: Ints
    guessed: Ints
    support: Ints


def class_scores(
    counts: ClassCounts, *, accuracy: float, roc_auc: float | None, average_precision: float | None
) -> Scores:
    names, hits, guessed, support = counts
    f1, occurs = 2 * hits / np.maximum(guessed + support, 1), guessed + support > 0
    per_class = {
        name: {
            "precision": float(hits[i] / max(guessed[i], 1)),
            "recall": float(hits[i] / max(support[i], 1)),
            "f1": float(f1[i]),
            "support": int(support[i]),
        }
        for i, name in enumerate(names)
        if occurs[i]
    }
    found = {
        "accuracy": accuracy,
        "macro_f1": float(f1[occurs].mean()) if occurs.any() else None,
        "roc_auc": roc_auc,
        "average_precision": average_precision,
        "per_class": per_class,
    }
    return {name: value for name, value in found.items() if value is not None}


def number_scores(guess: Floats, actual: Floats) -> Scores:
    squared, variance = np.mean((guess - actual) ** 2), actual.var()
    found = {"rmse": float(np.sqrt(squared)), "mae": float(np.abs(guess - actual).mean())}
    if variance > 0:
        found["r2"] = float(1 - squared / variance)
    return found


def link_scores(score: Floats, is_edge: Bools) -> Scores:
    """Hits@K is the share of edges that outscore the K-th highest non-edge."""
    if is_edge.all() or not is_edge.any():
        return {}
    found = {
        "roc_auc": roc_auc(score, is_edge),
        "average_precision": average_precision(score, is_edge),
    }
    rivals = np.sort(score[~is_edge])[::-1]
    for k in HITS_AT:
        if k <= len(rivals):
            found[f"hits@{k}"] = float((score[is_edge] > rivals[k - 1]).mean())
    return found


def plain_scores(scores: Scores) -> dict[str, float]:
    """Without those by class or by target."""
    return {name: value for name, value in scores.items() if not isinstance(value, dict)}


def summarise(runs: Sequence[Scores], statistic: Callable[[list[float]], Any]) -> Scores:
    """A statistic of each score, at any depth, over the runs that have it."""
    summary: Scores = {}
    for name in dict.fromkeys(name for run in runs for name in run):
        values = [run[name] for run in runs if name in run]
        if isinstance(values[0], dict):
            summary[name] = summarise(values, statistic)
        else:
            summary[name] = float(statistic(values))
    return summary
