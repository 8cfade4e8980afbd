"""Draws pairs that could be links, and are not."""

import numpy as np
from numpy.random import Generator

from pyg_gcn.data.arrays import Ints, contains
from pyg_gcn.data.edges import pair_keys

Sides = tuple[range, range]  # The nodes at each end: the same ones, or two types.


def _all_pairs(sides: Sides) -> Ints:
    first, second = sides
    if first == second:
        return np.stack(np.triu_indices(len(first), 1)) + first.start
    return np.stack(np.meshgrid(first, second)).reshape(2, -1)


def _random_pairs(count: int, sides: Sides, random: Generator) -> Ints:
    first, second = sides
    if first == second:
        return random.integers(first.start, first.stop, size=(2, count))
    return np.stack([random.integers(side.start, side.stop, size=count) for side in sides])


def sample_non_edges(
    count: int, taken: Ints, num_nodes: int, sides: Sides, random: Generator
) -> Ints:
    """Keys of up to ``count`` distinct pairs that are not among the sorted ``taken``, shuffled."""
    first, second = sides
    total = len(first) * (len(first) - 1) // 2 if first == second else len(first) * len(second)
    if total < 4 * (len(taken) + count):  # Too dense to find them by guessing.
        keys = pair_keys(_all_pairs(sides), num_nodes)
        return random.permutation(keys[~contains(taken, keys)])[:count]
    found = np.empty(0, np.int64)
    while len(found) < count:
        pairs = _random_pairs((count - len(found)) * 9 // 8 + 8, sides, random)
        keys = np.sort(np.append(found, pair_keys(pairs, num_nodes)[pairs[0] != pairs[1]]))
        found = keys[(np.diff(keys, prepend=-1) != 0) & ~contains(taken, keys)]
    return random.permutation(found)[:count]
