"""Several yes/no columns, each with a probability of its own."""

from typing import Self

import numpy as np
import pandas as pd
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.data.arrays import Array, Bools, Floats
from pyg_gcn.data.labels import Labels
from pyg_gcn.errors import listing
from pyg_gcn.training.fit.objectives.objective import loss_with_gaps, require_each_column
from pyg_gcn.training.fit.objectives.probability import ProbabilityObjective, probability_columns
from pyg_gcn.training.score import metrics
from pyg_gcn.training.score.metrics import Scores


def _accuracy(is_yes: Bools, y: Floats) -> float:
    return float((is_yes == y)[~np.isnan(y)].mean())


class YesNo(ProbabilityObjective):
    kind = labels_kind = "flags"

    @classmethod
    def fit(cls, train: Labels, val: Labels) -> Self:
        require_each_column(train)
        return cls(train.columns, rates=np.nanmean(train.values, axis=0).tolist())

    @property
    def sought(self) -> str | None:
        return self.columns[0] if self.width == 1 else None

    def encode(self, labels: Labels) -> Floats:
        return labels.values.astype(np.float32)

    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        return loss_with_gaps(F.binary_cross_entropy_with_logits, out, y)

    def criterion(self, select: str) -> str:
        return "roc_auc" if select in ("auto", "last") else select

    def validation_score(self, criterion: str, out: Tensor, y: Tensor) -> float | None:
        if criterion == "accuracy":
            return _accuracy(out.numpy() > 0, y.numpy())
        if criterion == "roc_auc":
            return metrics.mean_over_columns(metrics.roc_auc, out.numpy(), y.numpy())
        return None

    def questions(self, y: Array) -> Floats:
        return y

    def logits(self, out: Tensor) -> Tensor:
        return out

    def activate(self, out: Tensor) -> Tensor:
        return self.calibrated_logits(out).sigmoid()

    def _says_yes(self, estimates: Floats) -> Bools:
        return estimates > np.array(self.thresholds or 0.5)

    def describe(self) -> list[str]:
        pairs = zip(self.columns, self.thresholds or [], strict=False)
        moved = [f"{name} {threshold:.3g}" for name, threshold in pairs if threshold != 0.5]
        return [f"thresholds other than 0.5: {listing(moved)}"] if moved else []

    def of_samples(self, name: str, estimates: Floats, y: Array, counts: Floats) -> Floats:
        if name == "accuracy":
            is_right = np.where(np.isnan(y), np.nan, self._says_yes(estimates) == y)
            return metrics.mean_of_samples(is_right, counts)
        return metrics.ranking_of_samples(name, estimates, y, counts)

    def scores(self, estimates: Floats, y: Array) -> Scores:
        is_yes = self._says_yes(estimates) & ~np.isnan(y)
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
        is_yes = self._says_yes(estimates)
        prediction = self._joined(is_yes)
        confidence = np.where(is_yes, estimates, 1 - estimates).min(1)
        table = pd.DataFrame({"prediction": prediction, "confidence": confidence, "target": actual})
        return pd.concat([table, probability_columns(estimates, self.columns)], axis=1)

    def evidence(self, out: Tensor) -> Tensor:
        is_yes = self._says_yes(self.estimates(out.cpu()[None]))[0]
        return out.new_tensor(np.where(is_yes, 1, -1))
