"""The one entry to reading: from a config and optional objects to a finished :class:`Graph`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pyg_gcn.config.load import is_feature_file, is_named_set
from pyg_gcn.config.schema import Config, DataConfig
from pyg_gcn.data.communities import find_communities
from pyg_gcn.data.dataset import Graph, id_order, merged, reordered
from pyg_gcn.data.read import edge_table as graph_tables
from pyg_gcn.data.read import graph_sets, named
from pyg_gcn.data.read import smiles as molecules
from pyg_gcn.data.read.feature_files import add_feature_file
from pyg_gcn.data.read.graph_files import read_graph_file
from pyg_gcn.data.read.pyg_data import from_data, from_networkx_graph, is_data
from pyg_gcn.data.tables.read import Table, read_table
from pyg_gcn.errors import InputError

COMMUNITY = "community"
_TABLES = ("source", "nodes", "graphs")


def as_inputs(data: Any) -> dict[str, Any]:
    """``data=`` as a mapping from ``source``, ``nodes`` and ``graphs`` to objects or paths."""
    if not isinstance(data, dict):
        data = {} if data is None else {"source": data}
    if unknown := data.keys() - {*_TABLES, "features"}:
        raise InputError(
            f"data= takes the keys source, nodes, graphs and features, found {sorted(unknown)}"
        )
    if not isinstance(data.get("features", pd.DataFrame()), pd.DataFrame):
        raise InputError(
            "Expected 'features' to be a DataFrame keyed by id. Name files in data.features"
        )
    return {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in data.items()}


def read_graph(config: Config, objects: Mapping[str, Any]) -> Graph:
    """``objects`` stand in for the files that ``config.data`` would name."""
    options = config.data
    inputs = {key: objects.get(key, getattr(options, key)) for key in _TABLES}
    if inputs["source"] is None:
        raise InputError("data.source is not set. Name a graph file, an edge table, or karate")
    reserved = [*(options.target or []), *filter(None, [config.split.column])]
    files = [name for name in options.features or [] if is_feature_file(name)]
    columns = [
        n
        for n in options.features or []
        if n not in (*files, "all", "identity", "structural", "matrix")
    ]
    names = ["id", *filter(None, [options.id]), *reserved, *columns]

    table_rows = None
    if config.task == "graph":
        graph = _read_many(inputs, options, names)
    else:
        graph = _read_one(inputs["source"], options)
        if inputs["nodes"] is not None:
            table = read_table(inputs["nodes"], options, names, ids=graph.ids)
            graph, table_rows = graph_tables.with_node_table(
                graph, table, graph_tables.key_column(table, options.id)
            )
    if graph.num_nodes == 0:
        raise InputError(f"{graph.origin} has no nodes")
    # Positions count the node table's own columns, so they are resolved before any are added.
    if options.target:
        graph.target = [graph.examples.find(name) or name for name in options.target]
    for path in files:
        add_feature_file(graph, Path(path), options, table_rows, reserved)
    if "features" in objects:
        add_feature_file(graph, objects["features"], options, table_rows, reserved)
    if graph.graphs is None:
        graph = reordered(graph, id_order(graph.ids))
    graph = merged(graph, options.directed)
    if options.communities:
        _add_communities(graph, options, config.seed)
    return graph


def _add_communities(graph: Graph, options: DataConfig, seed: int) -> None:
    labels = find_communities(
        graph.edges, graph.weight, graph.ids, str(options.communities), options.resolution, seed
    )
    graph.nodes.frame = graph.nodes.frame.assign(
        **{COMMUNITY: np.where(labels < 0, np.nan, labels)}
    )
    graph.target, graph.masks = [COMMUNITY], None
    graph.notes.append(
        f"labels are the {labels.max() + 1:,} communities found by {options.communities}"
    )
    if isolated := int((labels < 0).sum()):
        graph.notes.append(f"{isolated:,} isolated nodes are in no community, and stay unlabelled")


def _edge_table(source: Any, options: DataConfig, names: Iterable[str] = ()) -> Table:
    return read_table(
        source,
        options,
        [*(options.endpoints or []), *graph_tables.weight_names(options)[:1], *names],
        is_source=True,
    )


def _read_one(source: Any, options: DataConfig) -> Graph:
    if isinstance(source, nx.Graph):
        return from_networkx_graph(source, options)
    if is_data(source):
        return from_data(source, options)
    if not isinstance(source, (str, pd.DataFrame)):
        if hasattr(source, "__len__") and len(source) == 1:  # A PyG dataset of one graph.
            return _read_one(source[0], options)
        raise InputError(
            f"Expected a networkx graph, a Data or a DataFrame, found {type(source).__name__}. "
            "For a list of graphs, set task=graph"
        )
    if isinstance(source, str):
        if (Path(source).is_dir() and not is_named_set(source)) or source.lower().startswith("tu/"):
            raise InputError(
                f"data.source: {source} holds many graphs. Set task=graph, or name one file"
            )
        if is_named_set(source):
            return named.read_named_graph(source, options)
        if graph := read_graph_file(Path(source), options):
            return graph
    table = _edge_table(source, options)
    if table.find(molecules.SMILES):
        raise InputError(f"{table.origin} holds molecules. Set task=graph")
    return graph_tables.from_edge_table(table, options)


def _read_many(inputs: Mapping[str, Any], options: DataConfig, names: list[str]) -> Graph:
    source, nodes = inputs["source"], None
    if hasattr(source, "to_data_list"):
        source = source.to_data_list()
    names = [graph_sets.GRAPH, molecules.SMILES, *names]
    if isinstance(source, str) and is_named_set(source):
        if not source.lower().startswith("tu/"):
            raise InputError(f"data.source: {source} is one graph. Set task=node or task=link")
        source = str(named.raw_folder(source, options.root))
    if isinstance(source, str) and Path(source).is_dir():
        prefix = graph_sets.tu_prefix(Path(source))
        graph = (
            graph_sets.from_tu(prefix, options)
            if prefix
            else graph_sets.from_folder(Path(source), options)
        )
    elif isinstance(source, str) and (single := read_graph_file(Path(source), options)):
        graph = graph_sets.from_graphs([single], [Path(source).name], options, source)
    elif isinstance(source, (str, pd.DataFrame)):
        table = _edge_table(source, options, names)
        if table.find(molecules.SMILES):
            graph = molecules.from_smiles(table, options)
        else:
            nodes = None if inputs["nodes"] is None else read_table(inputs["nodes"], options, names)
            graph = graph_sets.from_tables(table, nodes, options)
    else:
        is_one = isinstance(source, nx.Graph) or is_data(source)
        graph = graph_sets.from_objects([source] if is_one else source, options)
    if inputs["nodes"] is not None and nodes is None:
        raise InputError(
            "data.nodes goes only with an edge table that has a `graph` column. Remove it"
        )
    if inputs["graphs"] is not None:
        graph = graph_sets.with_graph_table(
            graph, read_table(inputs["graphs"], options, names), options
        )
    return graph
