"""Several yes/no columns, each with a probability of its own."""

from typing import Self

import numpy as np
import pandas as pd
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.data.arrays import Array, Bools, Floats
from pyg_gcn.data.labels import Labels
from pyg_gcn.training.fit.objectives.objective import (
    ProbabilityObjective,
    loss_with_gaps,
    probability_columns,
    require_each_column,
)
from pyg_gcn.training.score import metrics
from pyg_gcn.training.score.metrics import Scores


def _accuracy(is_yes: Bools, y: Floats) -> float:
    return float((is_yes == y)[~np.isnan(y)].mean())


class YesNo(ProbabilityObjective):
    kind = labels_kind = "flags"

    @classmethod
    def fit(cls, train: Labels, val: Labels) -> Self:
        require_each_column(train)
        return cls(train.columns)

    def encode(self, labels: Labels) -> Floats:
        return labels.values.astype(np.float32)

    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        return loss_with_gaps(F.binary_cross_entropy_with_logits, out, y)

    def criterion(self, select: str, train_y: Array) -> str:
        return "roc_auc" if select in ("auto", "last") else select

    def validation_score(self, criterion: str, out: Tensor, y: Tensor) -> float | None:
        if criterion == "accuracy":
            return _accuracy(out.numpy() > 0, y.numpy())
        if criterion == "roc_auc":
            return metrics.mean_over_columns(metrics.roc_auc, out.numpy(), y.numpy())
        return None

    def activate(self, out: Tensor) -> Tensor:
        return (out / self.temperature).sigmoid()

    def scores(self, estimates: Floats, y: Array) -> Scores:
        is_yes = (estimates > 0.5) & ~np.isnan(y)
        hits, guessed, support = (v.sum(0) for v in (is_yes & (y == 1), is_yes, y == 1))
        return metrics.class_scores(
            metrics.ClassCounts(self.columns, hits, guessed, support),
            accuracy=_accuracy(is_yes, y),
            roc_auc=metrics.mean_over_columns(metrics.roc_auc, estimates, y),
            average_precision=metrics.mean_over_columns(metrics.average_precision, estimates, y),
        )

    def _joined(self, is_yes: Bools) -> Array:
        """For each row, the names of its columns that say yes."""
        patterns, which = np.unique(is_yes, axis=0, return_inverse=True)
        names = np.array(self.columns)
        return np.array([";".join(names[pattern]) for pattern in patterns], object)[which.ravel()]

    def table(self, estimates: Floats, labels: Labels | None) -> pd.DataFrame:
        truth = np.full_like(estimates, np.nan) if labels is None else labels.values
        actual = self._joined(truth == 1)
        actual[np.isnan(truth).all(axis=1)] = None
        prediction = self._joined(estimates > 0.5)
        confidence = np.maximum(estimates, 1 - estimates).min(1)
        table = pd.DataFrame({"prediction": prediction, "confidence": confidence, "target": actual})
        return pd.concat([table, probability_columns(estimates, self.columns)], axis=1)

    def evidence(self, out: Tensor) -> Tensor:
        return out.sign()
