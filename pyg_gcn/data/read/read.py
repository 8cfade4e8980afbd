"""The one entry to reading: from a config and objects in memory to a finished dataset."""

from dataclasses import replace

import numpy as np

from pyg_gcn.config.schema import Config, DataConfig
from pyg_gcn.data.communities import find_communities
from pyg_gcn.data.dataset import Dataset, LabelColumns
from pyg_gcn.data.edge_tables import EdgeTable, edge_scope, merged_edges
from pyg_gcn.data.read import typed
from pyg_gcn.data.read.dispatch import read_source
from pyg_gcn.data.read.inputs import Inputs, without_stood_in
from pyg_gcn.data.read.link_rows import with_link_rows
from pyg_gcn.data.read.node_data import header_names, reserved_names, with_node_data, with_readings
from pyg_gcn.data.read.source import Shape, Source
from pyg_gcn.data.tables.spelling import Readings
from pyg_gcn.errors import InputError, suggestion

COMMUNITY = "community"  # The column of derived labels.


def read(
    config: Config,
    inputs: Inputs,
    shape: Shape,
    known: Readings | None = None,
    *,
    keeps_edge_columns: bool = False,
) -> tuple[Dataset, list[str]]:
    """The dataset, and notes on what was guessed, merged or left out.

    ``known`` is how a saved model's training data was read.
    """
    options = config.data
    notes: list[str] = []
    read_tables = typed.read_tables if typed.is_typed(options, inputs) else _read_one_source
    blank = replace(Source.of(config, shape, known), keeps_edge_columns=keeps_edge_columns)
    dataset = read_tables(_without_edge_keys(config, blank), inputs, blank, notes)
    dataset = _with_edge_readings(dataset, options, known or Readings())
    if known is None:
        _check_stated_columns(dataset, options)
    if shape == Shape.EDGES:
        dataset = with_link_rows(dataset, config, notes, is_served=known is not None)
    dataset = _merged(dataset, notes)
    needs_rows = dataset.types or options.edge_features or config.split.by or keeps_edge_columns
    if not (needs_rows or shape == Shape.EDGES):
        dataset = replace(dataset, edge_tables=())
    if shape == Shape.EDGES:
        # Edges will be held out, and features made from them are then made again. A model must
        # meet them in one form, whatever a transform has done to them since.
        dataset = dataset.with_fresh_structure()
    if options.communities:
        dataset = _with_communities(dataset, options, config.seed, notes)
    return dataset, list(dict.fromkeys(notes))


def _without_edge_keys(config: Config, blank: Source) -> Config:
    """For links, the target and the split's column are not the nodes'."""
    data = config.data.replace(target=None) if blank.answers else config.data
    return config.replace(
        data=data, split=config.split.replace(column=None) if blank.parts else config.split
    )


def _read_one_source(config: Config, inputs: Inputs, blank: Source, notes: list[str]) -> Dataset:
    shape, known = blank.shape, blank.known
    options, reserved = config.data, reserved_names(config.data, config.split.column)
    value = inputs.get("source", options.source)
    if value is None:
        raise InputError("data.source is not set. Name a graph file, an edge table, or karate")
    if shape == Shape.GRAPHS:
        if not isinstance(value, (str, list)) and not hasattr(value, "columns"):
            value = [value]
    elif isinstance(value, list) and len(value) == 1:  # As in a PyG dataset of one graph.
        value = value[0]
    names, node_table = header_names(options, reserved, shape), inputs.get("nodes", options.nodes)
    source = replace(blank, value=value, header_names=names, node_table=node_table, notes=notes)
    dataset, columns, has_node_table = read_source(source)
    del source  # It holds the edge table's text.
    if has_node_table:
        inputs = {**inputs, "nodes": None}
    saved = {} if known is None else known.columns
    dataset = with_node_data(dataset, options, inputs, reserved, saved, notes)
    ends = dataset.end_columns_read
    table = EdgeTable(dataset.edges, columns, options.directed, end_columns_read=ends)
    return replace(dataset, edge_tables=(table,))


def _with_edge_readings(dataset: Dataset, options: DataConfig, known: Readings) -> Dataset:
    tables = []
    for table in dataset.edge_tables:
        saved = known.within(edge_scope(table.name)).columns
        cells = with_readings(table.columns.table, options.of_relation(table.name), saved)
        tables.append(replace(table, columns=replace(table.columns, table=cells)))
    return replace(dataset, edge_tables=tuple(tables))


def _check_stated_columns(dataset: Dataset, options: DataConfig) -> None:
    tables = [*dataset.tables, *(table.columns.table for table in dataset.edge_tables)]
    for keys in (options, *(own for *_, own in options.tables())):
        for name in keys.columns or {}:
            if not any(table.find(name) for table in tables):
                names = dict.fromkeys(name for table in tables for name in table.names)
                hint = suggestion(name, names) if names else "Give a table as data.nodes"
                raise InputError(
                    f"data.columns: no node, graph or edge feature has the column {name!r}. {hint}"
                )


def _merged(dataset: Dataset, notes: list[str]) -> Dataset:
    merged, num_rows = merged_edges(dataset.edge_tables, dataset.num_nodes), 0
    for table in dataset.edge_tables:
        runs_both_ways = not table.rows.directed or not (table.directed or table.joins_two_types)
        is_doubled = merged.directed and runs_both_ways
        num_rows += len(table.rows) + (int((~table.rows.is_loop).sum()) if is_doubled else 0)
    if repeats := num_rows - len(merged):
        notes.append(
            f"merged {repeats:,} repeated{'' if merged.directed else ' or reversed'} edges"
        )
    if loops := int(merged.is_loop.sum()):
        notes.append(f"{loops:,} self loops are kept, and not counted as edges")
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
    """With the type that has the labels, and no file or weight that was not read."""
    options = without_stood_in(config.data, inputs)
    if dataset.edges.weight is None:
        options = options.replace(weight=None)
    if dataset.sides is not None:
        options = options.replace(two_sides=True)
    if dataset.types:
        options = options.replace(node_type=next(iter(dataset.types)))
    return config.replace(data=options)
