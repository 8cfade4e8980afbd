"""Graphs saved as arrays: Matrix Market and npz."""

import io
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import DenseOrSparse
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read import arrays
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.tables.read import read_bytes
from pyg_gcn.errors import InputError, listing, reading


def checked(matrix: sp.sparray) -> sp.sparray:
    """SciPy trusts a matrix's indices, and crashes on damaged ones."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
        if (np.diff(matrix.indptr) < 0).any():  # SciPy skips this where the last pointer is 0.
            raise ValueError("its row pointers are not in order")
    return matrix


def _from_matrix(matrix: DenseOrSparse, path: Path, options: DataConfig, first_id: int) -> Dataset:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{path} holds a matrix of shape {matrix.shape}, but an adjacency matrix is square"
        )
    entries = sp.coo_array(matrix)
    arrays.check_node_count(matrix.shape[0], entries.nnz, path)
    weight = entries.data if options.weight and (entries.data != 1).any() else None
    keys = np.arange(first_id, first_id + matrix.shape[0])
    return arrays.from_pairs(str(path), keys, np.stack(entries.coords), weight)


class MatrixMarketReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.suffix == ".mtx"

    def read(self, source: Source, options: DataConfig) -> Dataset:
        path = Path(source.value)
        with reading(path, "mtx"):
            content = read_bytes(path)
            rows, _, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
            arrays.check_node_count(rows, entries, path)
            if entries > len(content):
                raise InputError(
                    f"{path} claims {entries:,} entries, more than it can hold. It may be cut short"
                )
            matrix = scipy.io.mmread(io.BytesIO(content), spmatrix=False)
            return _from_matrix(matrix, path, options, first_id=1)


class NpzReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.suffix == ".npz"

    def read(self, source: Source, options: DataConfig) -> Dataset:
        path = Path(source.value)
        with reading(path, "npz"), path.open("rb") as file, np.load(file) as stored:
            if "format" in stored:
                return _from_matrix(checked(sp.load_npz(path)), path, options, first_id=0)
            return self._from_named_arrays(stored, path, options)

    def _from_named_arrays(
        self, stored: np.lib.npyio.NpzFile, path: Path, options: DataConfig
    ) -> Dataset:
        if "edges" not in stored:
            raise InputError(f"{path} has no array 'edges'. It has {listing(stored)}")
        edges, x, y = stored["edges"], stored.get("node_features"), stored.get("node_labels")
        if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
            raise InputError(
                f"{path}: 'edges' should be whole numbers of shape [E, 2], found {edges.dtype} "
                f"{list(edges.shape)}"
            )
        per_node = x if x is not None else y
        count = int(edges.max(initial=-1)) + 1 if per_node is None else len(per_node)
        arrays.check_node_count(count, len(edges), path)
        weight = stored.get("edge_weights") if options.weight else None
        dataset = arrays.from_pairs(str(path), np.arange(count), edges.T, weight)
        dataset = arrays.with_labels(arrays.with_matrix(dataset, x), y)
        masks = [stored.get(f"{part}_masks") for part in ("train", "val", "test")]
        return arrays.with_masks(dataset, masks)
