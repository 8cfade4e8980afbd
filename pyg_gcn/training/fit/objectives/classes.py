"""One class for each example."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn.data.arrays import Array, Bools, Floats, Ints
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.tables.cells import TEXT, folded
from pyg_gcn.errors import InputError, listing
from pyg_gcn.training.fit.objectives.probability import (
    SKEWED_BELOW,
    ProbabilityObjective,
    probability_columns,
)
from pyg_gcn.training.score import metrics
from pyg_gcn.training.score.metrics import Measure, Scores

MAX_CLASS_COLUMNS = 100
LIKELIEST = 5  # Past that many classes, a table lists this many for each row.
_LONG_ROW = 16  # Classes that fill a vector register.
_MAX_RANKED_VALUES = 1 << 24


@dataclass(frozen=True)
class Classes(ProbabilityObjective):
    kind = labels_kind = "class"
    classes: list[str]
    positive: int = 1  # Of two classes, the one to find: the second, unless the first is rare.

    @classmethod
    def fit(cls, train: Labels, val: Labels) -> Self:
        trained = np.unique(train.as_y())
        if len(trained) < 2:
            raise InputError(
                f"data.target: the training rows of {listing(train.columns)} have the one class "
                f"{train.classes[trained[0]]!r}, and at least two are needed"
            )
        classes = [train.classes[i] for i in np.union1d(trained, val.as_y())]
        if len(classes) > 2:
            return cls(train.columns, classes)
        shares = [float(np.mean(train.as_y() == code)) for code in trained]
        positive = 0 if shares[0] < SKEWED_BELOW else 1
        return cls(train.columns, classes, positive, rates=[shares[positive]])

    @property
    def output_names(self) -> list[str]:
        return self.classes

    @property
    def sought(self) -> str | None:
        return self.classes[self.positive] if self.width == 2 else None

    def encode(self, labels: Labels) -> Ints:
        """Positions in ``classes``: -1 for a gap, and past the last for a new class."""
        known = folded(pd.Index(self.classes, dtype=TEXT))
        places = known.get_indexer(folded(pd.Index(labels.classes, dtype=TEXT)))
        places[places < 0] = len(known) + np.arange((places < 0).sum())
        return np.append(places, -1)[labels.as_y()]

    def is_known(self, y: Array) -> Bools:
        return y < self.width

    def check(self, labels: Labels) -> None:
        if len(labels.known) and not self.is_known(self.encode(labels)[labels.known]).any():
            raise InputError(
                f"data.target: {listing(labels.columns)} holds {listing(labels.classes, 4)}, and "
                f"none of the model's classes: {listing(self.classes, 4)}"
            )

    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        # The form below has no deterministic kernel on a GPU.
        if not out.is_cpu or out.size(1) >= _LONG_ROW:
            return F.cross_entropy(out, y)
        # Torch's softmax is faster down a column than along a short row.
        return F.cross_entropy(out.t().unsqueeze(0), y.unsqueeze(0))

    def criterion(self, select: str) -> str:
        if select not in ("auto", "last"):
            return select
        return "roc_auc" if self.is_skewed else "accuracy"

    def validation_score(self, criterion: str, out: Tensor, y: Tensor) -> float | None:
        if criterion == "accuracy":
            return float((out.numpy().argmax(1) == y.numpy()).mean())
        if criterion == "roc_auc":
            return self._ranking_score(metrics.roc_auc, out.log_softmax(1).numpy(), y.numpy())
        return None

    def questions(self, y: Array) -> Floats:
        return (y == self.positive)[:, None].astype(np.float32)

    def logits(self, out: Tensor) -> Tensor:
        return (out[:, self.positive] - out[:, 1 - self.positive])[:, None]

    def chances(self, estimates: Floats) -> Floats:
        return estimates[:, [self.positive]]

    def num_positives(self, y: Array) -> int | None:
        return super().num_positives(y) if self.width == 2 else None

    def _ranked(self, values: Floats, y: Ints) -> tuple[Floats, Array]:
        """For two classes the positive one, and for more each against the rest."""
        if self.width == 2:
            return self.chances(values), self.questions(y)
        return values, y[:, None] == np.arange(self.width)

    def _ranking_score(self, measure: Measure, values: Floats, y: Ints) -> float | None:
        rows = slice(None, None, 1 + values.size // _MAX_RANKED_VALUES)
        return metrics.mean_over_columns(measure, *self._ranked(values[rows], y[rows]))

    def activate(self, out: Tensor) -> Tensor:
        if self.slopes is None:
            return (out / self.temperature).softmax(1)
        signs = out.new_tensor([-1, 1] if self.positive else [1, -1])
        return (self.calibrated_logits(out) * signs).sigmoid()

    def _choices(self, estimates: Floats) -> Ints:
        if self.thresholds is None:
            return estimates.argmax(1)
        is_positive = estimates[:, self.positive] > self.thresholds[0]
        return np.where(is_positive, self.positive, 1 - self.positive)

    def describe(self) -> list[str]:
        if self.thresholds is None or self.thresholds[0] == 0.5:
            return []
        name, threshold = self.classes[self.positive], self.thresholds[0]
        return [f"threshold: {name!r} is predicted where its probability is above {threshold:.3g}"]

    def scores(self, estimates: Floats, y: Array) -> Scores:
        guess, size = self._choices(estimates), max(self.width, y.max() + 1)
        hits, guessed, support = (np.bincount(v, minlength=size) for v in (y[guess == y], guess, y))
        average_precision = None
        if self.width == 2:
            average_precision = self._ranking_score(metrics.average_precision, estimates, y)
        found = metrics.class_scores(
            metrics.ClassCounts(self.classes, hits, guessed, support),
            accuracy=float((guess == y).mean()),
            roc_auc=self._ranking_score(metrics.roc_auc, estimates, y),
            average_precision=average_precision,
        )
        if self.is_skewed:
            found |= metrics.precision_at(estimates[:, self.positive], y == self.positive)
        return found

    def of_samples(self, name: str, estimates: Floats, y: Array, counts: Floats) -> Floats:
        if name == "accuracy":
            return metrics.mean_of_samples(self._choices(estimates) == y, counts)
        return metrics.ranking_of_samples(name, *self._ranked(estimates, y), counts)

    def as_summable(self, y: Array) -> Floats:
        return (y[:, None] == np.arange(self.width)).astype(np.float32)

    def table(self, estimates: Floats, labels: Labels | None) -> pd.DataFrame:
        names = pd.array(self.classes, dtype=TEXT)
        if labels is None:
            actual = pd.array([None] * len(estimates), dtype=TEXT)
        else:
            actual = pd.array([*labels.classes, None], dtype=TEXT)[labels.as_y()]
        choices = self._choices(estimates)
        prediction, confidence = names[choices], estimates[np.arange(len(choices)), choices]
        table = pd.DataFrame({"prediction": prediction, "confidence": confidence, "target": actual})
        if self.width <= MAX_CLASS_COLUMNS:
            return pd.concat([table, probability_columns(estimates, self.classes)], axis=1)
        others = torch.from_numpy(estimates).clone()
        others[np.arange(len(others)), estimates.argmax(1)] = -1
        confidences, places = (t.numpy().T for t in others.topk(LIKELIEST - 1))
        for rank, (place, confidence) in enumerate(zip(places, confidences, strict=True), 2):
            table[f"prediction_{rank}"], table[f"confidence_{rank}"] = names[place], confidence
        return table

    def evidence(self, out: Tensor) -> Tensor:
        (choice,) = self._choices(self.estimates(out.cpu()[None]))
        is_best = torch.arange(len(out), device=out.device) == choice
        return is_best.to(out.dtype) - out.masked_fill(is_best, -torch.inf).softmax(0)
