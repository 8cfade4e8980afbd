"""One small class for each kind of feature. Each is fitted on training rows, and saved as JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data import structural
from pyg_gcn.data.dataset import Graph, Ints, Matrix
from pyg_gcn.data.tables.cells import Column, folded
from pyg_gcn.errors import InputError

# Gives the encoded features of some nodes, as a dense or sparse matrix.
Rows = Callable[[Ints], Any]

MAX_CATEGORIES = 1000
_FEW_CATEGORIES = 50
_MAX_FITTED_VALUES = 1 << 24
_MAX_DEVIATIONS = (
    10  # An outlier that the training rows never showed must not swamp its neighbours.
)


def _moments(values: Any) -> tuple[list[float], list[float]]:
    values = np.ma.masked_invalid(np.asarray(values, np.float64))
    mean, spread = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
    return mean.tolist(), np.where(
        spread > 1e-9 * np.abs(mean), spread, np.maximum(np.abs(mean), 1)
    ).tolist()


def _standardised(values: Any, mean: Any, scale: Any) -> Any:
    scaled = ((values - mean) / scale).astype(np.float32, copy=False)
    scaled[np.isnan(scaled)] = 0
    return scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS, out=scaled)


def _one_hot(codes: Ints, width: int) -> Rows:
    def rows(nodes: Ints) -> Any:
        found = codes[nodes]
        pointer = np.append(0, np.cumsum(found >= 0))
        return sp.csr_array(
            (np.ones(pointer[-1], np.float32), found[found >= 0], pointer), (len(nodes), width)
        )

    return rows


def _column(graph: Graph, name: str) -> tuple[Column, Any]:
    """A column of the nodes or of their graphs, and each node's row in it."""
    if graph.graphs is not None and not graph.nodes.find(name) and graph.graphs.find(name):
        return graph.graphs.column(name), graph.graph_of
    return graph.nodes.column(name, "a feature"), slice(None)


@dataclass
class Numbers:
    """A column of numbers, dates or yes/no. Gaps get the training mean, and a flag of their own."""

    kind: ClassVar[str] = "numbers"
    column: str
    reading: str  # The method of `Column` that reads it.
    mean: float
    scale: float
    has_gaps: bool

    def names(self) -> list[str]:
        return [self.column, f"{self.column} is missing"][: 1 + self.has_gaps]

    def bind(self, graph: Graph) -> Rows:
        column, rows = _column(graph, self.column)
        values = getattr(column, self.reading)(required=True)[rows]
        parts = [_standardised(values, self.mean, self.scale), np.isnan(values)]
        return np.stack(parts[: 1 + self.has_gaps], axis=1, dtype=np.float32).__getitem__


@dataclass
class Categories:
    """A column of text, one-hot. A value that training never saw sets nothing."""

    kind: ClassVar[str] = "categories"
    column: str
    values: list[str]

    def names(self) -> list[str]:
        return [f"{self.column}={value}" for value in self.values]

    def bind(self, graph: Graph) -> Rows:
        column, rows = _column(graph, self.column)
        known = folded(pd.Index(self.values, dtype="str"))
        return _one_hot(known.get_indexer(folded(column.text()))[rows], len(known))


def fit_column(graph: Graph, name: str, train: Ints) -> Numbers | Categories:
    column, rows = _column(graph, name)
    for reading in ("flags", "numbers", "days"):
        if (values := getattr(column, reading)()) is not None:
            values = values[rows][train]
            (mean,), (scale,) = ([0.0], [1.0]) if reading == "flags" else _moments(values[:, None])
            return Numbers(column.name, reading, mean, scale, bool(np.isnan(values).any()))
    counts = column.categories().iloc[rows].iloc[train].value_counts().drop("", errors="ignore")
    if len(counts) > _FEW_CATEGORIES:  # Names and free text: a value seen once teaches nothing.
        counts = counts[counts > 1].sort_index().nlargest(MAX_CATEGORIES)
    return Categories(column.name, sorted(counts.index, key=str.lower))


@dataclass
class Identity:
    """A feature of its own for each node of the training graph. New nodes have none."""

    kind: ClassVar[str] = "identity"
    ids: Any

    def names(self) -> Any:
        return "is node " + pd.Index(self.ids)

    def bind(self, graph: Graph) -> Rows:
        is_same = self.ids is graph.ids
        return _one_hot(
            np.arange(graph.num_nodes) if is_same else pd.Index(self.ids).get_indexer(graph.ids),
            len(self.ids),
        )


@dataclass
class Structural:
    kind: ClassVar[str] = "structural"
    mean: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, graph: Graph, train: Ints) -> "Structural":
        return cls(*_moments(graph.roles[train]))

    def names(self) -> list[str]:
        return structural.NAMES

    def bind(self, graph: Graph) -> Rows:
        return _standardised(graph.roles, self.mean, self.scale).__getitem__


@dataclass
class Columns:
    """A whole feature matrix: the source's own (``file`` is None), or that of a feature file."""

    kind: ClassVar[str] = "matrix"
    file: int | None
    width: int
    titles: list[str] | None
    sums_to_one: bool
    mean: list[float] | None = None
    scale: list[float] | None = None

    @classmethod
    def fit(cls, matrix: Matrix, file: int | None, scaling: str, train: Ints) -> "Columns":
        encoder = cls(file, matrix.values.shape[1], matrix.names, scaling == "row")
        if scaling == "auto" and not sp.issparse(matrix.values) and matrix.names is None:
            rows = matrix.rows[train[:: 1 + len(train) * encoder.width // _MAX_FITTED_VALUES]]
            sample = matrix.values[rows[rows >= 0]].astype(np.float32, copy=False)
            if sample.size and np.isnan(sample).all():
                raise InputError(f"{matrix.origin}: every feature of the training rows is NaN")
            if (np.abs(sample) > 1).any():
                encoder.mean, encoder.scale = _moments(sample)
        return encoder

    def names(self) -> Any:
        return self.titles or "feature " + pd.RangeIndex(self.width).astype("str")

    def _matrix(self, graph: Graph) -> Matrix:
        files = [file for file in graph.files if isinstance(file, Matrix)]
        place = self.file or 0
        given = files[place] if place < len(files) else None
        matrix = (
            (graph.matrix or given)
            if self.file is None
            else given or (None if place else graph.matrix)
        )
        if matrix is None:
            raise InputError(
                f"The model needs a matrix of {self.width:,} features per node, and "
                f"{graph.origin} comes with none. Name its file with data.features"
            )
        if matrix.values.shape[1] != self.width and not matrix.is_open:
            raise InputError(
                f"The model needs {self.width:,} features per node, but {matrix.origin} has "
                f"{matrix.values.shape[1]:,}"
            )
        return matrix

    def bind(self, graph: Graph) -> Rows:
        matrix = self._matrix(graph)
        mean, scale = (np.array(v or 0, np.float32) for v in (self.mean, self.scale))

        def rows(nodes: Ints) -> Any:
            places = matrix.rows[nodes]
            block = matrix.values[np.maximum(places, 0)].astype(np.float32, copy=False)
            stored = block.data if sp.issparse(block) else block
            if not np.isfinite(stored).all():
                if np.isinf(stored).any():
                    raise InputError(
                        f"{matrix.origin} holds an infinite feature. Replace it, or use NaN for a "
                        "gap"
                    )
                if self.mean is None:
                    stored[np.isnan(stored)] = 0
            if sp.issparse(block):
                block.resize(
                    len(nodes), self.width
                )  # Feature ids that training never saw are dropped.
            if self.mean is not None:
                block = _standardised(block.toarray() if sp.issparse(block) else block, mean, scale)
            if (places < 0).any() or self.sums_to_one:
                total = (
                    abs(block).sum(axis=1) if self.sums_to_one else np.ones(len(nodes), np.float32)
                )
                block = (
                    sp.diags_array((places >= 0) / np.where(total > 0, total, 1), dtype=np.float32)
                    @ block
                )
            return block

        return rows


Encoder = Numbers | Categories | Identity | Structural | Columns
KINDS: dict[str, Any] = {k.kind: k for k in (Numbers, Categories, Identity, Structural, Columns)}
