"""What a split is."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import SplitConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.errors import InputError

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

    def visible(self, dataset: Dataset) -> Dataset:
        """The dataset as the model, its features and the baselines may see it."""
        return dataset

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

    def is_same_as(self, other: "Split") -> bool:
        own, others = ((s.test, s.val, s.train, s.examples) for s in (self, other))
        return all(map(np.array_equal, own, others))


def fractions(options: SplitConfig, *, val: float, test: float) -> tuple[float, float]:
    """``split.val`` and ``split.test``, with these defaults."""
    val = val if options.val is None else options.val
    test = test if options.test is None else options.test
    if val + test >= 1:
        raise InputError(f"split.val={val} and split.test={test} leave no training rows. Lower one")
    return val, test
