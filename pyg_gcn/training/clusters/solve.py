"""Fits the embedding, chooses the number of clusters, and finds their centres."""

import logging
import warnings
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.errors import InputError
from pyg_gcn.training.clusters.embedding import Embedding
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.fitted import Fitted
from pyg_gcn.training.fit.heads.cluster import ClusterHead, closeness
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.fit.objectives.clusters import Clusters
from pyg_gcn.training.fit.trainer import Progress
from pyg_gcn.training.score.partitions import MODULARITY, modularity

log = logging.getLogger(__name__)

_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 25, 32, 40, 50)
_NEARLY_BEST = 0.98
_MAX_VALUES = 1 << 29  # Nodes times clusters.
_STARTS, _STARTS_IN_A_TRIAL = 10, 2
_FITTED_NODES, _NODES_IN_A_TRIAL = 30_000, 5000


def centres_of(vectors: Floats, count: int, random: Generator, *, is_trial: bool = False) -> Floats:
    """By k-means, on a sample of the rows that have a vector."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    rows = random.permutation(np.flatnonzero(~np.isnan(vectors[:, 0])))
    rows = rows[: _NODES_IN_A_TRIAL if is_trial else _FITTED_NODES]
    starts = _STARTS_IN_A_TRIAL if is_trial else _STARTS
    method = KMeans(min(count, len(rows)), n_init=starts, random_state=random.integers(2**31))
    # With too few distinct vectors some centres get no node, which the caller sees.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return method.fit(vectors[rows]).cluster_centers_


def nearest(vectors: Floats, centres: Floats) -> Ints:
    """-1 for a node without a vector."""
    best = closeness(torch.from_numpy(vectors), torch.from_numpy(centres)).argmax(1).numpy()
    return np.where(np.isnan(vectors[:, 0]), -1, best)


def _counts_to_try(dataset: Dataset, stated: int | None) -> list[int]:
    nodes, limit = dataset.num_nodes, _MAX_VALUES // dataset.num_nodes
    if not dataset.undirected.count_nonzero() or not dataset.num_edges:
        raise InputError(f"{dataset.origin} has no edges, so it has no clusters to find")
    if stated is None:
        return [count for count in _COUNTS if count <= max(2, min(limit, nodes // 3))]
    if stated > min(nodes, limit):
        raise InputError(
            f"clusters: {stated:,} is too many for {nodes:,} nodes. The limit is "
            f"{min(nodes, limit):,}"
        )
    return [stated]


def _chosen(embedding: Embedding, counts: list[int], dataset: Dataset, random: Generator) -> int:
    """The fewest clusters whose modularity is nearly the best."""
    if len(counts) == 1:
        return counts[0]
    scores = {}
    for count in counts:
        vectors = embedding.for_clusters(count).vectors()
        clusters = nearest(vectors, centres_of(vectors, count, random, is_trial=True))
        scores[count] = modularity(dataset.undirected, clusters)
    best = max(scores.values())
    return next(count for count in counts if scores[count] >= min(best, _NEARLY_BEST * best))


def solve(encoded: Encoded, config: Config, seed: int) -> Fitted:
    random, graph = np.random.default_rng(seed), encoded.graph(config)
    counts = _counts_to_try(graph.dataset, config.clusters)
    embedding = Embedding.fit(graph, config.model.layers, counts[-1], random)
    count = _chosen(embedding, counts, graph.dataset, random)
    block = embedding.for_clusters(count)
    vectors = block.vectors()
    centres = centres_of(vectors, count, random)
    clusters = nearest(vectors, centres)
    has_cluster = clusters >= 0
    spread = np.square(vectors - centres[clusters])[has_cluster].sum(axis=1).mean()
    sizes = np.bincount(clusters[has_cluster])
    centres = centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
    if config.clusters and len(centres) < config.clusters:
        log.warning("Only %d clusters can be told apart in this graph", len(centres))

    options, encoders = config.model.replace(hidden=vectors.shape[1]), graph.features.encoders
    network = Network(ClusterHead, options, encoders, len(centres))
    state = {
        "backbone.weight": block.weight.T,
        "head.origin": block.origin,
        "head.centres": centres,
    }
    network.load_state_dict({name: torch.from_numpy(values) for name, values in state.items()})
    names = [str(cluster) for cluster in range(len(centres))]
    objective = Clusters(encoded.objective.columns, names, temperature=max(float(spread), 1e-3))
    model = Model(encoders, [network.to(graph.device).eval()], objective, graph.device)
    return Fitted(
        model, replace(encoded, objective=objective), graph, config, seed, Progress(), MODULARITY
    )
