"""A column that says which part of the split each row is in."""

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.split.split import PART_NAMES, Part
from pyg_gcn.errors import InputError, listing

_SPELLINGS = {
    "training": "train",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "testing": "test",
}


def _words(cells: pd.Series) -> pd.Series:
    return cells.str.lower().replace(_SPELLINGS)


def parts_in(cells: pd.Series) -> Ints:
    """A :class:`Part` for each cell."""
    parts = pd.Index(PART_NAMES).get_indexer(_words(cells))
    return np.where(parts < 0, Part.UNUSED, parts)


def read_parts(cells: pd.Series, name: str, notes: list[str]) -> Ints:
    """The same, for a column to train by."""
    words = _words(cells)
    if not (words == "train").any():
        raise InputError(
            f"split.column: no row of {name!r} says train. It holds {listing(words.unique())}"
        )
    if len(other := words[~words.isin([*PART_NAMES, ""])]):
        notes.append(
            f"{len(other):,} rows are neither trained on nor scored, as their {name!r} is "
            f"{listing(other.unique(), 3)}"
        )
    return parts_in(cells)
