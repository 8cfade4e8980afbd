"""Graphs that are already in memory: networkx graphs, ``Data`` and plain arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config import DataConfig
from pyg_gcn.data.cells import Column, as_text
from pyg_gcn.data.graph import Graph, Ints, Matrix, Weights, no_columns, object_array, text_ids
from pyg_gcn.data.graph_tables import weight_names
from pyg_gcn.data.tables import Table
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
    return Table(frame.rename(columns=str), origin, options)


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
    if not tensor.is_sparse and not tensor.is_sparse_csr:
        return tensor.numpy()
    coo = tensor.to_sparse().coalesce()
    return sp.csr_array((coo.values().numpy(), tuple(coo.indices().numpy())), tuple(coo.shape))


def from_data(
    data: Any, options: DataConfig, origin: str = "the Data object", node_labels: bool = True
) -> Graph:
    keys = data.node_ids if "node_ids" in data else np.arange(data.num_nodes)
    edges = np.zeros((2, 0), np.int32) if data.edge_index is None else _array(data.edge_index)
    y = _array(data.y) if node_labels else None
    if y is not None and y.dtype.kind == "i" and y.ndim == 1:
        # By PyG's convention a negative class is no label, unless the classes are -1 and 1.
        if "classes" in data:
            y = object_array([*data.classes, None])[y]
        elif y.min(initial=0) == -1 and (y == 0).any():
            y = np.where(y < 0, np.nan, y)
    masks = [
        _array(data.get(f"{part}_mask")) if node_labels else None
        for part in ("train", "val", "test")
    ]
    weight = _array(data.edge_weight) if options.weight else None
    weight = None if weight is None or (weight == 1).all() else weight
    graph = from_arrays(
        origin, edges, weight, keys, _array(data.x), y, [m if m is None else m.T for m in masks]
    )
    if "node_data" in data:
        own = attribute_table([attributes or {} for attributes in data.node_data], origin, options)
        graph.nodes = own.joined(graph.nodes)
    return graph
