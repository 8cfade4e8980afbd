"""Each node's likeliest missing links, and the Adamic-Adar baseline, in linear memory."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from pyg_gcn.data.dataset import Ints
from pyg_gcn.training.fit.decoders import score_pairs

log = logging.getLogger(__name__)

MAX_ALL_PAIRS_WORK = 2e11  # Multiplications: about 55,000 nodes with a 64-wide dot product.
_SCORES_PER_CHUNK = 1 << 22
_CANDIDATES_PER_NEIGHBOUR = 50


def _chunks(costs: np.ndarray) -> Iterator[Ints]:
    yield from np.split(
        np.arange(len(costs)), 1 + np.flatnonzero(np.diff(costs.cumsum() // _SCORES_PER_CHUNK))
    )


def adamic_adar(neighbours: sp.csr_array, pairs: Ints) -> np.ndarray:
    degree = np.diff(neighbours.indptr).astype(np.int64)
    rarity = 1 / np.log(np.maximum(degree, 2))
    chunks = (pairs[:, rows] for rows in _chunks(degree[pairs].sum(axis=0)))
    return np.concatenate(
        [neighbours[left].multiply(neighbours[right]) @ rarity for left, right in chunks]
    )


def _among_all(
    decoder: Any, z: Tensor, neighbours: sp.csr_array, top: int
) -> Iterator[tuple[Ints, Tensor]]:
    for rows in _chunks(np.full(len(z), len(z))):
        scores = decoder.against_all(z[rows], z)
        linked = neighbours[rows].tocoo()
        scores[linked.row, linked.col] = scores[np.arange(len(rows)), rows] = -torch.inf
        best, partners = (t.cpu() for t in scores.topk(min(top, len(z))))
        is_missing = best.isfinite().view(-1)
        pairs = np.stack([rows.repeat(best.size(1)), partners.view(-1).numpy()])
        yield pairs[:, is_missing.numpy()], best.view(-1, 1)[is_missing]


def _among_nearby(
    decoder: Any, z: Tensor, neighbours: sp.csr_array, top: int
) -> Iterator[tuple[Ints, Tensor]]:
    # A hub offers only some of its neighbours, or it would make the work quadratic.
    degree, coo = np.diff(neighbours.indptr), neighbours.tocoo()
    stride = -(-degree // max(top, _CANDIDATES_PER_NEIGHBOUR))
    kept = (np.arange(coo.nnz) - neighbours.indptr[coo.row]) % stride[coo.row] == 0
    offered = sp.csr_array((coo.data[kept], (coo.row[kept], coo.col[kept])), coo.shape)
    for rows in _chunks(neighbours @ np.diff(offered.indptr).astype(np.float64)):
        near = neighbours[rows] @ offered
        near = (near - near.multiply(neighbours[rows])).tocoo()
        pairs = np.stack([rows[near.row], near.col])[
            :, (rows[near.row] != near.col) & (near.data > 0)
        ]
        scores = score_pairs(decoder, z, pairs)
        order = np.lexsort((-scores[:, 0].numpy(), pairs[0]))
        sources = pairs[0, order]
        order = order[np.arange(len(order)) - np.searchsorted(sources, sources) < top]
        yield pairs[:, order], scores[order]


@torch.no_grad()
def likeliest_missing(
    decoder: Any, z: Tensor, neighbours: sp.csr_array, top: int
) -> tuple[Ints, Tensor]:
    """Up to ``top`` pairs for each node, best first, and their scores."""
    search = _among_all
    if len(z) ** 2 * max(64, decoder.cost(z.size(1))) > MAX_ALL_PAIRS_WORK:
        log.warning(
            "Scoring all pairs of %s nodes would take too long, so only nearby candidates, two "
            "steps apart, are scored",
            f"{len(z):,}",
        )
        search = _among_nearby
    pairs, scores = zip(*search(decoder, z, neighbours, top), strict=True)
    return np.concatenate(pairs, axis=1), torch.cat(scores)
