"""On two sides: graph convolutions in closed form, of each source's own links.

With R the links and D their degrees, P = D^-½ Rᵀ D^-1 R D^-½ takes a step from targets to sources
and back. A filter is a polynomial of P (Shen et al. 2021), in Chebyshev's basis, where its terms
differ enough to be fitted. It keeps nothing of a graph, so it serves new nodes at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.data.arrays import Ints
from pyg_gcn.training.links.scorer import LinkGraph, Scorer

MAX_ORDER = 8
# A step takes about two multiplications for each source and link.
_WORK_PER_PASS = 2.5e11
_MAX_WORK_PER_STEP = 1e12


def affordable_order(graph: LinkGraph) -> int:
    """How many steps every source can be given. 0 on a very large graph."""
    work = max(1, len(graph.space.sources) * graph.links.nnz)
    return 0 if work > _MAX_WORK_PER_STEP else int(np.clip(_WORK_PER_PASS // work, 2, MAX_ORDER))


class _Walk:
    """Values have a row for each target, and a column for each source that is asked about."""

    def __init__(self, graph: LinkGraph, source_power: float) -> None:
        self.links, is_active = graph.links, graph.out_degree > 0
        self.degree = np.maximum(graph.in_degree[graph.space.targets], 1).astype(np.float32)
        scaled = (
            sp.diags_array(graph.out_degree[is_active] ** -source_power) @ self.links[is_active]
        )
        scaled = sp.csr_array(scaled @ sp.diags_array(self.degree**-0.5), dtype=np.float32)
        self.there, self.back = (
            ops.Adjacency.from_scipy(sp.csr_array(matrix)) for matrix in (scaled, scaled.T)
        )

    def start(self, sources: Ints) -> tuple[Ints, Ints]:
        """The places of the sources' own links."""
        columns, rows = self.links[sources].nonzero()
        return rows, columns

    def step(self, x: Tensor) -> Tensor:
        return ops.spmm(self.back, ops.spmm(self.there, x))


class ItemNeighbours(Scorer):
    """Item kNN: a target's cosine similarity to each of the source's own, summed."""

    def __init__(self, graph: LinkGraph) -> None:
        self.graph, self.walk = graph, _Walk(graph, source_power=0.0)

    @torch.no_grad()
    def against_all(self, sources: Ints) -> Tensor:
        x = torch.zeros(len(self.walk.degree), len(sources), dtype=torch.float32)
        x[self.walk.start(sources)] = 1
        return self.walk.step(x).t().contiguous()


@dataclass(frozen=True)
class Filter:
    damping: float  # Links to popular targets are scaled down by this power of their degree.
    weights: Sequence[float]  # One for each order from 1 up.


class FilterScorer(Scorer):
    def __init__(self, filter_: Filter, graph: LinkGraph) -> None:
        self.graph, self.weights, self.walk = graph, filter_.weights, _Walk(graph, source_power=0.5)
        self.gain = torch.from_numpy(self.walk.degree**filter_.damping)

    def _polynomials(self, sources: Ints) -> tuple[Iterator[Tensor], Tensor]:
        """Of 2P - 1, and a scale for each source: its first one's best score for a new link."""
        own, x = self.walk.start(sources), self.gain.new_zeros(len(self.gain), len(sources))
        x[own] = 1 / self.gain[own[0]]
        first = self.walk.step(x).mul_(2).sub_(x)
        unseen = first * self.gain[:, None]
        unseen[own] = 0
        best = unseen.amax(0)

        def each() -> Iterator[Tensor]:
            before, now = x, first
            yield now
            for _ in self.weights[1:]:
                step = self.walk.step(now)
                before, now = now, step.mul_(4).sub_(now, alpha=2).sub_(before)
                yield now

        return each(), torch.where(best > 0, best, 1)

    @torch.no_grad()
    def terms(self, sources: Ints) -> Tensor:
        """Each order's scores, as [orders, sources, targets]. Not meant for known links."""
        polynomials, scale = self._polynomials(sources)
        return torch.stack(list(polynomials)).mul_(self.gain[:, None] / scale).transpose(1, 2)

    @torch.no_grad()
    def against_all(self, sources: Ints) -> Tensor:
        polynomials, scale = self._polynomials(sources)
        total = self.gain.new_zeros(len(self.gain), len(sources))
        for weight, values in zip(self.weights, polynomials, strict=True):
            total.add_(values, alpha=weight)
        total.mul_(self.gain[:, None])
        # A polynomial's constant only repeats the known links, and would mark them up or down.
        constant = float(np.polynomial.chebyshev.chebval(-1, [0, *self.weights]))
        total[self.walk.start(sources)] -= constant
        return total.div_(scale).t()
