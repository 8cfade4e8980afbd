"""Makes the same seed give the same model on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from torch.utils import deterministic

_OFF = 0


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Meanwhile torch sums in a fixed order, and warns of an operator that cannot."""
    if device.type != "cuda" or torch.get_deterministic_debug_mode() != _OFF:
        yield
        return
    options = cast(Any, deterministic)  # Its property is unknown to type checkers.
    filled = options.fill_uninitialized_memory
    torch.set_deterministic_debug_mode("warn")
    options.fill_uninitialized_memory = False  # It would cost a launch for each new tensor.
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(_OFF)
        options.fill_uninitialized_memory = filled
