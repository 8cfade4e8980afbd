"""Examples that are nodes, each of which belongs to its nearest centre."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.training.fit.heads.node import NodeBatcher
from pyg_gcn.training.fit.network import Head, Inference


def unit_vectors(h: Tensor, origin: Tensor) -> Tensor:
    """NaN for a node of which nothing is known, and nothing of its neighbours."""
    return torch.where(h.any(dim=1, keepdim=True), F.normalize(h - origin, eps=1e-30), torch.nan)


def closeness(vectors: Tensor, centres: Tensor) -> Tensor:
    """Minus the squared distance to each centre, up to a constant for each row."""
    return 2 * vectors @ centres.T - centres.square().sum(1)


class ClusterBatcher(NodeBatcher):
    def infer(self, examples: Ints) -> Inference:
        head, (h, _) = self.network.head, self.backbone.infer(self.graph)
        assert isinstance(head, ClusterHead)
        vectors = unit_vectors(h, head.origin)
        outputs = closeness(vectors[torch.from_numpy(examples)], head.centres)
        return Inference(vectors.cpu(), outputs.cpu())


class ClusterHead(Head):
    batcher = ClusterBatcher
    keeps_own_share = True
    origin: Tensor
    centres: Tensor

    def __init__(self, options: ModelConfig, width: int) -> None:
        super().__init__(options, width)
        self.register_buffer("origin", torch.zeros(options.hidden))
        self.register_buffer("centres", torch.zeros(width, options.hidden))

    @classmethod
    def backbone_width(cls, options: ModelConfig, width: int) -> None:
        return None

    def forward(self, h: Tensor, index: Tensor | None, num_examples: int | None) -> Tensor:
        return closeness(unit_vectors(h, self.origin), self.centres)
