"""The nodes of a large graph that a picture shows."""

from collections import deque
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Array, Ints

SAMPLE_SIZE = 800
_NEARLY_FITS = 1.5  # Such a graph is shown whole.
_NEIGHBOURS_FOLLOWED = 5
_NODES_PER_START = 30
_HUBS_FIRST = 2
_ENOUGH_OF_A_GROUP = 10


def _quotas(sizes: Ints, total: int) -> Ints:
    """Small groups get more than their share, and each at least one node while there is room."""
    is_kept = np.zeros(len(sizes), bool)
    is_kept[np.argsort(-sizes, kind="stable")[:total]] = True
    shares = np.sqrt(sizes) * is_kept
    spare = (total - is_kept.sum()) * shares / shares.sum()
    return np.minimum(sizes, is_kept + spare.astype(np.int64))


def _highest(nodes: Ints, values: Array, count: int) -> Ints:
    best = np.argpartition(-values, min(count, len(nodes) - 1))[:count]
    return nodes[best[np.argsort(-values[best], kind="stable")]]


def _starts(degree: Ints, groups: Ints, quotas: Ints) -> Iterator[int]:
    """The groups take turns. Each offers its hubs, then nodes by a lottery that favours degree."""
    random, queues = np.random.default_rng(0), []
    for group, members in pd.Series(groups).groupby(groups).indices.items():
        own = degree[members]
        luck = np.log1p(own) * random.random(len(own))
        queues.append(
            [*_highest(members, own, _HUBS_FIRST), *_highest(members, luck, quotas[group])]
        )
    return (node for turn in zip_longest(*queues) for node in turn if node is not None)


def sample_nodes(
    neighbours: sp.csr_array, degree: Ints, groups: Ints, size: int = SAMPLE_SIZE
) -> Ints:
    """Grows patches from nodes of every group, so that the sample keeps its edges."""
    if len(groups) <= _NEARLY_FITS * size:
        return np.arange(len(groups))
    groups = pd.factorize(groups)[0]
    quotas = _quotas(np.bincount(groups), size)
    room, random, chosen = quotas.copy(), np.random.default_rng(0), set[int]()
    for start in _starts(degree, groups, quotas):
        waiting, limit = deque([start]), len(chosen) + _NODES_PER_START
        while waiting and len(chosen) < limit:
            node = waiting.popleft()
            if node in chosen or not room[groups[node]]:
                continue
            around = neighbours.indices[neighbours.indptr[node] : neighbours.indptr[node + 1]]
            around = around[room[groups[around]] > 0]
            would_float = node == start and degree[node] and not len(around)
            if would_float and quotas[groups[node]] - room[groups[node]] >= _ENOUGH_OF_A_GROUP:
                continue
            chosen.add(node)
            room[groups[node]] -= 1
            waiting.extend(random.choice(around, min(len(around), _NEIGHBOURS_FOLLOWED), False))
    return np.array(sorted(chosen))
