"""Cuts delimited text into cells."""

import contextlib
import io
import itertools
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pyg_gcn.data.tables import comments, sniff
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.data.tables.grid import Grid
from pyg_gcn.data.tables.layout import Layout
from pyg_gcn.errors import FORMATS, InputError

_SAMPLE_BYTES = 1 << 18
_MIN_SAMPLE_LINES = 4
_CELLS_PER_CHUNK = 1 << 20  # Bounds the number of Python strings alive at once.
_BLOCK_BYTES_PER_COLUMN = 1 << 14
_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "whitespace": " ",
    "comma": ",",
    "semicolon": ";",
}
_NOT_A_TABLE = re.compile(r'\s*(<\?xml|<!doctype|<rdf:|@prefix |%PDF|[{\[]\s*[{\["\n])', re.I)


def named_delimiter(name: str) -> str:
    delimiter = _DELIMITER_NAMES.get(name.lower(), name)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise InputError(f"The delimiter {name!r} should be one character, tab or space")
    return delimiter


def _sample(content: bytes) -> str:
    end = content.find(b"\n", _SAMPLE_BYTES)
    while 0 <= end < 8 * _SAMPLE_BYTES and content.count(b"\n", 0, end) < _MIN_SAMPLE_LINES:
        end = content.find(b"\n", end + 1)
    return content[: None if end < 0 else end].decode()


def read_grid(content: bytes, path: Path, layout: Layout, notes: list[str]) -> tuple[Grid, Layout]:
    """The cells under any titles, and the layout with what has been found out."""
    if _NOT_A_TABLE.match(_sample(content)):
        raise InputError(f"{path} is not a table. If it is a graph, give it its suffix. {FORMATS}")
    if hint := re.match(rb'"?sep=([ -~\t])"?(?=\n)', content):  # Excel's way to name the delimiter.
        layout = replace(layout, delimiter=layout.delimiter or hint[1].decode())
        content = content[hint.end() :]
    original, num_comments = _sample(content), 0
    has_marks = layout.comments and comments.has_marks(content)
    unmarked = comments.blanked(original.encode())[0].decode() if has_marks else original
    if not unmarked.strip():  # Every id may start with a mark.
        unmarked = re.sub(r"(?m)^[#%]+[ \t].*", "", original)
    delimiter = _delimiter(unmarked, path, layout)
    layout = replace(layout, delimiter=delimiter)
    if has_marks and (rows := sniff.sample_rows(unmarked, delimiter)):
        spared = comments.row_pattern(delimiter, sniff.table_width(rows))
        content, num_comments = comments.blanked(content, spared)

    records = list(itertools.islice(sniff.records(_sample(content), delimiter), sniff.SAMPLE_ROWS))
    if not records:
        raise InputError(f"{path} is empty")
    rows = [row for _, row in records]
    titles = sniff.count_titles(rows, layout.clues)
    if titles:
        notes.append(f"{path.name}: skipped {titles} title rows, from {rows[0][0][:50]!r}")
    above, width = records[titles][0], max(sniff.table_width(rows), len(rows[titles]))
    layout = replace(layout, has_short_header=len(rows[titles]) == width - 1)
    grid = _cells(content, path, delimiter, above, width).trimmed()
    if has_marks and len(grid):
        if comments.has_marks(content) and not comments.has_quoted_mark(content):
            grid, count = comments.without_commented_rows(grid, path, layout.clues, layout.header)
            num_comments += count
        if layout.header is None and len(grid) and len(grid.columns) == width:
            lines = original.split("\n")[:above]
            names = comments.header_in_comment(lines, delimiter, rows[titles:], layout.clues)
            layout = replace(layout, names=names)
    if num_comments:
        notes.append(f"{path.name}: skipped {num_comments} comment lines")
    return grid, layout


def _delimiter(sample: str, path: Path, layout: Layout) -> str:
    if layout.delimiter:
        return named_delimiter(layout.delimiter)
    found = sniff.find_delimiters(sample)
    if len(found) > 1:
        key = layout.key("delimiter")
        raise InputError(f"{path} could be split at {found[0]!r} or at {found[1]!r}. Set {key}")
    return found[0]


def _cells(content: bytes, path: Path, delimiter: str, above: int, width: int) -> Grid:
    """Every cell as stripped text, and a row for each line."""
    stream = io.BytesIO(content)
    for _ in range(above):
        stream.readline()
    start = stream.tell()
    try:
        grid = _quickly(content, start, delimiter, width) or _slowly(stream, delimiter, width)
    except pd.errors.ParserError as error:
        _check_quotes(content, start, path, delimiter)
        if not (ragged := re.search(r"in line (\d+), saw (\d+)", str(error))):
            raise
        raise InputError(
            f"{path}, row {int(ragged[1]) + above}: found {ragged[2]} cells where the table has "
            f"{width}. Put quotes around cells that hold the delimiter {delimiter!r}, or, if a row "
            "lists a node's neighbours, set data.layout=adjacency_list"
        ) from error
    if b'"' in content and len(grid) <= content.count(b"\n", start, len(content) - 1):
        _check_quotes(content, start, path, delimiter)
    columns = grid.columns
    if not content.isascii() or any(s in content for s in {b" ", b"\t"} - {delimiter.encode()}):
        columns = list(map(pc.utf8_trim_whitespace, columns))
    return Grid(columns, pd.RangeIndex(above + 1, above + 1 + len(grid)))


def _check_quotes(content: bytes, start: int, path: Path, delimiter: str) -> None:
    """Parsers let a quote that was never closed run on to the next, over all rows between."""
    marks = rb" \t" if delimiter == sniff.WHITESPACE else re.escape(delimiter.encode())
    cell = re.compile(rb'(?<![^%s\n]) *"(?:[^"]|"")*+("(?= *(?:[%s\n]|\Z)))?' % (marks, marks))
    for found in cell.finditer(content, start):
        if not found[1] and (b"\n" in found[0] or found.end() == len(content)):
            row = 1 + content.count(b"\n", 0, found.start())
            raise InputError(
                f"{path}, row {row}: a quote opens a cell and does not close it. Remove it, or "
                "double it and put the whole cell in quotes"
            )


def _quickly(content: bytes, start: int, delimiter: str, width: int) -> Grid | None:
    """Arrow is ten times faster than pandas, but takes neither short rows nor padding."""
    padding = [b"\t", b"  ", b"\n "] if delimiter == sniff.WHITESPACE else []
    has_quotes = b'"' in content
    has_loose_quotes = has_quotes and (b' "' in content or content.count(b'"') % 2)
    if has_loose_quotes or any(mark in content for mark in padding):
        return None
    if padding and content.startswith(b" ", start):
        return None
    names = [str(i) for i in range(width)]
    block_size = min(max(1 << 20, width * _BLOCK_BYTES_PER_COLUMN), 1 << 30)
    with contextlib.suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
        return Grid(table.columns, pd.RangeIndex(len(table)))
    return None


def _slowly(stream: io.BytesIO, delimiter: str, width: int) -> Grid:
    with pd.read_csv(
        stream,
        sep=r"\s+" if delimiter == sniff.WHITESPACE else delimiter,
        names=[str(i) for i in range(width)],
        header=None,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=delimiter != "\t",
        low_memory=False,
        chunksize=max(1000, _CELLS_PER_CHUNK // width),
    ) as chunks:
        return Grid.of(pd.concat(chunk.astype(TEXT) for chunk in chunks))
