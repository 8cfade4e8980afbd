"""What an objective is: all that depends on the kind of target."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from torch import Tensor

from pyg_gcn.data.arrays import Array, Bools, Floats
from pyg_gcn.data.labels import Labels
from pyg_gcn.errors import InputError, listing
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
    error_picture: ClassVar[str]  # One of `report.stories.errors.ERRORS`.
    columns: list[str]

    @classmethod
    @abstractmethod
    def fit(cls, train: Labels, val: Labels) -> Self: ...

    @property
    def output_names(self) -> list[str]:
        return self.columns

    @property
    def width(self) -> int:
        return len(self.output_names)

    @property
    def sought(self) -> str | None:
        """Where there are two answers, the one that a user looks for."""
        return None

    @abstractmethod
    def encode(self, labels: Labels) -> Array: ...

    def is_known(self, y: Array) -> Bools:
        """Whether each row's label is one that the model can give."""
        return np.ones(len(y), bool)

    def check(self, labels: Labels) -> None:  # noqa: B027
        """Raises for labels that it cannot be scored on."""

    def as_y(self, labels: Labels) -> Array:
        """For a ``Data``: labels that can be held against the estimates."""
        return self.encode(labels)

    @abstractmethod
    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        """The mean over rows."""

    @abstractmethod
    def criterion(self, select: str) -> str:
        """What picks the best epoch. ``select`` is a value of ``train.select``."""

    @abstractmethod
    def validation_score(self, criterion: str, out: Tensor, y: Tensor) -> float | None:
        """More is better. ``None`` leaves it to the loss."""

    @abstractmethod
    def headline(self, criterion: str) -> Metric:
        """The score that sums up a run."""

    @abstractmethod
    def noise(self, criterion: str, score: float, y: Array) -> float:
        """About the standard error of a validation score on these labels."""

    @abstractmethod
    def calibrated(self, out: Tensor, y: Tensor, threshold: float | None = None) -> Self:
        """On these validation rows. ``threshold`` is a value of ``train.threshold``."""

    def check_threshold(self) -> None:
        raise InputError("train.threshold needs two classes, or yes/no columns. Remove it")

    def describe(self) -> list[str]:
        """Lines on what calibration has found."""
        return []

    @abstractmethod
    def activate(self, out: Tensor) -> Tensor:
        """Estimates, as a differentiable tensor."""

    def estimates(self, out: Tensor) -> Floats:
        return self.activate(out).numpy()

    @abstractmethod
    def scores(self, estimates: Floats, y: Array) -> Scores: ...

    @abstractmethod
    def of_samples(self, name: str, estimates: Floats, y: Array, counts: Floats) -> Floats:
        """A headline score for each column of ``counts``, which say how often a row is drawn."""

    def is_telling(self, estimates: Floats, y: Array) -> Bools:
        """The few rows, if any, that a headline score hangs on."""
        return np.zeros(len(y), bool)

    def num_positives(self, y: Array) -> int | None:
        """Where there are two answers, how often the rarer one is given."""
        return None

    def as_summable(self, y: Array) -> Floats:
        """Labels in a form in which their mean is a guess. Gaps are NaN."""
        return y

    def as_filled(self, y: Array) -> Floats:
        """The same, with each column's mean in its gaps."""
        values = self.as_summable(y)
        return np.where(np.isnan(values), np.nanmean(values, axis=0), values)

    def mean_as_estimates(self, mean: Floats) -> Floats:
        return mean

    @abstractmethod
    def table(self, estimates: Floats, labels: Labels | None) -> pd.DataFrame:
        """``prediction``, how sure it is, and ``target``, then any further columns."""

    @abstractmethod
    def evidence(self, out: Tensor) -> Tensor:
        """For one example, the weights of the outputs whose sum speaks for its prediction."""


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
