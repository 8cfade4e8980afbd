"""CPU kernels for activations that are mostly zero, held as CSR with a byte for each column."""

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels import simd
from pyg_gcn.ops.kernels.launch import aligned_empty, helper, share, threaded
from pyg_gcn.ops.kernels.sparse import first_row

_PREFETCH_DISTANCE = 8
_BLOCK_ROWS = 96  # With 64 columns, a block of gradients stays in the L1 cache.
_PANEL = 64
_LIST_ROOM = _BLOCK_ROWS + 1  # Being odd, it spreads the columns' lists over the cache's sets.
_EACH_BYTE = np.uint64(0x0101010101010101)
# For each byte, a word whose first bytes are the positions of its set bits.
_SET_BITS = np.frombuffer(
    b"".join(bytes(i for i in range(8) if byte >> i & 1).ljust(8, b"\0") for byte in range(256)),
    np.uint64,
)


@threaded
def count(part: int, parts: int, x: Array, counts: Array) -> None:
    """The non-zero values in each row."""
    for row in range(*share(len(x), part, parts)):
        found = np.int32(0)
        for i in range(x.shape[1]):
            found = np.int32(found + np.int32(x[row, i] != 0))
        counts[row] = found


@threaded
def pack(part: int, parts: int, x: Array, rowptr: Array, col: Array, value: Array) -> None:
    width, eight = x.shape[1], simd.zeros(x, 8)
    places = np.empty(width + 8, np.uint8)
    for row in range(*share(len(x), part, parts)):
        found = np.uint64(0)
        for start in range(0, width, 8):
            # Eight columns are written and only some are kept, as a branch cannot be predicted.
            simd.prefetch(eight, x, (row + 2) * width + start)
            bits = simd.non_zero_bits(simd.load_first(eight, x, row * width + start, width - start))
            simd.store_word(_SET_BITS[bits] + np.uint64(start) * _EACH_BYTE, places, found)
            found += simd.count_bits(bits)
        own, source = slice(rowptr[row], rowptr[row + 1]), x[row]
        own_col, own_value = col[own], value[own]
        for i in range(found):
            own_value[i] = source[places[i]]
        for i in range(found):
            own_col[i] = places[i]


@threaded
def unpack(part: int, parts: int, rowptr: Array, col: Array, value: Array, out: Array) -> None:
    for row in range(*share(len(out), part, parts)):
        out[row] = 0
        for entry in range(np.uint64(rowptr[row]), np.uint64(rowptr[row + 1])):
            out[row, col[entry]] = value[entry]


@threaded
def column_sums(part: int, parts: int, col: Array, value: Array, sums: Array) -> None:
    """Adds the i-th slice of the values to ``sums[i]``."""
    for index in range(*share(len(sums), part, parts)):
        first, stop = share(len(col), index, len(sums))
        for entry in range(np.uint64(first), np.uint64(stop)):
            sums[index, col[entry]] += value[entry]


@threaded
def aggregate(
    part: int,
    parts: int,
    rowptr: Array,
    col: Array,
    value: Array,
    x_rowptr: Array,
    x_col: Array,
    x_value: Array,
    out: Array,
) -> None:
    """``out = A @ x`` for packed ``x``, which reads a third as much memory as dense rows would."""
    last, line, lines = len(col) - 1, simd.zeros(x_value, 8), simd.zeros(x_value, 64)
    for row in range(first_row(rowptr, 0, part, parts), first_row(rowptr, 0, part + 1, parts)):
        total = out[row]
        total[:] = 0
        for entry in range(rowptr[row], rowptr[row + 1]):
            simd.prefetch(line, x_rowptr, col[min(entry + 2 * _PREFETCH_DISTANCE, last)])
            ahead = col[min(entry + _PREFETCH_DISTANCE, last)]
            simd.prefetch(line, x_col, x_rowptr[ahead])
            simd.prefetch(line, x_col, x_rowptr[ahead + 1])
            simd.prefetch(lines, x_value, x_rowptr[ahead])
            simd.prefetch(line, x_value, x_rowptr[ahead + 1])
            source, weight = col[entry], value[entry]
            for i in range(np.uint64(x_rowptr[source]), np.uint64(x_rowptr[source + 1])):
                total[x_col[i]] += weight * x_value[i]


@helper
def _by_column(
    rowptr: Array, col: Array, value: Array, first: int, stop: int, lists: tuple[Array, ...]
) -> None:
    """For each column, which of these rows have a value in it, and their values.

    A column's list starts at ``column * _LIST_ROOM``, and ``ends`` says where it stops.
    """
    ends, offsets, values = lists
    for column in range(len(ends)):
        ends[column] = column * _LIST_ROOM
    for row in range(first, stop):
        for entry in range(np.uint64(rowptr[row]), np.uint64(rowptr[row + 1])):
            column = col[entry]
            place = ends[column]
            offsets[place], values[place] = (row - first) * _PANEL, value[entry]
            ends[column] = place + 1


@threaded
def contract_rows(
    part: int, parts: int, rowptr: Array, col: Array, value: Array, grad: Array, sums: Array
) -> None:
    """Adds ``packed[rows].T @ grad[rows]`` to ``sums[i]`` for the i-th slice of the rows."""
    height, width = sums.shape[1], grad.shape[1]
    ends, offsets = np.empty(height, np.uint32), np.empty(height * _LIST_ROOM, np.uint16)
    values = np.empty(height * _LIST_ROOM, value.dtype)
    panel = aligned_empty(_BLOCK_ROWS * _PANEL, grad)

    def add_panel(zero, total, block, end, start):  # type: ignore[no-untyped-def]
        wanted = min(width - start, _PANEL)
        for row in range(block, end):
            piece = simd.load_first(zero, grad, row * width + start, wanted)
            simd.store(piece, panel, (row - block) * _PANEL, _PANEL)
        next_panel = block * width + start + _PANEL if start + _PANEL < width else end * width
        for column in range(height):
            simd.prefetch(zero, total, (column + 2) * width + start)
            if column < _BLOCK_ROWS:
                simd.prefetch(zero, grad, next_panel + column * width)
            found = zero
            for i in range(np.uint64(column * _LIST_ROOM), np.uint64(ends[column])):
                found = simd.add_scaled(found, values, i, simd.load(zero, panel, offsets[i]))
            before = simd.load_first(zero, total, column * width + start, wanted)
            simd.store(simd.add(before, found), total, column * width + start, wanted)

    for index in range(*share(len(sums), part, parts)):
        first, stop = share(len(grad), index, len(sums))
        for block in range(first, stop, _BLOCK_ROWS):
            end = min(block + _BLOCK_ROWS, stop)
            _by_column(rowptr, col, value, block, end, (ends, offsets, values))
            for start in range(0, width, _PANEL):
                if width - start > 16:
                    add_panel(simd.zeros(grad, _PANEL), sums[index], block, end, start)
                else:
                    add_panel(simd.zeros(grad, 16), sums[index], block, end, start)
