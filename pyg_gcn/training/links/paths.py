"""On one side: a small model of a pair's path counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.data.arrays import Ints
from pyg_gcn.ops.paths import PathCounts
from pyg_gcn.training.links.scorer import LinkGraph, Scorer
from pyg_gcn.training.links.solve import minimise

_HIDDEN_DECAY = 3.0  # For the whole sample, so that a small graph's model stays nearly linear.
_PAIRS_PER_CHUNK = 1 << 17


def _features(graph: LinkGraph, counts: PathCounts, sources: Ints, targets: Ints) -> Tensor:
    """A row for each pair, as they would be without its own edge."""

    def without(degree: np.ndarray, edge: Tensor) -> Tensor:
        return (torch.from_numpy(degree) - edge).clamp_min(0) + 1

    is_joined = torch.maximum(counts.has_edge, counts.has_reverse)
    ends = [without(graph.paths.degree[end], is_joined) for end in (sources, targets)]
    # The offsets lie below most counts that are not zero.
    columns = [counts.shared + 1, counts.rarity + 1e-2, counts.threes + 1e-3, counts.fours + 1e-4]
    columns += [torch.minimum(*ends), torch.maximum(*ends)]
    if graph.space.is_directed:
        columns += [counts.forward + 1, counts.backward + 1, counts.has_reverse + 1]
        columns += [
            without(graph.out_degree[sources], counts.has_edge),
            without(graph.in_degree[targets], counts.has_edge),
            without(graph.in_degree[sources], counts.has_reverse),
            without(graph.out_degree[targets], counts.has_reverse),
        ]
    return torch.stack(columns).log_().t()


def _of_pairs(graph: LinkGraph, pairs: Ints) -> Tensor:
    return _features(graph, graph.paths(*pairs.T), *pairs.T)


def _logits(x: Tensor, first: Tensor, offsets: Tensor, last: Tensor) -> Tensor:
    """Row 0 of ``first`` is a linear model, and the others are hidden units that correct it."""
    h = torch.addmm(offsets[:, None], first, x.t())
    return h[0] + last @ h[1:].relu()


@dataclass(frozen=True)
class PathModel:
    first: list[list[float]]
    offsets: list[float]
    last: list[float]
    is_directed: bool

    @classmethod
    def fit(cls, graph: LinkGraph, pairs: Ints, is_link: Tensor, hidden: int) -> Self:
        """Without hidden units, a logistic regression."""
        x = _of_pairs(graph, pairs)
        mean, scale = x.mean(0), x.std(0, correction=0).clamp_min(0.1)
        x, generator = (x - mean) / scale, torch.Generator().manual_seed(0)
        first, offsets, last = (
            0.3 * torch.randn(shape, generator=generator, dtype=torch.float32)
            for shape in ((1 + hidden, x.size(1)), (1 + hidden,), (hidden,))
        )

        def loss() -> Tensor:
            error = F.binary_cross_entropy_with_logits(_logits(x, first, offsets, last), is_link)
            hidden_size = first[1:].square().sum() + last.square().sum()
            return error + (first[0].square().sum() / 2 + _HIDDEN_DECAY * hidden_size) / len(x)

        minimise(loss, first, offsets, last)
        first = first / scale
        offsets = offsets - first @ mean
        return cls(first.tolist(), offsets.tolist(), last.tolist(), graph.space.is_directed)


class PathScorer(Scorer):
    cost = 1000

    def __init__(self, model: PathModel, graph: LinkGraph) -> None:
        self.graph = graph
        weights = model.first, model.offsets, model.last
        self.weights = [torch.tensor(values, dtype=torch.float32) for values in weights]

    def of_pairs(self, pairs: Ints) -> Tensor:
        return _logits(_of_pairs(self.graph, pairs), *self.weights)

    def against_all(self, sources: Ints) -> Tensor:
        targets, scores = self.graph.space.targets, []
        step = max(2, _PAIRS_PER_CHUNK // len(targets))
        for some in np.split(sources, range(step, len(sources), step)):
            ends = some.repeat(len(targets)), np.tile(targets, len(some))
            x = _features(self.graph, self.graph.paths.grouped(*ends), *ends)
            scores.append(_logits(x, *self.weights))
        return torch.cat(scores).view(len(sources), -1)
