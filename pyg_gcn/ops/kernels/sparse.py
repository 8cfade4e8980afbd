"""CPU kernels over a CSR matrix."""

from typing import Any

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels import simd
from pyg_gcn.ops.kernels.launch import helper, share, threaded

_ROW_COST = 4  # Starting and writing a row takes about as long as this many entries.
_PREFETCH_DISTANCE = 64
_NEAR_BYTES = 8 << 20
_NEAR_READS = 32
_BAND_BYTES = 256 << 10  # Half of a small L2 cache.
_BAND_LANES = 64  # Narrower sums lose by it.
_BAND_READS = 4  # Of each row of `x`, by one block of rows.
_BAND_ENTRIES = 64  # In a row, to repay storing and reloading its sum.
_STREAM_DISTANCE = 512
_BLOCK_ROWS = 96


@helper
def first_row(rowptr: Array, other_cost: int, index: int, count: int) -> int:
    """Where one of ``count`` slices starts, when each has the same work, so that hubs balance.

    ``other_cost`` is the caller's own work on a row, counted in entries.
    """
    low, high, row_cost = 0, rowptr.size - 1, _ROW_COST + other_cost
    goal = rowptr[0] + (rowptr[high] - rowptr[0] + row_cost * high) * index // count
    while low < high:
        middle = (low + high) // 2
        if rowptr[middle] + row_cost * middle < goal:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _is_near(col: Array, x: Array) -> bool:
    """Features that fit in the cache, and are read often, are read faster without prefetching."""
    return x.size * x.itemsize <= _NEAR_BYTES and col.size >= _NEAR_READS * len(x)


@helper
def _num_bands(rowptr: Array, x: Array, row_bytes: int) -> int:
    """Into how many parts long rows are cut. All rows add their first part, then their second.

    Where a row's columns are sorted, each part reads one band of ``x``, which stays in the cache.
    """
    entries = rowptr[-1] - rowptr[0]
    if entries < _BAND_READS * len(x):
        return 1
    return max(1, min(len(x) * row_bytes // _BAND_BYTES, entries // len(rowptr) // _BAND_ENTRIES))


@helper
def _sum_columns(
    zero: Any,
    rowptr: Array,
    col: Array,
    value: Array,
    x: Array,
    bias: Array,
    out: Array,
    column: int,
) -> int:
    """Fills one vector's worth of the columns of :func:`sum_rows`, and returns how many."""
    step, count = x.shape[1], len(bias) - column
    lanes, line = simd.lanes(zero), simd.zeros(x, 8)
    start, end = simd.load_row(zero, bias, column, count), min(count, lanes) - 1

    def plus(total, entry):  # type: ignore[no-untyped-def]
        piece = simd.load_row(zero, x, col[np.uint64(entry)] * step + column, count)
        return simd.add_scaled(total, value, entry, piece)

    def fetching_ahead(total, first, stop):  # type: ignore[no-untyped-def]
        for entry in range(first, stop):
            ahead = col[np.uint64(entry + _PREFETCH_DISTANCE)] * step + column
            simd.prefetch(line, x, ahead)
            for at in range(simd.LINE, lanes + simd.LINE, simd.LINE):  # A row may start mid-line.
                simd.prefetch(line, x, ahead + min(at, end))
            total = plus(total, entry)
        return total

    def from_cache(total, first, stop):  # type: ignore[no-untyped-def]
        # A narrow sum leaves the CPU waiting for its last step, so it is split into four. Four
        # wider ones would not fit in the registers.
        if lanes <= simd.LANES:
            second = third = fourth = zero
            while first + 4 <= stop:
                total, second = plus(total, first), plus(second, first + 1)
                third, fourth = plus(third, first + 2), plus(fourth, first + 3)
                first += 4
                simd.prefetch(line, col, first + _STREAM_DISTANCE)
                simd.prefetch(line, value, first + _STREAM_DISTANCE)
            total = simd.add(simd.add(total, second), simd.add(third, fourth))
        for entry in range(first, stop):
            total = plus(total, entry)
        return total

    is_near = _is_near(col, x)
    bands = _num_bands(rowptr, x, lanes * x.itemsize) if lanes >= _BAND_LANES else 1
    for band in range(bands):
        for row in range(len(rowptr) - 1):
            first, stop = np.int64(rowptr[row]), np.int64(rowptr[row + 1])
            target, total = row * out.shape[1] + column, start
            simd.prefetch(zero, out, target + 4 * out.shape[1])
            if bands > 1:
                low, high = share(stop - first, band, bands)
                first, stop = first + low, first + high
                if band > 0:
                    total = simd.load_row(zero, out, target, count)
            if is_near or stop + _PREFETCH_DISTANCE > col.size:
                total = from_cache(total, first, stop)
            else:
                total = fetching_ahead(total, first, stop)
            simd.store_row(total, out, target, count)
    return end + 1


@helper
def sum_rows(rowptr: Array, col: Array, value: Array, x: Array, bias: Array, out: Array) -> None:
    """``out = A @ x + bias``. Columns of ``x`` and ``out`` past those of ``bias`` are padding."""
    # Vectors whose length is not a power of two are slow. In the cache, a second walk over the
    # rows costs less than a quarter of a vector left idle.
    column, most_for_32 = np.int64(0), 48 if _is_near(col, x) else 32
    while column < len(bias):
        left = len(bias) - column
        if left > most_for_32:
            column += _sum_columns(simd.zeros(x, 64), rowptr, col, value, x, bias, out, column)
        elif left > 16:
            column += _sum_columns(simd.zeros(x, 32), rowptr, col, value, x, bias, out, column)
        elif left > 8:
            column += _sum_columns(simd.zeros(x, 16), rowptr, col, value, x, bias, out, column)
        else:
            column += _sum_columns(simd.zeros(x, 8), rowptr, col, value, x, bias, out, column)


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
) -> None:
    """``out = A @ x + bias``, as in :func:`sum_rows`."""
    stop = first_row(rowptr, 0, part + 1, parts)
    for row in range(first_row(rowptr, 0, part, parts), stop, _BLOCK_ROWS):
        end = min(row + _BLOCK_ROWS, stop)
        sum_rows(rowptr[row : end + 1], col, value, x, bias, out[row:end])


@threaded
def sampled_dot(
    part: int, parts: int, rowptr: Array, col: Array, left: Array, right: Array, out: Array
) -> None:
    """``out[entry] = left[row] · right[col[entry]]``."""
    width, zero = left.shape[1], simd.zeros(left, 16)
    whole, rest = width // 16 * 16, width % 16
    stop = first_row(rowptr, 0, part + 1, parts)
    for row in range(first_row(rowptr, 0, part, parts), stop):
        last = int(rowptr[row + 1]) - 1
        # Four entries share each load of `left`. A short last group repeats its last entry.
        for e0 in range(int(rowptr[row]), last + 1, 4):
            e1, e2, e3 = min(e0 + 1, last), min(e0 + 2, last), min(e0 + 3, last)
            s0, s1 = col[np.uint64(e0)] * width, col[np.uint64(e1)] * width
            s2, s3 = col[np.uint64(e2)] * width, col[np.uint64(e3)] * width
            t0 = t1 = t2 = t3 = zero
            for i in range(0, whole, 16):
                own = simd.load(zero, left, row * width + i)
                t0 = simd.add_product(t0, own, simd.load(zero, right, s0 + i))
                t1 = simd.add_product(t1, own, simd.load(zero, right, s1 + i))
                t2 = simd.add_product(t2, own, simd.load(zero, right, s2 + i))
                t3 = simd.add_product(t3, own, simd.load(zero, right, s3 + i))
            if rest > 0:
                own = simd.load_first(zero, left, row * width + whole, rest)
                t0 = simd.add_product(t0, own, simd.load_first(zero, right, s0 + whole, rest))
                t1 = simd.add_product(t1, own, simd.load_first(zero, right, s1 + whole, rest))
                t2 = simd.add_product(t2, own, simd.load_first(zero, right, s2 + whole, rest))
                t3 = simd.add_product(t3, own, simd.load_first(zero, right, s3 + whole, rest))
            out[np.uint64(e0)], out[np.uint64(e1)] = simd.total(t0), simd.total(t1)
            out[np.uint64(e2)], out[np.uint64(e3)] = simd.total(t2), simd.total(t3)
