"""Nodes and pairs of nodes that a user asks about."""

import os
from collections.abc import Hashable, Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Ints, object_array
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read.edge_table import endpoints
from pyg_gcn.data.tables.cells import as_text
from pyg_gcn.data.tables.join import filled_ids
from pyg_gcn.data.tables.read import read_table
from pyg_gcn.errors import InputError

PairsLike: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Iterable[Iterable[Hashable]]


def find_nodes(nodes: Iterable[Hashable], dataset: Dataset) -> Ints:
    """The positions of the nodes with these ids."""
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        raise InputError(f"Expected a list of node ids, such as [{nodes!r}]")
    keys = nodes.tolist() if hasattr(nodes, "tolist") else list(nodes)
    if not keys:
        raise InputError("Expected at least one node id, found none")
    if all(isinstance(key, bool) for key in keys):
        raise InputError("Expected a list of node ids, found a mask. Pass the ids that it marks")
    ids = dataset.nodes.ids
    positions = ids.get_indexer(as_text(pd.Series(object_array(keys), dtype=object)))
    if (positions < 0).any():
        absent = keys[positions.argmin()]
        raise InputError(f"{dataset.origin} has no node {absent!r}. Its ids look like {ids[0]!r}")
    return positions


def find_pairs(pairs: PairsLike, dataset: Dataset, options: DataConfig) -> Ints:
    """The positions, ``[pairs, 2]``, of the nodes in a table or a list of pairs."""
    if isinstance(pairs, os.PathLike):
        pairs = os.fspath(pairs)
    if not isinstance(pairs, (str, pd.DataFrame)):
        rows = pairs.tolist() if hasattr(pairs, "tolist") else list(pairs)
        if not all(isinstance(row, (tuple, list)) and len(row) == 2 for row in rows):
            raise InputError("Expected pairs to be a table, or a list of (source, target) ids")
        pairs = pd.DataFrame(rows, columns=["source", "target"])
    ids, options = dataset.nodes.ids, options.replace(delimiter=None, header=None)
    table = read_table(pairs, options, [], ids=ids, is_pairs=True)
    sides = []
    for name in endpoints(table):
        sides.append(ids.get_indexer(filled_ids(table, name)))
        if (is_absent := sides[-1] < 0).any():
            problem = "which is not a node of the graph. Add it to the graph, or remove the row"
            table.column(name).fail(is_absent, problem)
    return np.stack(sides, axis=1)
