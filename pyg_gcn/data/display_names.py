"""What a reader calls each node: its name where a column holds one, and otherwise its id."""

import re

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset, Entities
from pyg_gcn.data.tables.cells import TEXT, as_text
from pyg_gcn.data.tables.names import simplified
from pyg_gcn.data.tables.table import Table

_WORDS = ("name", "label", "title")  # The surest first.
_SAMPLE_ROWS = 2000


def _holds_names(table: Table, column: str) -> bool:
    """Names are words, and mostly differ. Classes do not."""
    cells = table.frame[column].iloc[:: 1 + len(table) // _SAMPLE_ROWS].dropna().astype(str)
    cells = cells[cells != ""]
    is_words = pd.to_numeric(cells, errors="coerce").isna().sum() > len(cells) / 2
    return bool(is_words and cells.nunique() > len(cells) / 2)


def name_column(entities: Entities) -> str | None:
    table = entities.columns
    columns = [name for word in _WORDS for name in table.names if simplified(name).endswith(word)]
    if entities.ids[:_SAMPLE_ROWS].str.isdigit().all():  # Then `Compound ID` says more.
        columns += [name for name in table.names if re.search(r"(?i)(^|[\W_])id$", name)]
    columns.sort(key=lambda name: simplified(name) not in _WORDS)
    return next((name for name in columns if name != table.key and _holds_names(table, name)), None)


def names_of(entities: Entities, rows: Ints) -> pd.Index:
    ids, column = entities.ids[rows], name_column(entities)
    if column is None:
        return ids
    text = pd.Index(as_text(entities.columns.frame[column].iloc[rows]))
    return text.where(text != "", ids)


def display_names(dataset: Dataset, nodes: Ints) -> pd.Index:
    """On a typed graph, a bare number comes with its type."""
    if not dataset.types:
        return names_of(dataset.nodes, nodes)
    names = np.empty(len(nodes), object)
    for kind, span in dataset.spans.items():
        is_own = (nodes >= span.start) & (nodes < span.stop)
        own = names_of(dataset.types[kind].nodes, nodes[is_own] - span.start)
        names[is_own] = own.where(~own.str.isdigit(), f"{kind} " + own)
    return pd.Index(names, dtype=TEXT)
