"""A dataset's encoded features."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import DenseOrSparse, Floats, Ints, dense
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder

_MAX_SPARSE_DENSITY = 0.08  # Below this the sparse product beats the dense one.
_MIN_SPARSE_WIDTH = 128
_SAMPLE_VALUES = 1 << 22
_MAX_KEPT_VALUES = 1 << 28


def _num_stored(block: DenseOrSparse) -> int:
    return int(np.count_nonzero(block)) if isinstance(block, np.ndarray) else block.nnz


class Features:
    """Rows are encoded when asked for, so a file can stay on disk."""

    def __init__(self, encoders: Sequence[Encoder], dataset: Dataset) -> None:
        self.encoders, self.dataset = encoders, dataset
        self.width = sum(encoder.width for encoder in encoders)
        self._bound = [encoder.bind(dataset) for encoder in encoders]
        self._whole: DenseOrSparse | None = None

        count = dataset.num_nodes
        sample = np.arange(0, count, 1 + count // max(16, _SAMPLE_VALUES // self.width))
        blocks = [rows(sample) for rows in self._bound]
        stored = sum(map(_num_stored, blocks)) / len(sample)
        is_wide = self.width >= _MIN_SPARSE_WIDTH
        self.is_sparse = is_wide and stored < _MAX_SPARSE_DENSITY * self.width
        self.values_per_node = stored if self.is_sparse else self.width
        # A lone dense matrix is quick to slice, and a mapped one must stay on disk.
        is_costly = self.is_sparse or len(blocks) > 1 or sp.issparse(blocks[0])
        is_mapped = any(isinstance(matrix.values, np.memmap) for matrix in dataset.matrices)
        is_small = count * self.values_per_node < _MAX_KEPT_VALUES
        self._is_worth_keeping = is_costly and is_small and not is_mapped

    def keep_if_worthwhile(self) -> None:
        """For training, which asks for the same rows again and again."""
        if self._is_worth_keeping and self._whole is None:
            self._whole = self.rows()

    def names(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.names(self.dataset)]

    def named(self, nodes: Ints, importance: Floats) -> pd.Series:
        """Each feature's importance at these nodes, from a value for each output."""
        parts = np.split(importance, np.cumsum([encoder.width for encoder in self.encoders])[:-1])
        pairs = zip(self.encoders, parts, strict=True)
        found = pd.concat([e.named(self.dataset, nodes, part) for e, part in pairs if e.width])
        return found.groupby(level=0, sort=False).sum()

    def rows(self, nodes: Ints | None = None) -> DenseOrSparse:
        """A float32 array or CSR matrix, for these nodes or for all."""
        if self._whole is not None:
            return self._whole if nodes is None else self._whole[nodes]
        if nodes is None:
            nodes = np.arange(self.dataset.num_nodes)
        blocks = [rows(nodes) for rows in self._bound]
        if self.is_sparse:
            matrix = sp.hstack(_sparse_runs(blocks), format="csr", dtype=np.float32)
            matrix.sort_indices()
            return matrix
        joined = dense(blocks[0]) if len(blocks) == 1 else np.hstack(list(map(dense, blocks)))
        return np.ascontiguousarray(joined, np.float32)


def _sparse_runs(blocks: list[DenseOrSparse]) -> list[sp.csr_array]:
    """Dense neighbours are joined first, as each conversion has a fixed cost."""
    runs: list[sp.csr_array] = []
    for is_sparse, group in groupby(blocks, sp.issparse):
        run = list(group)
        runs += map(sp.csr_array, run if is_sparse else [np.hstack(run)])
    return runs
