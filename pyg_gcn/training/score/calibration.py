"""Temperature scaling, after Guo et al. 2017."""

from collections.abc import Callable
from functools import cache

import numpy as np
from torch import Tensor

MIN_ROWS = 50
_MAX_ROWS = 20_000
_TOLERANCE = 0.005


def best_temperature(loss: Callable[[Tensor, Tensor], Tensor], out: Tensor, y: Tensor) -> float:
    """The one with the lowest loss on these rows, if there are enough."""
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
