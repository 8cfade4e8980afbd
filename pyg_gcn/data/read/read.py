"""The one entry to reading: from a config and objects in memory to a finished dataset."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pyg_gcn.config.features import FeatureKind, names_of
from pyg_gcn.config.schema import Config, DataConfig
from pyg_gcn.data.communities import find_communities
from pyg_gcn.data.dataset import Dataset, LabelColumns
from pyg_gcn.data.molecules import SMILES
from pyg_gcn.data.read import registry
from pyg_gcn.data.read.feature_files import FeatureReader
from pyg_gcn.data.read.folder import from_files
from pyg_gcn.data.read.inputs import TABLE_KEYS, Inputs
from pyg_gcn.data.read.side_tables import GRAPH, with_graph_table, with_node_table
from pyg_gcn.data.read.source import Reader, Shape, Source
from pyg_gcn.data.tables.read import read_side_table
from pyg_gcn.data.tables.spelling import Reading, Readings
from pyg_gcn.errors import InputError, suggestion

COMMUNITY = "community"  # The column of derived labels.
_SHOWN_EDGES = 3


def read(
    config: Config, inputs: Inputs, shape: Shape, known: Readings | None = None
) -> tuple[Dataset, list[str]]:
    """The dataset, and notes on what was guessed, merged or left out.

    ``known`` is how a saved model's training data was read.
    """
    options = config.data
    reserved = [*(options.target or []), *filter(None, [config.split.column])]
    source = replace(_source(options, inputs, shape, reserved), known=known or Readings())
    notes, reader = source.notes, _reader_for(source)
    dataset, table_rows = _read_source(reader, source), None
    notes += _first_edges(dataset)
    dataset, num_ordered = _in_order(dataset), dataset.num_nodes
    if source.node_table is not None and not reader.reads_node_table:
        if dataset.graphs is not None:
            raise InputError(
                "data.nodes goes only with an edge table that has a `graph` column. Remove it"
            )
        table = read_side_table(
            source.node_table, options, notes, source.header_names, dataset.nodes.ids
        )
        dataset, table_rows = with_node_table(dataset, table, options, notes)
    graph_table = inputs.get("graphs", options.graphs)
    if graph_table is not None and dataset.graphs is not None:
        table = read_side_table(graph_table, options, notes, source.header_names)
        dataset = with_graph_table(dataset, table, options, notes)
    del source  # It holds the edge table's text.
    if dataset.num_nodes == 0:
        raise InputError(f"{dataset.origin} has no nodes")

    # Positions count the node table's own columns, so they are resolved before any are added.
    dataset = dataset.with_labels(_label_columns(dataset, options))
    features = FeatureReader(options, table_rows, [*reserved, *dataset.labels.names], notes)
    for name in dict.fromkeys(names_of(FeatureKind.FILE, options.features)):
        dataset = features.with_file(dataset, name)
    if "features" in inputs:
        dataset = features.with_object(dataset, inputs["features"])
    dataset = _with_readings(dataset, options, known)

    if dataset.num_nodes > num_ordered:
        dataset = _in_order(dataset)
    dataset = _merged(dataset, notes, directed=options.directed)
    if shape == Shape.EDGES:
        # Edges will be held out, and features made from them are then made again. A model must
        # meet them in one form, whatever a transform has done to them since.
        dataset = dataset.with_fresh_structure()
    if options.communities:
        dataset = _with_communities(dataset, options, config.seed, notes)
    return dataset, list(dict.fromkeys(notes))


def _source(options: DataConfig, inputs: Inputs, shape: Shape, reserved: list[str]) -> Source:
    value = inputs.get("source", options.source)
    if value is None:
        raise InputError("data.source is not set. Name a graph file, an edge table, or karate")
    names = ["id", options.id or "id", *reserved, *names_of(FeatureKind.COLUMN, options.features)]
    if shape == Shape.GRAPHS:
        names += [GRAPH, SMILES]
        if not isinstance(value, (str, list)) and not hasattr(value, "columns"):
            value = [value]
    elif isinstance(value, list) and len(value) == 1:  # As in a PyG dataset of one graph.
        value = value[0]
    return Source(value, options, shape, names, inputs.get("nodes", options.nodes))


def _reader_for(source: Source) -> Reader:
    for reader in registry.readers():
        if reader.matches(source):
            return reader
    raise InputError(
        "Expected a networkx graph, a Data, a DataFrame or a list of graphs, found "
        f"{type(source.value).__name__}"
    )


def _read_source(reader: Reader, source: Source) -> Dataset:
    wants_many = source.shape == Shape.GRAPHS
    name = source.value if isinstance(source.value, str) else "the data"
    if reader.holds and not wants_many:
        raise InputError(f"data.source: {name} holds {reader.holds}. Set task=graph")
    if wants_many and not reader.holds and source.path is None:
        raise InputError(f"data.source: {name} is one graph. Set task=node or task=link")
    dataset = reader.read(source, source.options)
    if wants_many and not reader.holds:
        return from_files({Path(name): dataset}, name)
    return dataset


def _in_order(dataset: Dataset) -> Dataset:
    """One graph's nodes by id. Before a table is joined, that spares moving its rows twice."""
    return dataset.reordered(dataset.nodes.order()) if dataset.graphs is None else dataset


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


def _with_readings(dataset: Dataset, options: DataConfig, known: Readings | None) -> Dataset:
    if options.missing is not None:
        dataset = dataset.with_tables(lambda table: table.with_missing(options.missing or []))
    stated = {name: Reading(type_) for name, type_ in (options.columns or {}).items()}
    tables = dataset.nodes.columns, dataset.entities.columns
    for name in stated:
        if known is None and not any(table.find(name) for table in tables):
            names = dict.fromkeys(name for table in tables for name in table.names)
            hint = suggestion(name, names) if names else "Give a table as data.nodes"
            raise InputError(f"data.columns: no node or graph has the column {name!r}. {hint}")
    saved = {} if known is None else known.columns
    return dataset.with_tables(lambda table: table.knowing(stated).knowing(saved))


def _label_columns(dataset: Dataset, options: DataConfig) -> LabelColumns:
    labels, table = dataset.labels, dataset.entities.columns
    if options.target:
        names = tuple(table.find(name) or name for name in options.target)
        own = (*labels.names, *labels.aliases)
        if set(names).isdisjoint(own):
            labels = LabelColumns(names)
        else:
            is_all = len(names) == len(labels.names)
            labels = LabelColumns(names, labels.type if is_all else None, own if is_all else ())
    return replace(labels, type=options.target_type or labels.type)


def _merged(dataset: Dataset, notes: list[str], *, directed: bool) -> Dataset:
    edges = dataset.edges
    if edges.weight is not None:
        is_fine = (edges.weight >= 0) & (edges.weight <= np.finfo(np.float32).max)
        if not is_fine.all():
            bad = int(np.argmin(is_fine))
            source, target = dataset.nodes.ids[edges.pairs[:, bad]]
            raise InputError(
                f"{dataset.origin}: the edge from {source!r} to {target!r} weighs "
                f"{edges.weight[bad]}. Weights must be finite and not negative. Correct it, or set "
                "data.weight=null"
            )
    if directed:
        edges = edges.both_ways()
    merged = edges.merged(dataset.num_nodes, directed=directed)
    if repeats := len(edges) - len(merged):
        notes.append(f"merged {repeats:,} repeated{'' if directed else ' or reversed'} edges")
    if loops := int(merged.is_loop.sum()):
        notes.append(f"{loops:,} self loops are kept, and not counted as edges")
    if merged.weight is not None:
        merged = replace(merged, weight=merged.weight.astype(np.float32))
    return replace(dataset, edges=merged)


def _with_communities(
    dataset: Dataset, options: DataConfig, seed: int, notes: list[str]
) -> Dataset:
    method = str(options.communities)
    found = find_communities(dataset.edges, dataset.nodes.ids, method, options.resolution, seed)
    notes.append(f"labels are the {found.max() + 1:,} communities found by {method}")
    if isolated := int((found < 0).sum()):
        notes.append(f"{isolated:,} isolated nodes are in no community, and stay unlabelled")
    columns = dataset.nodes.columns.with_columns({COMMUNITY: np.where(found < 0, np.nan, found)})
    dataset = dataset.with_nodes(columns=columns, masks=None)
    return dataset.with_labels(LabelColumns((COMMUNITY,), "class"))


def as_read(config: Config, inputs: Inputs, dataset: Dataset) -> Config:
    """The config, without files that objects stood in for, or a weight that the edges lack."""
    absent = [key for key in TABLE_KEYS if key in inputs]
    if dataset.edges.weight is None:
        absent.append("weight")
    return config.replace(data=config.data.replace(**dict.fromkeys(absent)))
