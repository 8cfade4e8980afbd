"""What each cluster is like: its size, its central members and its distinctive features."""

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Ints, dense, membership
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.display_names import display_names
from pyg_gcn.data.encode.features import Features
from pyg_gcn.training.score.metrics import Scores
from pyg_gcn.training.score.partitions import degree_inside

_LISTED = 5
_CHANCE_DEVIATIONS = 4  # Among thousands of features, 3 would be reached by chance.
_MIN_DEVIATIONS = 0.1


def _distinctive(features: Features, clusters: Ints) -> list[list[str]]:
    """The features whose mean in a cluster is furthest from that of all nodes, for their spread."""
    dataset, x = features.dataset, features.rows()
    is_named = np.concatenate([np.arange(e.width) < e.num_plain for e in features.encoders])
    members = membership(clusters)
    sizes = np.maximum(members.sum(axis=1), 1)[:, None]
    mean = x.mean(axis=0, dtype=np.float64)
    spread = np.sqrt(np.maximum((x * x).mean(axis=0, dtype=np.float64) - mean**2, 1e-12))
    gaps = (dense(members @ x) / sizes - mean) / spread
    # That a cluster lacks one of many words or categories says little.
    is_amount = dense(x.min(axis=0)).ravel() < 0
    strength = np.where(is_amount, np.abs(gaps), gaps) * is_named
    needed = np.maximum(
        _CHANCE_DEVIATIONS * np.sqrt(1 / sizes - 1 / dataset.num_nodes), _MIN_DEVIATIONS
    )
    names, found = features.names(), []
    for gap, own, bar in zip(gaps, strength, needed[:, 0], strict=True):
        columns = [column for column in np.argsort(-own)[: 20 * _LISTED] if own[column] > bar]
        words = np.where(is_amount[columns], np.where(gap[columns] > 0, "high ", "low "), "")
        listed = (word + names[column] for word, column in zip(words, columns, strict=True))
        found.append(list(dict.fromkeys(map(str, listed)))[:_LISTED])
    return found


def profiles(
    dataset: Dataset, features: Features | None, clusters: Ints, labels: pd.Series | None
) -> list[Scores]:
    """A central member has the most edges inside its cluster."""
    count, inside = clusters.max() + 1, degree_inside(dataset.undirected, clusters)
    distinctive = [[]] * count if features is None else _distinctive(features, clusters)
    order = np.lexsort((-inside, clusters))
    starts = np.searchsorted(clusters[order], np.arange(count + 1))
    found = []
    for cluster, members in enumerate(np.split(order, starts)[1:-1]):
        central = members[:_LISTED]
        profile = {
            "cluster": str(cluster),
            "size": len(members),
            "central": dataset.nodes.names[central].tolist(),
            "central_names": display_names(dataset, central).tolist(),
            "features": distinctive[cluster],
        }
        if labels is not None and len(shares := labels.iloc[members].value_counts(normalize=True)):
            profile |= {"label": shares.index[0], "label_share": float(shares.iloc[0])}
        found.append(profile)
    return found
