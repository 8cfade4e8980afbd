"""A dataset from plain arrays, as many sources hold them."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import scipy.sparse as sp

from pyg_gcn.config.features import FeatureEntry, FeatureKind
from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Array, Bools, DenseOrSparse, Ints
from pyg_gcn.data.dataset import Dataset, FeatureMatrix, LabelColumns, Nodes
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.labels import array_columns, array_type
from pyg_gcn.errors import InputError, listing

MAX_NODES = 200_000_000
_MAX_NODES_WITHOUT_DATA = 10_000_000
OWN_MATRIX = FeatureEntry(FeatureKind.MATRIX, "matrix")


def check_node_count(count: int, entries: int, origin: object) -> None:
    """Refuses a size that only a header or one stray number claims."""
    if count > MAX_NODES or count > max(_MAX_NODES_WITHOUT_DATA, 10 * entries):
        raise InputError(
            f"{origin} claims {count:,} nodes for {entries:,} edges. The limit is {MAX_NODES:,} "
            f"nodes, and past {_MAX_NODES_WITHOUT_DATA:,} ten per edge"
        )


def from_pairs(
    origin: str, keys: Sequence[Hashable] | Array, pairs: Ints, weight: Array | None = None
) -> Dataset:
    """``pairs`` are directed, and hold positions in ``keys``."""
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < len(keys):
        bad = pairs.min() if pairs.min() < 0 else pairs.max()
        raise InputError(
            f"{origin}: an edge uses node {bad}, but the nodes run from 0 to {len(keys) - 1}"
        )
    if weight is not None:
        weight = np.asarray(weight, np.float64).ravel()
        if len(weight) != pairs.shape[1]:
            raise InputError(f"{origin} has {pairs.shape[1]:,} edges, but {len(weight):,} weights")
    return Dataset(origin, Nodes.from_keys(keys, origin), Edges(pairs.astype(np.int32), weight))


def checked(matrix: sp.sparray) -> sp.sparray:
    """SciPy trusts a matrix's indices, and crashes on damaged ones."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
        if (np.diff(matrix.indptr) < 0).any():  # SciPy skips this where the last pointer is 0.
            raise ValueError("its row pointers are not in order")
    return matrix


def from_adjacency(
    origin: str, matrix: DenseOrSparse, keys: Array | int, options: DataConfig
) -> Dataset:
    """``keys`` are the nodes' own, or the number of the first."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{origin} holds a matrix of shape {matrix.shape}, but an adjacency matrix is square"
        )
    entries = sp.coo_array(matrix)
    check_node_count(matrix.shape[0], entries.nnz, origin)
    weight = entries.data if options.weight and (entries.data != 1).any() else None
    if isinstance(keys, int):
        keys = np.arange(keys, keys + matrix.shape[0])
    return from_pairs(origin, keys, np.stack(entries.coords), weight)


def note_unused(names: Iterable[object], what: str, notes: list[str]) -> None:
    if names := list(names):
        notes.append(f"unused {what}: {listing(names)}")


def note_unused_edge_columns(names: Sequence[object], notes: list[str]) -> None:
    if names:
        keys = "data.weight, data.relation or data.edge_features"
        notes.append(f"unused edge columns: {listing(names)} (name them in {keys})")


def _check_rows(dataset: Dataset, count: int, what: str) -> None:
    if count != dataset.num_nodes:
        raise InputError(
            f"{dataset.origin} has {dataset.num_nodes:,} nodes, but {count:,} rows of {what}"
        )


def with_matrix(dataset: Dataset, x: DenseOrSparse | None, **facts: object) -> Dataset:
    """``facts`` are further fields of the :class:`FeatureMatrix`."""
    if x is None or x.shape[1:] == (0,):
        return dataset
    _check_rows(dataset, x.shape[0], "features")
    values = x if x.ndim == 2 else x.reshape(x.shape[0], -1)
    matrix = FeatureMatrix(values, np.arange(x.shape[0]), dataset.origin, **facts)  # type: ignore[arg-type]
    return dataset.with_nodes(matrix=matrix).offering(OWN_MATRIX)


def without_unlabelled(y: Array) -> Array:
    """By PyG's convention a negative class is no label, unless the classes are -1 and 1."""
    if y.dtype.kind == "i" and y.size == len(y) and (y == 0).any() and len(set(y[y < 0])) == 1:
        return np.where(np.isin(y, (-1, -100)), np.nan, y)
    return y


def with_labels(dataset: Dataset, y: Array | None) -> Dataset:
    if y is None:
        return dataset
    _check_rows(dataset, len(y), "labels")
    columns = array_columns(without_unlabelled(y))
    dataset = dataset.with_nodes(columns=dataset.nodes.columns.with_columns(columns))
    return dataset.with_labels(LabelColumns(tuple(columns), array_type(y)))


def with_masks(dataset: Dataset, masks: Sequence[Array | None]) -> Dataset:
    """``masks`` are for training, validation and test, each ``[splits, nodes]`` or ``None``."""
    if all(mask is None for mask in masks):
        return dataset
    filled: list[Bools] = []
    for part, mask in zip(("train", "val", "test"), masks, strict=True):
        filled.append(np.atleast_2d(np.zeros(dataset.num_nodes) if mask is None else mask) != 0)
        _check_rows(dataset, filled[-1].shape[1], f"{part} mask")
    if len({len(mask) for mask in filled} - {1}) > 1:
        raise InputError(f"{dataset.origin}: its masks hold different numbers of splits")
    stacked = np.stack(np.broadcast_arrays(*filled), axis=1)
    if masks[0] is None:
        stacked[:, 0] = ~stacked.any(axis=1)
    return dataset.with_nodes(masks=stacked)
