"""The cells of one sheet of a workbook."""

import io
import itertools
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pyg_gcn.data.tables import sniff
from pyg_gcn.data.tables.cells import as_text
from pyg_gcn.data.tables.grid import Grid
from pyg_gcn.data.tables.layout import Layout
from pyg_gcn.data.tables.names import names_endpoints, simplified
from pyg_gcn.errors import InputError, listing, suggestion

if TYPE_CHECKING:
    from openpyxl import Workbook

_EDGE_TITLES = ("edges", "edgelist", "links")
_NODE_TITLES = ("nodes", "nodelist", "vertices")


def _open(content: bytes, *, data_only: bool) -> Workbook:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some writers state a wrong size.
    return book


def read_grid(content: bytes, path: Path, layout: Layout, notes: list[str]) -> Grid:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of styles and the like.
        book = _open(content, data_only=False)
        title = _chosen_sheet(book, path, layout)
        values = pd.DataFrame(_values(book, title, content, path), dtype=object)
    if others := [sheet.title for sheet in book.worksheets if sheet.title != title]:
        notes.append(f"{path.name}: read the sheet {title!r}, and not {listing(others)}")
    if values.empty:
        raise InputError(f"{path} is empty")
    values.index += 1
    typed = [cells if float in set(map(type, cells)) else None for _, cells in values.items()]
    grid = replace(Grid.of(values.apply(as_text)), typed=typed).trimmed()
    if layout.comments and len(grid):
        marked = (grid.text(0).str.match("[#%]")).to_numpy(bool).nonzero()[0]
        grid = grid.without_rows(marked[[not any(grid.row(row)[1:]) for row in marked]])
    if not len(grid):
        return grid
    rows = [grid.row(row) for row in range(min(len(grid), sniff.SAMPLE_ROWS))]
    if titles := sniff.count_titles(rows, layout.clues):
        notes.append(f"{path.name}: skipped {titles} title rows")
    return grid.from_row(titles).trimmed()


def _values(book: Workbook, title: str, content: bytes, path: Path) -> list[list[object]]:
    rows = list(book[title].iter_rows())
    if any(cell.data_type == "f" for row in rows for cell in row):
        formulas, rows = rows, list(_open(content, data_only=True)[title].iter_rows())
        for formula, cell in zip(
            *map(itertools.chain.from_iterable, (formulas, rows)), strict=True
        ):
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                raise InputError(
                    f"{path}, cell {formula.coordinate}: its formula has no saved value. Open the "
                    "file in a spreadsheet and save it again"
                )
    width = max(map(len, rows), default=0)
    return [[cell.value for cell in row] + [None] * (width - len(row)) for row in rows]


def _chosen_sheet(book: Workbook, path: Path, layout: Layout) -> str:
    titles = [sheet.title for sheet in book.worksheets]
    if layout.sheet is not None:
        named = [title for title in titles if title.lower() == layout.sheet.lower()]
        if not named and layout.sheet in map(str, range(len(titles))):
            return titles[int(layout.sheet)]
        if not named:
            raise InputError(
                f"{layout.key('sheet')}: {path} has no sheet {layout.sheet!r}. "
                f"{suggestion(layout.sheet, titles)}"
            )
        return named[0]
    if len(titles) == 1:
        return titles[0]
    clues = layout.clues
    tops = {title: _top_rows(book, title) for title in titles}
    tables = [title for title in titles if sum(len(row) > 1 for row in tops[title]) > 1]
    usual_titles = _EDGE_TITLES if clues.is_pairs else _NODE_TITLES
    for found in (
        tables,
        [title for title in tables if simplified(title) in usual_titles],
        [title for title in tables if any(_heads(row, clues) for row in tops[title])],
    ):
        if len(found) == 1:
            return found[0]
    if not tables:
        return titles[0]
    raise InputError(f"{path} has the sheets {listing(tables)}. Set {layout.key('sheet')} to one")


def _top_rows(book: Workbook, title: str) -> list[list[str]]:
    rows = book[title].iter_rows(max_row=sniff.SAMPLE_ROWS, values_only=True)
    return [[str(cell) for cell in row if cell is not None] for row in rows]


def _heads(row: sniff.Row, clues: sniff.Clues) -> bool:
    has_ends = names_endpoints(row)
    return has_ends if clues.is_pairs else clues.are_named_in(row) and not has_ends
