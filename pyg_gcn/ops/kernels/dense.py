"""CPU kernels for products in which one side has a row per node and the other is small.

General BLAS libraries repack the tall side and write to freshly faulted pages, and MKL runs at
half speed on AMD. Here a tile of 6 rows by two registers stays in registers for the whole sum.
"""

import numpy as np
from numba.core.registry import cpu_target

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels import simd
from pyg_gcn.ops.kernels.launch import helper, share, threaded

# From the features that numba compiles for, which its cache is keyed on too.
LANES = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 16
_TILE_ROWS = 6
_BLOCK_ROWS = 48
_BLOCK_DEPTH = 128


@helper
def _multiply_panel(
    a: Array,
    row_step: int,
    depth_step: int,
    panel: Array,
    depth: int,
    start: Array,
    start_step: int,
    out: Array,
    first: int,
    stop: int,
    column: int,
    coming: Array,
    coming_at: int,
    coming_step: int,
) -> None:
    """``out[first:stop, column:column + LANES] = start + a @ panel``, for ``a`` of any strides.

    Meanwhile it fetches ``coming`` into the cache, ``coming_step`` elements for each step of a sum.
    """
    width, last = out.shape[1], stop - 1
    count = width - column
    zero, line = simd.zeros(out, LANES), simd.zeros(out, 8)
    for r0 in range(first, stop, _TILE_ROWS):
        # A short last tile repeats its last row, so it needs no code of its own.
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
        for row in range(r0 + _TILE_ROWS, r0 + 2 * _TILE_ROWS):
            simd.prefetch(zero, start, row * start_step + column)
            simd.prefetch(zero, out, row * width + column)
        t0 = simd.load_first(zero, start, r0 * start_step + column, count)
        t1 = simd.load_first(zero, start, r1 * start_step + column, count)
        t2 = simd.load_first(zero, start, r2 * start_step + column, count)
        t3 = simd.load_first(zero, start, r3 * start_step + column, count)
        t4 = simd.load_first(zero, start, r4 * start_step + column, count)
        t5 = simd.load_first(zero, start, r5 * start_step + column, count)
        for k in range(depth):
            b = simd.load(zero, panel, k * LANES)
            at = k * depth_step
            simd.prefetch(line, coming, coming_at)
            coming_at += coming_step
            t0 = simd.add_scaled(t0, a, r0 * row_step + at, b)
            t1 = simd.add_scaled(t1, a, r1 * row_step + at, b)
            t2 = simd.add_scaled(t2, a, r2 * row_step + at, b)
            t3 = simd.add_scaled(t3, a, r3 * row_step + at, b)
            t4 = simd.add_scaled(t4, a, r4 * row_step + at, b)
            t5 = simd.add_scaled(t5, a, r5 * row_step + at, b)
        simd.store(t0, out, r0 * width + column, count)
        simd.store(t1, out, r1 * width + column, count)
        simd.store(t2, out, r2 * width + column, count)
        simd.store(t3, out, r3 * width + column, count)
        simd.store(t4, out, r4 * width + column, count)
        simd.store(t5, out, r5 * width + column, count)


@helper
def _pack(matrix: Array, first: int, stop: int, column: int, panel: Array) -> None:
    """Copies ``LANES`` columns of some rows next to each other, padded with zeros."""
    width = matrix.shape[1]
    zero = simd.zeros(matrix, LANES)
    for row in range(first, stop):
        piece = simd.load_first(zero, matrix, row * width + column, width - column)
        simd.store(piece, panel, (row - first) * LANES, LANES)


@threaded
def multiply(part: int, parts: int, x: Array, weight: Array, start: Array, out: Array) -> None:
    """``out = start + x @ weight``, where ``start`` has one row or as many as ``x``."""
    depth, width = weight.shape
    panels = np.empty(((width + LANES - 1) // LANES, depth * LANES), x.dtype)
    for index in range(len(panels)):
        _pack(weight, 0, depth, index * LANES, panels[index])
    start_step = width if len(start) > 1 else 0
    coming_step = (_TILE_ROWS + len(panels) - 1) // len(panels)
    first, stop = share(len(x), part, parts)
    for block in range(first, stop, _BLOCK_ROWS):
        end = min(block + _BLOCK_ROWS, stop)
        for index in range(len(panels)):
            coming_at = end * depth + index * (_BLOCK_ROWS // _TILE_ROWS) * depth * coming_step
            _multiply_panel(
                x, depth, 1, panels[index], depth, start, start_step, out, block, end,
                index * LANES, x, coming_at, coming_step,
            )  # fmt: skip


@threaded
def contract_rows(part: int, parts: int, left: Array, right: Array, sums: Array) -> None:
    """Adds ``left[rows].T @ right[rows]`` to ``sums[i]`` for the i-th slice of the rows."""
    height, width = left.shape[1], right.shape[1]
    # An odd number of cache lines per row keeps a column from falling into one cache set.
    step = ((height + LANES - 1) // LANES | 1) * LANES
    padded = np.empty(_BLOCK_DEPTH * step, left.dtype)
    panel = np.empty(_BLOCK_DEPTH * LANES, left.dtype)
    zero = simd.zeros(left, LANES)
    panels, tiles = (width + LANES - 1) // LANES, (height + _TILE_ROWS - 1) // _TILE_ROWS
    first_slice, stop_slice = share(len(sums), part, parts)
    for index in range(first_slice, stop_slice):
        total = sums[index]
        first, stop = share(len(left), index, len(sums))
        for block in range(first, stop, _BLOCK_DEPTH):
            depth = min(_BLOCK_DEPTH, stop - block)
            for row in range(depth):
                for at in range(0, height, LANES):
                    piece = simd.load_first(zero, left, (block + row) * height + at, height - at)
                    simd.store(piece, padded, row * step + at, LANES)
            for column in range(0, width, LANES):
                _pack(right, block, block + depth, column, panel)
                # The panels take turns to fetch the next block of each side.
                turn = column // LANES
                coming = right if turn % 2 else left
                coming_step = coming.shape[1] // (tiles * max(1, panels // 2)) + 1
                coming_at = (block + depth) * coming.shape[
                    1
                ] + turn // 2 * tiles * depth * coming_step
                _multiply_panel(
                    padded, 1, step, panel, depth, total, width, total, 0, height,
                    column, coming, coming_at, coming_step,
                )  # fmt: skip
