"""Hands one source to the reader that takes it."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edge_tables import EdgeColumns
from pyg_gcn.data.read import registry
from pyg_gcn.data.read.edge_columns import split_off_columns
from pyg_gcn.data.read.folder import from_files
from pyg_gcn.data.read.source import Reader, Shape, Source
from pyg_gcn.errors import InputError

_SHOWN_EDGES = 3


class SourceContent(NamedTuple):
    dataset: Dataset  # Its edges are not yet merged.
    edge_columns: EdgeColumns
    has_node_table: bool = False  # Whether the reader has joined `data.nodes` itself.


def read_source(source: Source) -> SourceContent:
    reader, wants_many = _reader_for(source), source.shape == Shape.GRAPHS
    name = source.value if isinstance(source.value, str) else "the data"
    if reader.holds and not wants_many:
        raise InputError(f"data.source: {name} holds {reader.holds}. Set task=graph")
    if wants_many and not reader.holds and source.path is None:
        raise InputError(f"data.source: {name} is one graph. Set task=node or task=link")
    dataset = reader.read(source, source.options)
    if wants_many and not reader.holds:
        dataset = from_files({Path(name): dataset}, name)
    source.notes.extend(_first_edges(dataset))
    return content_of(dataset, source)._replace(has_node_table=reader.reads_node_table)


def content_of(dataset: Dataset, source: Source) -> SourceContent:
    _check_weights(dataset)
    edges, columns = split_off_columns(dataset.edges, source, dataset.origin)
    return SourceContent(replace(dataset, edges=edges), columns)


def _reader_for(source: Source) -> Reader:
    for reader in registry.readers():
        if reader.matches(source):
            return reader
    raise InputError(
        "Expected a networkx graph, a Data, a HeteroData, a DataFrame or a list of graphs, found "
        f"{type(source.value).__name__}"
    )


def _first_edges(dataset: Dataset) -> list[str]:
    """As they were understood, so that a misreading is seen at a glance."""
    edges, shown = dataset.edges, []
    if dataset.smiles is not None or not len(edges):
        return []
    for row in range(min(len(edges), _SHOWN_EDGES)):
        source, target = (repr(id_[:40]) for id_ in dataset.nodes.ids[edges.pairs[:, row]])
        weight = "" if edges.weight is None else f" ({edges.weight[row]:g})"
        shown.append(f"{source} - {target}{weight}")
    return [f"first edges: {', '.join(shown)}"]


def _check_weights(dataset: Dataset) -> None:
    edges = dataset.edges
    if edges.weight is None:
        return
    is_fine = (edges.weight >= 0) & (edges.weight <= np.finfo(np.float32).max)
    if not is_fine.all():
        bad = int(np.argmin(is_fine))
        source, target = dataset.nodes.ids[edges.pairs[:, bad]]
        raise InputError(
            f"{dataset.origin}: the edge from {source!r} to {target!r} weighs "
            f"{edges.weight[bad]}. Weights must be finite and not negative. Correct it, set "
            "data.weight=null, or name it in data.edge_features"
        )
