"""Edge columns reach a node as summaries of its edges, for each direction."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config.schema import ColumnType
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edge_tables import EdgeTable, edge_scope
from pyg_gcn.data.encode.encoder import (
    ColumnEncoder,
    Encoder,
    Rows,
    Survey,
    moments,
    standardised,
)
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.spelling import Reading, scoped
from pyg_gcn.data.tables.times import read_times
from pyg_gcn.errors import InputError


def _reduced(how: np.ufunc, incidence: sp.csr_array, values: Floats) -> Floats:
    """Over each node's rows. NaN for a node without any."""
    has_rows, found = np.diff(incidence.indptr) > 0, np.full(incidence.shape[0], np.nan)
    found[has_rows] = how.reduceat(values[incidence.indices], incidence.indptr[:-1][has_rows])
    return found


def _sum_mean_and_extremes(incidence: sp.csr_array, values: Floats) -> Floats:
    """Gaps are left out."""
    total, count = incidence @ np.nan_to_num(values), incidence @ ~np.isnan(values)
    mean = total / np.where(count > 0, count, np.nan)
    extremes = [_reduced(how, incidence, values) for how in (np.fmin, np.fmax)]
    return np.stack([total, mean, *extremes], axis=1)


def _latest(times: Floats) -> float:
    """A few rows far past the others are mistyped, and must not make all the others old."""
    if not len(filled := times[~np.isnan(times)]):
        return 0
    early, late = np.quantile(filled, [0.01, 0.99], method="nearest")
    return float(filled[filled <= late + (late - early) / 4].max())


@dataclass(frozen=True, eq=False)
class EdgeEncoder(Encoder):
    reads_edges = True
    table: str
    sides: list[str]
    column: str

    @property
    @abstractmethod
    def statistics(self) -> Sequence[str]:
        """A name for each output of one side."""

    @abstractmethod
    def survey(self, column: Column) -> Survey: ...

    @property
    def title(self) -> str:
        return scoped(edge_scope(self.table), self.column)

    @property
    def width(self) -> int:
        return len(self.sides) * len(self.statistics)

    def names(self, dataset: Dataset) -> list[str]:
        edges = edge_scope(self.table)
        return [f"{name}, {side} {edges}" for side in self.sides for name in self.statistics]

    def _table(self, dataset: Dataset) -> EdgeTable:
        for table in dataset.edge_tables:
            if table.name == self.table:
                return table
        raise InputError(f"The model needs {self.title!r}, which {dataset.origin} lacks")

    def _column(self, dataset: Dataset) -> Column:
        return self._table(dataset).columns.table.column(self.column, "an edge feature")

    def readings(self, dataset: Dataset) -> dict[str, Reading]:
        return {self.title: self._column(dataset).reading}

    def surveys(self, dataset: Dataset) -> dict[str, Survey]:
        column = self._column(dataset)
        return {self.title: self.survey(column)} if len(column.cells) else {}


@dataclass(frozen=True, eq=False)
class EdgeNumberEncoder(EdgeEncoder):
    """Each summary is standardised. A node without values gets the mean."""

    kind = "edge number"
    kept: ClassVar[slice] = slice(None)  # Of the total, mean, lowest and highest.
    unit: float = 1.0
    mean: Floats | None = None
    scale: Floats | None = None

    @property
    def statistics(self) -> list[str]:
        return [f"{name} {self.column}" for name in ("total", "mean", "lowest", "highest")]

    def values(self, column: Column) -> Floats:
        is_flag = column.type == ColumnType.FLAG
        return column.required_flags() if is_flag else column.required_numbers()

    def survey(self, column: Column) -> Survey:
        return Survey.of_amounts(self.values(column), has_unit=True)

    def _row_values(self, dataset: Dataset) -> Floats:
        return self.values(self._column(dataset))

    def _summaries(self, dataset: Dataset) -> Floats:
        table, values, blocks = self._table(dataset), self._row_values(dataset), []
        for side in self.sides:
            block = _sum_mean_and_extremes(table.incidence(side, dataset.num_nodes), values)
            block[~dataset.is_of_type(table.type_on(side))] = np.nan
            blocks.append(block[:, self.kept])
        # Sums over hubs are huge, so all go on a scale that is logarithmic past the unit.
        return np.arcsinh(np.hstack(blocks) / self.unit)

    def fitted(self, dataset: Dataset, nodes: Ints, rows: Ints) -> Self:
        sizes = np.abs(self._row_values(dataset)[rows])
        sized = replace(self, unit=float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 1.0)
        mean, scale = moments(sized._summaries(dataset)[nodes])
        return replace(sized, mean=mean, scale=scale)

    def bind(self, dataset: Dataset) -> Rows:
        assert self.mean is not None and self.scale is not None
        encoded = standardised(self._summaries(dataset), self.mean, self.scale)
        return lambda nodes: encoded[nodes]


class EdgeCountEncoder(EdgeNumberEncoder):
    """The total of a 1 in each row. Its ``column`` is only a title."""

    kind = "edge count"
    kept = slice(1)

    @property
    def statistics(self) -> list[str]:
        return [self.column]

    def _row_values(self, dataset: Dataset) -> Floats:
        return np.ones(len(self._table(dataset).rows))

    def readings(self, dataset: Dataset) -> dict[str, Reading]:
        return {}

    def surveys(self, dataset: Dataset) -> dict[str, Survey]:
        return {}


class EdgeTimeEncoder(EdgeNumberEncoder):
    """Ages, counted back from the graph's latest row, mean the same in every period."""

    kind = "edge time"
    kept = slice(1, None)

    @property
    def statistics(self) -> list[str]:
        return [f"{name} age by {self.column}" for name in ("mean", "lowest", "highest")]

    def values(self, column: Column) -> Floats:
        return read_times(column).values

    def survey(self, column: Column) -> Survey:
        return Survey.of_amounts(self.values(column), has_unit=False)

    def _row_values(self, dataset: Dataset) -> Floats:
        times, owners = super()._row_values(dataset), dataset.nodes.graph
        if owners is None:
            return np.maximum(_latest(times) - times, 0)
        graphs = owners[self._table(dataset).rows.pairs[0]]
        return pd.Series(times).groupby(graphs).transform("max").to_numpy() - times


@dataclass(frozen=True, eq=False)
class EdgeValuesEncoder(EdgeEncoder):
    """For categories, tags, text and vectors: the total and the mean of each encoded value."""

    kind = "edge values"
    encoder: ColumnEncoder
    value_names: list[str]

    @property
    def statistics(self) -> list[str]:
        return [f"{name} {value}" for name in ("total", "mean") for value in self.value_names]

    def survey(self, column: Column) -> Survey:
        return self.encoder.survey(column)

    def bind(self, dataset: Dataset) -> Rows:
        values, blocks = sp.csr_array(self.encoder.encode(self._column(dataset))), []
        for side in self.sides:
            incidence = self._table(dataset).incidence(side, dataset.num_nodes)
            totals = incidence @ values
            shares = sp.diags_array(1 / np.maximum(incidence.sum(axis=1), 1))
            blocks += [totals.arcsinh(), shares @ totals]
        encoded = sp.hstack(blocks, format="csr", dtype=np.float32)
        return lambda nodes: encoded[nodes]
