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

from pyg_gcn.config import DataConfig
from pyg_gcn.data import layout
from pyg_gcn.data.cells import Column, as_text
from pyg_gcn.errors import InputError, listing, reading, suggestion

_SAMPLE_BYTES = 1 << 20
_SAMPLE_LINES = 100
_CELLS_PER_CHUNK = 1 << 20  # Bounds the number of Python strings alive at once.
_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "whitespace": " ",
    "comma": ",",
    "semicolon": ";",
}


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
            table = _read_text(path, options, getattr(options, f"{prefix}delimiter"), names)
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
        repeats = frame[frame.iloc[:, 0] == frame.iloc[0, 0]]
        frame = frame.drop(index=repeats.index[(repeats == frame.iloc[0]).all(axis=1)])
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
    frame = frame.loc[filled.any(axis=1), filled.any(axis=0)]
    if frame.empty:
        raise InputError(f"{origin} is empty")
    return frame


def _read_sheet(path: Path, options: DataConfig, names: Collection[str]) -> Table:
    cells = pd.read_excel(io.BytesIO(read_bytes(path)), header=None, dtype=object, na_filter=False)
    frame = _trimmed(cells.apply(as_text).set_axis(cells.index + 1), path)
    if options.comments:
        frame = frame[~(frame.iloc[:, 0].str.match("[#%]") & (frame.iloc[:, 1:] == "").all(axis=1))]
    titles, _ = layout.first_table_row(frame.head(_SAMPLE_LINES).to_numpy().tolist(), names)
    notes = [f"{path.name}: skipped {titles} title rows"] if titles else []
    return Table(_trimmed(frame.iloc[titles:], path), str(path), options, notes=notes)


def _comment_pattern(lines: list[str]) -> str:
    """What starts a comment. Where names themselves start with #, a comment needs a space too."""
    tagged = sum(bool(re.match(r"[#%]\w\S*[,;\t ]", line)) for line in lines)
    inside = any(
        re.match(r"[^#%].*[,;\t ]#(?![0-9a-fA-F]{3,8}\b|N/A)[^\W\d]", line) for line in lines
    )
    return r"[#%]+(?:[ \t].*)?" if tagged and (inside or 2 * tagged > len(lines) > 4) else r"[#%].*"


def _sample(content: bytes) -> list[str]:
    end = content.find(b"\n", _SAMPLE_BYTES)
    return content[: None if end < 0 else end].decode("utf-8-sig").split("\n")


def _read_text(
    path: Path, options: DataConfig, delimiter: str | None, names: Collection[str]
) -> Table:
    content = (
        read_bytes(path).removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    )
    notes = []
    if "\0" in _sample(content)[0]:
        raise InputError(f"{path} is not UTF-8 text. Save it again as CSV with that encoding")
    if hint := re.match(rb'"?sep=(.)"?(?=\n)', content):  # Excel's own way to name the delimiter.
        delimiter, content = delimiter or hint[1].decode(), content[hint.end() :]
    if options.comments and (b"#" in content or b"%" in content):
        content, count = _without_comments(content)
        notes += [f"{path.name}: skipped {count} comment lines"] if count else []
    numbered = [(i, line) for i, line in enumerate(_sample(content)) if line.strip(' \t,;|"')][
        :_SAMPLE_LINES
    ]
    if not numbered:
        raise InputError(f"{path} is empty")
    delimiter = _DELIMITER_NAMES.get(delimiter or "", delimiter) or layout.find_delimiter(
        [line for _, line in numbered]
    )
    if len(delimiter) != 1:
        raise InputError(f"The delimiter {delimiter!r} should be one character, tab or space")
    titles, width = layout.first_table_row(
        [layout.split_cells(line, delimiter) for _, line in numbered], names
    )
    notes += [f"{path.name}: skipped the title {numbered[0][1].strip()[:50]!r}"] if titles else []

    stream, skipped = io.BytesIO(content), numbered[titles][0]
    for _ in range(skipped):
        stream.readline()
    try:
        with pd.read_csv(
            stream,
            sep=r"\s+" if delimiter == layout.WHITESPACE else delimiter,
            names=range(width),
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=delimiter != "\t",
            low_memory=False,
            chunksize=max(1000, _CELLS_PER_CHUNK // width),
        ) as chunks:
            frame = pd.concat(chunk.astype("str") for chunk in chunks)
    except pd.errors.ParserError as error:
        if not (ragged := re.search(r"in line (\d+), saw (\d+)", str(error))):
            raise
        raise InputError(
            f"{path}, row {int(ragged[1]) + skipped}: found {ragged[2]} cells where the table has "
            f"{width}. Put quotes around cells that hold the delimiter {delimiter!r}"
        ) from error
    frame = frame.apply(lambda column: column.str.strip()).set_axis(frame.index + skipped + 1)
    return Table(_trimmed(frame, path), str(path), options, delimiter, notes=notes)


def _without_comments(content: bytes) -> tuple[bytes, int]:
    """Empties whole-line comments, so that rows keep their numbers."""
    comment = _comment_pattern([line for line in _sample(content)[:2000] if line.strip()])
    count = 0

    def blank(match: re.Match[bytes]) -> bytes:
        nonlocal count
        count += bool(match[1])
        return b"\n" if match[1] else match[0]

    pattern = rf"\n[ ]*({comment})(?=\n|\Z)".encode()
    if b'"' in content and re.search(pattern, content):  # A quoted cell may span lines.
        pattern += rb'|[\n,;\t|]"(?:[^"]|"")*+"'
    return re.sub(pattern, blank, b"\n" + content)[1:], count
