"""What an objective is: all that depends on the kind of target."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from torch import Tensor

from pyg_gcn.data.arrays import Array, Floats
from pyg_gcn.data.labels import Labels
from pyg_gcn.errors import InputError, listing
from pyg_gcn.training.score.calibration import best_temperature
from pyg_gcn.training.score.metrics import Metric, Scores


@dataclass(frozen=True)
class Objective(ABC):
    """Its fields are saved as JSON.

    ``out`` is what the network gives, ``y`` is encoded labels, and ``estimates`` are probabilities
    or numbers in the user's units.
    """

    kind: ClassVar[str]  # Its name in a saved model.
    labels_kind: ClassVar[str]
    constant_name: ClassVar[str]  # Of the baseline that gives every example one answer.
    error_picture: ClassVar[str]  # One of `report.page.ERROR_PICTURES`.
    columns: list[str]

    @classmethod
    @abstractmethod
    def fit(cls, train: Labels, val: Labels) -> Self: ...

    @property
    def width(self) -> int:
        return len(self.columns)

    @abstractmethod
    def encode(self, labels: Labels) -> Array: ...

    def check(self, labels: Labels) -> None:  # noqa: B027
        """Raises for labels that it cannot be scored on."""

    def as_y(self, labels: Labels) -> Array:
        """For a ``Data``: labels that can be held against the estimates."""
        return self.encode(labels)

    @abstractmethod
    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        """The mean over rows."""

    @abstractmethod
    def criterion(self, select: str, train_y: Array) -> str:
        """What picks the best epoch. ``select`` is a value of ``train.select``."""

    @abstractmethod
    def validation_score(self, criterion: str, out: Tensor, y: Tensor) -> float | None:
        """More is better. ``None`` leaves it to the loss."""

    @abstractmethod
    def headline(self, criterion: str) -> Metric:
        """The score that sums up a run."""

    def calibrated(self, out: Tensor, y: Tensor) -> Self:
        """On these validation rows."""
        return self

    @abstractmethod
    def activate(self, out: Tensor) -> Tensor:
        """Estimates, as a differentiable tensor."""

    def estimates(self, out: Tensor) -> Floats:
        return self.activate(out).numpy()

    @abstractmethod
    def scores(self, estimates: Floats, y: Array) -> Scores: ...

    def as_summable(self, y: Array) -> Floats:
        """Labels in a form in which their mean is a guess. Gaps are NaN."""
        return y

    def mean_as_estimates(self, mean: Floats) -> Floats:
        return mean

    @abstractmethod
    def table(self, estimates: Floats, labels: Labels | None) -> pd.DataFrame:
        """``prediction``, ``confidence`` and ``target``, then any further columns."""

    @abstractmethod
    def evidence(self, out: Tensor) -> Tensor:
        """For one example, the weights of the outputs whose sum speaks for its prediction."""


@dataclass(frozen=True, kw_only=True)
class ProbabilityObjective(Objective):
    constant_name = "majority"
    error_picture = "confusion"
    temperature: float = 1.0

    def headline(self, criterion: str) -> Metric:
        return Metric("roc_auc" if criterion == "roc_auc" else "accuracy")

    def calibrated(self, out: Tensor, y: Tensor) -> Self:
        return replace(self, temperature=best_temperature(self.loss, out, y))


def require_each_column(train: Labels) -> None:
    if np.isnan(train.values).all(axis=0).any():
        raise InputError(
            f"data.target: one of {listing(train.columns)} is empty in every training row"
        )


def loss_with_gaps(measure: Callable[..., Tensor], out: Tensor, y: Tensor) -> Tensor:
    """Gaps among several targets count as no error."""
    if y.size(1) == 1:
        return measure(out, y)
    return (measure(out, y.nan_to_num(), reduction="none") * ~y.isnan()).mean()


def probability_columns(estimates: Floats, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(estimates, columns=[f"p_{name}" for name in names], copy=False)
