"""The pairs that a link model trains on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.training.fit.encoded import Examples


@dataclass(frozen=True, eq=False)
class TrainingPairs(Examples):
    """Unless the user gave non-links, each epoch gets as many fresh ones as there are links."""

    is_fixed = False
    dataset: Dataset

    @cached_property
    def _taken(self) -> Ints:
        return self.dataset.joined_keys()

    def for_model(self, options: ModelConfig) -> Examples:
        is_link = self.y[:, 0] == 1
        if options.decoder == "ranking":  # It draws its own rivals.
            return Examples(self.items[is_link], self.y[is_link])
        return self if is_link.all() else Examples(self.items, self.y)

    def for_epoch(self, random: Generator) -> Examples:
        if not self.y.all():
            return self
        space = self.dataset.link_space
        absent = space.pairs(space.sample(len(self), self._taken, random))
        pairs = np.append(self.items.T.astype(absent.dtype), absent, axis=1).T
        return Examples(
            pairs, np.append(self.y, np.zeros((absent.shape[1], 1), np.float32), axis=0)
        )
