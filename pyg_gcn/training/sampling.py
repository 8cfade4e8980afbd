"""The blocks of the graph that some nodes' outputs depend on, whole or sampled."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.pattern import Pattern

ALL = -1
_NEARLY_ALL = 0.9  # From this share of the nodes on, cutting out a block costs more than it saves.


def sample_rows(
    adjacency: Adjacency, rows: Tensor, fanout: int, random: np.random.Generator
) -> Adjacency:
    """Each row's self loop, which must be its last entry, and at most ``fanout`` neighbours.

    Neighbours are taken at even steps from a random start. Each is then kept with probability
    ``fanout / degree`` and none twice, so scaling by the inverse leaves the row's sum unbiased.
    """
    whole = adjacency.pattern
    starts, stops = whole.rowptr[rows].long(), whole.rowptr[rows + 1].long()
    degree = stops - starts - 1
    kept = degree.clamp(max=fanout)
    rowptr = torch.cat([kept.new_zeros(1), (kept + 1).cumsum(0)])
    row = torch.repeat_interleave(kept + 1)
    offset = (torch.from_numpy(random.random(len(rows))) * degree).long()
    divisor = kept.clamp(min=1)
    step = torch.arange(len(row)) - rowptr[row]
    entries = starts[row] + (step * degree[row] + offset[row]) // divisor[row]
    scale = (degree / divisor)[row]
    entries[rowptr[1:] - 1], scale[rowptr[1:] - 1] = stops - 1, 1
    pattern = Pattern(rowptr.to(whole.rowptr.dtype), whole.col[entries], whole.shape[1])
    return Adjacency(pattern, adjacency.value[entries] * scale, targets=rows)


def neighbourhood(
    adjacency: Adjacency, rows: Tensor | None, fanouts: Sequence[int], random: np.random.Generator
) -> tuple[Tensor | None, list[Adjacency]]:
    """The nodes whose features ``rows`` need, and a block per layer. ``None`` means all nodes.

    The values are those of the whole graph, so with every neighbour kept the outputs are exact.
    """
    count, blocks = adjacency.shape[0], []
    for fanout in fanouts:
        if fanout != ALL:
            block = sample_rows(
                adjacency, torch.arange(count) if rows is None else rows, fanout, random
            )
        elif rows is not None:
            block = adjacency.select_rows(rows)
        else:
            blocks.append(adjacency)
            continue
        col = block.pattern.col
        is_needed = torch.zeros(count, dtype=torch.bool).index_fill_(0, col.long(), True)
        rows = is_needed.nonzero().view(-1)
        if len(rows) >= _NEARLY_ALL * count:
            rows = None
        else:
            place = torch.empty(count, dtype=col.dtype)
            place[rows] = torch.arange(len(rows), dtype=col.dtype)
            pattern = Pattern(block.pattern.rowptr, place.index_select(0, col), len(rows))
            block = Adjacency(pattern, block.value, targets=place[block.targets].long())
        blocks.append(block)
    return rows, blocks[::-1]
