"""Features that describe a node's role. They depend on its surroundings alone, not on ids."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

NAMES = [
    "degree",
    "neighbours' mean degree",
    "spread of neighbours' degrees",
    "neighbours' lowest degree",
    "neighbours' highest degree",
    "neighbours' total degree",
    "share of neighbours' attention",
    "triangles",
    "clustering",
]
_PATHS_PER_CHUNK = 1 << 24


def _triangles(neighbours: sp.csr_array, degree: NDArray[np.int64]) -> NDArray[np.float64]:
    """Pointing each edge at its end of higher degree keeps the cost of hubs down."""
    rank = np.argsort(np.argsort(degree, kind="stable"))
    coo = neighbours.tocoo()
    upward = rank[coo.row] < rank[coo.col]
    up = sp.csr_array((coo.data[upward], (coo.row[upward], coo.col[upward])), coo.shape)
    down, counts = up.T.tocsr(), np.zeros(len(degree))
    paths = np.cumsum(neighbours @ np.diff(up.indptr).astype(np.float64))
    cuts = np.searchsorted(paths, np.arange(_PATHS_PER_CHUNK, paths[-1], _PATHS_PER_CHUNK))
    for start, stop in zip([0, *cuts], [*cuts, len(degree)], strict=True):
        rows = up[start:stop]
        closed = (rows @ up).multiply(rows)
        counts += closed.sum(axis=0)
        as_middle = (down[start:stop] @ up).multiply(rows)
        counts[start:stop] += closed.sum(axis=1) + as_middle.sum(axis=1)
    return counts


def structural_features(neighbours: sp.csr_array) -> NDArray[np.float32]:
    """A column for each of ``NAMES``, with counts on a log scale, from a symmetric 0/1 matrix."""
    degree = np.diff(neighbours.indptr).astype(np.int64)
    if neighbours.nnz == 0:
        return np.zeros((len(degree), len(NAMES)), np.float32)
    level, divisor, linked = np.log1p(degree), np.maximum(degree, 1), degree > 0
    around, starts = level[neighbours.indices], neighbours.indptr[:-1][linked]
    lowest, highest = np.zeros((2, len(degree)))
    lowest[linked] = np.minimum.reduceat(around, starts)
    highest[linked] = np.maximum.reduceat(around, starts)
    mean = neighbours @ level / divisor
    spread = np.sqrt(np.maximum(neighbours @ level**2 / divisor - mean**2, 0).round(10))
    triangles = _triangles(neighbours, degree)
    columns = [
        level,
        mean,
        spread,
        lowest,
        highest,
        np.log1p(neighbours @ degree),
        np.log1p(neighbours @ (1 / divisor)),
        np.log1p(triangles),
        2 * triangles / np.maximum(degree * (degree - 1), 1),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)
