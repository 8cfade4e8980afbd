"""How a score would vary with other test rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import pdtr

from pyg_gcn.data.arrays import Floats, Ints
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


def resampled(
    methods: Mapping[str, Answers], scores: Mapping[str, Scores], name: str
) -> dict[str, Floats]:
    """Each method's score of this name, on the same Poisson bootstrap samples of the test rows.

    Of a large test set only a part is drawn from, and the spread is scaled to the whole.
    """
    first = next(iter(methods.values()))
    units, limit = first.units(name), _MAX_VALUES // first.objective.width
    used = some_rows(len(units), int(np.clip(limit, _MIN_ROWS, _MAX_ROWS)))
    counts = np.column_stack([np.ones(len(used)), _counts(units[used])])
    found = {}
    for method, answers in methods.items():
        if name in scores[method]:
            samples = answers.of_samples(name, used, counts)
            deviations = (samples[1:] - samples[0]) * np.sqrt(len(used) / len(units))
            found[method] = scores[method][name] + deviations
    return found
