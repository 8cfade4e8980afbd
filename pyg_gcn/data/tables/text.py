"""Cuts delimited text into cells."""

import contextlib
import io
import itertools
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from pyg_gcn.data.tables import sniff
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.errors import InputError

_SAMPLE_BYTES = 1 << 20
_CELLS_PER_CHUNK = 1 << 20  # Bounds the number of Python strings alive at once.
_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "whitespace": " ",
    "comma": ",",
    "semicolon": ";",
}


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


def read_cells(
    content: bytes,
    path: Path,
    delimiter: str | None,
    names: Collection[str],
    notes: list[str],
    *,
    comments: bool,
) -> tuple[pd.DataFrame, str]:
    """The cells under any titles, by row number, and the delimiter."""
    content = content.removeprefix(b"\xef\xbb\xbf")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if "\0" in _sample(content)[0]:
        raise InputError(f"{path} is not UTF-8 text. Save it again as CSV with that encoding")
    if hint := re.match(rb'"?sep=(.)"?(?=\n)', content):  # Excel's own way to name the delimiter.
        delimiter, content = delimiter or hint[1].decode(), content[hint.end() :]
    if comments and (b"#" in content or b"%" in content):
        content, count = _without_comments(content)
        if count:
            notes.append(f"{path.name}: skipped {count} comment lines")

    filled = ((i, line) for i, line in enumerate(_sample(content)) if line.strip(' \t,;|"'))
    numbered = list(itertools.islice(filled, sniff.SAMPLE_ROWS))
    if not numbered:
        raise InputError(f"{path} is empty")
    lines = [line for _, line in numbered]
    if delimiter:
        delimiter = _DELIMITER_NAMES.get(delimiter, delimiter)
    else:
        delimiter = sniff.find_delimiter(lines)
    if len(delimiter) != 1:
        raise InputError(f"The delimiter {delimiter!r} should be one character, tab or space")
    rows = [sniff.split_cells(line, delimiter) for line in lines]
    titles, width = sniff.first_table_row(rows, names)
    if titles:
        notes.append(f"{path.name}: skipped the title {lines[0].strip()[:50]!r}")

    stream, skipped = io.BytesIO(content), numbered[titles][0]
    for _ in range(skipped):
        stream.readline()
    try:
        frame = _parse(stream, content, delimiter, width)
    except pd.errors.ParserError as error:
        if not (ragged := re.search(r"in line (\d+), saw (\d+)", str(error))):
            raise
        raise InputError(
            f"{path}, row {int(ragged[1]) + skipped}: found {ragged[2]} cells where the table has "
            f"{width}. Put quotes around cells that hold the delimiter {delimiter!r}"
        ) from error
    frame = frame.apply(lambda column: column.str.strip()).set_axis(frame.index + skipped + 1)
    return frame, delimiter


def _parse(stream: io.BytesIO, content: bytes, delimiter: str, width: int) -> pd.DataFrame:
    """Every cell as text, and a row for each line."""
    start, names = stream.tell(), [str(i) for i in range(width)]
    # Arrow is ten times faster, but takes neither short rows nor padding between cells.
    padding = [b"\t", b"  ", b"\n "] if delimiter == sniff.WHITESPACE else []
    has_loose_quotes = b'"' in content and (b' "' in content or content.count(b'"') % 2)
    if not has_loose_quotes and not any(mark in content for mark in padding):
        with contextlib.suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(content)[start:]),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            ).to_pandas(types_mapper=lambda _: TEXT)
    with pd.read_csv(
        stream,
        sep=r"\s+" if delimiter == sniff.WHITESPACE else delimiter,
        names=names,
        header=None,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=delimiter != "\t",
        low_memory=False,
        chunksize=max(1000, _CELLS_PER_CHUNK // width),
    ) as chunks:
        return pd.concat(chunk.astype(TEXT) for chunk in chunks)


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
