"""The counter-based generator behind dropout masks and neighbour samples."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pyg_gcn.ops.kernels.launch import helper


@helper
def mix64(seed: int, counter: int) -> np.uint64:
    """The ``counter``-th output of Steele, Lea and Flood's SplitMix64."""
    bits = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@intrinsic
def mix32(_: Any, key: Any, position: Any) -> Any:
    """A hash in 32-bit steps, of which a register holds twice as many. numba would widen each."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, (whole_key, place) = ir.IntType(32), arguments
        low = builder.trunc(whole_key, word)
        high = builder.trunc(builder.lshr(whole_key, whole_key.type(32)), word)
        bits = builder.add(builder.mul(builder.trunc(place, word), word(0x9E3779B1)), low)
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, word(16))), word(0x7FEB352D))
        bits = builder.xor(bits, high)
        return builder.mul(builder.xor(bits, builder.lshr(bits, word(15))), word(0x846CA68B))

    return types.uint32(types.uint64, types.intp), emit
