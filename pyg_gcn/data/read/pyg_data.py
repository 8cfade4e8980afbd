"""Graphs that are already in memory: networkx graphs, ``Data`` and plain arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Graph, Ints, Matrix, Weights, no_columns, object_array, text_ids
from pyg_gcn.data.read.edge_table import weight_names
from pyg_gcn.data.tables.cells import Column, as_text
from pyg_gcn.data.tables.read import Table, with_vectors_spread
from pyg_gcn.errors import InputError, suggestion

LABEL = "label"


def weights_from(
    attributes: Sequence[dict[Any, Any]], names: Sequence[str], origin: str
) -> Weights:
    """The first of ``names`` that any edge has, in any letter case, with 1 where it is missing."""
    present = {str(key).lower(): key for key in set().union(*filter(None, attributes))}
    found = next((present[name.lower()] for name in names if name.lower() in present), None)
    if found is None:
        if list(names) not in ([], ["weight"], ["weight", "value"]):
            raise InputError(
                f"{origin}: no edge has the attribute {names[0]!r}. {suggestion(names[0], present)}"
            )
        return None
    values = pd.Series([edge.get(found, 1) for edge in attributes])
    return Column(values, str(found), f"the edges of {origin}").numbers(required=True)


def attribute_table(
    attributes: Sequence[dict[Any, Any]], origin: str, options: DataConfig
) -> Table:
    frame = pd.DataFrame(list(attributes), index=pd.RangeIndex(1, len(attributes) + 1))
    return Table(with_vectors_spread(frame.rename(columns=str)), origin, options)


def from_networkx_graph(graph: Any, options: DataConfig, origin: str = "the graph") -> Graph:
    keys = list(graph)
    place = {key: i for i, key in enumerate(keys)}
    links = list(graph.edges(data=True))
    edges = np.array([[place[link[side]] for link in links] for side in (0, 1)], np.int32)
    weight = weights_from([link[2] for link in links], weight_names(options), origin)
    nodes = attribute_table(
        [attributes for _, attributes in graph.nodes(data=True)], origin, options
    )
    notes = [] if weight is None else ["edges are weighted (data.weight=null ignores that)"]
    ids = text_ids(keys, origin)
    return Graph(
        ids, edges, weight, graph.is_directed(), nodes, origin, keys=object_array(keys), notes=notes
    )


def label_columns(y: Any) -> dict[str, Any]:
    """PyG's ``y`` as columns."""
    y = np.asarray(y).reshape(len(y), -1)
    return (
        {LABEL: y[:, 0]}
        if y.shape[1] == 1
        else {f"{LABEL}_{i}": column for i, column in enumerate(y.T)}
    )


def from_arrays(
    origin: str,
    edges: Ints,
    weight: Any,
    keys: Any,
    x: Any = None,
    y: Any = None,
    masks: Sequence[Any] = (None, None, None),
) -> Graph:
    """``masks`` are for training, validation and test, each ``[splits, nodes]`` or ``None``."""
    count = len(keys)
    if edges.size and not 0 <= edges.min() <= edges.max() < count:
        bad = edges.min() if edges.min() < 0 else edges.max()
        raise InputError(
            f"{origin}: an edge uses node {bad}, but the nodes run from 0 to {count - 1}"
        )
    masks = [None if mask is None else np.atleast_2d(mask).astype(bool) for mask in masks]
    sizes = {"features": x, "labels": y} | {
        f"{p} mask": m if m is None else m.T
        for p, m in zip(("train", "val", "test"), masks, strict=True)
    }
    for name, array in sizes.items():
        if array is not None and array.shape[0] != count:
            raise InputError(f"{origin} has {count:,} nodes, but {array.shape[0]:,} rows of {name}")
    if weight is not None and np.size(weight) != edges.shape[1]:
        raise InputError(f"{origin} has {edges.shape[1]:,} edges, but {np.size(weight):,} weights")

    is_numbered = isinstance(keys, np.ndarray) and keys.dtype.kind == "i"
    ids = pd.Index(as_text(keys)) if is_numbered else text_ids(keys, origin)
    weight = None if weight is None else np.asarray(weight, np.float64).ravel()
    graph = Graph(ids, edges.astype(np.int32), weight, True, no_columns(count, origin), origin)
    graph.keys = keys if is_numbered else object_array(keys)
    if x is not None and x.shape[1:] != (0,):
        graph.matrix = Matrix(x if x.ndim == 2 else x.reshape(count, -1), np.arange(count), origin)
    if y is not None:
        graph.nodes.frame = graph.nodes.frame.assign(**label_columns(y))
        graph.target = graph.nodes.names
    if masks[0] is not None:
        filled = [np.zeros_like(masks[0]) if mask is None else mask for mask in masks]
        graph.masks = np.stack(np.broadcast_arrays(*filled), axis=1)
    return graph


def _array(tensor: Any) -> Any:
    if tensor is None:
        return None
    tensor = tensor.detach().cpu()
    tensor = tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor
    if not tensor.is_sparse and not tensor.is_sparse_csr:
        return tensor.numpy()
    coo = tensor.to_sparse().coalesce()
    return sp.csr_array((coo.values().numpy(), tuple(coo.indices().numpy())), tuple(coo.shape))


def is_data(source: Any) -> bool:
    return hasattr(source, "stores") and hasattr(source, "edge_attr")


def _edges(data: Any, options: DataConfig, origin: str) -> tuple[Ints, Any]:
    if data.edge_index is None and "adj_t" in data:
        matrix = data.adj_t
        matrix = matrix.to_scipy() if hasattr(matrix, "to_scipy") else _array(matrix)
        matrix = sp.coo_array(matrix)
        return np.stack([matrix.col, matrix.row]), matrix.data
    edges = np.zeros((2, 0), np.int32) if data.edge_index is None else _array(data.edge_index)
    if edges.ndim != 2 or len(edges) != 2:
        raise InputError(
            f"{origin}: edge_index should have the shape [2, E], found {list(edges.shape)}"
        )
    name = "edge_weight" if options.weight in (None, "auto", "weight") else options.weight
    if name != "edge_weight" and name not in data:
        raise InputError(
            f"data.weight: {origin} has no {name!r}. {suggestion(str(name), data.keys())}"
        )
    return edges, _array(data.get(name))


def _node_labels(data: Any) -> Any:
    y = _array(data.y)
    if y is None or y.dtype.kind != "i" or y.size != len(y):
        return y
    if "classes" in data:
        return object_array([*data.classes, None])[y.ravel()]
    # By PyG's convention a negative class is no label, unless the classes are -1 and 1.
    return (
        np.where(np.isin(y, (-1, -100)), np.nan, y)
        if (y == 0).any() and len(np.unique(y[y < 0])) == 1
        else y
    )


def _is_identity(x: Any) -> bool:
    return x.ndim == 2 and x.shape[0] == x.shape[1] == (x != 0).sum() and (x.diagonal() == 1).all()


def from_data(
    data: Any, options: DataConfig, origin: str = "the Data object", node_labels: bool = True
) -> Graph:
    keys = data.node_ids if "node_ids" in data else np.arange(data.num_nodes)
    (edges, weight), x = _edges(data, options, origin), _array(data.x)
    if not options.weight or (weight is not None and (weight == 1).all()):
        weight = None
    if x is not None and "origin" in data and _is_identity(x):
        x = None  # Our own identity features follow the ids, where this matrix follows the order.
    masks = [
        _array(data.get(f"{part}_mask")) if node_labels else None
        for part in ("train", "val", "test")
    ]
    masks = [mask if mask is None else mask.T for mask in masks]
    graph = from_arrays(
        origin, edges, weight, keys, x, _node_labels(data) if node_labels else None, masks
    )
    if "origin" in data:
        attributes = [data.origin.nodes.get(key, {}) for key in keys]
        graph.nodes = attribute_table(attributes, origin, options).joined(graph.nodes)
    return graph
