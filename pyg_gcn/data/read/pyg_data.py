"""PyG's ``Data``."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Array, DenseOrSparse, Ints, dense, object_array
from pyg_gcn.data.dataset import Dataset, LabelColumns
from pyg_gcn.data.origin import Origin
from pyg_gcn.data.read import arrays
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, suggestion

if TYPE_CHECKING:
    from torch import Tensor
    from torch_geometric.data import Data

_READ_FIELDS = (
    *("x", "y", "edge_index", "adj_t", "num_nodes", "train_mask", "val_mask", "test_mask"),
    *("node_ids", "classes", "origin"),
)


def is_data(value: object) -> bool:
    """Without importing PyG, which reading a file does not need."""
    return hasattr(value, "stores") and hasattr(value, "edge_attr")


def is_hetero_data(value: object) -> bool:
    return hasattr(value, "edge_items") and hasattr(value, "node_items")


def _as_matrix(tensor: Tensor) -> DenseOrSparse:
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.itemsize < 4:
        tensor = tensor.float()
    if not tensor.is_sparse and not tensor.is_sparse_csr:
        return tensor.numpy()
    coo = tensor.to_sparse().coalesce()
    return sp.csr_array((coo.values().numpy(), tuple(coo.indices().numpy())), tuple(coo.shape))


def _field(data: Data, name: str) -> Array | None:
    return dense(_as_matrix(data[name])) if name in data else None


def _edges(data: Data, options: DataConfig, origin: str) -> tuple[Ints, Array | None]:
    if data.edge_index is None and "adj_t" in data:
        adj_t = data.adj_t
        matrix = sp.coo_array(adj_t.to_scipy() if hasattr(adj_t, "to_scipy") else _as_matrix(adj_t))
        return np.stack([matrix.col, matrix.row]), matrix.data
    pairs = _field(data, "edge_index")
    if pairs is None:
        pairs = np.zeros((2, 0), np.int32)
    if pairs.ndim != 2 or len(pairs) != 2:
        raise InputError(
            f"{origin}: edge_index should have the shape [2, E], found {list(pairs.shape)}"
        )
    name = options.weight
    if name == "auto" and "edge_weight" in (options.edge_features or []):
        return pairs, None
    if name is None or name in ("auto", "weight", "edge_weight"):
        return pairs, _field(data, "edge_weight")
    if name not in data:
        raise InputError(f"data.weight: {origin} has no {name!r}. {suggestion(name, data.keys())}")
    return pairs, _field(data, name)


def _edge_columns(data: Data, count: int, origin: str) -> Table:
    """The tensors that have a row for each edge."""
    columns: dict[str, Array] = {}
    for name in sorted({*data.keys()} - {*_READ_FIELDS}):
        is_per_edge = getattr(data[name], "shape", ())[:1] == (count,) and hasattr(
            data[name], "cpu"
        )
        # A graph can have as many nodes as edges, and then only the name tells their fields apart.
        if is_per_edge and (count != data.num_nodes or "edge" in name):
            values = dense(_as_matrix(data[name]))
            values = values.reshape(count, math.prod(values.shape[1:]))
            parts = (
                [name] if values.shape[1] == 1 else [f"{name}[{i}]" for i in range(values.shape[1])]
            )
            columns |= zip(parts, values.T, strict=True)
    return Table.without_columns(count, origin).with_columns(columns)


def _node_times(data: Data, source: Source) -> dict[str, Array]:
    """The fields of ``split.by`` that have a number for each node."""
    return {
        name: dense(_as_matrix(data[name]))
        for name in source.order_by
        if "edge" not in name and getattr(data.get(name), "shape", ()) == (data.num_nodes,)
    }


def _is_identity(x: DenseOrSparse) -> bool:
    is_diagonal_sized = x.ndim == 2 and x.shape[0] == x.shape[1] == (x != 0).sum()
    return bool(is_diagonal_sized and (x.diagonal() == 1).all())


def _with_converted_matrix(dataset: Dataset, x: DenseOrSparse, origin: Origin) -> Dataset:
    """With what ``from_networkx`` recorded about the columns of ``x``."""
    if _is_identity(x):  # Our own identity features follow the ids, and this matrix the order.
        return dataset
    columns = origin.features.get("structural")
    start = columns.start if columns and x.shape[-1] >= columns.stop else None
    attributes = tuple(name for name in origin.features if name not in ("identity", "structural"))
    return arrays.with_matrix(dataset, x, attributes=attributes, structural_start=start)


def label_values(data: Data) -> Array | None:
    """``y``, as class names where ``from_networkx`` numbered them."""
    y = _field(data, "y")
    if y is None:
        return None
    y = np.atleast_1d(y)
    if "classes" in data and y.dtype.kind == "i" and y.size == len(y):
        return object_array([*data.classes, None])[y.ravel()]
    return y


def without_labels(data: Data, source: Source, name: str) -> Dataset:
    options = source.options
    keys = list(data.node_ids) if "node_ids" in data else np.arange(data.num_nodes or 0)
    pairs, weight = _edges(data, options, name)
    has_unit_weights = weight is not None and bool((weight == 1).all())
    if has_unit_weights or not options.weight:
        weight = None
    dataset = arrays.from_pairs(name, keys, pairs, weight)
    columns = _edge_columns(data, pairs.shape[1], name) if source.wants_edge_columns else None
    edges = replace(dataset.edges, columns=columns)
    dataset = replace(dataset, edges=edges, has_unit_weights=has_unit_weights)
    x = None if data.x is None else _as_matrix(data.x)
    if "origin" not in data:
        return arrays.with_matrix(dataset, x)
    attributes = [data.origin.nodes.get(key, {}) for key in keys]
    dataset = dataset.with_nodes(columns=Table.from_records(attributes, name, options))
    return dataset if x is None else _with_converted_matrix(dataset, x, data.origin)


def from_data(data: Data, source: Source, name: str = "the Data object") -> Dataset:
    dataset = arrays.with_labels(without_labels(data, source, name), label_values(data))
    if times := _node_times(data, source):
        dataset = dataset.with_nodes(columns=dataset.nodes.columns.with_columns(times))
    masks = [_field(data, f"{part}_mask") for part in ("train", "val", "test")]
    dataset = arrays.with_masks(dataset, [mask if mask is None else mask.T for mask in masks])
    names, stated = dataset.labels.names, dataset.labels.type
    target = data.origin.target if "origin" in data else None
    if "classes" in data:  # Each was a class, even one called NA.
        stated, table = "class", dataset.nodes.columns
        dataset = dataset.with_nodes(columns=table.with_missing(source.options.missing or []))
    elif target is not None and names and data.y.is_floating_point():
        stated = "number"
    return dataset.with_labels(LabelColumns(names, stated, () if target is None else (target,)))


def note_unused_fields(items: Iterable[Data], source: Source) -> None:
    options = source.options
    fields = {name for data in items for name in data.keys()}  # noqa: SIM118
    used = {*_READ_FIELDS, *([options.weight, "edge_weight"] if options.weight else [])}
    unused = fields - used - {*source.edge_column_names}
    arrays.note_unused(sorted(unused), "fields of the Data", source.notes)


class DataReader(Reader):
    def matches(self, source: Source) -> bool:
        return is_data(source.value) and not hasattr(source.value, "to_data_list")

    def read(self, source: Source, options: DataConfig) -> Dataset:
        note_unused_fields([source.value], source)
        return from_data(source.value, source)
