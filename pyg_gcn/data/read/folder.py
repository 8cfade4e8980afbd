"""A folder with a file for each graph, which is named after it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset, Entities
from pyg_gcn.data.read.edge_table import from_edge_table
from pyg_gcn.data.read.side_tables import GRAPH, column_of_graphs, file_stem
from pyg_gcn.data.read.source import Reader, Shape, Source
from pyg_gcn.data.read.union import side_by_side
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.sniff import endpoint_columns
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError

_EDGE_LISTS = (".csv", ".tsv", ".txt", ".edges", ".edgelist", ".parquet", ".xlsx")


def _stems(paths: Sequence[Path]) -> pd.Index:
    return pd.Index([file_stem(path.name) for path in paths], dtype=TEXT)


def from_files(parts: dict[Path, Dataset], origin: str) -> Dataset:
    ids = _stems(list(parts))
    if not ids.is_unique:
        twice = ids[ids.duplicated()][0]
        raise InputError(f"{origin} has two graph files named {twice!r}. Keep one")
    graphs = Entities(ids, Table.without_columns(len(ids), origin))
    return side_by_side(list(parts.values()), graphs)


def _lists_graphs(table: Table, stems: pd.Index) -> bool:
    """Whether it is a table of labels. Without a header, numbers would match by chance."""
    if not table.has_header or endpoint_columns(table.names):
        return False
    return column_of_graphs(stems, table) is not None


class FolderReader(Reader):
    holds = "many graphs"

    def __init__(self, readers: Sequence[Reader]) -> None:
        self.readers = readers

    def matches(self, source: Source) -> bool:
        return source.path is not None and source.path.is_dir()

    def read(self, source: Source, options: DataConfig) -> Dataset:
        paths = [
            path
            for path in sorted(Path(source.value).iterdir())
            if path.is_file() and path.name[0] != "." and path.stem.lower() != "readme"
        ]
        paths = [path for path in paths if str(path) != options.graphs]
        stems, parts = _stems(paths), {}
        one_graph = Source(None, options, Shape.NODES, [GRAPH, *(options.target or [])])
        for path in paths:
            file = replace(one_graph, value=str(path), notes=[])
            if file.suffix in _EDGE_LISTS:
                if not _lists_graphs(file.table, stems):
                    parts[path] = from_edge_table(file.table, options, file.notes)
            elif reader := next((reader for reader in self.readers if reader.matches(file)), None):
                parts[path] = reader.read(file, options)
        return from_files(parts, source.value)
