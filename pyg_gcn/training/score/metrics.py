"""Scores. In NumPy, as every epoch needs one. The tests hold them to scikit-learn's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from pyg_gcn.data.arrays import Array, Bools, Floats, Ints

Scores = dict[str, Any]  # Numbers, or further scores by class or by target.
Measure = Callable[[Floats, Bools], float]

HITS_AT = (10, 20, 50, 100)
PRECISION_AT = (10, 50, 100)


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool = True

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


def _counts_by_score(score: Floats, is_positive: Bools) -> tuple[Array, Array]:
    """Positives and negatives at each distinct score, highest first."""
    distinct, place = np.unique(-score, return_inverse=True)
    positives = np.bincount(place, is_positive, len(distinct))
    return positives, np.bincount(place, minlength=len(distinct)) - positives


def _auc_of_counts(positives: Array, negatives: Array) -> Array:
    ranked_right = (negatives * (positives.cumsum(0) - positives / 2)).sum(0)
    return ranked_right / (positives.sum(0) * negatives.sum(0))


def _precision_of_counts(positives: Array, negatives: Array) -> Array:
    precision = positives.cumsum(0) / np.maximum((positives + negatives).cumsum(0), 1)
    return (positives * precision).sum(0) / positives.sum(0)


def roc_auc(score: Floats, is_positive: Bools) -> float:
    return float(_auc_of_counts(*_counts_by_score(score, is_positive)))


def average_precision(score: Floats, is_positive: Bools) -> float:
    return float(_precision_of_counts(*_counts_by_score(score, is_positive)))


def precision_at(score: Floats, is_positive: Bools) -> dict[str, float]:
    """The share of positives among the highest scores. Rows that tie count in proportion."""
    positives, negatives = (np.append(0, c).cumsum() for c in _counts_by_score(score, is_positive))
    sizes = [k for k in PRECISION_AT if k <= len(score)]
    return {
        f"precision@{k}": float(np.interp(k, positives + negatives, positives) / k) for k in sizes
    }


def ranking_of_samples(name: str, score: Floats, truth: Array, counts: Floats) -> Floats:
    """ROC AUC or average precision, as ``mean_over_columns`` has it, for each column of ``counts``.

    Those say how often each row was drawn.
    """
    of_counts, found = {"roc_auc": _auc_of_counts, "average_precision": _precision_of_counts}, []
    for column, actual in zip(score.T, truth.T, strict=True):
        places = np.unique(-column, return_inverse=True)[1], np.arange(len(column))
        positives, negatives = (sp.csr_array((actual == y, places)) @ counts for y in (1, 0))
        with np.errstate(invalid="ignore"):
            found.append(of_counts[name](positives, negatives))
    return np.ma.masked_invalid(found).mean(axis=0).filled(np.nan)


def mean_of_samples(values: Array, counts: Floats) -> Floats:
    """The mean of the values, gaps aside, for each column of ``counts``."""
    values = values.reshape(len(values), -1).astype(np.float64)
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=1) @ counts / ((~np.isnan(values)).sum(axis=1) @ counts)


def best_threshold(score: Floats, is_positive: Bools) -> float:
    """The one with the highest F1, halfway between two scores."""
    positives, negatives = _counts_by_score(score, is_positive)
    f1 = positives.cumsum() / ((positives + negatives).cumsum() + positives.sum())
    levels, best = np.append(np.unique(score)[::-1], 0), int(f1.argmax())
    return float(levels[best] + levels[best + 1]) / 2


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
