"""Numbers, however they are spelled."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Bools, Floats
from pyg_gcn.data.tables.spelling import Reading, Spelling

_PLAIN = r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
# In a group, as pandas 2 anchors only the first and last of bare alternatives.
_WITH_POINT = rf"(?:{_PLAIN}|[-+]?[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d+)?)"
_WITH_COMMA = r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?(e[-+]?\d+)?"
_ORNAMENTS = r" ?(?:r\$|[$€£¥%]) ?|^(?:usd|eur|gbp|chf|jpy|cad|aud|inr) "
_GROUPED = "[-+]?\\d{1,3}([ '\u2019]\\d{3})+([.,]\\d+)?"


class Numbers(NamedTuple):
    values: Floats  # NaN for a word that is no number.
    looks_numeric: Bools  # With either decimal mark.
    is_unclear: Bools  # Words that the two marks read differently, where nothing chooses.
    decimal: str | None


def _bare(words: pd.Series) -> pd.Series:
    """Without a unit, a currency, a percent sign, brackets, or spaces between thousands."""
    if len(words) and (unit := re.fullmatch(r"[-+.,\d]+( [^\W\d_]{1,4})", words.iloc[0])):
        words = words.str.removesuffix(unit[1])  # Cells in another unit stay no numbers.
    words = words.str.replace(_ORNAMENTS, "", regex=True).str.replace("−", "-")
    words = words.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    return words.mask(
        words.str.fullmatch(_GROUPED), words.str.replace("[ '\u2019]", "", regex=True)
    )


def parse_numbers(words: pd.Series, spelling: Spelling, known: Reading) -> Numbers:
    """``words`` are distinct, folded, and not gaps."""
    bare = _bare(words)
    with_point = bare.str.fullmatch(_WITH_POINT).to_numpy(bool)
    has_digit = bare.str.contains(r"^[-+,]*\d").to_numpy(bool)
    with_comma = bare.str.fullmatch(_WITH_COMMA).to_numpy(bool) & has_digit

    is_unclear = np.zeros(len(words), bool)
    if spelling.decimal:
        decimal: str | None = spelling.decimal
    elif with_comma.sum() != with_point.sum():
        decimal = "," if with_comma.sum() > with_point.sum() else "."
    else:  # Both readings fit: 1,234 anywhere, and 1.234 where commas are decimal.
        decimal = known.decimal
        if decimal is None:
            is_unclear = bare.str.contains("[.,]" if spelling.prefers_comma else ",").to_numpy(bool)

    is_number = with_comma if decimal == "," else with_point
    digits = bare[is_number].str.replace("." if decimal == "," else ",", "").str.replace(",", ".")
    values = np.full(len(words), np.nan)
    values[is_number] = digits.astype(np.float64)
    values[words.str.contains("%").to_numpy(bool)] *= known.percent
    return Numbers(values, with_point | with_comma, is_unclear, decimal)
