"""Joins a table to a list of ids by its key, and notices a wrong key."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.tables.cells import as_text, folded, plain_ids, without_zeros
from pyg_gcn.data.tables.names import MAX_KEY_COLUMNS
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing


@dataclass(frozen=True)
class Join:
    table: Table  # With a row for each id.
    ids: pd.Index
    rows: Ints  # Each wanted id's row, or -1.

    @property
    def num_absent(self) -> int:
        return int((self.rows < 0).sum())

    @property
    def unwanted_rows(self) -> Ints:
        is_unwanted = np.ones(len(self.ids), bool)
        is_unwanted[self.rows[self.rows >= 0]] = False
        return np.flatnonzero(is_unwanted)


def filled_text(table: Table, name: str, purpose: str = "") -> pd.Series:
    column = table.column(name, purpose)
    if (is_empty := column.text == "").any():
        column.fail(is_empty, "where an id should be. Fill it in or remove the row")
    return column.text


def filled_ids(table: Table, name: str, purpose: str = "") -> pd.Series:
    return plain_ids(filled_text(table, name, purpose))


def has_row_numbers(table: Table) -> bool:
    """Whether the first column is the one that pandas and R write under an empty name."""
    is_unnamed = table.names[0] == "0" and "1" not in table.names
    return table.has_header and (is_unnamed or table.names[0] in ("column 0", "Unnamed: 0"))


def with_key(table: Table, name: str | None, wanted: pd.Index) -> tuple[Table, str]:
    """The column of ids. A DataFrame's index becomes one, where no column holds ``wanted``."""
    if name is not None:
        return table, table.column(name, "data.id").name
    usual_names = ["id", "node", "node_id", "name"] if has_row_numbers(table) else ["id"]
    if found := next(filter(None, map(table.find, usual_names)), None):
        return table, found
    if table.own_index is not None and _is_keyed_by_index(table, table.own_index, wanted):
        frame = table.frame.assign(id=table.own_index.to_numpy())
        return replace(table, frame=frame), "id"
    return table, table.names[0]


def _is_keyed_by_index(table: Table, index: pd.Index, wanted: pd.Index) -> bool:
    def num_matched(ids: pd.Series) -> int:
        return int(wanted.isin(ids).sum()) if ids.is_unique else 0

    matched, possible = num_matched(as_text(index)), min(len(wanted), len(table))
    columns = (table.column(name).text for name in table.names[:MAX_KEY_COLUMNS])
    if index.equals(pd.RangeIndex(len(table))):  # Any DataFrame has that one, so it must fit well.
        is_fit = matched == len(wanted)
        return is_fit and all(2 * num_matched(ids) < possible for ids in columns)
    return 2 * matched >= possible and matched > num_matched(next(columns))


def keyed(table: Table, key: str, ids: pd.Series, notes: list[str]) -> tuple[Table, pd.Index]:
    """Drops exact repeats, and refuses an id that comes with different values."""
    if not ids.is_unique:
        is_repeated = ids.duplicated(keep=False).to_numpy()
        is_copy = np.zeros(len(ids), bool)
        is_copy[is_repeated] = table.frame[is_repeated].astype(str).duplicated()
        if (clashes := ids.duplicated().to_numpy() & ~is_copy).any():
            first = ids.index[ids == ids[clashes].iloc[0]][0]
            table.column(key).fail(clashes, f"which row {first} lists with other values. Keep one")
        notes.append(f"{Path(table.origin).name}: dropped {is_copy.sum():,} repeated rows")
        table, ids = replace(table, frame=table.frame[~is_copy]), ids[~is_copy]
    return replace(table, key=key), pd.Index(ids.array)


def join(
    wanted: pd.Index, table: Table, key: str, notes: list[str], ids: pd.Series | None = None
) -> Join:
    """``ids`` stand in for the key's own cells, where those need a prefix or trimming."""
    table, found = keyed(table, key, filled_ids(table, key) if ids is None else ids, notes)
    return Join(table, found, match(wanted, found, f"{table.origin}, column {key!r}", table))


def match(wanted: pd.Index, found: pd.Index, origin: str, table: Table | None = None) -> Ints:
    """Each wanted id's place among the found, or -1. ``table`` may hold a better key."""
    rows = found.get_indexer(wanted)
    matched, possible = int((rows >= 0).sum()), min(len(wanted), len(found))
    if matched < possible:  # A graph file keeps its ids as they were written.
        rows = found.get_indexer(plain_ids(wanted))
        matched = int((rows >= 0).sum())
    if matched == possible:
        return rows
    problem = (
        f"{origin}: only {matched:,} of its {len(found):,} ids match the graph's {len(wanted):,}"
    )
    missing, unwanted = wanted[rows < 0], found[wanted.get_indexer(found) < 0]
    for cause, simplify in (
        ("letter case or Unicode form", folded),
        ("leading zeros or a trailing .0", without_zeros),
    ):
        if (is_alike := simplify(missing).isin(simplify(unwanted))).any():
            raise InputError(
                f"{problem}. Some, such as {missing[is_alike][0]!r}, differ only in {cause}. "
                "Spell them alike"
            )
    if len(wanted) == len(found) == matched + 1 and _are_shifted(wanted, found):
        raise InputError(
            f"{problem}, as one counts from 0 and the other from 1. Number the nodes alike in both"
        )
    is_poor = 2 * matched < possible
    if table is not None and (is_poor or 10 * matched < 9 * len(found)):
        for name in table.names[:MAX_KEY_COLUMNS]:
            count = int(wanted.isin(table.column(name).text).sum())
            if count > max(matched, len(found) // 2):
                raise InputError(
                    f"{problem}, but {count:,} of column {name!r} do. Set data.id={name}"
                )
    if is_poor:
        raise InputError(
            f"{problem}. It has {listing(unwanted[:3])}, and the graph has {listing(missing[:3])}. "
            "Use the same ids in both, or name the key with data.id"
        )
    return rows


def _are_shifted(first: pd.Index, second: pd.Index) -> bool:
    numbers = set(as_text(np.arange(len(first) + 1)))
    return set(first) ^ set(second) == {"0", str(len(first))} and set(first) <= numbers
