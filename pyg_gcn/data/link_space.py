"""The pairs of nodes that could be links."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator

from pyg_gcn.data.arrays import Bools, Ints, contains, distinct
from pyg_gcn.data.edges import key_pairs, pair_keys


class Side(IntEnum):
    NEITHER = 0
    SOURCE = 1
    TARGET = 2


@dataclass(frozen=True, eq=False)
class LinkSpace:
    """Pairs are ``[2, n]``, and each has a number, its key. On two sides the source comes first."""

    num_nodes: int
    sources: Ints  # Ascending, as `targets` are. On one side both are the same nodes.
    targets: Ints
    has_two_sides: bool = False
    is_directed: bool = False  # Whether, on one side, a → b and b → a are two links.

    @cached_property
    def target_places(self) -> Ints:
        """Each node's position in ``targets``, or -1."""
        places = np.full(self.num_nodes, -1, np.int32)
        places[self.targets] = np.arange(len(self.targets))
        return places

    def is_target(self, nodes: Ints) -> Bools:
        return self.target_places[nodes] >= 0

    def keys(self, pairs: Ints) -> Ints:
        if self.is_directed:
            return pairs[0].astype(np.int64) * self.num_nodes + pairs[1]
        return pair_keys(pairs, self.num_nodes)

    def distinct_keys(self, pairs: Ints) -> Ints:
        """Sorted, and without loops."""
        return distinct(self.keys(pairs)[pairs[0] != pairs[1]])

    def pairs(self, keys: Ints) -> Ints:
        return self.oriented(key_pairs(keys, self.num_nodes))

    def oriented(self, pairs: Ints) -> Ints:
        if not self.has_two_sides:
            return pairs
        is_reversed = self.is_target(pairs[0]) | contains(self.sources, pairs[1])
        return np.where(is_reversed, pairs[::-1], pairs)

    def matrix(self, pairs: Ints) -> sp.csr_array:
        """Nodes by nodes: a 1 where a source has a link. An unordered pair is both its ends'."""
        pairs = self.oriented(pairs[:, pairs[0] != pairs[1]])
        if not (self.has_two_sides or self.is_directed):
            pairs = np.append(pairs, pairs[::-1], axis=1)
        ones = np.ones(pairs.shape[1], np.float32)
        return sp.csr_array((ones, tuple(pairs)), (self.num_nodes, self.num_nodes)).sign()

    def _all_pairs(self) -> Ints:
        if self.has_two_sides or self.is_directed:
            pairs = np.stack(np.meshgrid(self.sources, self.targets)).reshape(2, -1)
            return pairs[:, pairs[0] != pairs[1]]
        return self.sources[np.stack(np.triu_indices(len(self.sources), 1))]

    def _random_pairs(self, count: int, random: Generator) -> Ints:
        sides = self.sources, self.targets
        return np.stack([side[random.integers(len(side), size=count)] for side in sides])

    def __len__(self) -> int:
        if self.has_two_sides:
            return len(self.sources) * len(self.targets)
        return len(self.sources) * (len(self.sources) - 1) // (1 if self.is_directed else 2)

    def sample(self, count: int, taken: Ints, random: Generator) -> Ints:
        """Keys of up to ``count`` distinct pairs that are not among the sorted ``taken``."""
        if len(self) < 4 * (len(taken) + count):  # Too dense to find them by guessing.
            keys = self.keys(self._all_pairs())
            return random.permutation(keys[~contains(taken, keys)])[:count]
        found: Ints = np.empty(0, np.int64)
        while len(found) < count:
            pairs = self._random_pairs((count - len(found)) * 9 // 8 + 8, random)
            keys = distinct(np.append(found, self.keys(pairs)[pairs[0] != pairs[1]]))
            found = keys[~contains(taken, keys)]
        return random.permutation(found)[:count]
