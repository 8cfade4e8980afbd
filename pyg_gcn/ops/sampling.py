"""The blocks of the graph that some nodes' outputs depend on, whole or sampled."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.ops.adjacency import Adjacency
from pyg_gcn.ops.pattern import Pattern

ALL_NEIGHBOURS = -1
_NEARLY_ALL = 0.9  # From this share of the nodes on, cutting out a block costs more than it saves.


def neighbourhood(
    adjacency: Adjacency,
    rows: Tensor | None,
    fanouts: Sequence[int],
    random: np.random.Generator | None = None,
) -> tuple[Tensor | None, list[Adjacency]]:
    """The nodes whose features ``rows`` need, and a block per layer. ``None`` means all nodes.

    ``fanouts`` starts next to ``rows``, and the blocks start at the first layer. Their values are
    those of the whole graph, so with ``ALL_NEIGHBOURS`` throughout the outputs are exact.
    """
    adjacency.check_whole_graph()
    blocks = []
    for fanout in fanouts:
        if fanout != ALL_NEIGHBOURS:
            if random is None:
                raise ValueError(f"Sampling {fanout} neighbours needs a generator in 'random'")
            if rows is None:
                rows = torch.arange(adjacency.shape[0], device=adjacency.value.device)
            rows, block = _without_unused_columns(adjacency.sample_rows(rows, fanout, random))
        elif rows is not None:
            rows, block = _without_unused_columns(adjacency.select_rows(rows))
        else:
            block = adjacency
        blocks.append(block)
    return rows, blocks[::-1]


def _without_unused_columns(block: Adjacency) -> tuple[Tensor | None, Adjacency]:
    assert block.targets is not None
    col, count = block.pattern.col, block.shape[1]
    is_needed = col.new_zeros(count, dtype=torch.bool).index_fill_(0, col.long(), True)
    is_needed.index_fill_(0, block.targets, True)  # A residual reads them, even without a loop.
    nodes = is_needed.nonzero().view(-1)
    if len(nodes) >= _NEARLY_ALL * count:
        return None, block
    place = col.new_empty(count)
    place[nodes] = torch.arange(len(nodes), dtype=col.dtype, device=col.device)
    pattern = Pattern(block.pattern.rowptr, place.index_select(0, col), len(nodes))
    targets = place[block.targets].long()
    return nodes, block.with_pattern(pattern, block.value, targets)
