"""CPU kernels over a CSR matrix."""

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels import simd
from pyg_gcn.ops.kernels.launch import helper, threaded

_PREFETCH_DISTANCE = 16
# Features that fit in the cache, and are read this often, are read faster without prefetching.
_NEAR_BYTES = 8 << 20
_NEAR_READS = 32
_LONG_ROW = 24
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
    is_near = x.size * x.itemsize <= _NEAR_BYTES and col.size >= _NEAR_READS * len(x)

    def source(entry, start):  # type: ignore[no-untyped-def]
        return col[np.uint64(entry)] * width + start

    def fetch_ahead(like, entry, start):  # type: ignore[no-untyped-def]
        if not is_near:
            simd.prefetch(like, x, source(min(entry + _PREFETCH_DISTANCE, last), start))

    def sum_whole(zero, row, start):  # type: ignore[no-untyped-def]
        total, target = simd.load(zero, bias, column + start), row * out.shape[1] + column + start
        simd.prefetch(zero, out, target + 4 * out.shape[1])
        for entry in range(rowptr[row], rowptr[row + 1]):
            fetch_ahead(zero, entry, start)
            total = simd.add_scaled(total, value, entry, simd.load(zero, x, source(entry, start)))
        simd.store(total, out, target, simd.lanes(zero))

    def sum_two(zero, rest_zero, row, start):  # type: ignore[no-untyped-def]
        """A whole vector and part of another, since other lengths than powers of two are slow."""
        lanes, target = simd.lanes(zero), row * out.shape[1] + column + start
        count = width - start - lanes
        total = simd.load(zero, bias, column + start)
        rest = simd.load_first(rest_zero, bias, column + start + lanes, count)
        simd.prefetch(zero, out, target + 4 * out.shape[1])
        for entry in range(rowptr[row], rowptr[row + 1]):
            fetch_ahead(zero, entry, start)
            fetch_ahead(rest_zero, entry, width - simd.lanes(rest_zero))
            at = source(entry, start)
            total = simd.add_scaled(total, value, entry, simd.load(zero, x, at))
            rest = simd.add_scaled(
                rest, value, entry, simd.load_first(rest_zero, x, at + lanes, count)
            )
        simd.store(total, out, target, lanes)
        simd.store(rest, out, target + lanes, count)

    def sum_narrow(zero, row, start):  # type: ignore[no-untyped-def]
        """Part of one vector. A long row takes four sums, as each must wait for its last step."""
        count, first, stop = width - start, np.int64(rowptr[row]), np.int64(rowptr[row + 1])

        def plus(total, entry):  # type: ignore[no-untyped-def]
            fetch_ahead(zero, entry, start)
            piece = simd.load_first(zero, x, source(entry, start), count)
            return simd.add_scaled(total, value, entry, piece)

        total = simd.load_first(zero, bias, column + start, count)
        if stop - first >= _LONG_ROW:
            second = third = fourth = zero
            while first + 4 <= stop:
                total, second = plus(total, first), plus(second, first + 1)
                third, fourth = plus(third, first + 2), plus(fourth, first + 3)
                first += 4
            total = simd.add(simd.add(total, second), simd.add(third, fourth))
        for entry in range(first, stop):
            total = plus(total, entry)
        simd.store(total, out, row * out.shape[1] + column + start, count)

    whole = width // 64 * 64
    rest = width - whole
    for row in range(_first_row(rowptr, part, parts), _first_row(rowptr, part + 1, parts)):
        for start in range(0, whole, 64):
            sum_whole(simd.zeros(x, 64), row, start)
        if rest > 48:
            sum_two(simd.zeros(x, 32), simd.zeros(x, 32), row, whole)
        elif rest > 32:
            sum_two(simd.zeros(x, 32), simd.zeros(x, 16), row, whole)
        elif rest == 32:
            sum_whole(simd.zeros(x, 32), row, whole)
        elif rest > 16:
            sum_two(simd.zeros(x, 16), simd.zeros(x, 16), row, whole)
        elif rest > 8:
            sum_narrow(simd.zeros(x, 16), row, whole)
        elif rest > 0:
            sum_narrow(simd.zeros(x, 8), row, whole)


@threaded
def sampled_dot(
    part: int, parts: int, rowptr: Array, col: Array, left: Array, right: Array, out: Array
) -> None:
    """``out[entry] = left[row] · right[col[entry]]``."""
    width, zero = left.shape[1], simd.zeros(left, 16)
    whole, rest = width // 16 * 16, width % 16
    for row in range(_first_row(rowptr, part, parts), _first_row(rowptr, part + 1, parts)):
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
