"""Tables whose cells have types already: DataFrames and Parquet."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.tables.spelling import Spelling
from pyg_gcn.data.tables.table import Table, with_vectors_spread

# With a gap in the column, pandas would make floats of these, and round those past 2^53.
_LONG_INTEGERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_parquet(source: Path | pa.BufferReader) -> pd.DataFrame:
    """A file's content, or a folder of parts."""
    table = pyarrow.parquet.read_table(source)
    has_gaps = any(column.null_count for column in table.columns if column.type in _LONG_INTEGERS)
    return table.to_pandas(types_mapper=_LONG_INTEGERS.get if has_gaps else None)


def from_frame(frame: pd.DataFrame, origin: str, options: DataConfig) -> Table:
    has_named_index = frame.index.name is not None or frame.index.dtype.kind not in "iu"
    if has_named_index:
        is_taken = frame.index.names == [None] and "index" in frame.columns
        frame = frame.reset_index(
            drop=frame.index.name in frame.columns, names=["index 0"] if is_taken else None
        )
    is_filled = frame.notna().any(axis=1).to_numpy()
    index = None if has_named_index else frame.index[is_filled]
    frame = frame.rename(columns=lambda name: str(name).strip())
    # The first column and the usual names of ids may hold tuples that are not vectors.
    id_columns = {*frame.columns[:1], *(options.endpoints or []), "id", "source", "target"}
    if options.id:
        id_columns.add(options.id)
    frame = with_vectors_spread(frame, id_columns).set_axis(pd.RangeIndex(1, len(frame) + 1))
    if not is_filled.all():
        frame = frame[is_filled]
    return Table(frame, origin, Spelling.of(options), own_index=index)
