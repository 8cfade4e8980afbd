"""What the objectives share whose estimates are probabilities."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit
from torch import Tensor

from pyg_gcn.data.arrays import Array, Bools, Floats
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.score import calibration, metrics
from pyg_gcn.training.score.metrics import Metric

SKEWED_BELOW = 0.3
RARE_BELOW = 0.15
_MIN_POSITIVES = 3
_TOP_ROWS = 2000


@dataclass(frozen=True, kw_only=True)
class ProbabilityObjective(Objective):
    """A question is a yes/no column, or the choice of two classes. The lists go by question."""

    constant_name = "majority"
    error_picture = "confusion"
    temperature: float = 1.0
    rates: list[float] | None = None  # How often training said yes.
    slopes: list[float] | None = None
    shifts: list[float] | None = None
    thresholds: list[float] | None = None

    @abstractmethod
    def questions(self, y: Array) -> Floats:
        """Labels as a column of 0, 1 and gaps for each question."""

    @abstractmethod
    def logits(self, out: Tensor) -> Tensor:
        """The log odds of a yes to each question, before calibration."""

    def calibrated_logits(self, out: Tensor) -> Tensor:
        logits = self.logits(out) / self.temperature
        if self.slopes is not None:
            logits = logits * out.new_tensor(self.slopes) + out.new_tensor(self.shifts)
        return logits

    @property
    def is_rare(self) -> bool:
        return self.rates is not None and float(np.mean(self.rates)) < RARE_BELOW

    @property
    def is_skewed(self) -> bool:
        return self.rates is not None and min(self.rates) < SKEWED_BELOW

    def headline(self, criterion: str) -> Metric:
        """Another threshold than 0.5 gives up accuracy on purpose, so that is no measure of it."""
        has_moved = any(threshold != 0.5 for threshold in self.thresholds or [])
        if criterion != "roc_auc" and not self.is_skewed and not has_moved:
            return Metric("accuracy")
        return Metric("average_precision" if self.is_rare else "roc_auc")

    def noise(self, criterion: str, score: float, y: Array) -> float:
        if criterion == "accuracy":
            return float(np.sqrt(score * (1 - score) / len(y)))
        if criterion == "roc_auc" and score > 0:  # Without positives, the loss has stood in.
            return float(np.sqrt(score * (1 - score) / (2 * (self.num_positives(y) or len(y)))))
        return abs(score) / np.sqrt(len(y))

    def num_positives(self, y: Array) -> int | None:
        answers = self.questions(y)
        return int(np.minimum((answers == 1).sum(0), (answers == 0).sum(0)).sum())

    def is_telling(self, estimates: Floats, y: Array) -> Bools:
        """The rare answers, and the rows that rank highest."""
        if not self.is_skewed:
            return super().is_telling(estimates, y)
        is_telling = np.asarray((self.questions(y) == 1).any(axis=1))
        is_telling[np.argsort(-self.chances(estimates).max(axis=1))[:_TOP_ROWS]] = True
        return is_telling

    def chances(self, estimates: Floats) -> Floats:
        """Those of a yes to each question."""
        return estimates

    def check_threshold(self) -> None:
        if self.rates is None:
            super().check_threshold()

    def calibrated(self, out: Tensor, y: Tensor, threshold: float | None = None) -> Self:
        if self.rates is None:
            return replace(self, temperature=calibration.best_temperature(self.loss, out, y))
        columns = self.logits(out).double().numpy().T, self.questions(y.numpy()).T, self.rates
        found = [_calibration(*column) for column in zip(*columns, strict=True)]
        slopes, shifts, thresholds = map(list, zip(*found, strict=True))
        if threshold is not None:
            thresholds = [threshold] * len(thresholds)
        return replace(self, slopes=slopes, shifts=shifts, thresholds=thresholds)


def _calibration(logits: Floats, answers: Floats, rate: float) -> tuple[float, float, float]:
    """One question's slope, shift and threshold."""
    logits, is_yes = logits[~np.isnan(answers)], answers[~np.isnan(answers)] == 1
    slope, shift = 1.0, 0.0
    has_both = min(is_yes.sum(), (~is_yes).sum()) >= _MIN_POSITIVES
    if has_both and len(is_yes) >= calibration.MIN_ROWS:
        slope, shift = calibration.slope_and_shift(logits, is_yes)
    if rate >= SKEWED_BELOW:
        return slope, shift, 0.5
    if not has_both:  # Too few to choose from, and 0.5 would flag nothing.
        return slope, shift, min(0.5, max(2 * rate, 0.01))
    return slope, shift, metrics.best_threshold(expit(slope * logits + shift), is_yes)


def probability_columns(estimates: Floats, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(estimates, columns=[f"p_{name}" for name in names], copy=False)
