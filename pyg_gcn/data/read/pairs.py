"""Nodes and pairs of nodes that a user asks about."""

import os
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Ints, object_array
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.link_space import Side
from pyg_gcn.data.read.endpoints import find_typed_endpoints
from pyg_gcn.data.tables.cells import as_text, plain_ids
from pyg_gcn.data.tables.join import filled_text
from pyg_gcn.data.tables.layout import Layout
from pyg_gcn.data.tables.read import read_table
from pyg_gcn.data.tables.sniff import Clues
from pyg_gcn.data.tables.write import unescaped
from pyg_gcn.errors import InputError

type PairsLike = str | os.PathLike[str] | pd.DataFrame | Iterable[Iterable[Hashable]]


def _positions(names: pd.Series, ids: pd.Index) -> Ints:
    """Of each name as it stands, or else as a spreadsheet or our own CSV files spell it."""
    positions = ids.get_indexer(names)
    if (is_absent := positions < 0).any():
        positions[is_absent] = ids.get_indexer(plain_ids(unescaped(names[is_absent])))
    return positions


def find_nodes(nodes: Iterable[Hashable], dataset: Dataset, among: range | Ints) -> Ints:
    """The positions of the nodes with these ids, which are distinct within one type."""
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        raise InputError(f"Expected a list of node ids, such as [{nodes!r}]")
    keys = nodes.tolist() if hasattr(nodes, "tolist") else list(nodes)
    if not keys:
        raise InputError("Expected at least one node id, found none")
    if all(isinstance(key, bool) for key in keys):
        raise InputError("Expected a list of node ids, found a mask. Pass the ids that it marks")
    among = np.asarray(among)
    ids = dataset.nodes.ids[among]
    positions = _positions(as_text(pd.Series(object_array(keys), dtype=object)), ids)
    if (positions < 0).any():
        absent = keys[positions.argmin()]
        kind = "node" if dataset.nodes.types is None else dataset.nodes.types[among[0]]
        kind = kind if dataset.sides is None else "source"
        raise InputError(f"{dataset.origin} has no {kind} {absent!r}. Its ids look like {ids[0]!r}")
    return among[positions]


def find_graph(name: Hashable, dataset: Dataset) -> int:
    """The position of the graph with this id, or of the molecule with this SMILES string."""
    ids, names = dataset.entities.ids, as_text(pd.Series(object_array([name]), dtype=object))
    (position,) = _positions(names, ids)
    if position < 0 and dataset.smiles is not None:
        is_it = (dataset.smiles_strings == names[0]).to_numpy(bool)
        position = is_it.argmax() if is_it.any() else -1
    if position < 0:
        raise InputError(f"{dataset.origin} has no graph {name!r}. Its ids look like {ids[0]!r}")
    return int(position)


def find_pairs(pairs: PairsLike, dataset: Dataset, options: DataConfig) -> Ints:
    """The positions, ``[pairs, 2]``, of the nodes in a table or a list of pairs."""
    if isinstance(pairs, os.PathLike):
        pairs = os.fspath(pairs)
    if not isinstance(pairs, (str, pd.DataFrame)):
        rows = pairs.tolist() if hasattr(pairs, "tolist") else list(pairs)
        if not all(isinstance(row, (tuple, list)) and len(row) == 2 for row in rows):
            raise InputError("Expected pairs to be a table, or a list of (source, target) ids")
        pairs = pd.DataFrame(rows, columns=["source", "target"])
    ids = dataset.nodes.ids
    layout = Layout(Clues(ids=ids.unique(), is_pairs=True), comments=options.comments)
    table = read_table(pairs, options, layout, [])
    between, sides = dataset.edge_tables[0].between, []
    names = find_typed_endpoints(table, between)
    if (saved := dataset.edge_tables[0].end_columns_read) and all(map(table.find, saved)):
        names = list(saved)
    for name, kind in zip(names, between, strict=True):
        among = np.flatnonzero(dataset.is_of_type(kind))
        found = _positions(filled_text(table, table.column(name).name), ids[among])
        sides.append(among[found])
        if (is_absent := found < 0).any():
            problem = "which is not a node of the graph. Add it to the graph, or remove the row"
            table.column(name).fail(is_absent, problem)
    if dataset.sides is not None:
        first, second = dataset.sides[np.stack(sides)]
        if (is_one_side := (first == second) & (first != Side.NEITHER)).any():
            problem = "which is on the same side as the other node, so they cannot be linked"
            table.column(names[1]).fail(is_one_side, problem)
    return np.stack(sides, axis=1)
