"""CPU kernels that hash a graph. Each is a sum of mixed terms, so threads can share it."""

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels import simd
from pyg_gcn.ops.kernels.launch import helper, share, threaded
from pyg_gcn.ops.kernels.random import mix64

_RUN = 128
_AHEAD = 512
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)
_KEYS = np.random.default_rng(0).integers(1 << 32, size=(4, _RUN), dtype=np.uint64)


@helper
def _keyed_product(word: np.uint64, low_key: np.uint64, high_key: np.uint64) -> np.uint64:
    """A term of NH, the hash in UMAC. Two runs' sums of them agree by chance once in 2**32."""
    return ((word + low_key) & _LOW_HALF) * (((word >> _HALF) + high_key) & _LOW_HALF)


@threaded
def content(part: int, parts: int, words: Array, sums: Array) -> None:
    """Writes to each of ``sums`` the hash of one slice of the 64-bit words."""
    for index in range(*share(len(sums), part, parts)):
        total = np.uint64(0)
        first, stop = share(len(words), index, len(sums))
        for start in range(first, stop, _RUN):
            for at in range(0, _RUN, 8):
                simd.prefetch_once(words, start + _AHEAD + at)
            # AVX2 cannot multiply 64-bit numbers, so only these two sums are mixed in full.
            one = other = np.uint64(0)
            for i in range(np.uint64(min(_RUN, stop - start))):
                word = np.uint64(words[np.uint64(start) + i])
                one += _keyed_product(word, _KEYS[0, i], _KEYS[1, i])
                other += _keyed_product(word, _KEYS[2, i], _KEYS[3, i])
            total += mix64(mix64(one, start) + other, 0)
        sums[index] = total


@threaded
def asymmetry(part: int, parts: int, rowptr: Array, col: Array, bits: Array, sums: Array) -> None:
    """Hashes each entry and takes away its mirror image, so a symmetric matrix sums to 0."""
    size = len(rowptr) - 1
    for index in range(*share(len(sums), part, parts)):
        total = np.uint64(0)
        for row in range(*share(size, index, len(sums))):
            for entry in range(np.uint64(rowptr[row]), np.uint64(rowptr[row + 1])):
                other, value = np.int64(col[entry]), mix64(bits[entry], 0)
                total += mix64(value, row * size + other) - mix64(value, other * size + row)
        sums[index] = total
