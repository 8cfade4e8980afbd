"""Features that came as a whole matrix."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from pyg_gcn.data.arrays import DenseOrSparse, Floats, Ints, dense
from pyg_gcn.data.dataset import Dataset, FeatureMatrix
from pyg_gcn.data.encode.encoder import (
    MAX_DEVIATIONS,
    Encoder,
    Finding,
    Rows,
    moments,
    standardised,
)
from pyg_gcn.errors import InputError

_MAX_FITTED_VALUES = 1 << 24
_MAX_COMPARED_VALUES = 1 << 18


@dataclass(frozen=True, eq=False)
class MatrixEncoder(Encoder):
    kind = "matrix"
    file: int | None  # Its place among the feature files' matrices. `None` is the source's own.
    num_columns: int
    titles: list[str] | None
    sums_to_one: bool
    mean: Floats | None = None
    scale: Floats | None = None
    factor: float = 1.0

    @classmethod
    def fit(cls, matrix: FeatureMatrix, file: int | None, scaling: str, train: Ints) -> Self:
        """``scaling`` is a value of ``data.scale``."""
        width, mean, scale = matrix.values.shape[1], None, None
        if matrix.has_open_width:  # A time split's later nodes may use further columns.
            _, columns = matrix.values[matrix.rows[matrix.rows >= 0]].nonzero()
            width = int(columns.max(initial=0)) + 1
        if scaling == "auto" and not sp.issparse(matrix.values) and matrix.names is None:
            rows = matrix.rows[train[:: 1 + len(train) * width // _MAX_FITTED_VALUES]]
            sample = dense(matrix.values[rows[rows >= 0]]).astype(np.float32, copy=False)
            if sample.size and np.isnan(sample).all():
                raise InputError(f"{matrix.origin}: every feature of the training rows is NaN")
            if (np.abs(sample) > 1).any():
                mean, scale = (moment.astype(np.float32) for moment in moments(sample))
        return cls(file, width, matrix.names, scaling == "row", mean, scale)

    def lengthened(self, dataset: Dataset, train: Ints) -> Self:
        """With short rows scaled up to a length of about 1."""
        step = 1 + len(train) * self.width // _MAX_FITTED_VALUES
        rows = self.bind(dataset)(train[::step])
        length = math.sqrt((rows * rows).sum() / rows.shape[0])
        return replace(self, factor=1 / length) if 0 < length < 1 else self

    @property
    def width(self) -> int:
        return self.num_columns

    def names(self, dataset: Dataset) -> list[str]:
        return self.titles or [f"feature {i}" for i in range(self.width)]

    def _matrix(self, dataset: Dataset) -> FeatureMatrix:
        """A source's own matrix and the first file's can stand in for each other."""
        own, files = dataset.nodes.matrix, dataset.nodes.file_matrices
        position = self.file or 0
        from_file = files[position] if position < len(files) else None
        if self.file is None:
            matrix = own or from_file
        elif self.file == 0:
            matrix = from_file or own
        else:
            matrix = from_file
        if matrix is None:
            raise InputError(
                f"The model needs a matrix of {self.width:,} features per node, and "
                f"{dataset.origin} comes with none. Name its file with data.features"
            )
        if matrix.values.shape[1] != self.width and not matrix.has_open_width:
            raise InputError(
                f"The model needs {self.width:,} features per node, but {matrix.origin} has "
                f"{matrix.values.shape[1]:,}"
            )
        return matrix

    def bind(self, dataset: Dataset) -> Rows:
        matrix = self._matrix(dataset)
        return lambda nodes: self._encode(matrix, matrix.rows[nodes])

    def compare(self, dataset: Dataset) -> list[Finding]:
        if self.mean is None:
            return []
        step = 1 + dataset.num_nodes * self.width // _MAX_COMPARED_VALUES
        sample = dense(self.bind(dataset)(np.arange(0, dataset.num_nodes, step)))
        share = float((np.abs(sample) >= MAX_DEVIATIONS).mean())
        return [Finding(f"the feature matrix: {share:.0%} far out of range", share > 0.5)]

    def _encode(self, matrix: FeatureMatrix, rows: Ints) -> DenseOrSparse:
        block = matrix.values[np.maximum(rows, 0)].astype(np.float32, copy=False)
        stored = block if isinstance(block, np.ndarray) else block.data
        if not np.isfinite(stored).all():
            if np.isinf(stored).any():
                raise InputError(
                    f"{matrix.origin} holds an infinite feature. Replace it, or use NaN for a gap"
                )
            if self.mean is None:
                stored[np.isnan(stored)] = 0
        if sp.issparse(block):
            block.resize((len(rows), self.width))  # Drops feature ids that training never saw.
        if self.mean is not None and self.scale is not None:
            block = standardised(dense(block), self.mean, self.scale)
        factor = (rows >= 0) * np.float32(self.factor)
        if self.sums_to_one:
            total = abs(block).sum(axis=1)
            factor /= np.where(total > 0, total, 1)
        elif (factor == 1).all():
            return block
        return sp.diags_array(factor) @ block
