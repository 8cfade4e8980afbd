"""Cells that hold several things: numbers, tags or words."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyg_gcn.data.arrays import Bools
from pyg_gcn.data.tables.cells import TEXT, as_text

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_BETWEEN_NUMBERS = r"[,;|\s]+"
_BRACKETED = r"(?s)(?:\[.*\]|\{[^:]*\})"
_MIN_TEXTS = 50
_MIN_WORDS_PER_TEXT = 1.5
_MAX_WORDS_PER_TAG = 4
_MIN_SHARE_OF_LISTS = 0.2


def _unbracketed(cells: pd.Series) -> pd.Series:
    cells = cells.str.replace("' '", "', '", regex=False)  # As NumPy prints an array.
    return cells.str.replace(r"^[\[({]\s*|\s*[\])}]$", "", regex=True)


def holds_numbers(words: pd.Series) -> Bools:
    pattern = rf"{_NUMBER}(?:{_BETWEEN_NUMBERS}{_NUMBER})*"
    return _unbracketed(words).str.fullmatch(pattern).to_numpy(bool)


def lengths(words: pd.Series) -> pd.Series:
    """Of words that hold numbers."""
    return 1 + _unbracketed(words).str.count(_BETWEEN_NUMBERS)


def vectors(words: pd.Series) -> np.ndarray:
    """Of words that each hold as many numbers."""
    numbers = _unbracketed(words).str.replace(_BETWEEN_NUMBERS, " ", regex=True)
    return np.array([word.split() for word in numbers], np.float64)


def are_vectors(words: pd.Series) -> bool:
    if words.str.contains("|", regex=False).any() or not holds_numbers(words).all():
        return False
    counts = lengths(words)
    return bool(counts.min() == counts.max() > 1)


def separator(words: pd.Series, usual: str | None = None) -> str:
    """What stands between tags."""
    bare = _unbracketed(words)
    for mark in filter(None, [usual, *"|;,"]):
        if bare.str.contains(mark, regex=False).any():
            return mark
    is_spaced = words.str.contains(" ").any() and holds_numbers(words).all()
    return " " if is_spaced else usual or "|"


def tags(cells: pd.Series, mark: str) -> pd.Series:
    """A row for each tag, under its cell's position."""
    split = _unbracketed(cells).reset_index(drop=True).str.split(f"[{mark}]", regex=True)
    parts = as_text(split.explode()).str.replace(r"^['\"](.*)['\"]$", r"\1", regex=True)
    return parts[parts != ""]


def are_tags(words: pd.Series) -> bool:
    """Whether cells are lists whose parts come back in other cells."""
    mark = separator(words)
    has_mark = _unbracketed(words).str.contains(mark, regex=False)
    if not has_mark.any():
        return False
    if words.str.fullmatch(_BRACKETED).all():
        return True
    if mark in ", ":  # Names and prose have these too, and so has one of the numbers 1,5 and 2.
        return bool(holds_numbers(words).all() and lengths(words).max() > 2)
    if len(words) > _MIN_TEXTS and has_mark.mean() < _MIN_SHARE_OF_LISTS:  # As in a few titles.
        return False
    parts = tags(words, mark)
    is_brief = 1 + parts.str.count(" ").mean() < _MAX_WORDS_PER_TAG
    return bool(is_brief and (mark == "|" or parts.duplicated().any()))


def _spaced(cells: pd.Series) -> pa.Array:
    """Chinese has no spaces, and each of its characters is nearly a word."""
    texts = pa.array(cells.tolist(), pa.large_string())
    return pc.replace_substring_regex(texts, r"(\p{Han})", r" \1 ")


def are_texts(words: pd.Series, num_cells: int) -> bool:
    """Whether cells are phrases that seldom repeat."""
    if len(words) <= max(_MIN_TEXTS, num_cells // 2):
        return False
    counts = pc.count_substring_regex(_spaced(words), r"\S+")
    return bool(pc.mean(counts).as_py() >= _MIN_WORDS_PER_TEXT)


def words_of(cells: pd.Series) -> pd.Series:
    """A row for each word, under its cell's position."""
    # Python's own `\w` would cut at the vowel signs of Hindi or Thai.
    split = pc.split_pattern_regex(_spaced(cells), r"[^\p{L}\p{M}\p{N}_]+")
    places = pc.list_parent_indices(split).to_numpy()
    words = pd.Series(pc.list_flatten(split), places, dtype=TEXT)
    return words[words != ""]
