"""Recognises graphs and nodes by their content, since an id may be a mere row number."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import DenseOrSparse, Floats, Hashes
from pyg_gcn.data.dataset import Dataset, FeatureMatrix
from pyg_gcn.data.ids import IdHashes, hash_text
from pyg_gcn.data.tables.cells import as_text, folded

_REFINEMENTS = 3
_VALUES_PER_CHUNK = 1 << 22


def _row_sums(matrix: FeatureMatrix) -> Floats:
    """A number for each node, which differs where the features do."""
    count, width = matrix.values.shape
    mixer = np.sqrt(np.arange(2, 2 + width))
    step = max(1, _VALUES_PER_CHUNK // width) if isinstance(matrix.values, np.ndarray) else count
    sums = [matrix.values[start : start + step] @ mixer for start in range(0, count, step)]
    return np.concatenate(sums)[matrix.rows].round(6)


def feature_hashes(dataset: Dataset) -> Hashes | None:
    """Of each node's row in the source's own matrix, and 0 where another node has the same."""
    matrix = dataset.nodes.matrix
    if matrix is None or matrix.structural_start is not None:  # Roles are shared by chance.
        return None
    hashes = pd.util.hash_array(_row_sums(matrix))
    hashes[pd.Series(hashes).duplicated(keep=False)] = 0
    return hashes


def signatures(
    dataset: Dataset, columns: Iterable[str], further: Iterable[DenseOrSparse] = ()
) -> pd.Index:
    """Of each graph's shape, matrix, these node columns and any further rows for its nodes.

    Saved models depend on the numbers.
    """
    nodes = dataset.nodes
    assert nodes.graph is not None
    names = filter(None, map(nodes.columns.find, columns))
    contents = [folded(nodes.columns.column(name).text).to_numpy(object) for name in names]
    if nodes.matrix is not None:
        contents.append(_row_sums(nodes.matrix))
    contents += [_row_sums(FeatureMatrix(rows, np.arange(len(nodes)), "")) for rows in further]
    state = np.ones(dataset.num_nodes, np.uint64)
    for content in contents:
        state = pd.util.hash_array(state + pd.util.hash_array(content))
    neighbours = dataset.neighbours.astype(np.uint64)
    for _ in range(_REFINEMENTS):  # Weisfeiler and Lehman's.
        state = pd.util.hash_array(pd.util.hash_array(state) + neighbours @ state)
    sums = np.zeros(len(dataset.entities), np.uint64)
    np.add.at(sums, nodes.graph, state)
    return pd.Index(as_text(sums))


def graph_hashes(signatures: pd.Index, ids: pd.Index) -> IdHashes:
    """The exact hash is of a graph under its id, and the loose one of the graph under any."""
    return IdHashes(hash_text(signatures + " " + ids), hash_text(signatures))
