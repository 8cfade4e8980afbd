"""Counts the short walks between pairs of nodes."""

from functools import partial

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels.launch import helper, threaded

OUT, IN = 1, 2  # The bits of an entry of `ways`.
_BLOCK_PAIRS = 4096


@helper
def _spread(rowptr: Array, col: Array, share: Array, node: int, two: Array, keep: float) -> None:
    """Adds the walks of two steps from ``node`` to ``two``, or with ``keep=0`` clears them."""
    for middle in col[rowptr[node] : rowptr[node + 1]]:
        if share[middle] > 0:
            for end in col[rowptr[middle] : rowptr[middle + 1]]:
                two[end] = keep * (two[end] + share[middle])


@helper
def _onward(rowptr: Array, col: Array, share: Array, two: Array, node: int, start: int) -> float:
    """The walks of three steps to ``node`` that do not come back through their start."""
    total = 0.0
    for before in col[rowptr[node] : rowptr[node + 1]]:
        total += share[before] * two[before] * (before != start)
    return total


@helper
def _triangles(
    rowptr: Array, col: Array, share: Array, node: int, other: int, seen: Array
) -> float:
    """The closed walks of three steps at ``node`` that avoid ``other``."""
    total, neighbours = 0.0, col[rowptr[node] : rowptr[node + 1]]
    for first in neighbours:
        seen[first] = share[first] * (first != other)
    for first in neighbours:
        if seen[first] > 0:
            for second in col[rowptr[first] : rowptr[first + 1]]:
                total += seen[first] * seen[second]
    for first in neighbours:
        seen[first] = 0
    return total


@partial(threaded, parts_per_thread=1)  # Each part fills arrays as long as the graph.
def count(
    part: int,
    parts: int,
    rowptr: Array,
    col: Array,
    ways: Array,
    share: Array,
    sources: Array,
    targets: Array,
    out: Array,
) -> None:
    """Fills the columns of ``ops.paths.PathCounts``, for pairs that are grouped by their source.

    What is found around a source serves all its pairs, which cost at most a pass over the graph.
    """
    size = len(share)
    near, two, seen = np.zeros(size, np.int8), np.zeros(size), np.zeros(size)
    three, three_from, source = np.zeros(size), np.full(size, -1), np.int64(-1)
    for block in range(part * _BLOCK_PAIRS, len(sources), parts * _BLOCK_PAIRS):
        for pair in range(block, min(block + _BLOCK_PAIRS, len(sources))):
            if sources[pair] != source:
                if source >= 0:
                    _spread(rowptr, col, share, source, two, 0.0)
                    for entry in range(rowptr[source], rowptr[source + 1]):
                        near[col[entry]] = 0
                source = np.int64(sources[pair])
                _spread(rowptr, col, share, source, two, 1.0)
                for entry in range(rowptr[source], rowptr[source + 1]):
                    near[col[entry]] = ways[entry]

            target = np.int64(targets[pair])
            # Walks that begin with the pair's own edge, or pass its target, are taken out again.
            own_edge = share[target] if near[target] else 0.0
            through_target = share[target] * two[target] if target != source else 0.0
            shared = rarity = threes = fours = forward = backward = 0.0
            for entry in range(rowptr[target], rowptr[target + 1]):
                last = col[entry]
                if last == source:
                    continue
                if near[last]:
                    shared += 1
                    rarity += 1 / (rowptr[last + 1] - rowptr[last])
                    forward += (near[last] & OUT != 0) and (ways[entry] & IN != 0)
                    backward += (near[last] & IN != 0) and (ways[entry] & OUT != 0)
                if share[last] > 0:
                    if three_from[last] != source:
                        three[last] = _onward(rowptr, col, share, two, last, source)
                        three_from[last] = source
                    threes += share[last] * (two[last] - own_edge)
                    fours += share[last] * (three[last] - through_target)
            if own_edge > 0:
                fours -= own_edge * _triangles(rowptr, col, share, target, source, seen)
            out[0, pair], out[1, pair], out[2, pair] = shared, rarity, max(threes, 0)
            out[3, pair], out[4, pair], out[5, pair] = max(fours, 0), forward, backward
            out[6, pair], out[7, pair] = near[target] & OUT != 0, near[target] & IN != 0
