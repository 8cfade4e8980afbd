"""What gives pairs of one graph a score, one by one or a node against all its candidates."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.link_space import LinkSpace
from pyg_gcn.ops.paths import PathCounter

_VALUES_PER_CHUNK = 1 << 22
_MIN_CHUNK_ROWS, _VECTOR_ROWS = 16, 64


@dataclass(frozen=True, eq=False)
class LinkGraph:
    """The known edges, as pairs of shape ``[2, n]``."""

    space: LinkSpace
    link_pairs: Ints  # Those of the kind that is predicted.
    edge_pairs: Ints  # Those of every kind.

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(dataset.link_space, dataset.links.pairs, dataset.edges.pairs)

    @cached_property
    def links(self) -> sp.csr_array:
        """A row for each node, and a column for each target."""
        return self.among_targets(self.link_pairs)

    def among_targets(self, pairs: Ints) -> sp.csr_array:
        return self.space.matrix(pairs)[:, self.space.targets]

    @cached_property
    def out_degree(self) -> Ints:
        return np.diff(self.links.indptr)

    @cached_property
    def in_degree(self) -> Ints:
        return np.bincount(self.space.targets[self.links.indices], minlength=self.space.num_nodes)

    @cached_property
    def paths(self) -> PathCounter:
        nodes = np.arange(self.space.num_nodes)
        everywhere = LinkSpace(len(nodes), nodes, nodes, is_directed=self.space.is_directed)
        return PathCounter(everywhere.matrix(self.edge_pairs))

    def chunks(self, count: int) -> list[slice]:
        """Of that many sources, such that a value for each of them and each node takes little."""
        rows = max(_MIN_CHUNK_ROWS, _VALUES_PER_CHUNK // self.space.num_nodes)
        if 2 * rows > _VECTOR_ROWS:  # The sparse product takes so many columns in one pass.
            rows = round(rows / _VECTOR_ROWS) * _VECTOR_ROWS
        return [slice(start, start + rows) for start in range(0, count, rows)]

    def picked(self, against_all: Callable[[Ints], Tensor], pairs: Ints) -> Tensor:
        """The pairs' entries of ``[..., sources, targets]``. A node that is no target has 0."""
        order = np.argsort(pairs[:, 0], kind="stable")
        sources, rows = np.unique(pairs[order, 0], return_inverse=True)
        columns, found = self.space.target_places[pairs[order, 1]].astype(np.int64), []
        for chunk in self.chunks(len(sources)):
            own = slice(*np.searchsorted(rows, [chunk.start, chunk.stop]))
            values = against_all(sources[chunk])[..., rows[own] - chunk.start, columns[own]]
            found.append(values * torch.from_numpy(columns[own] >= 0))
        return torch.cat(found, dim=-1)[..., np.argsort(order)]


class Scorer(ABC):
    """Scores are on the CPU, and higher is likelier."""

    graph: LinkGraph
    cost = 0  # About how many multiplications a pair takes.

    @abstractmethod
    def against_all(self, sources: Ints) -> Tensor:
        """A new tensor, with a row for each source and a column for each target."""

    def of_pairs(self, pairs: Ints) -> Tensor:
        """For at least one pair, of shape ``[n, 2]``."""
        return self.graph.picked(self.against_all, pairs)

    def of_unseen(self, sources: Ints) -> Tensor:
        """:meth:`against_all`, with minus infinity for known links and for a node itself."""
        scores, space = self.against_all(sources), self.graph.space
        scores[self.graph.links[sources].nonzero()] = -torch.inf
        if not space.has_two_sides:
            scores[np.arange(len(sources)), space.target_places[sources]] = -torch.inf
        return scores


class Sum(Scorer):
    def __init__(self, terms: Sequence[tuple[float, Scorer]], bias: float = 0) -> None:
        self.terms, self.bias, self.graph = terms, bias, terms[0][1].graph
        self.cost = sum(scorer.cost for _, scorer in terms)

    def _added(self, score: Callable[[Scorer], Tensor]) -> Tensor:
        (weight, first), *others = self.terms
        total = score(first).mul_(weight).add_(self.bias)
        for weight, scorer in others:
            total.add_(score(scorer), alpha=weight)
        return total

    def against_all(self, sources: Ints) -> Tensor:
        return self._added(lambda scorer: scorer.against_all(sources))

    def of_pairs(self, pairs: Ints) -> Tensor:
        return self._added(lambda scorer: scorer.of_pairs(pairs))


class Popularity(Scorer):
    """The logarithms of the two ends' degrees, each with its weight."""

    def __init__(self, graph: LinkGraph, of_source: float = 1, of_target: float = 1) -> None:
        self.graph = graph
        self.of_source = of_source * torch.from_numpy(graph.out_degree).float().log1p()
        self.of_target = of_target * torch.from_numpy(graph.in_degree).float().log1p()

    def against_all(self, sources: Ints) -> Tensor:
        return self.of_source[sources, None] + self.of_target[self.graph.space.targets]

    def of_pairs(self, pairs: Ints) -> Tensor:
        return self.of_source[pairs[:, 0]] + self.of_target[pairs[:, 1]]
