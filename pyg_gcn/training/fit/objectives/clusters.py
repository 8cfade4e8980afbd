"""A cluster for each node. Labels, where there are any, only score it."""

from typing import Self

import numpy as np
import pandas as pd
from torch import Tensor

from pyg_gcn.data.arrays import Array, Floats, Ints
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.objectives.classes import Classes
from pyg_gcn.training.score import partitions
from pyg_gcn.training.score.metrics import Metric, Scores


class Clusters(Classes):
    """Its classes are the clusters, from the largest. ``columns`` is empty without labels.

    Estimates are a node's cluster, or -1, and then its confidence. A baseline may have thousands
    of clusters, which a column for each would not hold.
    """

    kind = "cluster"

    def encode(self, labels: Labels) -> Ints:
        return labels.as_y()

    def check(self, labels: Labels) -> None:
        if labels.columns and not len(labels.known):
            raise InputError(f"data.target: {labels.columns[0]!r} is empty for every node")

    def headline(self, criterion: str) -> Metric:
        return Metric(partitions.NMI if self.columns else partitions.MODULARITY)

    def calibrated(self, out: Tensor, y: Tensor, threshold: float | None = None) -> Self:
        return self

    def estimates(self, out: Tensor) -> Floats:
        confidence, cluster = (values.numpy() for values in self.activate(out).max(1))
        return np.column_stack([np.where(np.isnan(confidence), -1, cluster), confidence])

    def num_positives(self, y: Array) -> None:
        return None

    def scores(self, estimates: Floats, y: Array) -> Scores:
        is_known = y >= 0
        if not is_known.any():
            return {}
        return partitions.agreement(estimates[is_known, 0].astype(np.int64), y[is_known])

    def of_samples(self, name: str, estimates: Floats, y: Array, counts: Floats) -> Floats:
        is_known = y >= 0
        clusters = estimates[is_known, 0].astype(np.int64)
        samples = partitions.nmi_of_samples(clusters, y[is_known], counts[is_known])
        # Repeated rows raise NMI, and more so with more clusters. Only the spread is wanted.
        samples[1:] += samples[0] - samples[1:].mean()
        return samples

    def table(self, estimates: Floats, labels: Labels | None) -> pd.DataFrame:
        names = pd.array([*self.classes, None], dtype=TEXT)
        table = pd.DataFrame({"prediction": names[estimates[:, 0].astype(np.int64)]})
        table["confidence"] = estimates[:, 1].astype(np.float32)
        if labels is not None and labels.columns:
            table["target"] = pd.array([*labels.classes, None], dtype=TEXT)[labels.as_y()]
        return table
