"""The counter-based generator behind dropout masks and neighbour samples."""

import numpy as np

from pyg_gcn.ops.kernels.launch import helper


@helper
def mix64(seed: int, counter: int) -> np.uint64:
    """The ``counter``-th output of Steele, Lea and Flood's SplitMix64."""
    bits = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
