"""Feature files: npy, scipy's npz, JSON of feature ids, and tables keyed by id."""

import json
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import MAX_NODES, Graph, Ints, Matrix
from pyg_gcn.data.read.edge_table import check_match, distinct_rows, filled_ids, key_column
from pyg_gcn.data.tables.read import format_of, read_bytes, read_table
from pyg_gcn.errors import InputError, reading

MAX_FEATURES = 10_000_000


def _rows_of(graph: Graph, ids: pd.Index, path: Path) -> Ints:
    rows = ids.get_indexer(graph.ids)
    check_match(graph.ids, ids, rows, str(path))
    if absent := int((rows < 0).sum()):
        graph.notes.append(f"{absent:,} nodes are not in {path.name}, and get empty features")
    return rows


def _feature_ids(graph: Graph, path: Path) -> Matrix:
    with reading(path, "JSON of feature ids"):
        lists = json.loads(read_bytes(path))
        if not isinstance(lists, dict) or not all(isinstance(ids, list) for ids in lists.values()):
            raise InputError(f'{path} should map each node to its feature ids: {{"7": [3, 9]}}')
        for node, ids in lists.items():
            if bad := [i for i in ids if type(i) is not int or not 0 <= i < MAX_FEATURES]:
                raise InputError(
                    f"{path}, key {node!r}: found {bad[0]!r}, but feature ids are whole numbers "
                    f"from 0 to {MAX_FEATURES:,}. Save other values as a table or npy"
                )
    columns = np.fromiter(chain.from_iterable(lists.values()), np.int32)
    pointer = np.cumsum([0, *map(len, lists.values())])
    shape = len(lists), columns.max(initial=0) + 1
    matrix = sp.csr_array((np.ones(len(columns), np.float32), columns, pointer), shape)
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return Matrix(
        matrix, _rows_of(graph, pd.Index(list(lists), dtype="str"), path), str(path), is_open=True
    )


def _unnamed_rows(
    graph: Graph, count: int, table_rows: Ints | None, path: Path, choice: str | None
) -> Ints:
    """Each node's row in a bare matrix: its numeric id, or its row in the node table."""
    readings = {}
    if graph.ids.str.fullmatch(r"0|[1-9][0-9]{0,17}").all():
        numbers = graph.ids.astype("int64[pyarrow]").to_numpy(np.int64)
        from_one = numbers.min() == 1 and numbers.max() == count
        if from_one or numbers.max() < count:
            readings["id"] = numbers - from_one
    if table_rows is not None and table_rows.max() + 1 == count:
        readings["table"] = table_rows
    readings = {name: rows for name, rows in readings.items() if choice in (None, name)}
    if not readings:
        raise InputError(
            f"{path} has {count:,} rows for {graph.num_nodes:,} nodes, and no ids of its own. "
            "Number "
            "the nodes by their rows, or give a node table (data.nodes) with one row for each, "
            "in order"
        )
    if len(readings) == 2 and not np.array_equal(*readings.values()):
        raise InputError(
            f"{path}: its rows could follow the numeric ids or the node table's order, which "
            "differ. Set data.feature_rows to id or table"
        )
    name, rows = next(iter(readings.items()))
    graph.notes.append(
        f"the rows of {path.name} follow the {'ids' if name == 'id' else 'node table'}"
    )
    return rows


def add_feature_file(
    graph: Graph,
    source: Path | pd.DataFrame,
    options: DataConfig,
    table_rows: Ints | None,
    reserved: Collection[str],
) -> None:
    """Appends to ``graph.files``. ``reserved`` columns, such as the target, are left out."""
    path = source if isinstance(source, Path) else Path("the DataFrame")
    kind = format_of(path)
    if kind == ".json":
        graph.files.append(_feature_ids(graph, path))
    elif kind in (".npy", ".npz"):
        with reading(path, "a NumPy array" if kind == ".npy" else "a scipy sparse matrix"):
            values = (
                np.load(path, mmap_mode="r", allow_pickle=False)
                if kind == ".npy"
                else sp.load_npz(path)
            )
            values = values[:, None] if values.ndim == 1 else values
            if (
                values.ndim != 2
                or values.dtype.kind not in "biuf"
                or values.shape[0] > MAX_NODES
                or not 0 < values.shape[1] <= MAX_FEATURES
            ):
                raise InputError(
                    f"{path} should hold numbers, a row per node and at most {MAX_FEATURES:,} "
                    f"columns. Found {values.dtype} of shape {list(values.shape)}"
                )
            if sp.issparse(values):
                getattr(values, "check_format", lambda: None)()
                values = sp.csr_array(values)
        rows = _unnamed_rows(graph, values.shape[0], table_rows, path, options.feature_rows)
        graph.files.append(Matrix(values, rows, str(path)))
    else:
        table = read_table(source, options, ["id", *filter(None, [options.id])])
        key = key_column(table, options.id if options.id and table.find(options.id) else None)
        table, ids = distinct_rows(table, filled_ids(table, key), key)
        left_out = {table.find(name) for name in reserved if table.has_header} | {key}
        table = table.without(*filter(None, left_out)).take(_rows_of(graph, ids, path))
        if not table.has_header:
            table.frame = table.frame.add_prefix(f"file{len(graph.files) + 1}_")
        graph.notes += table.notes
        graph.nodes = replace(
            graph.nodes,
            frame=graph.nodes.joined(table).frame.set_axis(graph.nodes.frame.index),
            delimiter=graph.nodes.delimiter or table.delimiter,
            options=options,
        )
        graph.files.append(table.names)
