"""Each node's likeliest missing links, in linear memory."""

import logging
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from pyg_gcn.data.arrays import Ints, runs_of_cost
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.heads.pair import PairHead, score_pairs
from pyg_gcn.training.fit.model import Model, averaged

log = logging.getLogger(__name__)

MAX_ROWS = 50_000_000
MAX_ALL_PAIRS_WORK = 2e11  # Multiplications: about 55,000 nodes with a 64-wide dot product.
_SCORES_PER_CHUNK = 1 << 22
_CANDIDATES_PER_NEIGHBOUR = 50

Found = Iterator[tuple[Ints, Tensor]]  # Pairs, and their outputs.


class _Scorer:
    """The mean of a model's members, each with its own vectors."""

    def __init__(self, model: Model, dataset: Dataset) -> None:
        graph = model.encode(dataset)
        self.members: list[tuple[PairHead, Tensor]] = []
        for member in model.members:
            assert isinstance(member.head, PairHead)
            self.members.append((member.head, member.backbone.infer(graph)[1]))

    @property
    def cost(self) -> int:
        """Multiplications per pair."""
        return max(64, sum(head.decoder.cost(z.size(1)) for head, z in self.members))

    def of_pairs(self, pairs: Ints) -> Tensor:
        return averaged([score_pairs(head, z, pairs) for head, z in self.members])

    def against_all(self, rows: Ints, candidates: slice) -> Tensor:
        return averaged(
            [head.decoder.against_all(z[rows], z[candidates]) for head, z in self.members]
        )


def _among_all(scorer: _Scorer, sources: Ints, dataset: Dataset, top: int) -> Found:
    side = dataset.sides[1]
    candidates = slice(side.start, side.stop)
    for run in runs_of_cost(np.full(len(sources), len(side)), _SCORES_PER_CHUNK):
        rows = sources[run]
        scores = scorer.against_all(rows, candidates)
        linked = dataset.neighbours[rows][:, candidates].tocoo()
        scores[linked.row, linked.col] = -torch.inf
        if side == dataset.sides[0]:
            scores[np.arange(len(rows)), rows - side.start] = -torch.inf
        best, partners = (tensor.cpu() for tensor in scores.topk(min(top, len(side))))
        is_missing = best.isfinite().view(-1)
        pairs = np.stack([rows.repeat(best.size(1)), partners.view(-1).numpy() + side.start], 1)
        yield pairs[is_missing.numpy()], best.view(-1, 1)[is_missing]


def _among_nearby(scorer: _Scorer, sources: Ints, dataset: Dataset, top: int) -> Found:
    neighbours = dataset.neighbours
    # A hub offers only some of its neighbours, or it would make the work quadratic.
    degree, links = np.diff(neighbours.indptr), neighbours.tocoo()
    stride = np.ceil(degree / max(top, _CANDIDATES_PER_NEIGHBOUR)).astype(int)
    kept = (np.arange(links.nnz) - neighbours.indptr[links.row]) % stride[links.row] == 0
    offered = sp.csr_array((links.data[kept], (links.row[kept], links.col[kept])), links.shape)
    costs = neighbours @ np.diff(offered.indptr).astype(np.float64)
    for run in runs_of_cost(costs[sources], _SCORES_PER_CHUNK):
        rows = sources[run]
        near = neighbours[rows] @ offered
        near = (near - near.multiply(neighbours[rows])).tocoo()
        is_candidate = (rows[near.row] != near.col) & (near.data > 0)
        places = near.row[is_candidate]
        pairs = np.stack([rows[places], near.col[is_candidate]], axis=1)
        scores = scorer.of_pairs(pairs)
        order = np.lexsort((-scores[:, 0].numpy(), places))
        rank = np.arange(len(order)) - np.searchsorted(places[order], places[order])
        yield pairs[order[rank < top]], scores[order[rank < top]]


@torch.no_grad()
def likeliest_missing(
    model: Model, dataset: Dataset, sources: Ints, top: int
) -> tuple[Ints, Tensor]:
    """Up to ``top`` pairs for each source, best first, and their outputs."""
    if len(sources) * min(top, dataset.num_nodes) > MAX_ROWS:
        raise InputError(
            f"{top:,} links for each of {len(sources):,} nodes is past the limit of {MAX_ROWS:,} "
            f"rows. Set top to at most {MAX_ROWS // len(sources):,}"
        )
    scorer, search = _Scorer(model, dataset), _among_all
    is_too_long = len(sources) * dataset.num_nodes * scorer.cost > MAX_ALL_PAIRS_WORK
    if is_too_long and not dataset.types:  # Two steps would lead to nodes of the wrong type.
        log.warning(
            "Scoring all pairs of %s nodes would take too long, so only nearby candidates, two "
            "steps apart, are scored",
            f"{dataset.num_nodes:,}",
        )
        search = _among_nearby
    pairs, scores = zip(*search(scorer, sources, dataset, top), strict=True)
    return np.concatenate(pairs), torch.cat(scores)
