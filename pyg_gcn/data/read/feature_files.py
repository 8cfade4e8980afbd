"""Features that come beside the source: matrices, JSON of feature ids, and tables keyed by id."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config.features import FeatureEntry, FeatureKind
from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import DenseOrSparse, Ints
from pyg_gcn.data.dataset import Dataset, FeatureMatrix
from pyg_gcn.data.ids import id_numbers
from pyg_gcn.data.read.arrays import MAX_NODES, OWN_MATRIX, checked
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.content import format_of, read_utf8
from pyg_gcn.data.tables.join import join, match, with_key
from pyg_gcn.data.tables.read import TableLike, read_side_table
from pyg_gcn.errors import InputError, reading

MAX_FEATURES = 10_000_000


@dataclass(frozen=True)
class FeatureReader:
    options: DataConfig
    table_rows: Ints | None  # Each node's row in the node table, if there is one.
    reserved: Collection[str]  # Columns to leave out, such as the target.
    notes: list[str]

    def with_file(self, dataset: Dataset, name: str) -> Dataset:
        path = Path(name)
        if format_of(path) == ".json":
            matrix = self._feature_ids(dataset, path)
        elif format_of(path) in (".npy", ".npz"):
            with reading(path, "a NumPy array or scipy sparse matrix"):
                values = np.load(path, "r") if format_of(path) == ".npy" else sp.load_npz(path)
                matrix = self._bare_matrix(dataset, values, name)
        else:
            dataset, columns = self._with_table(dataset, path)
            return replace(dataset, file_columns={**dataset.file_columns, name: columns})
        return dataset.with_nodes(file_matrices=(*dataset.nodes.file_matrices, matrix))

    def with_object(self, dataset: Dataset, features: pd.DataFrame | DenseOrSparse) -> Dataset:
        """What is given in memory serves unless ``data.features`` names something else."""
        if isinstance(features, pd.DataFrame):
            dataset, columns = self._with_table(dataset, features)
            return dataset.offering(*(FeatureEntry(FeatureKind.COLUMN, name) for name in columns))
        if dataset.nodes.matrix is not None:
            raise InputError(f"{dataset.origin} has features of its own. Give those or 'features'")
        try:
            matrix = self._bare_matrix(dataset, features, "the feature matrix")
        except ValueError as error:
            raise InputError(f"features: {error}") from error
        return dataset.with_nodes(matrix=matrix).offering(OWN_MATRIX)

    def _note_absent(self, rows: Ints, origin: str) -> None:
        if absent := int((rows < 0).sum()):
            name = Path(origin).name
            self.notes.append(f"{absent:,} nodes are not in {name}, and get empty features")

    def _feature_ids(self, dataset: Dataset, path: Path) -> FeatureMatrix:
        with reading(path, "JSON of feature ids"):
            lists = json.loads(read_utf8(path, self.options.encoding))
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
        rows = match(dataset.nodes.ids, pd.Index(list(lists), dtype=TEXT), str(path))
        self._note_absent(rows, str(path))
        return FeatureMatrix(matrix, rows, str(path), has_open_width=True)

    def _bare_matrix(self, dataset: Dataset, values: DenseOrSparse, origin: str) -> FeatureMatrix:
        if values.ndim == 1:
            values = values.reshape(-1, 1)
        has_usable_shape = (
            values.ndim == 2
            and values.shape[0] <= MAX_NODES
            and 0 < values.shape[1] <= MAX_FEATURES
        )
        if not has_usable_shape or values.dtype.kind not in "biuf":
            raise InputError(
                f"{origin} should hold numbers, a row per node and at most {MAX_FEATURES:,} "
                f"columns. Found {values.dtype} of shape {list(values.shape)}"
            )
        if sp.issparse(values):
            values = sp.csr_array(checked(values))
        return FeatureMatrix(values, self._unnamed_rows(dataset, values.shape[0], origin), origin)

    def _unnamed_rows(self, dataset: Dataset, count: int, origin: str) -> Ints:
        """Each node's row in a bare matrix: its numeric id, or its row in the node table."""
        readings, choice = {}, self.options.feature_rows
        fits_table = self.table_rows is not None and self.table_rows.max() + 1 == count
        if self.table_rows is not None and fits_table and choice in (None, "table"):
            readings["node table"] = self.table_rows
        numbers = None if choice == "table" else id_numbers(dataset.nodes.ids)
        if numbers is not None and numbers.max() <= count:
            can_count_from_0, can_count_from_1 = numbers.max() < count, numbers.min() > 0
            if choice is None and can_count_from_0 and can_count_from_1:
                table = ", or to table if they follow the node table" if readings else ""
                raise InputError(
                    f"{origin} has {count:,} rows, and the ids run from {numbers.min():,} to "
                    f"{numbers.max():,}. Set data.feature_rows to id if its first row is node 0, "
                    f"or to id_from_1 if that is node 1{table}"
                )
            if can_count_from_0 and choice != "id_from_1":
                readings["ids"] = numbers
            elif can_count_from_1:
                readings["ids"] = numbers - 1
        if not readings:
            raise InputError(
                f"{origin} has {count:,} rows for {dataset.num_nodes:,} nodes, and no ids of its "
                "own. Number the nodes by their rows, or give a node table (data.nodes) with one "
                "row for each, in order"
            )
        if len(readings) == 2 and not np.array_equal(readings["ids"], readings["node table"]):
            raise InputError(
                f"{origin}: its rows could follow the numeric ids or the node table's order, which "
                "differ. Set data.feature_rows to id or table"
            )
        order, rows = readings.popitem()
        self.notes.append(f"the rows of {Path(origin).name} follow the {order}")
        return rows

    def _with_table(self, dataset: Dataset, source: TableLike) -> tuple[Dataset, list[str]]:
        named_key, wanted = self.options.id, dataset.nodes.ids
        table = read_side_table(source, self.options, self.notes, ["id", named_key or "id"], wanted)
        table, key = with_key(table, named_key and table.find(named_key), wanted)
        joined = join(wanted, table, key, self.notes)
        self._note_absent(joined.rows, table.origin)
        left_out = {table.find(name) for name in self.reserved} if table.has_header else set()
        table = joined.table.without(*filter(None, left_out | {key})).take(joined.rows)
        if not table.has_header:
            number = len(dataset.file_columns) + len(dataset.nodes.file_matrices) + 1
            table = replace(table, frame=table.frame.add_prefix(f"file{number}_"))
        own = dataset.nodes.columns
        prefers_comma = own.spelling.prefers_comma or table.spelling.prefers_comma
        columns = replace(
            own,
            frame=own.beside(table).frame.set_axis(own.frame.index),
            spelling=replace(table.spelling, prefers_comma=prefers_comma),
        )
        return dataset.with_nodes(columns=columns), table.names
