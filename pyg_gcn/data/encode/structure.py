"""Features that describe a node's role."""

from dataclasses import dataclass
from typing import Self

from pyg_gcn.data import structural
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder, Rows, moments, standardised


@dataclass(frozen=True, eq=False)
class StructureEncoder(Encoder):
    kind = "structural"
    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, dataset: Dataset, train: Ints) -> Self:
        return cls(*moments(dataset.structure[train]))

    @property
    def width(self) -> int:
        return len(structural.NAMES)

    def names(self, dataset: Dataset) -> list[str]:
        return structural.NAMES

    def bind(self, dataset: Dataset) -> Rows:
        encoded = standardised(dataset.structure, self.mean, self.scale)
        return lambda nodes: encoded[nodes]
