"""Writes tables of predictions."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from pyg_gcn.data.tables.cells import as_text
from pyg_gcn.errors import InputError, reading
from pyg_gcn.run.folder import PREDICTIONS

_FORMULA = r"[\t\r]|\s*[=+\-@]"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_ROWS_PER_CHUNK = 1 << 16


def _as_text_for_spreadsheets(cells: pd.Series) -> pd.Series:
    is_formula = cells.str.match(_FORMULA, na=False) & ~cells.str.fullmatch(_NUMBER, na=False)
    return cells.mask(is_formula, "'" + cells) if is_formula.any() else cells


def check_format(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"Cannot write {path}: end its name in .csv, .tsv or .parquet")


def check_destination(path: Path, run: Path) -> None:
    """Lets new predictions replace earlier ones, but not a run's own or any other file."""
    check_format(path)
    if not path.is_file():
        return
    with reading(path, "earlier predictions"):
        if path.suffix.lower() == ".parquet":
            names = pyarrow.parquet.read_schema(path).names
        else:
            with path.open(errors="replace") as file:
                names = re.findall(r"\w+", file.readline(200))
    is_ours = names[:3] in ([], ["id", "prediction", "confidence"], ["source", "target", "score"])
    if not is_ours or path.resolve() == (run / PREDICTIONS).resolve():
        raise InputError(f"{path} exists, and would be lost. Choose another name, or pass --force")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Parquet is exact. In CSV, text that a spreadsheet would run gets a leading apostrophe."""
    check_format(path)
    suffix, columns = path.suffix.lower(), {}
    for name, values in ([("id", table.index.to_series())] if table.index.name else []) + list(
        table.items()
    ):
        if name in ("id", "source") or (name == "target" and "source" in table):
            values = as_text(values)
        if values.dtype.kind not in "iuf":
            values = values.astype("str")
            values = values if suffix == ".parquet" else _as_text_for_spreadsheets(values)
        columns[name] = values.array
    frame = pd.DataFrame(columns, copy=False)
    chunks = (
        pa.Table.from_pandas(frame.iloc[start : start + _ROWS_PER_CHUNK], preserve_index=False)
        for start in np.arange(0, max(1, len(frame)), _ROWS_PER_CHUNK)
    )
    first = next(chunks)
    if suffix == ".parquet":
        writer = pyarrow.parquet.ParquetWriter(
            path, first.schema, use_dictionary=False, compression="none"
        )
    else:
        delimiter = "\t" if suffix == ".tsv" else ","
        text = [frame[name] for name in frame if frame[name].dtype.kind not in "iuf"]
        # Arrow quotes all text or none.
        is_plain = not any(
            cells.str.contains('[",;\t\r\n]').any() for cells in [frame.columns, *text]
        )
        quoting = "none" if is_plain else "needed"
        options = pyarrow.csv.WriteOptions(
            delimiter=delimiter, quoting_style=quoting, quoting_header=quoting
        )
        writer = pyarrow.csv.CSVWriter(path, first.schema, write_options=options)
    with writer:
        writer.write_table(first)
        for chunk in chunks:
            writer.write_table(chunk)
