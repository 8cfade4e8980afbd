"""Each node's likeliest missing links, in linear memory."""

import logging
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from pyg_gcn.data.arrays import Ints, runs_of_cost
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edges import NO_EDGES
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.links.network import scorer_of
from pyg_gcn.training.links.scorer import Scorer

log = logging.getLogger(__name__)

MAX_ROWS = 50_000_000
MAX_ALL_PAIRS_WORK = 2e11  # Multiplications, on one side.
_SCORES_PER_CHUNK = 1 << 22
_CANDIDATES_PER_NEIGHBOUR = 50

Found = Iterator[tuple[Ints, Tensor]]  # Pairs, and their outputs.


def _declined(scorer: Scorer, dataset: Dataset) -> sp.csr_array:
    """The user's own non-links, which have been seen too."""
    rows = NO_EDGES if dataset.non_links is None else dataset.non_links.rows
    return scorer.graph.among_targets(rows.pairs)


def _among_all(scorer: Scorer, sources: Ints, dataset: Dataset, top: int) -> Found:
    targets, declined = dataset.link_space.targets, _declined(scorer, dataset)
    for chunk in scorer.graph.chunks(len(sources)):
        rows = sources[chunk]
        scores = scorer.of_unseen(rows)
        scores[declined[rows].nonzero()] = -torch.inf
        best, places = scores.topk(min(top, len(targets)))
        is_missing = best.isfinite().view(-1)
        pairs = np.stack([rows.repeat(best.size(1)), targets[places.view(-1).numpy()]], axis=1)
        yield pairs[is_missing.numpy()], best.view(-1)[is_missing]


def _among_nearby(scorer: Scorer, sources: Ints, dataset: Dataset, top: int) -> Found:
    neighbours, space = dataset.neighbours, dataset.link_space
    # A hub offers only some of its neighbours, or it would make the work quadratic.
    degree, links = np.diff(neighbours.indptr), neighbours.tocoo()
    stride = np.ceil(degree / max(top, _CANDIDATES_PER_NEIGHBOUR)).astype(int)
    kept = (np.arange(links.nnz) - neighbours.indptr[links.row]) % stride[links.row] == 0
    offered = sp.csr_array((links.data[kept], (links.row[kept], links.col[kept])), links.shape)
    seen = scorer.graph.links + _declined(scorer, dataset)
    costs = neighbours @ np.diff(offered.indptr).astype(np.float64)
    for run in runs_of_cost(costs[sources], _SCORES_PER_CHUNK):
        rows = sources[run]
        near = (neighbours[rows] @ offered + neighbours[rows])[:, space.targets]
        near = (near - near.multiply(seen[rows])).tocoo()
        is_candidate = (rows[near.row] != space.targets[near.col]) & (near.data > 0)
        places = near.row[is_candidate]
        pairs = np.stack([rows[places], space.targets[near.col[is_candidate]]], axis=1)
        scores = scorer.of_pairs(pairs) if len(pairs) else torch.empty(0)
        order = np.lexsort((-scores.numpy(), places))
        rank = np.arange(len(order)) - np.searchsorted(places[order], places[order])
        yield pairs[order[rank < top]], scores[order[rank < top]]


def likeliest_missing(
    model: Model, dataset: Dataset, sources: Ints, top: int
) -> tuple[Ints, Tensor]:
    """Up to ``top`` pairs for each source, best first, and their outputs."""
    space = dataset.link_space
    if len(sources) * min(top, len(space.targets)) > MAX_ROWS:
        raise InputError(
            f"{top:,} links for each of {len(sources):,} nodes is past the limit of {MAX_ROWS:,} "
            f"rows. Set top to at most {MAX_ROWS // len(sources):,}"
        )
    scorer, search = scorer_of(model, model.encode(dataset)), _among_all
    work = len(sources) * len(space.targets) * max(64, scorer.cost)
    if work > MAX_ALL_PAIRS_WORK and not space.has_two_sides:
        log.warning(
            "Scoring all pairs of %s nodes would take too long, so only nearby candidates, two "
            "steps apart, are scored",
            f"{len(space.targets):,}",
        )
        search = _among_nearby
    pairs, scores = zip(*search(scorer, sources, dataset, top), strict=True)
    return np.concatenate(pairs), torch.cat(scores)[:, None]
