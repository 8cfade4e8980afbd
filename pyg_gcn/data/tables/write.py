"""Writes a table as CSV, TSV or Parquet."""

from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from pyg_gcn.data.tables.cells import TEXT, as_text

FORMATS = (".csv", ".tsv", ".parquet")
_FORMULA = r"(?:[\t\r]|\s*[=+\-@])"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_ROWS_PER_CHUNK = 1 << 16


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Parquet is exact. In CSV, text that a spreadsheet would run gets a leading apostrophe."""
    is_parquet = path.suffix.lower() == ".parquet"
    frame = _typed(table, for_spreadsheets=not is_parquet)
    chunks = (
        pa.Table.from_pandas(frame.iloc[start : start + _ROWS_PER_CHUNK], preserve_index=False)
        for start in range(0, max(1, len(frame)), _ROWS_PER_CHUNK)
    )
    first = next(chunks)
    with path.open("wb") as file:
        if is_parquet:
            writer = pyarrow.parquet.ParquetWriter(
                file, first.schema, use_dictionary=False, compression="none", write_statistics=False
            )
        else:
            delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
            writer = _csv_writer(frame, first.schema, file, delimiter)
        with writer:
            writer.write_table(first)
            for chunk in chunks:
                writer.write_table(chunk)


def _typed(table: pd.DataFrame, *, for_spreadsheets: bool) -> pd.DataFrame:
    """Every column as numbers or text, and ids always as text."""
    columns = dict(table.items())
    if table.index.name:
        columns = {"id": table.index.to_series()} | columns
    id_columns = ("source", "target") if "source" in columns else ("id",)
    typed = {}
    for name, cells in columns.items():
        if name in id_columns:
            cells = as_text(cells)
        if cells.dtype.kind not in "iuf":
            cells = cells.astype(TEXT)
            if for_spreadsheets:
                cells = _without_formulas(cells)
        typed[name] = cells.array
    return pd.DataFrame(typed, copy=False)


def _without_formulas(cells: pd.Series) -> pd.Series:
    distinct = pd.Series(cells.dropna().unique())
    formulas = distinct[distinct.str.match(_FORMULA)]
    formulas = formulas[~formulas.str.fullmatch(_NUMBER)]
    return cells.mask(cells.isin(formulas), "'" + cells) if len(formulas) else cells


def unescaped(cells: pd.Series) -> pd.Series:
    """Without the apostrophe that a CSV file of ours puts before a formula."""
    return cells.mask(cells.str.match(f"'{_FORMULA}"), cells.str[1:])


def _csv_writer(
    frame: pd.DataFrame, schema: pa.Schema, file: BinaryIO, delimiter: str
) -> pyarrow.csv.CSVWriter:
    texts = [frame.columns, *(cells for _, cells in frame.items() if cells.dtype.kind not in "iuf")]
    # Arrow quotes all text or none, and before version 22 it always quotes a header.
    needs_quotes = any(text.str.contains('[",;\t\r\n]').any() for text in texts)
    if not needs_quotes:
        file.write(f"{delimiter.join(frame.columns)}\n".encode())
    options = pyarrow.csv.WriteOptions(
        delimiter=delimiter,
        quoting_style="needed" if needs_quotes else "none",
        include_header=needs_quotes,
    )
    return pyarrow.csv.CSVWriter(file, schema, write_options=options)
