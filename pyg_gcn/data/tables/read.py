"""Tables from text files, Parquet, xlsx and DataFrames."""

import gzip
import io
from collections.abc import Collection
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.tables import sniff
from pyg_gcn.data.tables.cells import Spelling, as_text
from pyg_gcn.data.tables.table import Table, is_position, with_vectors_spread
from pyg_gcn.data.tables.text import read_cells
from pyg_gcn.errors import InputError, listing, reading

TableLike: TypeAlias = str | Path | pd.DataFrame

_LAYOUTS = {None: "first sheet", " ": "split at spaces", "\t": "split at tabs"}


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    content = path.read_bytes()
    return gzip.decompress(content) if path.suffix.lower() == ".gz" else content


def read_table(
    source: TableLike,
    options: DataConfig,
    notes: list[str],
    names: Collection[str] = (),
    ids: Collection[str] = (),
    *,
    is_pairs: bool = False,
) -> Table:
    """Reads any table, and adds to ``notes`` what it guessed.

    ``names`` are columns that a header would hold, and ``ids`` cells that it would not. A table of
    pairs follows ``data.delimiter`` and ``data.header``, and any other their ``nodes_`` forms.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the DataFrame", options)
    path = Path(source)
    delimiter = options.delimiter if is_pairs else options.nodes_delimiter
    has_header = options.header if is_pairs else options.nodes_header
    names = [name for name in names if not is_position(name)]
    skipped: list[str] = []
    with reading(path, "a table"):
        content = read_bytes(path)
        if format_of(path) in (".parquet", ".pq"):
            return _from_frame(pd.read_parquet(io.BytesIO(content)), str(path), options)
        if format_of(path) in (".xlsx", ".xlsm"):
            frame, delimiter = _read_sheet(content, path, options, names, skipped), None
        else:
            frame, delimiter = read_cells(
                content, path, delimiter, names, skipped, comments=options.comments
            )
        del content
        frame = _trimmed(frame, path)

    if has_header is None:
        has_header = sniff.has_header(frame, names, ids, is_pairs=is_pairs)
    if has_header is None:
        key = "data.header" if is_pairs else "data.nodes_header"
        raise InputError(
            f"{path}, row {frame.index[0]}: cannot tell whether {listing(frame.iloc[0], 4)} are "
            f"column names or data. Set {key} to true or false"
        )
    if has_header:
        frame = _under_header(frame)
    else:
        frame = frame.set_axis([str(i) for i in range(frame.shape[1])], axis=1)

    layout = _LAYOUTS.get(delimiter, f"split at {delimiter!r}")
    notes += [f"{path.name}: {layout}, {'a' if has_header else 'no'} header", *skipped]
    spelling = Spelling(options.decimal, options.dayfirst, prefers_comma=delimiter == ";")
    return _checked(Table(frame, str(path), spelling, has_header))


def _under_header(frame: pd.DataFrame) -> pd.DataFrame:
    header, body = frame.iloc[0], frame.iloc[1:]
    # Files that were joined end to end repeat their header.
    repeats = body[body.iloc[:, 0] == header.iloc[0]]
    if len(repeats):
        body = body.drop(index=repeats.index[(repeats == header).all(axis=1)])
    return body.set_axis([name or str(i) for i, name in enumerate(header)], axis=1)


def _checked(table: Table) -> Table:
    if table.frame.empty:
        raise InputError(f"{table.origin} has no rows of data")
    if not table.frame.columns.is_unique:
        twice = table.frame.columns[table.frame.columns.duplicated()][0]
        raise InputError(f"{table.origin} has two columns named {twice!r}. Rename one")
    return table


def _from_frame(frame: pd.DataFrame, origin: str, options: DataConfig) -> Table:
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(drop=frame.index.name in frame.columns)
    frame = frame.rename(columns=lambda name: str(name).strip())
    # The first column and the usual names of ids may hold tuples that are not vectors.
    id_columns = {*frame.columns[:1], *(options.endpoints or []), "id", "source", "target"}
    if options.id:
        id_columns.add(options.id)
    frame = with_vectors_spread(frame, id_columns)
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1)).dropna(how="all")
    return _checked(Table(frame, origin, Spelling(options.decimal, options.dayfirst)))


def _trimmed(frame: pd.DataFrame, origin: Path) -> pd.DataFrame:
    """Without empty rows and columns."""
    filled = frame != ""
    if not filled.all(axis=None):
        frame = frame.loc[filled.any(axis=1), filled.any(axis=0)]
    if frame.empty:
        raise InputError(f"{origin} is empty")
    return frame


def _read_sheet(
    content: bytes, path: Path, options: DataConfig, names: Collection[str], notes: list[str]
) -> pd.DataFrame:
    cells = pd.read_excel(io.BytesIO(content), header=None, dtype=object, na_filter=False)
    frame = _trimmed(cells.apply(as_text).set_axis(cells.index + 1), path)
    if options.comments:
        is_comment = frame.iloc[:, 0].str.match("[#%]") & (frame.iloc[:, 1:] == "").all(axis=1)
        frame = frame[~is_comment]
    titles, _ = sniff.first_table_row(frame.head(sniff.SAMPLE_ROWS).to_numpy().tolist(), names)
    if titles:
        notes.append(f"{path.name}: skipped {titles} title rows")
    return frame.iloc[titles:]
