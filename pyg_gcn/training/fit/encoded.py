"""One split as training may see it. It holds no test label and no held-out edge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from numpy.random import Generator

from pyg_gcn.config.schema import Config, ModelConfig
from pyg_gcn.data.arrays import Array, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoding import Encoding
from pyg_gcn.training.fit.distributed import pick_device
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.known_labels import KnownLabels
from pyg_gcn.training.fit.network import Head, Network
from pyg_gcn.training.fit.objectives.objective import Objective


@dataclass(frozen=True, eq=False)
class Examples:
    is_fixed: ClassVar[bool] = True  # Whether every epoch has the same ones.
    items: Ints
    y: Array

    def __len__(self) -> int:
        return len(self.y)

    def for_model(self, options: ModelConfig) -> Examples:
        return self

    def for_epoch(self, random: Generator) -> Examples:
        return self


@dataclass(frozen=True, eq=False)
class Encoded:
    """Each part's examples are numbered as in its own dataset."""

    encoding: Encoding
    validation_dataset: Dataset
    head: type[Head]
    objective: Objective
    train: Examples
    val: Examples
    has_edges: bool = True
    # Validation scores that take more than the outputs for `val`, by their criterion.
    judges: Mapping[str, Callable[[Network, EncodedGraph], float]] = field(default_factory=dict)

    @property
    def dataset(self) -> Dataset:
        return self.encoding.dataset

    def graph(self, config: Config) -> EncodedGraph:
        """With the features that this recipe names."""
        features = self.encoding.features(config)
        known = self._known_labels if config.model.known_labels else None
        return EncodedGraph(features, pick_device(config.train.device), self.has_edges, known)

    @cached_property
    def _known_labels(self) -> KnownLabels:
        values = self.objective.as_summable(self.train.y)
        return KnownLabels.fit(self.dataset, self.train.items, values)
