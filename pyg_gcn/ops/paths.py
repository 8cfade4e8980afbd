"""The short paths between pairs of nodes, which no pair of node vectors can count."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from pyg_gcn.errors import InputError
from pyg_gcn.ops.backend import Array, kernels

MAX_INNER_DEGREE = 1000  # Longer walks do not pass through hubs, which say little and cost much.


class PathCounts(NamedTuple):
    """For each pair. No path uses the pair's own edge, or passes through one of its ends."""

    shared: Tensor  # Common neighbours.
    rarity: Tensor  # The same, each divided by its degree.
    threes: Tensor  # Walks of three steps, each divided by the degrees of its inner nodes.
    fours: Tensor
    forward: Tensor  # Paths source → x → target.
    backward: Tensor
    has_edge: Tensor  # 1 where there is an edge source → target.
    has_reverse: Tensor


class PathCounter:
    """``edges`` has an entry at [source, target] for each edge, and no loops."""

    def __init__(self, edges: sp.csr_array) -> None:
        self.kernel = kernels("paths")
        if self.kernel is None:
            raise InputError(
                "Counting paths needs a working numba. Mend it, or train with train.mix=false and "
                "baselines=false"
            )
        ones = edges.astype(bool).astype(np.int8)
        self.ways = sp.csr_array(self.kernel.OUT * ones + self.kernel.IN * ones.T)
        self.rowptr, self.col = (
            self.ways.indptr.astype(np.int64),
            self.ways.indices.astype(np.int32),
        )
        self.degree = np.diff(self.rowptr)
        self.share = (self.degree <= MAX_INNER_DEGREE) / np.maximum(self.degree, 1)

    def grouped(self, sources: Array, targets: Array) -> PathCounts:
        """For pairs that already stand in runs of one source."""
        out = np.empty((len(PathCounts._fields), len(sources)), np.float32)
        ends = (np.array(end, np.int32) for end in (sources, targets))
        self.kernel.count(self.rowptr, self.col, self.ways.data, self.share, *ends, out)
        return PathCounts(*torch.from_numpy(out))

    def __call__(self, sources: Array, targets: Array) -> PathCounts:
        """Counts from the end of higher degree, so a hub's neighbours are listed once."""
        is_swapped = self.degree[sources] < self.degree[targets]
        higher, lower = np.where(is_swapped, [targets, sources], [sources, targets])
        order = np.argsort(higher, kind="stable")
        found = torch.empty(len(PathCounts._fields), len(order), dtype=torch.float32)
        found[:, order] = torch.stack(self.grouped(higher[order], lower[order]))
        mirrored = found[[0, 1, 2, 3, 5, 4, 7, 6]]
        return PathCounts(*torch.where(torch.from_numpy(is_swapped), mirrored, found))
