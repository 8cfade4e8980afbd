"""CPU kernels for products in which one side has a row per node and the other is small.

General BLAS libraries repack the tall side and write to freshly faulted pages, and MKL runs at
half speed on AMD. Here a tile of 6 rows by two registers stays in registers for the whole sum.
"""

from typing import Any

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels import simd
from pyg_gcn.ops.kernels.launch import aligned_empty, allocating, helper, share, threaded
from pyg_gcn.ops.kernels.simd import LANES, LINE, REGISTER

BLOCK_ROWS = 96
_TILE_ROWS = 6

Coming = tuple[Array, Array]  # What the caller reads next, to be fetched into the cache meanwhile.


@helper
def _multiply_panel(
    zero: Any,
    a: Array,
    steps: tuple[int, int],
    panel: Array,
    start: Array,
    out: Array,
    column: int,
    coming: Coming,
    num_panels: int,
) -> None:
    """One vector's worth of columns of ``out = start + a @ panel``.

    ``steps`` are the distances in ``a`` to the next row and to the next term of a sum.
    """
    (row_step, depth_step), depth = steps, len(panel)
    width, last = out.shape[1], len(out) - 1
    count, start_step = width - column, width if len(start) > 1 else 0
    # The tiles take turns to fetch the two arrays, each at the pace that just covers the larger.
    fetched, waiting = coming
    turns = (len(out) // (2 * _TILE_ROWS) + 1) * depth
    pace = max(fetched.size, waiting.size) // (turns * num_panels) + 1
    fetched_at = waiting_at = column // LANES * turns * pace
    line = simd.zeros(out, 8)
    for r0 in range(0, len(out), _TILE_ROWS):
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
            simd.prefetch(line, fetched, fetched_at)
            fetched_at += pace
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
        fetched, fetched_at, waiting, waiting_at = waiting, waiting_at, fetched, fetched_at


@helper
def _multiply_panels(
    a: Array,
    steps: tuple[int, int],
    panels: Array,
    depth: int,
    start: Array,
    out: Array,
    coming: Coming,
) -> None:
    whole, half = simd.zeros(out, LANES), simd.zeros(out, REGISTER)
    for index in range(len(panels)):
        panel, column = panels[index][:depth], index * LANES
        if out.shape[1] - column > REGISTER:
            _multiply_panel(whole, a, steps, panel, start, out, column, coming, len(panels))
        else:
            _multiply_panel(half, a, steps, panel, start, out, column, coming, len(panels))


@allocating
def empty_panels(rows: int, like: Array) -> Array:
    """Room for that many rows of ``like``, cut into panels of ``LANES`` columns."""
    count = (like.shape[1] + LANES - 1) // LANES
    return aligned_empty(count * rows * LANES, like).reshape(count, rows, LANES)


@allocating
def empty_block(width: int, like: Array) -> Array:
    """Room for a block's rows. An odd number of lines spreads a column over the cache's sets."""
    step = ((width + LINE - 1) // LINE | 1) * LINE
    return aligned_empty(BLOCK_ROWS * step, like).reshape(BLOCK_ROWS, step)


@helper
def fill_panels(panels: Array, matrix: Array) -> None:
    """Pads the last panel with zeros."""
    width, zero = matrix.shape[1], simd.zeros(matrix, LANES)
    for row in range(len(matrix)):
        for index in range(len(panels)):
            column = index * LANES
            piece = simd.load_first(zero, matrix, row * width + column, width - column)
            simd.store(piece, panels, (index * panels.shape[1] + row) * LANES, LANES)


@helper
def fill_block(block: Array, column: int, matrix: Array, width: int) -> None:
    """Copies the first ``width`` columns of ``matrix`` to those of ``block`` from ``column`` on."""
    zero = simd.zeros(matrix, LINE)
    for row in range(len(matrix)):
        for at in range(0, width, LINE):
            piece = simd.load_first(zero, matrix, row * matrix.shape[1] + at, width - at)
            simd.store(piece, block, row * block.shape[1] + column + at, width - at)


@helper
def multiply_block(block: Array, panels: Array, start: Array, out: Array, coming: Array) -> None:
    """``out = start + block @ panels``, where ``start`` has one row or as many as ``out``."""
    halves = coming[: len(coming) // 2], coming[len(coming) // 2 :]
    steps = block.shape[1], np.int64(1)
    _multiply_panels(block, steps, panels, panels.shape[1], start, out, halves)


@helper
def contract_block(block: Array, right: Array, panels: Array, total: Array, coming: Coming) -> None:
    """``total += block.T @ right``, with ``panels`` as its working space."""
    fill_panels(panels, right)
    steps = np.int64(1), block.shape[1]
    _multiply_panels(block, steps, panels, len(right), total, total, coming)


@threaded
def multiply(part: int, parts: int, x: Array, weight: Array, start: Array, out: Array) -> None:
    """``out = start + x @ weight``, where ``start`` has one row or as many as ``x``."""
    panels = empty_panels(len(weight), weight)
    fill_panels(panels, weight)
    first, stop = share(len(x), part, parts)
    for row in range(first, stop, BLOCK_ROWS):
        end = min(row + BLOCK_ROWS, stop)
        own_start = start[row:end] if len(start) > 1 else start
        multiply_block(x[row:end], panels, own_start, out[row:end], x[end : end + BLOCK_ROWS])


@threaded
def contract_rows(part: int, parts: int, left: Array, right: Array, sums: Array) -> None:
    """Adds ``left[rows].T @ right[rows]`` to ``sums[i]`` for the i-th slice of the rows."""
    block, panels = empty_block(left.shape[1], left), empty_panels(BLOCK_ROWS, right)
    for index in range(*share(len(sums), part, parts)):
        first, stop = share(len(left), index, len(sums))
        for row in range(first, stop, BLOCK_ROWS):
            end = min(row + BLOCK_ROWS, stop)
            fill_block(block, 0, left[row:end], left.shape[1])
            coming = left[end : end + BLOCK_ROWS], right[end : end + BLOCK_ROWS]
            contract_block(block, right[row:end], panels, sums[index], coming)
