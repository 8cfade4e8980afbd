"""Joins a table to a list of ids by its key, and notices a wrong key."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.tables.cells import folded
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing

MAX_KEY_CANDIDATES = 50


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


def filled_ids(table: Table, name: str, purpose: str = "") -> pd.Series:
    column = table.column(name, purpose)
    if (is_empty := column.text == "").any():
        column.fail(is_empty, "where an id should be. Fill it in or remove the row")
    return column.text


def has_row_numbers(table: Table) -> bool:
    """Whether the first column is the one that pandas and R write under an empty name."""
    return table.has_header and table.names[0] == "0" and "1" not in table.names


def key_column(table: Table, name: str | None) -> str:
    if name is not None:
        return table.column(name, "data.id").name
    usual_names = ["id", "node", "node_id", "name"] if has_row_numbers(table) else ["id"]
    return next(filter(None, map(table.find, usual_names)), table.names[0])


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
    if matched == possible:
        return rows
    problem = (
        f"{origin}: only {matched:,} of its {len(found):,} ids match the graph's {len(wanted):,}"
    )
    missing, unwanted = wanted[rows < 0], found[wanted.get_indexer(found) < 0]
    for cause, simplify in (
        ("letter case or Unicode form", folded),
        ("leading zeros or a trailing .0", _without_zeros),
    ):
        if (is_alike := simplify(missing).isin(simplify(unwanted))).any():
            raise InputError(
                f"{problem}. Some, such as {missing[is_alike][0]!r}, differ only in {cause}. "
                "Spell them alike"
            )
    is_poor = 2 * matched < possible
    if table is not None and (is_poor or 10 * matched < 9 * len(found)):
        for name in table.names[:MAX_KEY_CANDIDATES]:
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


def _without_zeros(ids: pd.Index) -> pd.Index:
    return ids.str.replace(r"^0+|\.0$", "", regex=True)
