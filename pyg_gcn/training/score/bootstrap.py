"""How a score would vary with other test rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import pdtr

from pyg_gcn.data.arrays import Bools, Floats, Ints
from pyg_gcn.training.score.held_out import Answers
from pyg_gcn.training.score.learners import some_rows
from pyg_gcn.training.score.metrics import Scores

_SAMPLES = 400
_MAX_ROWS = 20_000
_MAX_VALUES = 1 << 19
_MIN_ROWS = 1000
_POISSON = pdtr(np.arange(12), 1)


def _counts(rows: Ints) -> Floats:
    """A row's counts follow from its number, so runs that share it draw it together."""
    draws = rows.astype(np.int64)[:, None] * _SAMPLES + np.arange(_SAMPLES)
    uniform = pd.util.hash_array(draws.ravel() + 1).reshape(draws.shape) / 2.0**64
    return np.searchsorted(_POISSON, uniform).astype(np.float64)


def _drawn(units: Ints, is_telling: Bools, limit: int) -> tuple[Ints, Floats]:
    """Some positions among the units, and their counts: as they are, then in each sample.

    Of a large test set, one row stands for several of its group, with the spread of their sum.
    """
    used, counts = [], []
    for group in (np.flatnonzero(is_telling), np.flatnonzero(~is_telling)):
        used.append(group[some_rows(len(group), limit)])
        weight = len(group) / max(len(used[-1]), 1)
        draws = np.column_stack([np.ones(len(used[-1])), _counts(units[used[-1]])])
        counts.append(weight + np.sqrt(weight) * (draws - 1))
    return np.concatenate(used), np.concatenate(counts)


def resampled(
    methods: Mapping[str, Answers], scores: Mapping[str, Scores], name: str
) -> dict[str, Floats]:
    """Each method's score of this name, on the same Poisson bootstrap samples of the test rows."""
    first = next(iter(methods.values()))
    limit = int(np.clip(_MAX_VALUES // first.objective.width, _MIN_ROWS, _MAX_ROWS))
    is_telling = np.any([answers.is_telling(name) for answers in methods.values()], axis=0)
    used, counts = _drawn(first.units(name), np.asarray(is_telling), limit)
    found = {}
    for method, answers in methods.items():
        if name in scores[method]:
            samples = answers.of_samples(name, used, counts)
            found[method] = scores[method][name] + samples[1:] - samples[0]
    return found
