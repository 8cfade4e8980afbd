"""networkx graphs to PyG's ``Data`` and back, keeping ids, weights and attributes."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import is_undirected

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.communities import find_communities
from pyg_gcn.data.dataset import Ints, undirected_matrix
from pyg_gcn.data.labels import class_labels, infer_kind
from pyg_gcn.data.read.pyg_data import attribute_table, weights_from
from pyg_gcn.data.structural import structural_features
from pyg_gcn.data.tables.cells import Column
from pyg_gcn.errors import InputError, suggestion

MAX_DENSE_IDENTITY = 2048


@dataclass
class Origin:
    """What ``to_networkx`` needs beyond tensors. PyG's batching leaves an object whole."""

    directed: bool
    multigraph: bool
    weight: str | None
    graph: dict[Any, Any] = field(default_factory=dict)
    nodes: dict[Hashable, dict[Any, Any]] = field(default_factory=dict, repr=False)
    # Pairs of positions in `nodes`, with each one's attributes and key. Empty if there are none.
    edges: Ints = field(default_factory=lambda: np.empty((2, 0), int), repr=False)
    edge_attrs: list[dict[Any, Any]] = field(default_factory=list, repr=False)
    edge_keys: list[Hashable] = field(default_factory=list, repr=False)


class _Tuple(tuple[Any, ...]):
    """An id that survives PyG's ``.to()`` and ``.clone()``, which turn other tuples into lists."""

    _fields = ()

    def __new__(cls, *items: Any) -> "_Tuple":
        return super().__new__(cls, (cls(*item) if type(item) is tuple else item for item in items))

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)


class _Ids(list[Hashable]):
    """A list that PyG's transforms can index with a tensor."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, Tensor) and index.dim():
            return _Ids(map(super().__getitem__, torch.arange(len(self))[index.cpu()].tolist()))
        return super().__getitem__(index)


def from_networkx(
    G: nx.Graph,
    *,
    target: Hashable | None = None,
    communities: str | None = None,
    features: str | Sequence[Hashable] | None = "identity",
    weight: str | None = "weight",
    target_type: str | None = None,
    resolution: float = 1.0,
    seed: int = 0,
) -> Data:
    """Converts any networkx graph. Row ``i`` of the result is node ``data.node_ids[i]``.

    Args:
        G: The graph. Direction and parallel edges are kept.
        target: The node attribute that becomes ``y``. Classes are numbered as in
            ``data.classes``, with -1 where the attribute is missing. Numbers have NaN there.
        communities: ``"louvain"`` or ``"greedy_modularity"``, to derive ``y`` instead. The first
            node of each community is then in ``train_mask``, and the rest in ``test_mask``.
        features: Numeric node attributes (scalars or vectors, taken as they are), ``"identity"``,
            which is sparse past 2,048 nodes, ``"structural"``, or a list of these.
        weight: The edge attribute for ``edge_weight``, 1 where missing. ``None`` leaves it out.
        target_type: ``"class"`` or ``"number"``, where the guess would be wrong.
        resolution: Higher gives more communities.
        seed: For Louvain.
    """
    if target is not None and communities is not None:
        raise InputError("Pass 'target' or 'communities', not both")
    if target_type not in (None, "class", "number"):
        raise InputError(f"Expected target_type to be 'class' or 'number', found {target_type!r}")
    ids, node_attrs = list(G), [dict(attributes) for attributes in G.nodes.values()]
    edges, edge_attrs, edge_keys = _walk_edges(G, ids)
    weights = weights_from(edge_attrs, [] if weight is None else [weight], "the graph")

    data = Data(edge_index=torch.from_numpy(edges), num_nodes=len(ids))
    data.x = _features(
        [features] if isinstance(features, str) else features or [], ids, node_attrs, edges
    )
    if weight is not None:
        data.edge_weight = (
            torch.ones(edges.shape[1])
            if weights is None
            else torch.tensor(weights, dtype=torch.float32)
        )
    data.node_ids = _Ids(_Tuple(*key) if type(key) is tuple else key for key in ids)
    # Kept by id, so that the attributes survive whatever a transform does to the rows.
    nodes = dict(zip(ids, node_attrs, strict=True))
    data.origin = origin = Origin(G.is_directed(), G.is_multigraph(), weight, dict(G.graph), nodes)
    if edge_keys or any(edge_attrs):
        origin.edges, origin.edge_keys = edges.copy(), edge_keys
        origin.edge_attrs = list(map(dict, edge_attrs))

    if communities is not None:
        labels = find_communities(edges, weights, ids, communities, resolution, seed)
        set_community_labels(data, labels)
    elif target is not None:
        _require(target, node_attrs)
        table = attribute_table(
            [{"y": a.get(target)} for a in node_attrs], "the graph", DataConfig()
        )
        _set_target(data, Column(table.frame["y"], str(target), table.origin), target_type)
    return data


def _walk_edges(
    G: nx.Graph, ids: list[Hashable]
) -> tuple[Ints, list[dict[Any, Any]], list[Hashable]]:
    """One pass over the adjacency, which lists an undirected edge from both ends."""
    place = {key: i for i, key in enumerate(ids)}
    adjacency = dict(G.adjacency())
    rows = [adjacency[key] for key in ids]
    source = np.repeat(np.arange(len(ids)), np.fromiter(map(len, rows), np.int64, len(rows)))
    target = np.fromiter(map(place.__getitem__, chain.from_iterable(rows)), np.int64, len(source))
    edges, values = (
        np.stack([source, target]),
        list(chain.from_iterable(row.values() for row in rows)),
    )
    if not G.is_multigraph():
        return edges, values, []
    edges = np.repeat(edges, np.fromiter(map(len, values), np.int64, len(values)), axis=1)
    return (
        edges,
        [a for parallel in values for a in parallel.values()],
        list(chain.from_iterable(values)),
    )


def _require(name: Hashable, node_attrs: list[dict[Any, Any]]) -> None:
    if not any(name in attributes for attributes in node_attrs):
        known = sorted(map(str, set().union(*node_attrs)))
        raise InputError(f"No node has the attribute {name!r}. {suggestion(str(name), known)}")


def _features(
    names: Sequence[Hashable], ids: list[Hashable], node_attrs: list[dict[Any, Any]], edges: Ints
) -> Tensor | None:
    count, parts = len(ids), []
    for name in names:
        if name == "identity" and count > MAX_DENSE_IDENTITY:
            diagonal = torch.arange(count).expand(2, -1).contiguous()
            parts.append(
                torch.sparse_coo_tensor(
                    diagonal,
                    torch.ones(count),
                    (count, count),
                    check_invariants=False,
                    is_coalesced=True,
                )
            )
        elif name == "identity":
            parts.append(torch.eye(count))
        elif name == "structural":
            parts.append(
                torch.from_numpy(
                    structural_features(undirected_matrix(edges, None, count, loops=False))
                )
            )
        else:
            _require(name, node_attrs)
            parts.append(_attribute_matrix(name, ids, node_attrs))
    if any(part.is_sparse for part in parts):
        return torch.cat([part.to_sparse() for part in parts], dim=1).coalesce()
    return torch.cat(parts, dim=1) if parts else None


def _attribute_matrix(
    name: Hashable, ids: list[Hashable], node_attrs: list[dict[Any, Any]]
) -> Tensor:
    rows: list[Any] = []
    for key, attributes in zip(ids, node_attrs, strict=True):
        try:
            rows.append(np.asarray(attributes[name], np.float32).ravel())
            if rows[-1].shape != rows[0].shape or not np.isfinite(rows[-1]).all():
                raise ValueError
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"Node {key!r} has {attributes.get(name)!r} as {name!r}, but a feature needs as "
                "many numbers on every node. pyg_gcn.train encodes text and fills gaps"
            ) from None
    return torch.from_numpy(np.stack(rows))


def _set_target(data: Data, column: Column, target_type: str | None) -> None:
    if infer_kind([column], target_type) == "number":
        data.y = torch.tensor(column.numbers(required=True), dtype=torch.float32)
        data.train_mask = ~data.y.isnan()
    else:
        labels = class_labels(column)
        data.y, data.classes = torch.tensor(labels.codes, dtype=torch.long), list(labels.categories)
        data.train_mask = data.y >= 0


def set_community_labels(data: Data, labels: Ints) -> None:
    """Sets ``y``, with the first node of each community for training and the rest for testing."""
    data.y = torch.tensor(labels, dtype=torch.long)
    data.train_mask = torch.zeros(len(labels), dtype=torch.bool)
    data.train_mask[np.unique(labels, return_index=True)[1]] = True
    data.train_mask &= data.y >= 0
    data.test_mask = ~data.train_mask & (data.y >= 0)


def to_networkx(data: Data, node_attrs: Sequence[str] = ()) -> nx.Graph:
    """The graph that ``from_networkx`` was given, or a ``Graph`` or ``DiGraph`` for other data.

    Args:
        data: The graph. Changes to its edges and weights are carried over.
        node_attrs: Fields with a row per node, such as ``"y"``, to add as attributes.
    """
    edge_index = torch.empty(2, 0, dtype=torch.long) if data.edge_index is None else data.edge_index
    origin = data.get("origin")
    if origin is None:
        origin = Origin(
            not is_undirected(edge_index, data.edge_weight, data.num_nodes), False, None
        )
    G = [[nx.Graph, nx.MultiGraph], [nx.DiGraph, nx.MultiDiGraph]][origin.directed][
        origin.multigraph
    ]()
    G.graph.update(origin.graph)
    ids = [
        tuple(key) if type(key) is _Tuple else key
        for key in data.get("node_ids", range(data.num_nodes))
    ]
    G.add_nodes_from((key, origin.nodes.get(key, {})) for key in ids)
    for name in [node_attrs] if isinstance(node_attrs, str) else node_attrs:
        if name not in data:
            raise InputError(f"The data has no {name!r}. {suggestion(name, data.keys())}")
        nx.set_node_attributes(G, dict(zip(ids, data[name].to_dense().tolist(), strict=True)), name)

    stored, known = defaultdict(list), list(origin.nodes)
    for (source, target), attributes, key in zip_longest(
        origin.edges.T.tolist(), origin.edge_attrs, origin.edge_keys
    ):
        stored[known[source], known[target]].append((key, attributes))
    weights = [] if data.edge_weight is None else data.edge_weight.view(-1).tolist()
    weight_name = origin.weight or "weight"
    for (source, target), weight in zip_longest(edge_index.t().tolist(), weights):
        ends = ids[source], ids[target]
        key, attributes = stored[ends].pop(0) if stored[ends] else (None, {})
        # An unchanged weight keeps its own type and precision.
        if weight is not None and np.float32(attributes.get(weight_name, 1)) != np.float32(weight):
            attributes = attributes | {weight_name: weight}
        if key is None and origin.multigraph and not origin.directed and source > target:
            continue  # A new edge, which its other direction adds.
        G.add_edges_from([(*ends, *([key] if origin.multigraph else []), attributes)])
    return G
