"""What validation rows say of a model's certainty."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import expit
from torch import Tensor

from pyg_gcn.data.arrays import Bools, Floats

MIN_ROWS = 50
_MAX_ROWS = 20_000
_TOLERANCE = 0.005
_MIN_SLOPE = 0.05
_PULLS = np.array([1, 0.01])  # On the slope and on the shift.
_NEWTON_STEPS = 50
COVERAGE = 0.9


def best_temperature(loss: Callable[[Tensor, Tensor], Tensor], out: Tensor, y: Tensor) -> float:
    """The one with the lowest loss on these rows, if there are enough (Guo et al. 2017)."""
    if len(y) < MIN_ROWS:
        return 1.0
    step = 1 + len(y) // _MAX_ROWS
    out, y = out[::step].double(), y[::step]
    if y.is_floating_point():
        y = y.double()
    # The loss has one minimum. Importing scipy.optimize would take longer than the search.
    at = cache(lambda log: float(loss(out / np.exp(log), y)))
    best, reach = 0.5, 1.25  # The logarithm lies between -2 and 3.
    while reach > _TOLERANCE:
        best = min((best, best - reach, best + reach), key=at)
        reach /= 2
    return round(float(np.exp(best)), 3)


def slope_and_shift(logits: Floats, is_yes: Bools) -> tuple[float, float]:
    """Platt scaling. A weak pull towards no change keeps it finite. It never flips the order."""
    x, start = np.column_stack([logits, np.ones(len(logits))]), np.array([1.0, 0.0])

    def loss(weights: Floats) -> float:
        scaled = x @ weights
        return (
            np.logaddexp(0, scaled).sum()
            - scaled @ is_yes
            + _PULLS @ np.square(weights - start) / 2
        )

    weights = start
    for _ in range(_NEWTON_STEPS):
        p = expit(x @ weights)
        gradient = x.T @ (p - is_yes) + _PULLS * (weights - start)
        step = np.linalg.solve((x.T * p * (1 - p)) @ x + np.diag(_PULLS), gradient)
        if weights[0] - step[0] < _MIN_SLOPE:  # The shift alone goes on.
            step = np.array(
                [weights[0] - _MIN_SLOPE, gradient[1] / ((p * (1 - p)).sum() + _PULLS[1])]
            )
        best = min((weights - step * share for share in (0, 1, 0.3, 0.1, 0.01)), key=loss)
        if np.abs(best - weights).max() < 1e-6:
            break
        weights = best
    return float(weights[0]), float(weights[1])


def margin(errors: Floats) -> float | None:
    """What a new error stays within, 9 times in 10 (split conformal). It takes 9 errors."""
    sizes = np.sort(np.abs(errors[~np.isnan(errors)]))
    rank = math.ceil(COVERAGE * (len(sizes) + 1))
    return float(sizes[rank - 1]) if rank <= len(sizes) else None
