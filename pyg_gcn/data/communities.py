"""Labels from the graph's own communities."""

from collections.abc import Hashable, Iterable

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.ids import id_order
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.errors import InputError

MAX_GREEDY_EDGES = 20_000  # Its time grows about as the square.
_MAX_PYTHON_LOUVAIN_EDGES = 5_000


def _louvain(matrix: sp.csr_array, resolution: float, seed: int) -> Ints:
    # python-louvain's `resolution` is not the usual one: the count does not grow with it.
    if resolution == 1 and matrix.nnz <= 2 * _MAX_PYTHON_LOUVAIN_EDGES:
        from community import community_louvain

        partition = community_louvain.best_partition(_as_networkx(matrix), random_state=seed)
        return np.array([partition[node] for node in range(matrix.shape[0])])
    from sknetwork.clustering import Louvain

    method = Louvain(
        resolution=resolution,
        modularity="newman",
        shuffle_nodes=True,
        random_state=seed,
        return_probs=False,
        return_aggregate=False,
    )
    return method.fit_predict(sp.csr_matrix(matrix))


def _greedy_modularity(matrix: sp.csr_array, resolution: float, seed: int) -> Ints:
    if matrix.nnz > 2 * MAX_GREEDY_EDGES:
        raise InputError(
            f"greedy_modularity takes at most {MAX_GREEDY_EDGES:,} edges, and the graph has "
            f"{matrix.nnz // 2:,}. Use louvain"
        )
    labels = np.empty(matrix.shape[0], np.int64)
    groups = nx.community.greedy_modularity_communities(_as_networkx(matrix), "weight", resolution)
    for label, group in enumerate(groups):
        labels[list(group)] = label
    return labels


def _as_networkx(matrix: sp.csr_array) -> nx.Graph:
    # networkx counts a loop twice, and the matrix already has.
    return nx.from_scipy_sparse_array(matrix - sp.diags_array(matrix.diagonal() / 2))


_METHODS = {"louvain": _louvain, "greedy_modularity": _greedy_modularity}


def find_communities(
    edges: Edges, ids: Iterable[Hashable], method: str, resolution: float, seed: int
) -> Ints:
    """Each node's community, or -1 for an isolated node.

    The search runs on the merged, undirected graph with its nodes in the order of their ids, so
    the labels do not depend on the order in which nodes or edges were added.
    """
    if method not in _METHODS:
        raise InputError(
            f"Expected communities to be 'louvain' or 'greedy_modularity', found {method!r}"
        )
    if edges.weight is not None and not (edges.weight >= 0).all():
        raise InputError(
            "Communities need edge weights from 0 up. Correct them, or ignore the weights"
        )
    order = id_order(pd.Index([str(key) for key in ids], dtype=TEXT))
    labels = np.full(len(order), -1)
    matrix = edges.symmetric_matrix(len(order)).astype(np.float64)
    has_neighbours = matrix.sum(axis=1) > matrix.diagonal()
    order = order[has_neighbours[order]]
    if len(order):
        matrix = matrix[order][:, order]
        matrix.sort_indices()
        labels[order] = pd.factorize(_METHODS[method](matrix, resolution, seed))[0]
    return labels
