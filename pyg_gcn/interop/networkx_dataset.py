"""A transform and a dataset, for PyG's own pipelines."""

from collections.abc import Callable, Iterable
from typing import Any

import networkx as nx
import torch
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.transforms import BaseTransform

from pyg_gcn.data.communities import find_communities
from pyg_gcn.errors import InputError
from pyg_gcn.interop.convert import from_networkx, set_community_labels


class LouvainLabels(BaseTransform):
    """Sets ``y`` to each node's Louvain community, and the masks as ``from_networkx`` does."""

    def __init__(self, resolution: float = 1.0, seed: int = 0) -> None:
        self.resolution = resolution
        self.seed = seed

    def forward(self, data: Data) -> Data:
        weight = (
            None if data.edge_weight is None else data.edge_weight.detach().cpu().numpy().ravel()
        )
        ids = data.node_ids if "node_ids" in data else range(data.num_nodes)
        edges = data.edge_index.cpu().numpy()
        set_community_labels(
            data, find_communities(edges, weight, ids, "louvain", self.resolution, self.seed)
        )
        for outdated in ("val_mask", "classes"):
            data.pop(outdated, None)
        return data.to(data.edge_index.device, "y", "train_mask", "test_mask")

    def __repr__(self) -> str:
        return f"LouvainLabels(resolution={self.resolution}, seed={self.seed})"


class NetworkXDataset(InMemoryDataset):
    """networkx graphs as a dataset. Nothing is written to disk.

    Args:
        graphs: One graph or several.
        graph_target: The key of ``G.graph`` that holds a label for the whole graph.
        transform: Applied to each graph when it is fetched.
        **options: Arguments of :func:`from_networkx`. Several graphs get structural features by
            default, and number their classes alike.
    """

    def __init__(
        self,
        graphs: nx.Graph | Iterable[nx.Graph],
        graph_target: str | None = None,
        transform: Callable[[Data], Data] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(None, transform)
        graphs = [graphs] if isinstance(graphs, nx.Graph) else list(graphs)
        if not graphs:
            raise InputError("Expected at least one graph, found none")
        options.setdefault("features", "identity" if len(graphs) == 1 else "structural")
        items = [from_networkx(graph, **options) for graph in graphs]
        for position, (graph, item) in (
            enumerate(zip(graphs, items, strict=True)) if graph_target else ()
        ):
            if graph_target not in graph.graph:
                raise InputError(f"Graph {position} has no attribute {graph_target!r}")
            label = graph.graph[graph_target]
            item.y = torch.tensor([0 if isinstance(label, str) else label])
            item.classes = [label] if isinstance(label, str) else None
        names = {name for item in items for name in item.get("classes", [])}
        self.classes = sorted(
            names, key=lambda name: (not name.isdigit(), int(name) if name.isdigit() else name)
        )
        for item in items:
            if "classes" in item:
                item.y = torch.tensor([*map(self.classes.index, item.classes), -1])[item.y]
                item.classes = self.classes
        self.data, self.slices = self.collate(items)
