"""networkx graphs to PyG's ``Data``, keeping ids, weights and attributes."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_gcn.config.schema import ColumnType, DataConfig
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.communities import find_communities
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.labels import guess_kind
from pyg_gcn.data.origin import Attributes, Origin
from pyg_gcn.data.read.networkx_graph import EdgeList
from pyg_gcn.data.structural import structural_features
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, suggestion
from pyg_gcn.interop.node_ids import protected

MAX_DENSE_IDENTITY = 2048

NodeAttributes = dict[Hashable, Attributes]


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
    names: list[Hashable] = [features] if isinstance(features, str) else list(features or [])
    if target is not None and communities is not None:
        raise InputError("Pass 'target' or 'communities', not both")
    if target is not None and target in names:
        raise InputError(
            f"{target!r} is the target, and as a feature it would give the answer away"
        )
    if target_type not in (None, "class", "number"):
        raise InputError(f"Expected target_type to be 'class' or 'number', found {target_type!r}")
    # Kept by id, so that the attributes survive whatever a transform does to the rows.
    nodes = {key: dict(attributes) for key, attributes in G.nodes.items()}
    listed = EdgeList.of(G)
    edges = Edges(listed.pairs, listed.weights([] if weight is None else [weight], "the graph"))
    blocks = [_feature_block(name, nodes, edges) for name in names]

    data = Data(_joined(blocks), torch.from_numpy(edges.pairs), num_nodes=len(nodes))
    if weight is not None:
        data.edge_weight = torch.ones(len(edges)) if edges.weight is None else _reals(edges.weight)
    data.node_ids = protected(nodes)
    data.origin = Origin(
        G.is_directed(),
        G.is_multigraph(),
        weight,
        dict(G.graph),
        nodes,
        target=None if target is None else str(target),
        features=_column_ranges(names, blocks),
    )
    if listed.keys or any(listed.attributes):
        copies = list(map(dict, listed.attributes))
        data.origin = replace(
            data.origin, edges=edges.pairs.copy(), edge_attrs=copies, edge_keys=listed.keys
        )

    if communities is not None:
        set_community_labels(data, find_communities(edges, nodes, communities, resolution, seed))
    elif target is not None:
        _set_target(data, target, nodes, target_type)
    return data


def _reals(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.get_default_dtype())


def _require(name: Hashable, nodes: NodeAttributes) -> None:
    if not any(name in attributes for attributes in nodes.values()):
        known = sorted(map(str, set().union(*nodes.values())))
        raise InputError(f"No node has the attribute {name!r}. {suggestion(str(name), known)}")


def _feature_block(name: Hashable, nodes: NodeAttributes, edges: Edges) -> Tensor:
    if name == "identity":
        return _identity(len(nodes))
    if name == "structural":
        return _reals(structural_features(edges.neighbours(len(nodes))))
    _require(name, nodes)
    rows: list[Floats] = []
    for key, attributes in nodes.items():
        row = _as_numbers(attributes.get(name))
        if row is None or (rows and row.shape != rows[0].shape):
            raise InputError(
                f"Node {key!r} has {attributes.get(name)!r} as {name!r}, but a feature needs as "
                "many numbers on every node. pyg_gcn.train encodes text and fills gaps"
            )
        rows.append(row)
    return _reals(np.stack(rows))


def _as_numbers(value: object) -> Floats | None:
    try:
        numbers = np.asarray(value, np.float64).ravel()
    except TypeError, ValueError:
        return None
    return numbers if (np.abs(numbers) <= np.finfo(np.float32).max).all() else None


def _identity(count: int) -> Tensor:
    if count <= MAX_DENSE_IDENTITY:
        return torch.eye(count)
    diagonal = torch.arange(count).expand(2, -1).contiguous()
    return torch.sparse_coo_tensor(
        diagonal, torch.ones(count), (count, count), check_invariants=False, is_coalesced=True
    )


def _joined(blocks: list[Tensor]) -> Tensor | None:
    if any(block.is_sparse for block in blocks):
        return torch.cat([block.to_sparse() for block in blocks], dim=1).coalesce()
    return torch.cat(blocks, dim=1) if blocks else None


def _column_ranges(names: list[Hashable], blocks: list[Tensor]) -> dict[str, range]:
    ranges, start = {}, 0
    for name, block in zip(names, blocks, strict=True):
        ranges[str(name)] = range(start, start + block.size(1))
        start += block.size(1)
    return ranges


def _set_target(data: Data, target: Hashable, nodes: NodeAttributes, stated: str | None) -> None:
    _require(target, nodes)
    records: list[Attributes] = [{target: attributes.get(target)} for attributes in nodes.values()]
    table = Table.from_records(records, "the graph", DataConfig(missing=[]))
    columns = [table.column(name) for name in table.names]
    if len(columns) == 1 and stated is None and columns[0].type == ColumnType.TAGS:
        stated = "class"  # `Data` has no place for the names of several targets.
    labels = guess_kind(columns, stated).read(columns, [])
    y = labels.as_y()
    data.y = _reals(y) if y.dtype.kind == "f" else torch.from_numpy(y)
    if labels.classes:
        data.classes = list(labels.classes)
    data.train_mask = torch.zeros(len(nodes), dtype=torch.bool)
    data.train_mask[labels.known] = True


def set_community_labels(data: Data, labels: Ints) -> None:
    """Sets ``y``, with the first node of each community for training and the rest for testing."""
    data.y = torch.tensor(labels, dtype=torch.long)
    data.train_mask = torch.zeros(len(labels), dtype=torch.bool)
    data.train_mask[np.unique(labels, return_index=True)[1]] = True
    data.train_mask &= data.y >= 0
    data.test_mask = ~data.train_mask & (data.y >= 0)
