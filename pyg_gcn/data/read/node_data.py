"""Gives a source's nodes their table, labels and features, and puts them in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pyg_gcn.config.features import FeatureKind, names_of
from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset, LabelColumns
from pyg_gcn.data.molecules import SMILES
from pyg_gcn.data.read.feature_files import FeatureReader
from pyg_gcn.data.read.inputs import Inputs
from pyg_gcn.data.read.side_tables import GRAPH, with_graph_table, with_node_table
from pyg_gcn.data.read.source import Shape
from pyg_gcn.data.tables.read import read_side_table
from pyg_gcn.data.tables.spelling import Reading
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError


def reserved_names(options: DataConfig, split_column: str | None) -> list[str]:
    return [*(options.target or []), *filter(None, [split_column])]


def header_names(options: DataConfig, reserved: Sequence[str], shape: Shape) -> list[str]:
    """Columns that the job expects, which betray a header."""
    names = ["id", options.id or "id", *reserved, *names_of(FeatureKind.COLUMN, options.features)]
    return [*names, GRAPH, SMILES] if shape == Shape.GRAPHS else names


def with_node_data(
    dataset: Dataset,
    options: DataConfig,
    inputs: Inputs,
    reserved: Sequence[str],
    saved: Mapping[str, Reading],
    notes: list[str],
) -> Dataset:
    """``saved`` is how a model's training data was read."""
    names = header_names(options, reserved, Shape.NODES if dataset.graphs is None else Shape.GRAPHS)
    dataset, num_ordered, table_rows = _in_order(dataset), dataset.num_nodes, None
    if (node_table := inputs.get("nodes", options.nodes)) is not None:
        if dataset.graphs is not None:
            raise InputError(
                "data.nodes goes only with an edge table that has a `graph` column. Remove it"
            )
        table = read_side_table(node_table, options, notes, names, dataset.nodes.ids)
        dataset, table_rows = with_node_table(dataset, table, options, notes)
    graph_table = inputs.get("graphs", options.graphs)
    if graph_table is not None and dataset.graphs is not None:
        table = read_side_table(graph_table, options, notes, names)
        dataset = with_graph_table(dataset, table, options, notes)
    if dataset.num_nodes == 0:
        raise InputError(f"{dataset.origin} has no nodes")

    # Positions count the node table's own columns, so they are resolved before any are added.
    dataset = dataset.with_labels(_label_columns(dataset, options))
    features = FeatureReader(options, table_rows, [*reserved, *dataset.labels.names], notes)
    for name in dict.fromkeys(names_of(FeatureKind.FILE, options.features)):
        dataset = features.with_file(dataset, name)
    if "features" in inputs:
        dataset = features.with_object(dataset, inputs["features"])
    dataset = dataset.with_tables(lambda table: with_readings(table, options, saved))
    return _in_order(dataset) if dataset.num_nodes > num_ordered else dataset


def with_readings(table: Table, options: DataConfig, saved: Mapping[str, Reading]) -> Table:
    """With what the user has said of its columns, and what a saved model knows of them."""
    if options.missing is not None:
        table = table.with_missing(options.missing)
    stated = {name: Reading(type_) for name, type_ in (options.columns or {}).items()}
    return table.knowing(stated).knowing(saved)


def _in_order(dataset: Dataset) -> Dataset:
    """One graph's nodes by id. Before a table is joined, that spares moving its rows twice."""
    return dataset.reordered(dataset.nodes.order()) if dataset.graphs is None else dataset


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
