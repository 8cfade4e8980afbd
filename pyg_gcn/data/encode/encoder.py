"""What an encoder is: it is fitted on training rows, encodes any rows, and is saved as data."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Array, Bools, DenseOrSparse, Floats, Ints, is_flag_or_gap
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.spelling import Reading

# Gives the encoded features of some nodes, in float32.
Rows = Callable[[Ints], DenseOrSparse]

MAX_DEVIATIONS = 10  # An outlier that the training rows never showed must not swamp its neighbours.


class Finding(NamedTuple):
    """How new data differs from training's."""

    line: str
    has_changed: bool = False  # Whether it has plainly changed its meaning.


class Survey(NamedTuple):
    """What an encoder makes of each cell of a column."""

    is_missing: Bools
    is_unseen: Bools
    amounts: Floats | None = None
    has_unit: bool = False  # Whether much larger or smaller amounts would mean another thing.
    is_respelled: bool = False  # Whether known values have come back as other ones.

    @classmethod
    def of_amounts(cls, amounts: Floats, *, has_unit: bool) -> Survey:
        return cls(np.isnan(amounts), np.zeros(len(amounts), bool), amounts, has_unit)


@dataclass(frozen=True, eq=False)
class Encoder(ABC):
    """A dataclass whose fields are its state: arrays, other encoders, or plain JSON values."""

    kind: ClassVar[str]  # Its name in a saved model.
    reads_edges: ClassVar[bool] = False  # Whether it sees more of them than the pairs they join.

    @property
    def title(self) -> str:
        """What it encodes, as a summary names it."""
        return self.kind

    @property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        return []

    @property
    def column_kind(self) -> str:
        """What it reads them as."""
        return self.kind

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def num_plain(self) -> int:
        """How many of its first outputs mean something to a reader on their own."""
        return self.width

    @abstractmethod
    def names(self, dataset: Dataset) -> Sequence[str]:
        """A name for each output. Those that spell one thing together share it."""

    @abstractmethod
    def bind(self, dataset: Dataset) -> Rows:
        """Does once all that encoding this dataset's nodes has in common."""

    def named(self, dataset: Dataset, nodes: Ints, importance: Floats) -> pd.Series:
        """The outputs' importance at these nodes, under names that mean something to a reader."""
        return pd.Series(importance, self.names(dataset))

    def readings(self, dataset: Dataset) -> dict[str, Reading]:
        """By column, what a saved model must remember to read it again."""
        return {}

    def surveys(self, dataset: Dataset) -> dict[str, Survey]:
        """By column, what ``drift.py`` compares between training's data and new data."""
        return {}

    def compare(self, dataset: Dataset) -> list[Finding]:
        """For what is not in columns. Raises where the data cannot be served at all."""
        return []


def check_savable(encoder: Encoder) -> None:
    """Raises for a field that would come back changed, such as a dict with numbers for keys."""
    for field in fields(encoder):
        value = getattr(encoder, field.name)
        if isinstance(value, (np.ndarray, Encoder)):
            continue
        if json.loads(json.dumps(value, default=lambda _: None)) != value:
            raise TypeError(
                f"{type(encoder).__name__}.{field.name} cannot be saved as it is. Expected a NumPy "
                f"array or plain JSON values, found {value!r:.80}"
            )


def node_column(dataset: Dataset, name: str) -> tuple[Column, Ints]:
    """A column of the nodes or of their graphs, and each node's row in it."""
    nodes, graphs = dataset.nodes, dataset.graphs
    if graphs is not None and not nodes.columns.find(name) and graphs.columns.find(name):
        assert nodes.graph is not None
        return graphs.columns.column(name), nodes.graph
    return nodes.columns.column(name, "a feature"), np.arange(len(nodes))


@dataclass(frozen=True, eq=False)
class ColumnEncoder(Encoder):
    """Encodes one type of column."""

    column: str

    @classmethod
    def matches(cls, column: Column) -> bool:
        return column.type == cls.kind

    @classmethod
    @abstractmethod
    def fit(cls, column: Column, train: Ints) -> Self:
        """``train`` are the rows that it may learn from."""

    @abstractmethod
    def encode(self, column: Column) -> DenseOrSparse:
        """A row for each cell."""

    def survey(self, column: Column) -> Survey:
        is_missing = (column.filled_text == "").to_numpy(bool)
        return Survey(is_missing, np.zeros_like(is_missing))

    def readings(self, dataset: Dataset) -> dict[str, Reading]:
        return {self.column: node_column(dataset, self.column)[0].reading}

    def surveys(self, dataset: Dataset) -> dict[str, Survey]:
        return {self.column: self.survey(node_column(dataset, self.column)[0])}

    @property
    def title(self) -> str:
        return self.column

    @property
    def columns(self) -> list[str]:
        return [self.column]

    def bind(self, dataset: Dataset) -> Rows:
        column, rows = node_column(dataset, self.column)
        encoded = self.encode(column)
        if sp.issparse(encoded):
            encoded = sp.csr_array(encoded)
        if dataset.graphs is None:  # Spares each column an array of row numbers.
            return lambda nodes: encoded[nodes]
        return lambda nodes: encoded[rows[nodes]]


def moments(values: Array) -> tuple[Floats, Floats]:
    """Each column's mean, and the scale to divide by. Gaps are left out."""
    values = np.asarray(values, np.float64)
    is_filled = np.isfinite(values)
    count = np.maximum(is_filled.sum(axis=0), 1)
    where = True if is_filled.all() else is_filled  # A mask makes a sum several times slower.
    mean = values.sum(axis=0, where=where) / count
    spread = np.sqrt(np.square(values - mean).sum(axis=0, where=where) / count)
    is_constant = spread <= 1e-9 * np.abs(mean)
    return mean, np.where(is_constant, np.maximum(np.abs(mean), 1), spread)


def moments_or_flags(values: Floats) -> tuple[Floats, Floats]:
    """As ``moments``, but they leave a column of 0 and 1 as it is."""
    mean, scale = np.zeros(values.shape[1]), np.ones(values.shape[1])
    is_amount = ~is_flag_or_gap(values).all(axis=0)
    mean[is_amount], scale[is_amount] = moments(values if is_amount.all() else values[:, is_amount])
    return mean, scale


def standardised(values: Array, mean: Floats | float, scale: Floats | float) -> Floats:
    """Gaps get the mean."""
    scaled = ((values - mean) / scale).astype(np.float32, copy=False)
    scaled[np.isnan(scaled)] = 0
    return scaled.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS, out=scaled)


def one_hot(codes: Ints, width: int) -> sp.csr_array:
    """A code of -1 sets nothing."""
    is_set = codes >= 0
    pointer = np.append(0, np.cumsum(is_set))
    ones = np.ones(pointer[-1], np.float32)
    return sp.csr_array((ones, codes[is_set], pointer), (len(codes), width))
