"""Cells as text, and the words that mean no value."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# pandas 3 calls this "str". In pandas 2 that name means Python objects, and turns gaps into "nan".
try:
    TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
except TypeError:  # pandas 2.2
    TEXT = pd.StringDtype("pyarrow_numpy")

_SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
# What programs write for no value. They are gaps in any column.
SURE_GAPS = ["", "n/a", "nan", "null", "<na>", "\\n", *_SPREADSHEET_ERRORS]
# These are gaps among numbers and dates, but in text NA may be Namibia.
GAPS = [*SURE_GAPS, "na", "none", "-", "?", "nat"]
_SCIENTIFIC = r"[0-9]\.[0-9]+e\+(?:0[0-9]|1[0-4])"
TOTALS = ("total", "totals", "grand total", "sum")


def _spelled(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_text(values: ArrayLike | pd.Series) -> pd.Series:
    """Cells as stripped text, empty where missing. Whole floats lose their ``.0``."""
    cells = values if isinstance(values, pd.Series) else pd.Series(values)
    if cells.dtype.kind == "f":
        is_whole = (cells.dropna() % 1 == 0).all() and not (cells.abs() > 2**62).any()
        if is_whole:
            cells = cells.astype("Int64")
    if cells.dtype.kind in "iu":
        cells = cells.astype("uint64[pyarrow]" if cells.dtype.kind == "u" else "int64[pyarrow]")
        cells = cells.astype("string[pyarrow]")
    elif cells.dtype == object:
        cells = cells.map(_spelled, na_action="ignore")
    return cells.astype(TEXT).fillna("").str.strip()


def folded[Texts: (pd.Series, pd.Index)](text: Texts) -> Texts:
    """Without differences of letter case or Unicode form."""
    return text.str.normalize("NFKC").str.lower()


def plain_ids[Texts: (pd.Series, pd.Index)](ids: Texts) -> Texts:
    """With accents composed, and without the ``.0`` of whole numbers that were saved as floats."""
    if ids.str.endswith(".0").any() and ids.str.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.0)?").all():
        return ids.str.removesuffix(".0")
    # NumPy and MATLAB save even whole numbers as 1.0000000e+00.
    if ids.str.contains("0e+", regex=False).all() and ids.str.fullmatch(_SCIENTIFIC).all():
        numbers = ids.astype(np.float64)
        if (numbers % 1 == 0).all():
            return numbers.astype(np.int64).astype(str).astype(TEXT)
    return ids.str.normalize("NFC") if ids.str.contains(r"[^\x00-\x7f]").any() else ids


def without_zeros[Texts: (pd.Series, pd.Index)](text: Texts) -> Texts:
    """As a spreadsheet leaves codes that it took for numbers."""
    return text.str.replace(r"^0*([0-9]+?)(\.0+)?$", r"\1", regex=True)
