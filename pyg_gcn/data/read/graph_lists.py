"""Lists, datasets and batches of networkx graphs or ``Data``."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np
import pandas as pd

from pyg_gcn.config.features import FeatureEntry, FeatureKind
from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Bools
from pyg_gcn.data.dataset import Dataset, Entities, LabelColumns
from pyg_gcn.data.ids import numbered_ids
from pyg_gcn.data.labels import array_columns, array_type
from pyg_gcn.data.origin import Attributes
from pyg_gcn.data.read import pyg_data
from pyg_gcn.data.read.networkx_graph import from_graph
from pyg_gcn.data.read.source import Reader, Shape, Source
from pyg_gcn.data.read.union import side_by_side
from pyg_gcn.data.signatures import signatures
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError

if TYPE_CHECKING:
    from torch_geometric.data import Data

_ORIGIN = "the list of graphs"


def as_list(value: object) -> list[object] | None:
    """The graphs in a collection, or ``None`` for anything else."""
    if hasattr(value, "to_data_list"):
        return value.to_data_list()
    if pyg_data.is_data(value) or isinstance(value, (str, nx.Graph, pd.DataFrame, Mapping)):
        return None
    if hasattr(value, "shape") or pyg_data.is_hetero_data(value):  # A matrix, or one graph.
        return None
    is_collection = isinstance(value, Iterable) or hasattr(value, "__getitem__")
    return list(value) if is_collection else None  # type: ignore[call-overload]


def _numbered(columns: Table) -> Entities:
    return Entities(numbered_ids(len(columns)), columns, np.arange(len(columns)))


def _has_node_labels(items: list[Data]) -> bool:
    if not all(pyg_data.is_data(item) and "y" in item for item in items):
        return False
    if not all(item.y.dim() and len(item.y) == item.num_nodes for item in items):
        return False
    # Among graphs of one size, a `y` of that length could also be several targets.
    sizes = {item.num_nodes for item in items}
    return len(sizes) > 1 or max(sizes, default=0) > 1


class GraphListReader(Reader):
    """networkx graphs, labelled in ``G.graph``, or ``Data`` objects, labelled in ``y``."""

    holds = "many graphs"

    def matches(self, source: Source) -> bool:
        return isinstance(source.value, list)

    def read(self, source: Source, options: DataConfig) -> Dataset:
        if _has_node_labels(source.value) and not options.target:
            raise InputError(
                f"{_ORIGIN} has a label for each node, so set task=node. For several targets per "
                "graph, give y the shape [1, targets]"
            )
        parts, rows = [], []
        labels = LabelColumns()
        for i, item in enumerate(source.value):
            if isinstance(item, nx.Graph):
                parts.append(from_graph(item, source, f"graph {i}"))
                rows.append(item.graph)
            elif pyg_data.is_data(item):
                parts.append(pyg_data.without_labels(item, source, f"graph {i}"))
                own = {} if options.target and _has_node_labels([item]) else _graph_labels(item)
                attributes = item.origin.graph if "origin" in item else {}
                rows.append(attributes | _graph_time(item, source.order_by) | own)
                labels = _label_columns(item, own) if own else labels
            else:
                raise InputError(f"Expected networkx graphs or Data, found {type(item).__name__}")
        pyg_data.note_unused_fields(filter(pyg_data.is_data, source.value), source)
        table = Table.from_records(rows, _ORIGIN, options)
        if len(labels.names) == 1 and labels.type is None:
            labels = replace(labels, type=array_type(table.frame[labels.names[0]].to_numpy()))
        return side_by_side(parts, _numbered(table)).with_labels(labels)


def _graph_labels(item: Data) -> Attributes:
    y = pyg_data.label_values(item)
    columns = {} if y is None else array_columns(y.reshape(1, -1))
    return {name: values[0] for name, values in columns.items()}


def _graph_time(item: Data, names: Sequence[str]) -> Attributes:
    """The fields of ``split.by`` that hold one value."""
    fields = {name: np.ravel(item[name]).tolist() for name in names if name in item}
    return {name: values[0] for name, values in fields.items() if len(values) == 1}


def _label_columns(item: Data, own: Attributes) -> LabelColumns:
    target = item.origin.target if "origin" in item else None
    stated = "class" if "classes" in item else None
    return LabelColumns(tuple(map(str, own)), stated, () if target is None else (target,))


class NodeLabelledListReader(Reader):
    """Several ``Data`` with a label per node, as one graph. Node 3 of graph 0 has the id 0/3."""

    def matches(self, source: Source) -> bool:
        items = source.value
        if source.shape != Shape.NODES or not isinstance(items, list):
            return False
        is_unlabelled = all(pyg_data.is_data(item) and "y" not in item for item in items)
        return is_unlabelled or _has_node_labels(items)

    def read(self, source: Source, options: DataConfig) -> Dataset:
        parts = [pyg_data.from_data(d, source, f"graph {i}") for i, d in enumerate(source.value)]
        pyg_data.note_unused_fields(source.value, source)
        union = side_by_side(parts, _numbered(Table.without_columns(len(parts), _ORIGIN)))
        own_ids = "/" + parts[0].nodes.ids.append([part.nodes.ids for part in parts[1:]])
        ids = union.entities.ids[union.nodes.graph] + own_ids
        # A graph is the same one wherever it stands in a list.
        lasting_ids = signatures(union, [])[union.nodes.graph] + own_ids
        labels = parts[0].labels
        if labels.type is None and all("y" in item for item in source.value):
            y = np.concatenate([item.y.detach().cpu().numpy() for item in source.value])
            labels = replace(labels, type=array_type(y))
        dataset = replace(union, graphs=None, labels=labels)
        dataset = dataset.with_nodes(
            ids=ids, lasting_ids=lasting_ids, graph=None, masks=_masks(parts)
        )
        if dataset.offered_features:
            return dataset
        return dataset.offering(FeatureEntry(FeatureKind.STRUCTURAL, "structural"))


def _masks(parts: list[Dataset]) -> Bools | None:
    masks = [part.nodes.masks for part in parts if part.nodes.masks is not None]
    if not masks:
        return None
    if len(masks) < len(parts) or len({len(mask) for mask in masks}) > 1:
        raise InputError(f"{_ORIGIN}: only some graphs have masks. Give all the same kind, or none")
    return np.concatenate(masks, axis=2)
