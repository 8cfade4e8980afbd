"""One or several numbers, learned in standard units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.data.arrays import Array, Floats
from pyg_gcn.data.labels import Labels
from pyg_gcn.errors import InputError, listing
from pyg_gcn.training.fit.objectives.objective import (
    Objective,
    loss_with_gaps,
    require_each_column,
)
from pyg_gcn.training.score import calibration, metrics
from pyg_gcn.training.score.metrics import Metric, Scores


@dataclass(frozen=True)
class Numbers(Objective):
    kind = labels_kind = "number"
    constant_name = "mean"
    error_picture = "residuals"
    mean: list[float]
    scale: list[float]
    margins: list[float | None] | None = None  # Half of each target's 90% interval.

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

    def criterion(self, select: str) -> str:
        if select in ("accuracy", "roc_auc"):
            raise InputError(
                f"train.select={select} needs classes, but the target is a number. Use loss"
            )
        return "loss"

    def validation_score(self, criterion: str, out: Tensor, y: Tensor) -> None:
        return None

    def headline(self, criterion: str) -> Metric:
        return Metric("rmse", higher_is_better=False)

    def noise(self, criterion: str, score: float, y: Array) -> float:
        return abs(score) * np.sqrt(2 / len(y))

    def calibrated(self, out: Tensor, y: Tensor, threshold: float | None = None) -> Self:
        errors = (out - y).double().numpy() * self.scale
        return replace(self, margins=[calibration.margin(column) for column in errors.T])

    def describe(self) -> list[str]:
        if self.margins is None or None in self.margins:
            return ["there are too few validation rows for a 90% interval"]
        return [f"90% interval: {listing(f'± {margin:.4g}' for margin in self.margins)}"]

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
                guess, truth = estimates[is_known, i], actual[is_known, i]
                per_target[name] = metrics.number_scores(guess, truth)
                if self.margins and (margin := self.margins[i]) is not None:
                    per_target[name]["coverage"] = float(np.mean(np.abs(guess - truth) <= margin))
        found = metrics.summarise(list(per_target.values()), np.mean)
        return found | {"per_target": per_target} if self.width > 1 else found

    def of_samples(self, name: str, estimates: Floats, y: Array, counts: Floats) -> Floats:
        squares = np.square(estimates - self.mean_as_estimates(y))
        found = [np.sqrt(metrics.mean_of_samples(column, counts)) for column in squares.T]
        return np.ma.masked_invalid(found).mean(axis=0).filled(np.nan)

    def _columns(self, i: int, estimates: Floats, truth: Floats) -> dict[str, Floats]:
        guess = estimates[:, i]
        if self.margins is None:  # Format 1 kept no errors.
            return {"prediction": guess, "target": truth[:, i]}
        margin = np.array(self.margins, float)[i]
        bounds = {"lower": guess - margin, "upper": guess + margin}
        return {"prediction": guess, **bounds, "target": truth[:, i]}

    def table(self, estimates: Floats, labels: Labels | None) -> pd.DataFrame:
        truth = np.full_like(estimates, np.nan) if labels is None else labels.values
        columns = self._columns(0, estimates, truth)
        if self.width > 1:
            for i, name in enumerate(self.columns):
                own = self._columns(i, estimates, truth)
                columns |= {f"{key}_{name}": values for key, values in own.items()}
        table = pd.DataFrame(columns)
        if self.margins is None:
            table.insert(1, "confidence", np.nan)
        return table

    def evidence(self, out: Tensor) -> Tensor:
        """The first target, in its own units."""
        weights = torch.zeros_like(out)
        weights[0] = self.scale[0]
        return weights
