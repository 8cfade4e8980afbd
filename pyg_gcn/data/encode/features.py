"""Which features a job uses, and their rows on demand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from pyg_gcn.config.load import is_feature_file
from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Graph, Ints, Matrix
from pyg_gcn.data.encode.encoder import Columns, Encoder, Identity, Structural, fit_column
from pyg_gcn.data.tables.cells import as_text
from pyg_gcn.errors import InputError, listing

_MAX_SPARSE_DENSITY = 0.08  # Below this the sparse product beats the dense one.
_MIN_SPARSE_WIDTH = 128
_SAMPLE_VALUES = 1 << 22
_MAX_KEPT_VALUES = 1 << 28


def has_own_features(graph: Graph) -> bool:
    return bool(graph.matrix or graph.own_columns or graph.files)


def feature_names(graph: Graph, config: Config) -> list[str]:
    """``data.features``, or its default."""
    if config.data.features:
        return config.data.features
    if has_own_features(graph):
        return [
            *(["matrix"] if graph.matrix else []),
            *graph.own_columns,
            *(graph.files[0] if graph.files else []),
        ]  # type: ignore[misc]
    return ["structural"] if config.task == "graph" else ["identity"]


def _reserved(graph: Graph, config: Config) -> set[str | None]:
    split = config.split.column and graph.examples.find(config.split.column)
    return {*(graph.target or []), split}


def spare_columns(graph: Graph, config: Config) -> list[str]:
    """The columns that could be features."""
    reserved = _reserved(graph, config) if graph.graphs is None else set()
    return [name for name in graph.nodes.names if name not in reserved and name != graph.nodes.key]


def _repeats_target(graph: Graph, name: str) -> bool:
    """Whether a column is the target under another name."""
    column = graph.nodes.frame.get(name)
    for target in (
        filter(None, map(graph.examples.find, graph.target or [])) if column is not None else ()
    ):
        labels = graph.examples.frame[target]
        labels = labels if graph.graph_of is None else labels.iloc[graph.graph_of]
        if all(as_text(column[:n]).array.equals(as_text(labels[:n]).array) for n in (50, None)):
            return True
    return False


def fit_encoders(graph: Graph, config: Config, train: Ints) -> list[Encoder]:
    """An encoder for each feature. ``train`` are the nodes that they may learn from."""
    encoders: list[Encoder] = []
    columns: dict[str, None] = {}
    files, reserved, matrices = iter(graph.files), _reserved(graph, config), 0
    for name in feature_names(graph, config):
        keyword = name.lower()
        if is_feature_file(name):
            file = next(files)
            if isinstance(file, Matrix):
                encoders.append(Columns.fit(file, matrices, config.data.scale, train))
                matrices += 1
            else:
                columns |= dict.fromkeys(file)
        elif keyword == "identity":
            if graph.graphs is not None:
                raise InputError(
                    "data.features: identity cannot describe the nodes of a new graph. Use "
                    "structural"
                )
            encoders.append(Identity(graph.ids))
        elif keyword == "structural":
            encoders.append(Structural.fit(graph, train))
        elif keyword == "all" or (keyword == "matrix" and graph.matrix):
            encoders += (
                [Columns.fit(graph.matrix, None, config.data.scale, train)] if graph.matrix else []
            )
            columns |= dict.fromkeys(spare_columns(graph, config) if keyword == "all" else [])
        elif (graph.nodes.find(name) or graph.examples.find(name) or name) in reserved:
            raise InputError(
                f"data.features: {name!r} is the target or the split column, and would give the "
                "answer away. Remove it"
            )
        else:
            found = graph.nodes.find(name)
            vector = [
                part for part in graph.nodes.names if not found and part.startswith(f"{name}[")
            ]
            columns |= dict.fromkeys(vector or [found or name])
    for name in [name for name in columns if _repeats_target(graph, name)]:
        graph.notes.append(f"the column {name!r} repeats the target, so it is not a feature")
        del columns[name]
    # Sorted, so that the order of a table's columns does not matter.
    encoders += [
        fit_column(graph, name, train)
        for name in sorted(columns, key=lambda n: (len(n), n.lower()))
    ]
    if not any(len(encoder.names()) for encoder in encoders):
        raise InputError(
            f"data.features: {listing(feature_names(graph, config))} gives no features. Name "
            "other columns, or use identity or structural"
        )
    return encoders


class Features:
    """A graph's encoded features. Rows are encoded when asked for, so a file can stay on disk."""

    def __init__(self, encoders: Sequence[Encoder], graph: Graph) -> None:
        self.encoders = encoders
        self.count = graph.num_nodes
        self.width = sum(len(encoder.names()) for encoder in encoders)
        self._parts = [encoder.bind(graph) for encoder in encoders]
        self._whole: Any = None
        spread = np.arange(0, self.count, 1 + self.count // max(16, _SAMPLE_VALUES // self.width))
        blocks = [part(spread) for part in self._parts]
        stored = sum(b.nnz if sp.issparse(b) else np.count_nonzero(b) for b in blocks) / len(spread)
        self.is_sparse = (
            self.width >= _MIN_SPARSE_WIDTH and stored < _MAX_SPARSE_DENSITY * self.width
        )
        self.values_per_node = stored if self.is_sparse else self.width
        # A lone dense matrix is quick to slice, and a mapped one must stay on disk.
        is_mapped = any(
            isinstance(f, Matrix) and isinstance(f.values, np.memmap) for f in graph.files
        )
        is_costly = self.is_sparse or len(blocks) > 1 or sp.issparse(blocks[0])
        if is_costly and not is_mapped and self.count * self.values_per_node < _MAX_KEPT_VALUES:
            self._whole = self.rows(np.arange(self.count))

    def names(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.names()]

    def rows(self, nodes: Ints | None = None) -> Any:
        """A float32 array or CSR matrix, for these nodes or for all."""
        if self._whole is not None:
            return self._whole if nodes is None else self._whole[nodes]
        blocks = [part(np.arange(self.count) if nodes is None else nodes) for part in self._parts]
        if self.is_sparse:
            matrix = sp.hstack(
                [sp.csr_array(block) for block in blocks], format="csr", dtype=np.float32
            )
            matrix.sort_indices()
            return matrix
        blocks = [block.toarray() if sp.issparse(block) else block for block in blocks]
        return np.ascontiguousarray(
            blocks[0] if len(blocks) == 1 else np.hstack(blocks), np.float32
        )
