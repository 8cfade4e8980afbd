"""What a practitioner would try first to find clusters."""

import numpy as np

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.communities import find_communities
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.features import Features
from pyg_gcn.training.clusters import directions
from pyg_gcn.training.clusters.solve import centres_of, nearest


def louvain(dataset: Dataset, seed: int) -> Ints:
    return find_communities(dataset.edges, dataset.nodes.names, "louvain", 1.0, seed % 2**31)


def features_only(features: Features, count: int, seed: int) -> Ints:
    """k-means on the features' principal components, without the graph."""
    random, x = np.random.default_rng(seed), features.rows()

    def unsmoothed(values: Floats) -> Floats:
        return values

    values = x @ directions.of_features(x, unsmoothed, unsmoothed, count, random)
    if not values.shape[1]:
        return np.zeros(len(values), np.int64)
    if features.is_sparse:  # A long text is no other subject than a short one.
        values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-12)
    return nearest(values, centres_of(values, count, random, is_trial=True))
