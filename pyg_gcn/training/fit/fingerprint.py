"""Identifies the settings and the data that a checkpoint belongs to."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xxhash

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Array
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.tables.cells import as_text
from pyg_gcn.data.tables.table import Table

MEMORY_ADDRESS = r" at 0x[0-9a-fA-F]+"  # As in a default `repr`. No other process shares it.
_BYTES_PER_CHUNK = 1 << 26


def fingerprint(config: Config, dataset: Dataset, command: str) -> str:
    # A key that is set, even to its default, is one that a search leaves alone.
    settings = config.model_dump(
        exclude_unset=True,
        exclude={
            "out": True,
            "pictures": True,
            "baselines": True,
            "train": {"checkpoint_seconds", "device"},
        },
    )
    settings = {key: value for key, value in settings.items() if value != {}}
    names = [table.names for table in dataset.tables]
    digest = xxhash.xxh3_128(json.dumps([command, settings, names], sort_keys=True).encode())
    for array in _arrays(dataset):
        if array is not None and array.size:
            step = max(1, _BYTES_PER_CHUNK * len(array) // array.nbytes)  # It may be on disk.
            for start in range(0, len(array), step):
                digest.update(np.ascontiguousarray(array[start : start + step]).data)
    return digest.hexdigest()


def _arrays(dataset: Dataset) -> Iterator[Array | None]:
    nodes, edges = dataset.nodes, dataset.edges
    yield from (edges.pairs, edges.weight, nodes.graph, dataset.labelled_type.nodes.masks)
    yield nodes.hashes.exact
    if edges.relations is not None:
        yield edges.relations.codes
    for table in (*dataset.edge_tables, *filter(None, [dataset.non_links])):
        yield table.rows.pairs
        yield from _cells(table.columns.table)
    for columns in dataset.tables:
        yield from _cells(columns)
    for matrix in dataset.matrices:
        yield matrix.rows
        if isinstance(matrix.values, np.ndarray):
            yield matrix.values
        else:
            yield from (matrix.values.data, matrix.values.indices, matrix.values.indptr)


def _cells(table: Table) -> Iterator[Array]:
    for _, cells in table.frame.items():
        if cells.dtype == object:
            cells = as_text(cells).str.replace(MEMORY_ADDRESS, "", regex=True)
        yield pd.util.hash_pandas_object(cells, index=False).to_numpy()
