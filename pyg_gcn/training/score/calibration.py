"""Temperature scaling, after Guo et al. 2017."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

MIN_ROWS = 50
_MAX_ROWS = 20_000


def best_temperature(loss: Callable[[Tensor, Tensor], Tensor], out: Tensor, y: Tensor) -> float:
    """The one with the lowest loss on these rows, if there are enough."""
    if len(y) < MIN_ROWS:
        return 1.0
    from scipy.optimize import minimize_scalar

    step = 1 + len(y) // _MAX_ROWS
    out, y = out[::step].double(), y[::step]
    if y.is_floating_point():
        y = y.double()
    found = minimize_scalar(
        lambda log: float(loss(out / np.exp(log), y)), bounds=(-2, 3), options={"xatol": 0.01}
    )
    return round(float(np.exp(found.x)), 3)
