"""What a split is."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.split.periods import Periods, View
from pyg_gcn.data.tables.cells import TEXT

PART_NAMES = ("train", "val", "test")


class Part(IntEnum):
    """What an example was to a model. The lower, the more the model has learned from it."""

    TRAIN = 0
    VAL = 1
    TEST = 2
    UNUSED = 3  # Labelled, and in none of the three.
    NEW = 4  # Absent or unlabelled in training.


def part_names(parts: Ints) -> pd.api.extensions.ExtensionArray:
    return pd.array([*PART_NAMES, None, None], dtype=TEXT)[parts]


@dataclass(frozen=True, eq=False)
class Split:
    """The three parts hold row numbers of ``examples``."""

    examples: Ints  # Whatever gets a prediction: nodes, graphs, or a row of two nodes per pair.
    labels: Labels
    train: Ints
    val: Ints
    test: Ints
    periods: Periods | None = None  # For a split of one graph by time.

    def visible(self, dataset: Dataset) -> Dataset:
        """The dataset on which test rows are predicted. It has every node."""
        return dataset if self.periods is None else self.periods.test

    def training_view(self, visible: Dataset) -> View:
        return View(visible) if self.periods is None else self.periods.training

    def validation_view(self, visible: Dataset) -> View:
        return View(visible) if self.periods is None else self.periods.validation

    @property
    def reported(self) -> Ints:
        """The first examples, which hold all validation and test rows. Results list these."""
        return self.examples

    @property
    def rows_by_part(self) -> dict[str, Ints]:
        return dict(zip(PART_NAMES, (self.train, self.val, self.test), strict=True))

    @property
    def parts(self) -> Ints:
        """Each example's :class:`Part`."""
        parts = np.full(len(self.examples), Part.NEW, np.int8)
        parts[self.labels.known] = Part.UNUSED
        parts[self.train], parts[self.val], parts[self.test] = Part.TRAIN, Part.VAL, Part.TEST
        return parts

    def is_same_as(self, other: Split) -> bool:
        own, others = ((s.test, s.val, s.train, s.examples) for s in (self, other))
        return all(map(np.array_equal, own, others, strict=True))
