"""Which entries of a pattern a sample or a batch of graphs takes."""

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.pattern import Pattern, index_dtype, row_pointer


def find_loops(pattern: Pattern, rows: Tensor, own_columns: Tensor | None) -> Tensor:
    """The position of each row's last entry in its own column, or -1."""
    loops = torch.full_like(rows, -1)
    if own_columns is None or pattern.col.numel() == 0:
        return loops
    # Normalising puts loops last. Looking there first spares a hub the walk along its row.
    last = pattern.rowptr[rows + 1].long() - 1
    is_last = (last >= pattern.rowptr[rows]) & (pattern.col[last] == own_columns)
    if is_last.all():
        return last
    others = (~is_last).nonzero().view(-1)
    rest, entries = pattern.select_rows(rows[others])
    owner = others[rest.row()]
    is_loop = rest.col == own_columns[owner]
    loops = torch.where(is_last, last, loops)
    return loops.scatter_reduce(0, owner[is_loop], entries[is_loop].long(), "amax")


def sample_entries(
    pattern: Pattern, rows: Tensor, loops: Tensor, fanout: int, random: np.random.Generator
) -> tuple[Pattern, Tensor, Tensor]:
    """A sample's pattern, the positions of its entries, and the inverse of each one's chance.

    Neighbours are taken at even steps from a random start, so each is kept with probability
    ``fanout / degree`` and none twice. A row's loop is always kept, and comes last.
    """
    starts, stops = pattern.rowptr[rows].long(), pattern.rowptr[rows + 1].long()
    has_loop = loops >= 0
    degree = stops - starts - has_loop.long()
    kept = degree.clamp(max=fanout)
    counts, divisor = kept + has_loop, kept.clamp(min=1)
    rowptr, row = row_pointer(counts, pattern.rowptr.dtype), torch.repeat_interleave(counts)

    offset = (torch.from_numpy(random.random(len(rows))).to(rows.device) * degree).long()
    step = torch.arange(len(row), device=row.device) - rowptr[row]
    entries = starts[row] + (step * degree[row] + offset[row]) // divisor[row]
    entries += entries >= torch.where(has_loop, loops, stops)[row]  # Steps over the loop.
    scale = (degree.double() / divisor)[row]

    loop_places = rowptr[1:][has_loop] - 1
    entries[loop_places], scale[loop_places] = loops[has_loop], 1
    return pattern.of_entries(rowptr, entries), entries, scale


def diagonal_entries(
    pattern: Pattern, starts: Array, stops: Array
) -> tuple[Pattern, Tensor, Array]:
    """The pattern of some square blocks side by side, its entries' positions, and its nodes.

    In NumPy, whose calls cost less than torch's on the small arrays of a mini-batch.
    """
    starts, stops = _checked_ranges(starts, stops, pattern.shape[0])
    rowptr, col = pattern.rowptr.cpu().numpy(), pattern.col.cpu().numpy()
    sizes, lengths = stops - starts, rowptr[stops] - rowptr[starts]
    first_entries = lengths.cumsum() - lengths
    node_shift, entry_shift = starts - sizes.cumsum() + sizes, rowptr[starts] - first_entries
    nodes = np.arange(sizes.sum()) + node_shift.repeat(sizes)
    entries = np.arange(lengths.sum()) + entry_shift.repeat(lengths)
    columns = col[entries]
    own_rowptr = np.zeros(len(nodes) + 1, np.int64)
    own_rowptr[1:] = rowptr[nodes + 1] - entry_shift.repeat(sizes)
    own_col = columns - node_shift.repeat(lengths)

    filled = lengths > 0
    lowest = np.minimum.reduceat(columns, first_entries[filled])
    highest = np.maximum.reduceat(columns, first_entries[filled])
    if ((lowest < starts[filled]) | (highest >= stops[filled])).any():
        is_inside = (columns >= starts.repeat(lengths)) & (columns < stops.repeat(lengths))
        own_rowptr = np.append(0, is_inside.cumsum())[own_rowptr]
        own_col, entries = own_col[is_inside], entries[is_inside]

    device, dtype = pattern.col.device, index_dtype(len(nodes), len(entries))
    indices = [torch.from_numpy(array).to(device, dtype) for array in (own_rowptr, own_col)]
    return Pattern(indices[0], indices[1], len(nodes)), torch.from_numpy(entries).to(device), nodes


def _checked_ranges(starts: Array, stops: Array, num_nodes: int) -> tuple[Array, Array]:
    are_integers = starts.dtype.kind in "iu" and stops.dtype.kind in "iu"
    if not are_integers or starts.ndim != 1 or starts.shape != stops.shape:
        raise ValueError(
            f"Expected two integer vectors of one length, found {starts.dtype} of shape "
            f"{list(starts.shape)} and {stops.dtype} of shape {list(stops.shape)}"
        )
    is_wrong = (starts < 0) | (starts > stops) | (stops > num_nodes)
    if is_wrong.any():
        block = is_wrong.argmax()
        raise IndexError(
            f"Found a block from {starts[block]} to {stops[block]}, but there are {num_nodes} rows"
        )
    return starts.astype(np.int64, copy=False), stops.astype(np.int64, copy=False)
