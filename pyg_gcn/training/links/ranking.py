"""Scores as a user of recommendations meets them: per source, over all its candidates."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch

from pyg_gcn.data.arrays import Bools, Floats, Ints
from pyg_gcn.training.links.scorer import LinkGraph, Scorer
from pyg_gcn.training.score.metrics import Scores

TOP = 20
RECALL, NDCG, MRR = f"recall@{TOP}", f"ndcg@{TOP}", "mrr"
_MIN_SOURCES = 100


class Lists(NamedTuple):
    """A row for each source."""

    targets: Ints  # Its best candidates, from the likeliest, and -1 where they run out.
    is_hit: Bools  # Whether each is a held-out link.


class Ranked(NamedTuple):
    scores: Scores
    sources: Ints
    of_each: dict[str, Floats]  # By the score's name, a value for each source.
    lists: Lists | None = None


@dataclass(frozen=True, eq=False)
class Ranking:
    """Held-out links, by their source. Matrices have a row per node, and a column per target."""

    graph: LinkGraph
    wanted: sp.csr_array
    skipped: sp.csr_array  # Other held-out links, which count neither as hits nor as misses.
    sources: Ints  # Those with a wanted link, in a random order.
    absent: Ints  # The places of the targets that do not exist yet.

    @classmethod
    def of(
        cls,
        graph: LinkGraph,
        wanted: Ints,
        skipped: Ints | None = None,
        is_absent: Bools | None = None,
    ) -> Self:
        """From pairs of shape ``[n, 2]``."""
        matrix = graph.among_targets(wanted.T)
        sources = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(matrix.indptr)))
        others = graph.among_targets((wanted[:0] if skipped is None else skipped).T)
        absent = np.flatnonzero([] if is_absent is None else is_absent[graph.space.targets])
        return cls(graph, matrix, others, sources, absent)

    def sample(self, max_pairs: float) -> Ints:
        """As many sources as have about so many candidates in all."""
        count = max(_MIN_SOURCES, int(max_pairs / max(1, len(self.graph.space.targets))))
        return np.sort(self.sources[:count])

    def ranked(self, scorer: Scorer, sources: Ints) -> Ranked:
        if not len(sources):
            return Ranked({}, sources, {})
        chunks = self.graph.chunks(len(sources))
        found = [self._of_each(scorer, sources[chunk]) for chunk in chunks]
        each, *lists = map(np.concatenate, zip(*found, strict=True))
        by_name = dict(zip((RECALL, NDCG, MRR), each.T, strict=True))
        means: Scores = {name: float(values.mean()) for name, values in by_name.items()}
        means["ranked"] = {"sources": len(sources), "of": len(self.sources)}
        return Ranked(means, sources, by_name, Lists(*lists))

    def scores(self, scorer: Scorer, sources: Ints) -> Scores:
        return self.ranked(scorer, sources).scores

    def _of_each(self, scorer: Scorer, sources: Ints) -> tuple[Floats, Ints, Bools]:
        """Each source's scores, then its row of each of ``Lists``."""
        scores, wanted = scorer.of_unseen(sources), self.wanted[sources]
        scores[self.skipped[sources].nonzero()] = -torch.inf
        scores[:, self.absent] = -torch.inf
        highest, top = (part.numpy() for part in scores.topk(min(TOP, scores.size(1))))
        listed = np.where(highest > -np.inf, self.graph.space.targets[top], -1)
        rows, counts = np.arange(len(sources)).repeat(top.shape[1]), np.diff(wanted.indptr)
        hits = np.asarray(wanted[rows, top.ravel()]).reshape(top.shape)
        gains = 1 / np.log2(np.arange(2, TOP + 2))
        ndcg = hits @ gains[: top.shape[1]] / gains.cumsum()[np.minimum(counts, TOP) - 1]

        values = scores.numpy()
        best = np.maximum.reduceat(values[wanted.nonzero()], wanted.indptr[:-1])[:, None]
        # Among equal scores, the best wanted link stands in the middle.
        above, level = (
            np.count_nonzero(is_so, axis=1) for is_so in (values > best, values == best)
        )
        each = np.column_stack([hits.sum(axis=1) / counts, ndcg, 1 / (above + (level + 1) / 2)])
        return each, listed, hits > 0
