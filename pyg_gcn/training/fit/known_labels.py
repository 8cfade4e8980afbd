"""Known labels as an input: spread along the edges, and never back to their own node."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.identity import IdentityEncoder
from pyg_gcn.ops import Adjacency

RULE = ops.Normalization("sym")
RANGES = 3  # One step, two steps, and all the further ones together.
_STEPS = 8
_FOLDS = 10
_MAX_VALUES = 1 << 23
_MAX_WORK = 2e10
_MAX_DEVIATIONS = 10
_FIRST_GAIN = 0.2
# By range. A network must also serve nodes whose nearest labels are far off, or that have none.
_DROPOUTS = (0.4, 0.3, 0.2)


def is_affordable(dataset: Dataset, width: int) -> bool:
    work = (2 * len(dataset.edges) + dataset.num_nodes) * (width + 1) * _STEPS * (_FOLDS + 1)
    return dataset.num_nodes * width <= _MAX_VALUES and work <= _MAX_WORK


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """A summary has, for each range, every label column's mean and the weight of the evidence."""

    graph: IdentityEncoder  # Knows the nodes again, and whether a graph is still theirs.
    nodes: Ints
    values: Floats  # As `Objective.as_summable` gives them.
    mean: Floats  # Over the training rows.
    scale: Floats

    @classmethod
    def fit(cls, dataset: Dataset, nodes: Ints, values: Floats) -> Self:
        mean, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        scale = np.where(spread > 0, spread, 1)
        return cls(IdentityEncoder.fit(dataset), nodes, values, mean, scale)

    def replaced(self, dataset: Dataset, nodes: Ints, values: Floats) -> Self:
        return replace(self, graph=IdentityEncoder.fit(dataset), nodes=nodes, values=values)

    def located(self, dataset: Dataset) -> tuple[Ints, Floats]:
        """The nodes of ``dataset`` that have one of these labels, and their values."""
        rows = np.full(self.graph.width + 1, -1)
        rows[self.nodes] = np.arange(len(self.nodes))
        rows = rows[self.graph.positions(dataset)]
        return np.flatnonzero(rows >= 0), self.values[rows[rows >= 0]]

    def _seeds(self, dataset: Dataset) -> tuple[Tensor, Tensor]:
        """Each node's standardised label and a 1, or zeros. Also its fold, or -1."""
        nodes, values = self.located(dataset)
        seeds = np.zeros((dataset.num_nodes, len(self.mean) + 1), np.float32)
        seeds[nodes, :-1] = np.nan_to_num((values - self.mean) / self.scale)
        seeds[nodes, -1] = 1
        folds = np.full(dataset.num_nodes, -1)
        folds[nodes] = dataset.nodes.hashes.loose[nodes] % _FOLDS
        return torch.from_numpy(seeds), torch.from_numpy(folds)

    def summaries(self, dataset: Dataset, matrix: Adjacency, nodes: Tensor | None = None) -> Tensor:
        """Of shape ``[nodes, RANGES × (columns + 1)]``, and differentiable in the matrix's values.

        A label would come back over a neighbour, so a labelled node is shown all but its own fold.
        """
        seeds, folds = self._seeds(dataset)
        nodes = torch.arange(len(folds)) if nodes is None else nodes
        sums = seeds.new_zeros(len(nodes), RANGES, seeds.size(1))
        for fold in folds[nodes].unique():
            is_own = folds[nodes] == fold
            sums[is_own] = _spread(matrix, seeds * (folds != fold)[:, None], nodes[is_own])
        weight, degree = sums[..., -1:], matrix.pattern.rowptr.diff()[nodes]
        means = (sums[..., :-1] / weight.clamp(min=1e-20)).clamp(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        return torch.cat([means, (weight * degree[:, None, None]).log1p()], dim=2).flatten(1)


def _spread(matrix: Adjacency, seeds: Tensor, nodes: Tensor) -> Tensor:
    reached = []
    for _ in range(_STEPS):
        seeds = ops.spmm(matrix, seeds)
        reached.append(seeds[nodes])
    return torch.stack([*reached[:2], torch.stack(reached[2:]).mean(0)], dim=1)


class LabelReader(torch.nn.Module):
    """Turns summaries into a term of the outputs.

    All columns share their gains, so a rare class profits from what the others teach. A linear map
    beside them learns which other labels speak for a column.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.trust = torch.nn.Linear(RANGES, RANGES)
        self.gains = torch.nn.Parameter(torch.full((2, RANGES, 1), _FIRST_GAIN))
        self.across = torch.nn.Linear(RANGES * width, width, bias=False)
        torch.nn.init.zeros_(self.across.weight)

    def forward(self, summaries: Tensor) -> Tensor:
        summaries = summaries.unflatten(1, (RANGES, -1))
        if self.training:
            draws = torch.rand_like(summaries[:, :1, :1])
            summaries = summaries * (draws >= draws.new_tensor(_DROPOUTS)[:, None])
        trust = 2 * self.trust(summaries[..., -1]).sigmoid().unsqueeze(2)
        means = summaries[..., :-1]
        own = (trust * (self.gains[0] * means + self.gains[1] * means.tanh())).sum(1)
        return own + self.across((trust * means).flatten(1)) / means.size(2)
