"""A sparse product and the dense ones that follow it, a block of rows at a time.

The sparse product's result stays in the cache, and never exists as a whole.
"""

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels import dense, simd, sparse
from pyg_gcn.ops.kernels.dense import BLOCK_ROWS
from pyg_gcn.ops.kernels.launch import helper, share, threaded
from pyg_gcn.ops.kernels.simd import LINE


@helper
def _add_rows(rows: Array, total: Array) -> None:
    zero = simd.zeros(rows, LINE)
    for column in range(0, len(total), LINE):
        found, count = zero, len(total) - column
        for row in range(len(rows)):
            piece = simd.load_first(zero, rows, row * rows.shape[1] + column, count)
            found = simd.add(found, piece)
        before = simd.load_first(zero, total, column, count)
        simd.store(simd.add(found, before), total, column, count)


@threaded
def convolve(
    part: int,
    parts: int,
    rowptr: Array,
    col: Array,
    value: Array,
    x: Array,
    width: int,
    weight: Array,
    bias: Array,
    out: Array,
    right: Array,
    sums: Array,
    x_sums: Array,
    row_cost: int,
) -> None:
    """With ``h = A @ x``: ``out = h @ weight + bias``, and ``sums[i] = h.T @ right`` for a slice.

    Columns of ``x`` past ``width`` are padding. If ``weight`` has twice that many rows, ``h`` is
    ``[A @ x, x]``. ``x_sums[i]`` gets the slice's rows of ``x`` added, while they are in the cache.
    An ``out``, ``right`` or ``x_sums`` without rows is left out.
    """
    weights, zeros = dense.empty_panels(len(weight), weight), np.zeros(width, x.dtype)
    dense.fill_panels(weights, weight)
    block, panels = dense.empty_block(len(weight), x), dense.empty_panels(BLOCK_ROWS, right)
    for index in range(*share(len(sums), part, parts)):
        sums[index] = 0
        first = sparse.first_row(rowptr, row_cost, index, len(sums))
        stop = sparse.first_row(rowptr, row_cost, index + 1, len(sums))
        for row in range(first, stop, BLOCK_ROWS):
            end = min(row + BLOCK_ROWS, stop)
            sparse.sum_rows(rowptr[row : end + 1], col, value, x, zeros, block)
            if len(weight) > width:
                dense.fill_block(block, width, x[row:end], width)
            if len(x_sums):
                _add_rows(x[row:end], x_sums[index])
            if len(out):
                dense.multiply_block(block, weights, bias, out[row:end], right[row:end])
            if len(right):
                dense.contract_block(block, right[row:end], panels, sums[index], (bias, bias))
