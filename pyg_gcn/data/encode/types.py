"""Features of a graph with several types of node."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import DenseOrSparse, Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder, Finding, Rows, Survey, one_hot
from pyg_gcn.data.tables.spelling import Reading, scoped
from pyg_gcn.errors import InputError, listing


@dataclass(frozen=True, eq=False)
class TypeEncoder(Encoder):
    """One-hot, so that a type without features has one."""

    kind = "node type"
    types: list[str]

    @property
    def width(self) -> int:
        return len(self.types)

    def names(self, dataset: Dataset) -> list[str]:
        return [f"type={name}" for name in self.types]

    def bind(self, dataset: Dataset) -> Rows:
        types = dataset.nodes.types
        if types is None:
            raise InputError(
                f"The model needs the node types {listing(self.types)}, and {dataset.origin} has "
                "none. Give a HeteroData, or tables as in training"
            )
        codes = pd.Index(self.types).get_indexer(types.categories)[types.codes]
        return lambda nodes: one_hot(codes[nodes], self.width)


@dataclass(frozen=True, eq=False)
class OneTypeEncoder(Encoder):
    """Another encoder's outputs for the nodes of one type, and zeros for the rest."""

    kind = "of one type"
    type: str
    encoder: Encoder

    @property
    def title(self) -> str:
        return scoped(self.type, self.encoder.title)

    @property
    def columns(self) -> list[str]:
        return self.encoder.columns

    @property
    def column_kind(self) -> str:
        return self.encoder.column_kind

    @property
    def width(self) -> int:
        return self.encoder.width

    def _own(self, dataset: Dataset) -> Dataset | None:
        own = dataset.types.get(self.type)
        return own if own is not None and own.num_nodes else None

    def names(self, dataset: Dataset) -> Sequence[str]:
        names = self.encoder.names(self._own(dataset) or dataset)
        return [scoped(self.type, name) for name in names]

    def named(self, dataset: Dataset, nodes: Ints, importance: Floats) -> pd.Series:
        if (own := self._own(dataset)) is None:
            return super().named(dataset, nodes, importance)
        span = dataset.spans[self.type]
        nodes = nodes[(nodes >= span.start) & (nodes < span.stop)] - span.start
        return self.encoder.named(own, nodes, importance).rename(partial(scoped, self.type))

    def bind(self, dataset: Dataset) -> Rows:
        if (own := self._own(dataset)) is None:
            return lambda nodes: sp.csr_array((len(nodes), self.width), dtype=np.float32)
        span, own_rows = dataset.spans[self.type], self.encoder.bind(own)

        def rows(nodes: Ints) -> DenseOrSparse:
            is_own = (nodes >= span.start) & (nodes < span.stop)
            block = own_rows(nodes[is_own] - span.start)
            if is_own.all():
                return block
            block = sp.csr_array(block)
            pointer = block.indptr[np.append(0, is_own.cumsum())]
            return sp.csr_array((block.data, block.indices, pointer), (len(nodes), self.width))

        return rows

    def readings(self, dataset: Dataset) -> dict[str, Reading]:
        found = self.encoder.readings(dataset.types[self.type])
        return {scoped(self.type, name): reading for name, reading in found.items()}

    def surveys(self, dataset: Dataset) -> dict[str, Survey]:
        found = {} if (own := self._own(dataset)) is None else self.encoder.surveys(own)
        return {scoped(self.type, name): survey for name, survey in found.items()}

    def compare(self, dataset: Dataset) -> list[Finding]:
        if (own := self._own(dataset)) is None:
            return []
        return [f._replace(line=scoped(self.type, f.line)) for f in self.encoder.compare(own)]
