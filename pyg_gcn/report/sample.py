"""The nodes of a large graph that a picture shows."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Array, Bools, Ints
from pyg_gcn.data.dataset import Dataset

SAMPLE_SIZE = 800
_NEARLY_FITS = 1.5  # Such a graph is shown whole.
_NEIGHBOURS_FOLLOWED = 5
_NODES_PER_START = 30
_HUBS_FIRST = 2
_ENOUGH_OF_A_GROUP = 10
_MAX_MIRRORED_EDGES = 1_000_000
_MAX_COUNTED_EDGES = 10_000_000
MAX_SURVEYED = 250_000

Around = Callable[[int], Ints]  # A node's neighbours.


def some_rows(count: int, limit: int) -> Ints:
    """At random, as evenly spaced rows would miss classes that take turns."""
    return np.random.default_rng(0).choice(count, min(count, limit), replace=False)


def around_in(neighbours: sp.csr_array) -> Around:
    return lambda node: neighbours.indices[neighbours.indptr[node] : neighbours.indptr[node + 1]]


def around_in_graph(dataset: Dataset) -> Around:
    edges = dataset.edges
    if len(edges) <= _MAX_MIRRORED_EDGES:
        return around_in(dataset.neighbours)
    # The sorted edges are already one half of the matrix, which is enough to sample from.
    return lambda node: edges.pairs[1, edges.rows_from(node, node + 1)]


class Degrees(NamedTuple):
    counts: Ints
    is_estimate: bool

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Past a limit, from evenly spaced edges."""
        step = max(1, math.ceil(len(dataset.edges) / _MAX_COUNTED_EDGES))
        counts = np.zeros(dataset.num_nodes, np.int32)
        for ends in dataset.edges.pairs[:, ::step]:
            np.add.at(counts, ends, np.int32(step))  # `bincount` would first copy them to 64 bits.
        return cls(counts, step > 1)


def _quotas(sizes: Ints, total: int) -> Ints:
    """Small groups get more than their share, and each at least one node while there is room."""
    is_kept = np.zeros(len(sizes), bool)
    is_kept[np.argsort(-sizes, kind="stable")[:total]] = True
    is_kept &= sizes > 0
    shares = np.sqrt(sizes) * is_kept
    spare = (total - is_kept.sum()) * shares / shares.sum()
    return np.minimum(sizes, is_kept + spare.astype(np.int64))


def _highest(nodes: Ints, values: Array, count: int) -> Ints:
    best = np.argpartition(-values, min(count, len(nodes) - 1))[:count]
    return nodes[best[np.argsort(-values[best], kind="stable")]]


def _candidates(degree: Ints, groups: Ints, sizes: Ints) -> Bools:
    """Some nodes, any with more links than those, and the groups that they could miss."""
    some = some_rows(len(groups), MAX_SURVEYED)
    is_small = sizes * len(some) / len(groups) < SAMPLE_SIZE
    is_candidate = is_small[groups] | (degree > degree[some].max())
    is_candidate[some] = True
    return is_candidate


def _starts(nodes: Ints, degree: Ints, groups: Ints, quotas: Ints) -> Iterator[int]:
    """The groups take turns. Each offers its hubs, then nodes by a lottery that favours degree."""
    random, queues = np.random.default_rng(0), []
    for group, places in pd.Series(nodes).groupby(groups[nodes]).indices.items():
        members = nodes[places]
        own = degree[members]
        luck = np.log1p(own) * random.random(len(own))
        queues.append(
            [*_highest(members, own, _HUBS_FIRST), *_highest(members, luck, quotas[group])]
        )
    return (node for turn in zip_longest(*queues) for node in turn if node is not None)


def sample_nodes(neighbours: Around, degree: Ints, groups: Ints, size: int = SAMPLE_SIZE) -> Ints:
    """Grows patches from nodes of every group, so that the sample keeps its edges.

    Groups are numbered from 0.
    """
    if len(groups) <= _NEARLY_FITS * size:
        return np.arange(len(groups))
    sizes = np.bincount(groups)
    quotas = _quotas(sizes, size)
    room, random, chosen = quotas.copy(), np.random.default_rng(0), set[int]()
    candidates = np.flatnonzero(_candidates(degree, groups, sizes) & (quotas > 0)[groups])
    for start in _starts(candidates, degree, groups, quotas):
        waiting, limit = deque([start]), len(chosen) + _NODES_PER_START
        while waiting and len(chosen) < limit:
            node = waiting.popleft()
            if node in chosen or not room[groups[node]]:
                continue
            around = neighbours(node)
            around = around[room[groups[around]] > 0]
            would_float = node == start and degree[node] and not len(around)
            if would_float and quotas[groups[node]] - room[groups[node]] >= _ENOUGH_OF_A_GROUP:
                continue
            chosen.add(node)
            room[groups[node]] -= 1
            waiting.extend(random.choice(around, min(len(around), _NEIGHBOURS_FOLLOWED), False))
    return np.array(sorted(chosen))
