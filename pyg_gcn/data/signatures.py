"""Recognises a whole graph in any node order, since its id may be a mere row number."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.ids import IdHashes, hash_text
from pyg_gcn.data.tables.cells import as_text, folded

_REFINEMENTS = 3


def signatures(dataset: Dataset, columns: Iterable[str]) -> pd.Index:
    """Of each graph's shape, matrix and these node columns. Saved models depend on the numbers."""
    nodes = dataset.nodes
    assert nodes.graph is not None
    names = filter(None, map(nodes.columns.find, columns))
    contents = [folded(nodes.columns.column(name).text).to_numpy(object) for name in names]
    if nodes.matrix is not None:
        mixer = np.sqrt(np.arange(2, 2 + nodes.matrix.values.shape[1]))
        contents.append((nodes.matrix.values @ mixer)[nodes.matrix.rows].round(6))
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
