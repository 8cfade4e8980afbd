"""One or several numbers, learned in standard units."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.data.arrays import Array, Floats
from pyg_gcn.data.labels import Labels
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.objectives.objective import (
    Objective,
    loss_with_gaps,
    require_each_column,
)
from pyg_gcn.training.score import metrics
from pyg_gcn.training.score.metrics import Metric, Scores


@dataclass(frozen=True)
class Numbers(Objective):
    kind = labels_kind = "number"
    constant_name = "mean"
    error_picture = "residuals"
    mean: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, train: Labels, val: Labels) -> Self:
        require_each_column(train)
        mean, spread = np.nanmean(train.values, axis=0), np.nanstd(train.values, axis=0)
        return cls(train.columns, mean.tolist(), np.where(spread > 0, spread, 1).tolist())

    def encode(self, labels: Labels) -> Floats:
        return ((labels.values - self.mean) / self.scale).astype(np.float32)

    def as_y(self, labels: Labels) -> Floats:
        return labels.values.astype(np.float32)

    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        return loss_with_gaps(F.mse_loss, out, y)

    def criterion(self, select: str, train_y: Array) -> str:
        if select in ("accuracy", "roc_auc"):
            raise InputError(
                f"train.select={select} needs classes, but the target is a number. Use loss"
            )
        return "loss"

    def validation_score(self, criterion: str, out: Tensor, y: Tensor) -> None:
        return None

    def headline(self, criterion: str) -> Metric:
        return Metric("rmse", higher_is_better=False)

    def activate(self, out: Tensor) -> Tensor:
        return out * out.new_tensor(self.scale) + out.new_tensor(self.mean)

    def estimates(self, out: Tensor) -> Floats:
        return super().estimates(out.double())

    def mean_as_estimates(self, mean: Floats) -> Floats:
        return mean * np.array(self.scale) + self.mean

    def scores(self, estimates: Floats, y: Array) -> Scores:
        per_target, actual = {}, self.mean_as_estimates(y)
        for i, name in enumerate(self.columns):
            if (is_known := ~np.isnan(actual[:, i])).any():
                per_target[name] = metrics.number_scores(
                    estimates[is_known, i], actual[is_known, i]
                )
        found = metrics.summarise(list(per_target.values()), np.mean)
        return found | {"per_target": per_target} if self.width > 1 else found

    def table(self, estimates: Floats, labels: Labels | None) -> pd.DataFrame:
        truth = np.full_like(estimates, np.nan) if labels is None else labels.values
        columns = {"prediction": estimates[:, 0], "confidence": np.nan, "target": truth[:, 0]}
        if self.width > 1:
            for i, name in enumerate(self.columns):
                columns |= {f"prediction_{name}": estimates[:, i], f"target_{name}": truth[:, i]}
        return pd.DataFrame(columns)

    def evidence(self, out: Tensor) -> Tensor:
        """The first target, in its own units."""
        weights = torch.zeros_like(out)
        weights[0] = self.scale[0]
        return weights
