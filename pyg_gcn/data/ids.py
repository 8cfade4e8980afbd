"""Ids as text, their order, and the hashes by which a saved model recognises them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Array, Hashes, Ints, object_array
from pyg_gcn.data.tables.cells import as_text, folded, without_zeros
from pyg_gcn.errors import InputError


def numbered_ids(count: int) -> pd.Index:
    return pd.Index(as_text(np.arange(count)))


def text_ids(keys: Sequence[Hashable] | Array, origin: str) -> pd.Index:
    if isinstance(keys, np.ndarray) and keys.dtype.kind == "i":
        return pd.Index(as_text(keys))
    ids = pd.Index(as_text(pd.Series(object_array(list(keys)), dtype=object)))
    if not ids.is_unique:
        twice = ids[ids.duplicated()][0]
        raise InputError(
            f"{origin} has two different nodes that are both written {twice!r}. Rename one"
        )
    return ids


def id_numbers(ids: pd.Index) -> Ints | None:
    """The ids as integers, if that is all that they are."""
    if not (ids.str.isdigit().all() and ids.str.fullmatch(r"(?:0|[1-9][0-9]{0,17})").all()):
        return None
    return ids.astype("int64[pyarrow]").to_numpy(np.int64)


def integer_keys(ids: pd.Index, *sources: pd.Series | pd.Index) -> Array | None:
    """The ids as integers, where the columns that they came from hold numbers and not text."""
    if not all(source.dtype.kind in "iuf" for source in sources):
        return None
    if not ids.str.fullmatch(r"(?:0|-?[1-9][0-9]*)").all():
        return None
    try:
        return ids.astype("int64[pyarrow]").to_numpy(np.int64)
    except ValueError:
        return object_array([int(id_) for id_ in ids])


def id_order(ids: pd.Index) -> Ints:
    """The order of the ids themselves, with 9 before 10, so that no file's row order matters."""
    numbers = id_numbers(ids)
    return ids.argsort() if numbers is None else np.argsort(numbers, kind="stable")


def hash_text(text: pd.Index) -> Hashes:
    """SipHash, which cannot be run backwards. Saved models depend on these exact numbers."""
    return pd.util.hash_array(text.to_numpy(object), categorize=False)


def look_up(keys: Hashes, values: Ints, wanted: Hashes, default: int) -> Ints:
    """For each wanted hash, the lowest value stored under it."""
    stored = pd.Series(values, keys)
    if not stored.index.is_unique:
        stored = stored.groupby(level=0).min()
    return stored.reindex(wanted, fill_value=default).to_numpy(copy=True)


@dataclass(frozen=True, eq=False)
class IdHashes:
    exact: Hashes
    loose: Hashes  # The same for all spellings of an id, such as 7, 07 and 7.0, or Ann and ann.

    @classmethod
    def of(cls, ids: pd.Index) -> IdHashes:
        exact = hash_text(ids)
        loose = exact.copy()
        # Most ids are in their plainest spelling already.
        unusual = np.flatnonzero(ids.str.contains(r"[^ -@\[-~]|^0|\.0+$"))
        loose[unusual] = hash_text(without_zeros(folded(ids[unusual])))
        return cls(exact, loose)

    @classmethod
    def from_rows(cls, rows: Hashes) -> IdHashes:
        return cls(rows[0], rows[-1])

    def as_rows(self) -> Hashes:
        """One row where both kinds are the same, and otherwise two."""
        if np.array_equal(self.exact, self.loose):
            return self.exact[None]
        return np.stack([self.exact, self.loose])

    def __len__(self) -> int:
        return len(self.exact)

    def positions_of(self, other: IdHashes) -> Ints:
        """Each of the other ids' position here, or -1. A respelled id keeps its position."""
        if np.array_equal(self.exact, other.exact):
            return np.arange(len(self))
        positions = look_up(self.exact, np.arange(len(self)), other.exact, -1)
        vacant = np.setdiff1d(np.arange(len(self)), positions)
        is_new = positions < 0
        positions[is_new] = look_up(self.loose[vacant], vacant, other.loose[is_new], -1)
        return positions

    def of_pairs(self, pairs: Ints, *, are_ordered: bool = False) -> Hashes:
        """A hash for each pair of positions."""
        first, second = self.loose[pairs]
        if are_ordered:
            return pd.util.hash_array(first) + second
        return pd.util.hash_array(np.minimum(first, second)) + np.maximum(first, second)
