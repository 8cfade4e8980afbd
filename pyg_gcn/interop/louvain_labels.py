"""A transform that labels nodes by their communities."""

from dataclasses import replace

from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pyg_gcn.data.communities import find_communities
from pyg_gcn.data.edges import Edges
from pyg_gcn.interop.from_networkx import set_community_labels


class LouvainLabels(BaseTransform):
    """Sets ``y`` to each node's Louvain community, and the masks as ``from_networkx`` does."""

    def __init__(self, resolution: float = 1.0, seed: int = 0) -> None:
        self.resolution = resolution
        self.seed = seed

    def forward(self, data: Data) -> Data:
        weight = None
        if data.edge_weight is not None:
            weight = data.edge_weight.detach().cpu().numpy().ravel()
        edges = Edges(data.edge_index.cpu().numpy(), weight)
        ids = data.node_ids if "node_ids" in data else range(data.num_nodes)
        found = find_communities(edges, ids, "louvain", self.resolution, self.seed)
        set_community_labels(data, found)
        for outdated in ("val_mask", "classes"):
            data.pop(outdated, None)
        if "origin" in data:
            data.origin = replace(data.origin, target=None)
        return data.to(data.edge_index.device, "y", "train_mask", "test_mask")

    def __repr__(self) -> str:
        return f"LouvainLabels(resolution={self.resolution}, seed={self.seed})"
