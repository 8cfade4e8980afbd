"""Graphs saved as one matrix, with perhaps others beside it: Matrix Market and MATLAB."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import DenseOrSparse, dense
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read import arrays
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.tables.content import read_bytes
from pyg_gcn.errors import InputError, listing, reading

_ADJACENCY_NAMES = ("network", "a", "adj", "adjacency", "w")
_FEATURE_NAMES = ("attributes", "features", "attrb", "fea", "x")
_LABEL_NAMES = ("group", "label", "labels", "gnd", "y")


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
            return arrays.from_adjacency(str(path), matrix, 1, options)


def _matrices(stored: dict[str, Any]) -> dict[str, DenseOrSparse]:
    """The numeric variables, and the fields of structs such as SuiteSparse's `Problem`."""
    found: dict[str, DenseOrSparse] = {}
    for name, value in stored.items():
        if isinstance(value, dict):
            found |= _matrices(value)
        elif sp.issparse(value):
            found[name] = sp.csr_array(arrays.checked(value))
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size:
            found[name] = value
    return found


def _take(matrices: dict[str, DenseOrSparse], names: Sequence[str]) -> DenseOrSparse | None:
    by_name = {name.lower(): name for name in matrices}
    return next((matrices.pop(by_name[name]) for name in names if name in by_name), None)


class MatlabReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.suffix == ".mat"

    def read(self, source: Source, options: DataConfig) -> Dataset:
        path = Path(source.value)
        with reading(path, "a MATLAB file up to version 7"):
            stored = scipy.io.loadmat(
                io.BytesIO(read_bytes(path)), simplify_cells=True, spmatrix=False
            )
            matrices = _matrices(stored)
            squares = [n for n, m in matrices.items() if m.ndim == 2 and m.shape[0] == m.shape[1]]
            only = [squares[0].lower()] if len(squares) == 1 else []
            adjacency = _take(matrices, only or _ADJACENCY_NAMES)
            if adjacency is None:
                raise InputError(
                    f"{path}: cannot tell which of {listing(matrices) or 'its variables'} is the "
                    "adjacency matrix. Save it, square, under the name A"
                )
            dataset = arrays.from_adjacency(str(path), adjacency, 1, options)
            x, y = _take(matrices, _FEATURE_NAMES), _take(matrices, _LABEL_NAMES)
            dataset = arrays.with_matrix(dataset, x)
            dataset = arrays.with_labels(dataset, None if y is None else dense(y))
        others = [name for name in stored if name[0] != "_" and isinstance(stored[name], str)]
        arrays.note_unused([*matrices, *others], "variables", source.notes)
        return dataset
