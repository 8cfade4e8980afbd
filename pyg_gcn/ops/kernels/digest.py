"""CPU kernels that hash a graph. Each is a sum of mixed terms, so threads can share it."""

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels import simd
from pyg_gcn.ops.kernels.launch import share, threaded
from pyg_gcn.ops.kernels.random import mix64

_RUN = 128
_AHEAD = 512


@threaded
def content(part: int, parts: int, words: Array, sums: Array) -> None:
    """Writes to each of ``sums`` the hash of one slice of the 64-bit words."""
    for index in range(*share(len(sums), part, parts)):
        total = np.uint64(0)
        first, stop = share(len(words), index, len(sums))
        for start in range(first, stop, _RUN):
            for at in range(0, _RUN, 8):
                simd.prefetch_once(words, start + _AHEAD + at)
            for i in range(np.uint64(start), np.uint64(min(start + _RUN, stop))):
                total += mix64(words[i], np.int64(i))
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
