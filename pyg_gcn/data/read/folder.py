"""A folder with a file for each graph, which is named after it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset, Entities
from pyg_gcn.data.read.arrays import note_unused
from pyg_gcn.data.read.side_tables import GRAPH, column_of_graphs, file_stem
from pyg_gcn.data.read.source import Reader, Shape, Source
from pyg_gcn.data.read.union import side_by_side
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.names import named_pairs, simplified
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import FORMATS, InputError

_TABLES = (".csv", ".tsv", ".txt", ".edges", ".edgelist", ".parquet", ".xlsx")
_KEY_NAMES = (GRAPH, "graphid", "id", "file", "filename", "name")
_MAX_NOTES = 8


def _stems(paths: Sequence[Path]) -> pd.Index:
    return pd.Index([file_stem(path.name) for path in paths], dtype=TEXT)


def from_files(parts: dict[Path, Dataset], origin: str) -> Dataset:
    ids = _stems(list(parts))
    if not ids.is_unique:
        twice = ids[ids.duplicated()][0]
        raise InputError(f"{origin} has two graph files named {twice!r}. Keep one")
    graphs = Entities(ids, Table.without_columns(len(ids), origin))
    return side_by_side(list(parts.values()), graphs)


def _lists_graphs(table: Table, stems: pd.Index, own_stem: str) -> bool:
    """Whether it is a table of labels. A path's nodes match numbered files by chance."""
    if not table.has_header or named_pairs(table.names):
        return False
    others = stems[stems != own_stem]
    key = None if others.empty else column_of_graphs(others, table)
    if key is None:
        return False
    return simplified(key) in _KEY_NAMES or not table.column(key).text.str.isdigit().all()


class FolderReader(Reader):
    holds = "many graphs"

    def __init__(self, file_readers: Sequence[Reader], table_readers: Sequence[Reader]) -> None:
        self.file_readers, self.table_readers = file_readers, table_readers

    def matches(self, source: Source) -> bool:
        if source.path is None or not source.path.is_dir() or source.is_table:
            return False
        files = (replace(source, value=str(path)) for path in self._paths(source))
        if not any(file.suffix in _TABLES or self._file_reader(file) for file in files):
            raise InputError(f"{source.path} holds no graph files. {FORMATS}")
        return True

    def _paths(self, source: Source) -> list[Path]:
        paths = sorted(Path(source.value).iterdir())
        return [
            path for path in paths if path.name[0] != "." and str(path) != source.options.graphs
        ]

    def _file_reader(self, file: Source) -> Reader | None:
        if file.suffix is None or Path(file.value).stem.lower() == "readme":
            return None
        return next((reader for reader in self.file_readers if reader.matches(file)), None)

    def _reader(self, file: Source, stems: pd.Index) -> Reader | None:
        path = Path(file.value)
        if reader := self._file_reader(file):
            return reader
        if file.suffix not in _TABLES or path.stem.lower() == "readme":
            return None
        if _lists_graphs(file.table, stems, file_stem(path.name)):
            return None
        return next(reader for reader in self.table_readers if reader.matches(file))

    def read(self, source: Source, options: DataConfig) -> Dataset:
        paths, parts = self._paths(source), {}
        notes: dict[str, str] = {}
        stems = _stems(paths)
        for path in paths:
            file = replace(source, value=str(path), shape=Shape.NODES, notes=[])
            if reader := self._reader(file, stems):
                parts[path] = reader.read(file, options)
                # The first file that gives rise to a note stands for the others.
                for note in file.notes:
                    notes.setdefault(note.removeprefix(path.name), note)
        source.notes.extend(list(notes.values())[:_MAX_NOTES])
        note_unused([path.name for path in paths if path not in parts], "files", source.notes)
        return from_files(parts, source.value)
