"""CPU kernels over a CSR matrix."""

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels import simd
from pyg_gcn.ops.kernels.launch import helper, threaded

_PREFETCH_DISTANCE = 16
_ROW_COST = 4  # Starting and writing a row takes about as long as this many entries.


@helper
def _first_row(rowptr: Array, part: int, parts: int) -> int:
    """Where a worker starts when the work is split by entries, so that hubs balance."""
    low, high = 0, rowptr.size - 1
    goal = (rowptr[high] + _ROW_COST * high) * part // parts
    while low < high:
        middle = (low + high) // 2
        if rowptr[middle] + _ROW_COST * middle < goal:
            low = middle + 1
        else:
            high = middle
    return low


@threaded
def multiply(
    part: int,
    parts: int,
    rowptr: Array,
    col: Array,
    value: Array,
    x: Array,
    bias: Array,
    out: Array,
    column: int,
) -> None:
    """Writes ``A @ x + bias`` into the columns of ``out`` from ``column`` on."""
    width, last = x.shape[1], col.size - 1

    def sum_columns(zero, row, start, count, masked):  # type: ignore[no-untyped-def]
        total = simd.load_first(zero, bias, column + start, count)
        target = row * out.shape[1] + column + start
        simd.prefetch(zero, out, target + 4 * out.shape[1])
        for entry in range(rowptr[row], rowptr[row + 1]):
            ahead = col[np.uint64(min(entry + _PREFETCH_DISTANCE, last))]
            simd.prefetch(zero, x, ahead * width + start)
            offset = col[np.uint64(entry)] * width + start
            source = (
                simd.load_first(zero, x, offset, count) if masked else simd.load(zero, x, offset)
            )
            total = simd.add_scaled(total, value, entry, source)
        simd.store(total, out, target, count)

    for row in range(_first_row(rowptr, part, parts), _first_row(rowptr, part + 1, parts)):
        start = 0
        while width - start >= 64:
            sum_columns(simd.zeros(x, 64), row, start, 64, False)
            start += 64
        if width - start >= 32:
            sum_columns(simd.zeros(x, 32), row, start, 32, False)
            start += 32
        if width - start >= 16:
            sum_columns(simd.zeros(x, 16), row, start, 16, False)
            start += 16
        if width - start > 8:
            sum_columns(simd.zeros(x, 16), row, start, width - start, True)
        elif width > start:
            sum_columns(simd.zeros(x, 8), row, start, width - start, True)


@threaded
def sampled_dot(
    part: int, parts: int, rowptr: Array, col: Array, left: Array, right: Array, out: Array
) -> None:
    """``out[entry] = left[row] · right[col[entry]]``."""
    for row in range(_first_row(rowptr, part, parts), _first_row(rowptr, part + 1, parts)):
        for entry in range(rowptr[row], rowptr[row + 1]):
            source = np.uint64(col[entry])
            total = out.dtype.type(0)
            for column in range(left.shape[1]):
                total += left[row, column] * right[source, column]
            out[entry] = total
