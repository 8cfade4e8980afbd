"""Checks the ids that an edge table gave for signs that they are not ids."""

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Bools, Ints
from pyg_gcn.data.tables import lists
from pyg_gcn.data.tables.cells import GAPS
from pyg_gcn.data.tables.kinds import are_two_kinds, kind_in
from pyg_gcn.errors import InputError

_MIN_NUMBERS = 10
_MAX_GAP_WORDS = 3
_SAMPLE_IDS = 1000


def refuse_only_loops(pairs: Ints, origin: str) -> None:
    if pairs.shape[1] > 2 and np.array_equal(*pairs):
        raise InputError(
            f"{origin}: every edge would be a self loop. Name the two ends with data.endpoints"
        )


def refuse_two_kinds(ids: pd.Index, pairs: Ints, ends: list[str], origin: str) -> None:
    """User 7 and item 7 must not become one node."""
    if not are_two_kinds(*ends) or not len(shared := ids[np.intersect1d(*pairs)]):
        return
    first, second = map(kind_in, ends)
    raise InputError(
        f"{origin}: {ends[0]!r} and {ends[1]!r} name two kinds of thing, and {len(shared):,} ids, "
        f"such as {shared[0][:40]!r}, are in both. Set 'data.between=[{first},{second}]' to keep "
        f"them apart, or 'data.between=[{first},{first}]' if they are the same nodes"
    )


def check_ids(ids: pd.Index, pairs: Ints, origin: str, notes: list[str]) -> None:
    with_breaks = ids[ids.str.contains("\n", regex=False)]
    if len(swallowed := with_breaks[with_breaks.str.contains(r"[,;|\t]")]):
        raise InputError(
            f"{origin}: the id {swallowed[0][:60]!r} holds whole rows, between two stray quotes. "
            "Remove them"
        )
    sources, targets = (pd.Series(ids[side[:_SAMPLE_IDS]]) for side in pairs)
    if sources.str.fullmatch(r"[(\[][^)\]]*").all():
        raise InputError(
            f"{origin}: its ids, such as {ids[0]!r}, begin with a bracket. Remove them"
        )
    if len(several := _lists_of_ids(targets, ids)) > 1:
        raise InputError(
            f"{origin}: cells such as {several.iloc[0][:60]!r} list several nodes. Set "
            "data.layout=adjacency_list"
        )
    if twins := int(ids.str.lower().duplicated().sum()):
        notes.append(
            f"{twins:,} ids differ from another only in letter case, and stay separate nodes"
        )


def _lists_of_ids(cells: pd.Series, ids: pd.Index) -> pd.Series:
    cells = cells[cells.str.contains("[,;|]")].drop_duplicates()
    if cells.empty:
        return cells
    is_id = lists.tags(cells, lists.separator(cells)).isin(ids).groupby(level=0)
    return cells.iloc[is_id.sum().index[is_id.all() & (is_id.sum() > 1)]]


def stands_for_none(ids: pd.Index, options: DataConfig, origin: str) -> Bools:
    """Among numbered nodes, NULL is how a database says that a row has no other end."""
    is_word = ~np.asarray(ids.str.isdigit())
    is_none = np.zeros(len(ids), bool)
    if is_word.sum() > _MAX_GAP_WORDS or len(ids) - is_word.sum() < _MIN_NUMBERS:
        return is_none
    words = ids[is_word]
    if options.missing is not None:
        is_none[is_word] = words.str.lower().isin([word.lower() for word in options.missing])
    elif len(unclear := words[words.str.lower().isin(GAPS)]):
        raise InputError(
            f"{origin}: among numbered nodes, {unclear[0]!r} could be an id or mean none. Set "
            f"\"data.missing=['{unclear[0]}']\" to leave those edges out, or 'data.missing=[]'"
        )
    return is_none
