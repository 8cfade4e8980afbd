"""A split whose examples are pairs of nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from pyg_gcn.data.arrays import Bools, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.labels import YesNoLabels
from pyg_gcn.data.split.periods import View
from pyg_gcn.data.split.split import Part, Split


class Answers(NamedTuple):
    """Some links, and some pairs that are none: as keys, or as pairs of shape ``[2, n]``."""

    yes: Ints
    no: Ints


@dataclass(frozen=True, eq=False)
class LinkSplit(Split):
    """Held-out pairs come first. Training has only the non-links that the user gave.

    On two sides nothing is fitted to the validation links' absence, so the test may see them.
    """

    test_sees_validation: bool = False
    _earlier: WeakKeyDictionary[Dataset, Dataset] = field(
        default_factory=WeakKeyDictionary, init=False
    )

    @classmethod
    def of(cls, dataset: Dataset, by_part: Sequence[Answers]) -> Self:
        """From the training, validation and test pairs."""
        order = Part.VAL, Part.TEST, Part.TRAIN
        groups = [group for part in order for group in by_part[part]]
        sizes = [group.shape[1] for group in groups]
        is_edge = np.repeat(np.array([1, 0] * 3, np.float32), sizes)
        parts = np.repeat(np.repeat(np.array(order, np.int8), 2), sizes)
        return cls(
            np.concatenate(groups, axis=1).T,
            YesNoLabels(["link"], is_edge[:, None]),
            train=np.flatnonzero(parts == Part.TRAIN),
            val=np.flatnonzero(parts == Part.VAL),
            test=np.flatnonzero(parts == Part.TEST),
            test_sees_validation=dataset.link_space.has_two_sides,
        )

    @property
    def is_edge(self) -> Bools:
        return self.labels.values[:, 0] == 1

    @property
    def reported(self) -> Ints:
        return self.examples[: len(self.examples) - len(self.train)]

    def links(self, rows: Ints) -> Ints:
        """Those among these rows."""
        return self.examples[rows[self.is_edge[rows]]]

    def visible(self, dataset: Dataset) -> Dataset:
        if self.periods is not None:
            return super().visible(dataset)
        hidden = self.reported[len(self.val) if self.test_sees_validation else 0 :]
        return dataset.without_pairs(hidden.T)

    def training_view(self, visible: Dataset) -> View:
        if self.periods is not None or not (self.test_sees_validation and len(self.val)):
            return super().training_view(visible)
        if visible not in self._earlier:
            self._earlier[visible] = visible.without_pairs(self.examples[self.val].T)
        return View(self._earlier[visible])

    def validation_view(self, visible: Dataset) -> View:
        return self.training_view(visible)
