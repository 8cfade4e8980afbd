"""How much of the data validates and tests."""

from pyg_gcn.config.schema import SplitConfig
from pyg_gcn.errors import InputError


def fractions(options: SplitConfig, *, val: float, test: float) -> tuple[float, float]:
    """``split.val`` and ``split.test``, with these defaults."""
    val = val if options.val is None else options.val
    test = test if options.test is None else options.test
    if val + test >= 1:
        raise InputError(f"split.val={val} and split.test={test} leave no training rows. Lower one")
    return val, test
