"""The weights of a linear graph convolution, found without labels. Each column is a direction."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from numpy.random import Generator
from scipy.sparse.linalg import eigsh

from pyg_gcn import ops
from pyg_gcn.data.arrays import Bools, DenseOrSparse, Floats, Ints, membership
from pyg_gcn.training.fit.light_backbone import mean_over_hops

Smoothing = Callable[[Floats], Floats]

_ITERATIONS, _SPARE_DIRECTIONS = 6, 16
_MIN_RELATIVE_SPREAD = 1e-4  # Below this a direction is rounding error.
_CHANCE_TRIALS, _CHANCE_DEVIATIONS = 24, 3.5
_DEGREE_SHARE = 0.3
_MAX_DENSE_NODES = 300
_LARGE_PIECE = 0.03  # Of the nodes.


def smoothing(matrix: ops.Adjacency, hops: int) -> Smoothing:
    def smooth(x: Floats) -> Floats:
        if not x.shape[1]:
            return x
        own = torch.from_numpy(np.ascontiguousarray(x, np.float32))
        return mean_over_hops(own, [matrix] * hops).numpy()

    return smooth


def of_features(
    x: DenseOrSparse, smooth: Smoothing, smooth_back: Smoothing, count: int, random: Generator
) -> Floats:
    """The principal components of the smoothed features, each scaled to the same spread.

    Rare features count for more, as in TF-IDF. The smoothed features are never formed, as they
    would be dense. ``smooth_back`` is the transpose of ``smooth``.
    """
    rarity = 1 + np.log((1 + x.shape[0]) / (1 + (x != 0).sum(axis=0)))
    rarity, mean = rarity[:, None].astype(np.float32), x.mean(axis=0).astype(np.float32)
    basis = random.standard_normal((x.shape[1], count + _SPARE_DIRECTIONS), np.float32)

    def smoothed(basis: Floats) -> Floats:
        return smooth(x @ (rarity * basis) - mean @ (rarity * basis))

    for _ in range(_ITERATIONS):
        back = smooth_back(smoothed(basis))
        basis = np.linalg.qr(rarity * (x.T @ back - np.outer(mean, back.sum(axis=0))))[0]
    _, spread, rotation = np.linalg.svd(smoothed(basis), full_matrices=False)
    is_real = spread > _MIN_RELATIVE_SPREAD * max(spread[0], 1)
    return (rarity * basis @ rotation[is_real].T / spread[is_real])[:, :count]


def shared_by_neighbours(
    values: Floats, matrix: sp.csr_array, types: Ints | None, random: Generator
) -> Bools:
    """Whether linked nodes are more alike in each column than they are with random signs.

    A node's neighbours may be of another type, with other features. So where there are types,
    nodes that share a neighbour count too.
    """
    links = (matrix - sp.diags_array(matrix.diagonal())).tocsr()
    degree = np.maximum(links.sum(axis=1), 1e-30)
    groups = np.zeros(len(values), int) if types is None else types
    members = membership(groups, degree)
    centred = values - (members @ values / np.maximum(members.sum(axis=1), 1e-30)[:, None])[groups]
    with_itself = 0 if types is None else (1 / degree) @ (links.power(2) @ centred**2)

    def agreement(x: Floats) -> Floats:
        around = links @ x
        if types is None:
            return (x * around).sum(axis=0)
        return (x * around).sum(axis=0) + (1 / degree) @ around**2 - with_itself

    signs = random.choice(np.array([-1, 1], np.int8), (_CHANCE_TRIALS, len(values), 1))
    by_chance = np.sqrt(np.mean([agreement(centred * own) ** 2 for own in signs], axis=0))
    return agreement(centred) > _CHANCE_DEVIATIONS * by_chance


def of_structure(matrix: sp.csr_array, pieces: Ints, count: int, random: Generator) -> Floats:
    """A row for each node: the leading eigenvectors of the graph.

    Each degree is raised by a share of the mean one, or stray pairs and chains would take them all
    (Qin and Rohe 2013). A piece of the graph that holds none of them gets zeros.
    """
    degree = matrix.sum(axis=1, dtype=np.float64)
    scale = sp.diags_array((degree + _DEGREE_SHARE * degree.mean()) ** -0.5)
    normalised = (scale @ matrix @ scale).astype(np.float32)
    if len(degree) <= max(_MAX_DENSE_NODES, 2 * count):
        values, vectors = np.linalg.eigh(normalised.toarray())
    else:
        start = random.random(len(degree), np.float32)
        values, vectors = eigsh(normalised, count, which="LA", v0=start, tol=1e-4)
    leading = np.argsort(-values)[:count]
    vectors = vectors[:, leading[values[leading] > 1e-6]]
    for vector in vectors.T:
        vector[np.bincount(pieces, vector**2)[pieces] < 1e-4] = 0
    return (scale @ vectors).astype(np.float32)


def of_pieces(pieces: Ints) -> Floats:
    """A column that marks each large connected piece. No eigenvector may reach it."""
    large = np.flatnonzero(np.bincount(pieces) >= max(2, _LARGE_PIECE * len(pieces)))
    return (pieces[:, None] == large).astype(np.float32)
