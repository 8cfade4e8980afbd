"""npz files: a scipy matrix, a list of edges, or CSR arrays as the gnn-benchmark sets have them."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Array, DenseOrSparse, dense, object_array
from pyg_gcn.data.dataset import Dataset, LabelColumns
from pyg_gcn.data.read import arrays
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.errors import FORMATS, InputError, listing, reading


class _Arrays:
    """The file's arrays, and which of them nothing has asked for."""

    def __init__(self, stored: np.lib.npyio.NpzFile) -> None:
        self.stored, self.unused = stored, list(stored)

    def take(self, name: str) -> Array | None:
        if name not in self.unused:
            return None
        self.unused.remove(name)
        return self.stored[name]

    def take_names(self, name: str) -> Array | None:
        """Some files hold their names as a pickle, which is left unread."""
        try:
            return self.take(name)
        except ValueError:
            self.unused.append(name)
            return None

    def take_matrix(self, name: str) -> DenseOrSparse | None:
        for prefix in (f"{name}_", f"{name}_matrix."):
            if f"{prefix}indptr" in self.unused:
                *parts, shape = (
                    self.take(prefix + p) for p in ("data", "indices", "indptr", "shape")
                )
                return arrays.checked(sp.csr_array(tuple(parts), tuple(np.asarray(shape))))
        return self.take(f"{name}_matrix")


class NpzReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.suffix == ".npz"

    def read(self, source: Source, options: DataConfig) -> Dataset:
        path = Path(source.value)
        with reading(path, "npz"), path.open("rb") as file, np.load(file) as stored:
            if "format" in stored:
                return arrays.from_adjacency(
                    str(path), arrays.checked(sp.load_npz(path)), 0, options
                )
            named = _Arrays(stored)
            if (edges := named.take("edges")) is not None:
                dataset = _from_edges(edges, named, path, options)
            elif (adjacency := named.take_matrix("adj")) is not None:
                dataset = _from_csr(adjacency, named, path, options)
            else:
                raise InputError(
                    f"{path} has no array 'edges' or 'adj_data'. It has {listing(stored)}. "
                    + FORMATS
                )
            masks = [named.take(f"{part}_masks") for part in ("train", "val", "test")]
        arrays.note_unused(named.unused, "arrays", source.notes)
        return arrays.with_masks(dataset, masks)


def _from_edges(edges: Array, named: _Arrays, path: Path, options: DataConfig) -> Dataset:
    x, y = named.take("node_features"), named.take("node_labels")
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
        raise InputError(
            f"{path}: 'edges' should be whole numbers of shape [E, 2], found {edges.dtype} "
            f"{list(edges.shape)}"
        )
    per_node = x if x is not None else y
    count = int(edges.max(initial=-1)) + 1 if per_node is None else len(per_node)
    arrays.check_node_count(count, len(edges), path)
    weight = named.take("edge_weights") if options.weight else None
    dataset = arrays.from_pairs(str(path), np.arange(count), edges.T, weight)
    return arrays.with_labels(arrays.with_matrix(dataset, x), y)


def _from_csr(adjacency: DenseOrSparse, named: _Arrays, path: Path, options: DataConfig) -> Dataset:
    ids = named.take_names("node_names")
    is_named = ids is not None and len(np.unique(ids)) == len(ids) == adjacency.shape[0]
    if ids is not None and not is_named:
        named.unused.append("node_names")
    keys = object_array(ids.tolist()) if ids is not None and is_named else 0
    dataset = arrays.from_adjacency(str(path), adjacency, keys, options)
    dataset = arrays.with_matrix(dataset, named.take_matrix("attr"))
    y = named.take("labels") if "labels" in named.unused else named.take_matrix("labels")
    if y is None:
        return dataset
    classes = named.take_names("class_names") if y.ndim == 1 and y.dtype.kind in "iu" else None
    if classes is None:
        return arrays.with_labels(dataset, dense(y))
    dataset = arrays.with_labels(dataset, object_array([*classes.tolist(), None])[y])
    return dataset.with_labels(LabelColumns(dataset.labels.names, "class"))
