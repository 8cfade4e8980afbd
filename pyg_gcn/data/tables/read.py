"""Tables from text files, Parquet, xlsx and DataFrames."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.tables import sheet, sniff, text
from pyg_gcn.data.tables.content import format_of, read_bytes, read_utf8
from pyg_gcn.data.tables.frames import from_frame, read_parquet
from pyg_gcn.data.tables.grid import Grid
from pyg_gcn.data.tables.layout import Layout
from pyg_gcn.data.tables.names import MAX_KEY_COLUMNS, is_position, simplified
from pyg_gcn.data.tables.spelling import Spelling
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing, reading

type TableLike = str | Path | pd.DataFrame

_SPLITS = {None: "a sheet", " ": "split at spaces", "\t": "split at tabs"}
_USUAL_NAMES = {"id", "graph", "smiles"}


def clues_from(names: Collection[str], ids: Collection[str] = ()) -> sniff.Clues:
    """For a table with a row per id, of which a job may ask for these columns."""
    names = [name for name in names if not is_position(name)]
    return sniff.Clues(names, ids, needs_names=bool(set(names) - _USUAL_NAMES))


def read_side_table(
    source: TableLike,
    options: DataConfig,
    notes: list[str],
    names: Collection[str],
    ids: Collection[str] = (),
) -> Table:
    """A table other than ``data.source``. A header may hold ``names``, and holds no ``ids``."""
    layout = Layout.of_side_table(options, clues_from(names, ids))
    return read_table(source, options, layout, notes)


def read_table(source: TableLike, options: DataConfig, layout: Layout, notes: list[str]) -> Table:
    """Reads any table, and adds to ``notes`` what it found out."""
    if isinstance(source, pd.DataFrame):
        return _checked(from_frame(source, "the DataFrame", options))
    path = Path(source)
    skipped: list[str] = []
    with reading(path, "a table"):
        if format_of(path) in (".parquet", ".pq"):
            frame = read_parquet(path if path.is_dir() else pa.BufferReader(read_bytes(path)))
            return _checked(from_frame(frame, str(path), options))
        if format_of(path) in (".xlsx", ".xlsm"):
            grid, delimiter = sheet.read_grid(read_bytes(path), path, layout, skipped), None
        else:
            grid, layout = text.read_grid(read_utf8(path, options.encoding), path, layout, skipped)
            delimiter = layout.delimiter
    if not len(grid):
        raise InputError(f"{path} is empty")

    if len(grid) > 1 and all(re.fullmatch(":?--+:?", cell) for cell in grid.row(1)):
        grid = grid.without_rows(np.array([1]))  # The rule under a header.
    header = layout.names
    if header is None and _has_header(grid, path, layout):
        header, grid = grid.row(0), grid.from_row(1)
        grid = grid.without_rows(grid.rows_equal_to(header))  # Of files joined end to end.
        if layout.has_short_header and header[0] and not header[-1] and len(grid):
            header = _aligned(header, grid, path)
    if not len(grid):
        raise InputError(f"{path} has no rows of data")
    names = _names(header or [""] * len(grid.columns), path, is_pairs=layout.clues.is_pairs)
    split = _SPLITS.get(delimiter, f"split at {delimiter!r}")
    notes += [f"{path.name}: {split}, {'a' if header else 'no'} header", *skipped]
    spelling = Spelling.of(options, prefers_comma=delimiter == ";")
    return Table(grid.frame(names, spelling), str(path), spelling, has_header=header is not None)


def _has_header(grid: Grid, path: Path, layout: Layout) -> bool:
    if layout.header is not None:
        return layout.header
    first, body = grid.row(0), grid.from_row(1)

    def recurs() -> bool:
        """An id may come back in any of the first columns, and other cells in their own."""
        near = range(min(len(first), 4)) if layout.clues.is_pairs else range(0)
        return any(
            body.holds(column, cell)
            for position, cell in enumerate(first[:MAX_KEY_COLUMNS])
            for column in (near if position in near else [position])
            if cell
        )

    below = body.sample(0, 2 * sniff.SAMPLE_ROWS)
    if layout.clues.is_pairs and sniff.may_be_counts(first, below, len(body)):
        raise InputError(
            f"{path}, row {grid.numbers[0]}: {first[0]} and {first[1]} could be an edge, or "
            "count nodes, edges or columns. Set data.header to false, or to true to skip them"
        )
    found = sniff.has_header(first, below, layout.clues, recurs)
    if found is None:
        raise InputError(
            f"{path}, row {grid.numbers[0]}: cannot tell whether {listing(first, 4)} are column "
            f"names or data. Set {layout.key('header')} to true or false"
        )
    return found


def _aligned(header: sniff.Row, body: Grid, path: Path) -> sniff.Row:
    """A header that is one name short. R leaves out that of the row names, which come first."""
    first = body.text(0)
    cells = first.iloc[: len(header)].tolist()
    counts = [[str(start + i) for i in range(len(cells))] for start in (0, 1)]
    has_id = simplified(header[0]) == "id"
    if cells == list(header[:-1]) or (cells in counts and not has_id):
        return ["", *header[:-1]]
    if has_id or not first.is_unique:
        return header
    raise InputError(
        f"{path}: its header has one name fewer than its rows have cells. Name the first or the "
        "last column, or remove the header and set data.header=false"
    )


def _names(header: sniff.Row, path: Path, *, is_pairs: bool) -> list[str]:
    """A column without a name gets its position."""
    taken = set(header)
    names = []
    for position, name in enumerate(header):
        names.append(name or (f"column {position}" if str(position) in taken else str(position)))
    if is_pairs and names[1:2] == names[:1]:  # As in `node_id node_id`.
        names[1] += " 2"
    _check_unique(pd.Index(names), str(path))
    return names


def _check_unique(names: pd.Index, origin: str) -> None:
    if not names.is_unique:
        raise InputError(
            f"{origin} has two columns named {names[names.duplicated()][0]!r}. Rename one"
        )


def _checked(table: Table) -> Table:
    if table.frame.empty:
        raise InputError(f"{table.origin} has no rows of data")
    _check_unique(table.frame.columns, table.origin)
    return table
