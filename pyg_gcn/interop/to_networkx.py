"""PyG's ``Data`` back to networkx."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import zip_longest

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import is_undirected

from pyg_gcn.data.origin import Origin
from pyg_gcn.errors import InputError, suggestion
from pyg_gcn.interop.node_ids import plain


def to_networkx(data: Data, node_attrs: Sequence[str] = ()) -> nx.Graph:
    """The graph that ``from_networkx`` was given, or a ``Graph`` or ``DiGraph`` for other data.

    Args:
        data: The graph. Changes to its edges and weights are carried over.
        node_attrs: Fields with a row per node, such as ``"y"``, to add as attributes.
    """
    edge_index = torch.empty(2, 0, dtype=torch.long) if data.edge_index is None else data.edge_index
    origin = data.get("origin")
    if origin is None:
        origin = Origin(directed=not is_undirected(edge_index, data.edge_weight, data.num_nodes))
    G = _empty_graph(origin)
    ids = plain(data.get("node_ids", range(data.num_nodes)))
    G.add_nodes_from((key, origin.nodes.get(key, {})) for key in ids)
    for name in [node_attrs] if isinstance(node_attrs, str) else node_attrs:
        if name not in data:
            raise InputError(f"The data has no {name!r}. {suggestion(name, data.keys())}")
        nx.set_node_attributes(G, dict(zip(ids, data[name].to_dense().tolist(), strict=True)), name)
    _add_edges(G, ids, edge_index, data.edge_weight, origin)
    return G


def _empty_graph(origin: Origin) -> nx.Graph:
    if origin.multigraph:
        G = nx.MultiDiGraph() if origin.directed else nx.MultiGraph()
    else:
        G = nx.DiGraph() if origin.directed else nx.Graph()
    G.graph.update(origin.graph)
    return G


def _add_edges(
    G: nx.Graph, ids: list[Hashable], edge_index: Tensor, edge_weight: Tensor | None, origin: Origin
) -> None:
    stored, known = defaultdict(list), list(origin.nodes)
    records = zip_longest(origin.edges.T.tolist(), origin.edge_attrs, origin.edge_keys)
    for (source, target), attributes, key in records:
        stored[known[source], known[target]].append((key, attributes))
    weights = [] if edge_weight is None else edge_weight.view(-1).tolist()
    weight_name = origin.weight or "weight"
    for (source, target), weight in zip_longest(edge_index.t().tolist(), weights):
        ends = ids[source], ids[target]
        key, attributes = stored[ends].pop(0) if stored[ends] else (None, {})
        # An unchanged weight keeps its own type and precision.
        if weight is not None and np.float32(attributes.get(weight_name, 1)) != np.float32(weight):
            attributes = attributes | {weight_name: weight}
        if not origin.multigraph:
            G.add_edges_from([(*ends, attributes)])
        elif key is not None or origin.directed or source <= target:  # A new edge is added once.
            G.add_edges_from([(*ends, key, attributes)])
