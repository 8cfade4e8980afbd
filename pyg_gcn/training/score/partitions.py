"""Scores of a division of nodes into groups. A group is a number, and -1 is none."""

import numpy as np
import scipy.sparse as sp
from scipy.special import entr

from pyg_gcn.data.arrays import Floats, Ints, membership
from pyg_gcn.training.score.metrics import Scores

MODULARITY, NMI = "modularity", "nmi"
_MAX_MATCHED = 1000


def degree_inside(matrix: sp.csr_array, groups: Ints) -> Floats:
    """The weight of each node's edges to its own group."""
    groups = groups.astype(np.int32)
    is_inside = np.repeat(groups, np.diff(matrix.indptr)) == groups[matrix.indices]
    inside = sp.csr_array((matrix.data * is_inside, matrix.indices, matrix.indptr), matrix.shape)
    return inside.sum(axis=1, dtype=np.float64)


def modularity_by_node(matrix: sp.csr_array, groups: Ints) -> Floats:
    """Values whose mean is the modularity. A node without a group is alone in one."""
    count, degree = len(groups), matrix.sum(axis=1, dtype=np.float64)
    if not degree.any():
        return np.zeros(count)
    groups = np.where(groups < 0, groups.max() + 1 + np.arange(count), groups)
    expected = degree * np.bincount(groups, degree)[groups] / degree.sum()
    return (degree_inside(matrix, groups) - expected) * count / degree.sum()


def modularity(matrix: sp.csr_array, groups: Ints) -> float:
    """The share of the edges' weight that lies inside groups, beyond what chance would give."""
    return float(modularity_by_node(matrix, groups).mean())


def _numbered(groups: Ints) -> Ints:
    return np.unique(groups, return_inverse=True)[1]


def _entropy(groups: Ints, counts: Floats) -> Floats:
    sizes = membership(_numbered(groups)) @ counts
    return entr(sizes / np.maximum(counts.sum(axis=0), 1e-12)).sum(axis=0)


def nmi_of_samples(groups: Ints, labels: Ints, counts: Floats) -> Floats:
    """Normalised mutual information, for each column of ``counts`` of the rows."""
    if not len(groups):
        return np.zeros(counts.shape[1])
    apart = _entropy(groups, counts) + _entropy(labels, counts)
    together = _entropy(groups * (labels.max() + 1) + labels, counts)
    return np.divide(2 * (apart - together), apart, out=np.ones_like(apart), where=apart > 1e-12)


def _matched_share(groups: Ints, labels: Ints) -> float:
    """Accuracy, once the largest groups and classes are paired one to one in the best way."""
    from scipy.optimize import linear_sum_assignment  # It takes a while to load.

    has_group = groups >= 0
    if not has_group.any():
        return 0
    table = sp.csr_array((np.ones(has_group.sum()), (groups[has_group], labels[has_group])))
    rows, columns = (np.argsort(-table.sum(axis=axis))[:_MAX_MATCHED] for axis in (1, 0))
    overlap = table[rows][:, columns].toarray()
    return float(overlap[linear_sum_assignment(overlap, maximize=True)].sum() / len(groups))


def agreement(groups: Ints, labels: Ints) -> Scores:
    (nmi,) = nmi_of_samples(groups, labels, np.ones((len(groups), 1)))
    return {NMI: float(nmi), "accuracy": _matched_share(groups, labels)}
