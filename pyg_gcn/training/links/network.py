"""A trained network's scores for pairs."""

import torch
from torch import Tensor

from pyg_gcn.data.arrays import Ints
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.heads.pair import PairHead, score_pairs
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.links.scorer import LinkGraph, Scorer, Sum


class NetworkScorer(Scorer):
    @torch.no_grad()
    def __init__(self, network: Network, encoded: EncodedGraph, graph: LinkGraph) -> None:
        assert isinstance(network.head, PairHead)
        self.head, self.graph = network.head, graph
        self.vectors = self.head.decoder.prepared(network.backbone.infer(encoded)[1])
        self.of_targets = self.vectors[graph.space.targets]
        self.cost = self.head.cost

    @torch.no_grad()
    def against_all(self, sources: Ints) -> Tensor:
        return self.head.decoder.against_all(self.vectors[sources], self.of_targets).cpu()

    @torch.no_grad()
    def of_pairs(self, pairs: Ints) -> Tensor:
        return score_pairs(self.head, self.vectors, pairs)[:, 0]


def scorer_of(model: Model, encoded: EncodedGraph) -> Scorer:
    """Gives the outputs that ``model.infer`` does."""
    graph, share = LinkGraph.of(encoded.dataset), 1 / len(model.members)
    mean = Sum([(share, NetworkScorer(member, encoded, graph)) for member in model.members])
    return mean if model.mix is None else model.mix.scorer(mean)
