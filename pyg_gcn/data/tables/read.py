"""Tables from text files, Parquet, xlsx and DataFrames."""

import gzip
import io
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.tables import sniff as layout
from pyg_gcn.data.tables.cells import Column, as_text
from pyg_gcn.data.tables.text import read_cells
from pyg_gcn.errors import InputError, listing, reading, suggestion


@dataclass
class Table:
    """Cells as they were found. The frame's index holds row numbers, for messages."""

    frame: pd.DataFrame
    origin: str
    options: DataConfig = field(default_factory=DataConfig)
    delimiter: str | None = None
    has_header: bool = True
    key: str | None = None  # The column of ids, which is never a feature.
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, name: str) -> str | None:
        """The column with this name, in any letter case, or at this position."""
        if name in self.frame.columns:
            return name
        matches = [c for c in self.names if layout.simplified(c) == layout.simplified(name) != ""]
        if re.fullmatch(r"-?\d+", name):
            return (
                self.names[int(name)] if -len(self.names) <= int(name) < len(self.names) else None
            )
        return matches[0] if len(matches) == 1 else None

    def column(self, name: str, key: str = "") -> Column:
        found = self.find(name)
        if found is None:
            hint = suggestion(name, self.names) if self.names else "Give a table as data.nodes"
            raise InputError(f"{self.origin} has no column {name!r}{key and f' ({key})'}. {hint}")
        options = self.options
        return Column(
            self.frame[found],
            found,
            self.origin,
            options.decimal,
            options.dayfirst,
            self.delimiter == ";",
        )

    def take(self, rows: Any) -> "Table":
        """These rows, with an empty one for each -1."""
        frame = self.frame.reset_index(drop=True).reindex(rows)
        frame.index = np.append(self.frame.index, 0)[rows]
        return replace(self, frame=frame)

    def without(self, *names: str) -> "Table":
        return replace(self, frame=self.frame.drop(columns=list(names)))

    def joined(self, other: "Table") -> "Table":
        """Both tables' columns, row by row. ``other`` wins where names collide."""
        kept = self.frame.drop(columns=other.names, errors="ignore").set_axis(other.frame.index)
        return replace(other, frame=pd.concat([kept, other.frame], axis=1))


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    content = path.read_bytes()
    return gzip.decompress(content) if path.suffix.lower() == ".gz" else content


def read_table(
    source: str | Path | pd.DataFrame,
    options: DataConfig,
    names: Collection[str] = (),
    is_source: bool = False,
    ids: Collection[str] = (),
) -> Table:
    """Reads any table. ``names`` are columns that a header would hold, and ``ids`` known nodes."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the DataFrame", options)
    path, prefix = Path(source), "" if is_source else "nodes_"
    header = getattr(options, f"{prefix}header")
    names = [name for name in names if not re.fullmatch(r"-?\d+", name)]
    with reading(path, "a table"):
        if format_of(path) in (".parquet", ".pq"):
            return _from_frame(pd.read_parquet(io.BytesIO(read_bytes(path))), str(path), options)
        if format_of(path) in (".xlsx", ".xlsm"):
            table = _read_sheet(path, options, names)
        else:
            given = getattr(options, f"{prefix}delimiter")
            cells, delimiter, notes = read_cells(read_bytes(path), path, options, given, names)
            table = Table(_trimmed(cells, path), str(path), options, delimiter, notes=notes)
    frame = table.frame
    if header is None:
        doubt = (
            f"{path}, row {frame.index[0]}: cannot tell whether {listing(frame.iloc[0], 4)} are "
            f"column names or data. Set data.{prefix}header to true or false"
        )
        header = layout.has_header(frame, names, ids, is_source, doubt)
    table.has_header = header
    if header:
        titles = [name or str(i) for i, name in enumerate(frame.iloc[0])]
        # Files that were joined end to end repeat their header.
        titled, frame = frame.iloc[0], frame.iloc[1:]
        repeats = frame[frame.iloc[:, 0] == titled.iloc[0]]
        if len(repeats):
            frame = frame.drop(index=repeats.index[(repeats == titled).all(axis=1)])
        table.frame = frame.set_axis(titles, axis=1)
    else:
        table.frame = frame.set_axis([str(i) for i in range(frame.shape[1])], axis=1)
    table.notes.insert(
        0, f"{path.name}: {_describe(table.delimiter)}, {'a' if header else 'no'} header"
    )
    return _checked(table)


def _describe(delimiter: str | None) -> str:
    return {None: "first sheet", " ": "split at spaces", "\t": "split at tabs"}.get(
        delimiter, f"split at {delimiter!r}"
    )


def _checked(table: Table) -> Table:
    if table.frame.empty:
        raise InputError(f"{table.origin} has no rows of data")
    if not table.frame.columns.is_unique:
        twice = table.frame.columns[table.frame.columns.duplicated()][0]
        raise InputError(f"{table.origin} has two columns named {twice!r}. Rename one")
    return table


def with_vectors_spread(frame: pd.DataFrame, skip: Collection[Any] = ()) -> pd.DataFrame:
    """A column of lists or arrays becomes ``name[0]``, ``name[1]`` and so on."""
    for name in frame.columns[frame.dtypes == np.dtype(object)].difference(
        list(filter(None, skip))
    ):
        cells = frame[[name]].iloc[:, 0].reset_index(drop=True).dropna()
        if len(cells) and all(isinstance(c, (list, tuple)) or np.ndim(c) == 1 for c in cells):
            parts = pd.DataFrame(
                [c.tolist() if hasattr(c, "tolist") else list(c) for c in cells], cells.index
            )
            parts = parts.reindex(range(len(frame))).set_axis(frame.index)
            if all(dtype.kind in "iufb" for dtype in parts.dtypes):
                frame = pd.concat(
                    [frame, parts.add_prefix(f"{name}[").add_suffix("]")], axis=1
                ).drop(columns=name)
    return frame


def _from_frame(frame: pd.DataFrame, origin: str, options: DataConfig) -> Table:
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(drop=frame.index.name in frame.columns)
    frame = frame.rename(columns=lambda name: str(name).strip())
    # The first column and the usual names of ids may hold tuples that are not vectors.
    ids = {*frame.columns[:1], *(options.endpoints or []), options.id, "id", "source", "target"}
    frame = with_vectors_spread(frame, ids)
    return _checked(
        Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)).dropna(how="all"), origin, options)
    )


def _trimmed(frame: pd.DataFrame, origin: Path) -> pd.DataFrame:
    """Without empty rows and columns."""
    filled = frame != ""
    if not filled.all(axis=None):
        frame = frame.loc[filled.any(axis=1), filled.any(axis=0)]
    if frame.empty:
        raise InputError(f"{origin} is empty")
    return frame


def _read_sheet(path: Path, options: DataConfig, names: Collection[str]) -> Table:
    cells = pd.read_excel(io.BytesIO(read_bytes(path)), header=None, dtype=object, na_filter=False)
    frame = _trimmed(cells.apply(as_text).set_axis(cells.index + 1), path)
    if options.comments:
        frame = frame[~(frame.iloc[:, 0].str.match("[#%]") & (frame.iloc[:, 1:] == "").all(axis=1))]
    titles, _ = layout.first_table_row(frame.head(layout.SAMPLE_ROWS).to_numpy().tolist(), names)
    notes = [f"{path.name}: skipped {titles} title rows"] if titles else []
    return Table(_trimmed(frame.iloc[titles:], path), str(path), options, notes=notes)
