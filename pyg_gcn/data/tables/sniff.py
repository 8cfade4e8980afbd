"""Guesses a text table's delimiter, title rows and header."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence

import pandas as pd

WHITESPACE = " "
SAMPLE_ROWS = 100
ENDPOINT_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("source", "destination"),
    ("fromnode", "tonode"),
    ("start", "end"),
    ("head", "tail"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("id1", "id2"),
]
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*\.?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GAPS = {"", "na", "nan", "n/a", "null", "none"}
_TITLE_ROWS = 12


def simplified(name: object) -> str:
    """A column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def endpoint_columns(names: Sequence[object]) -> tuple[int, int] | None:
    plain = [simplified(name).removesuffix("id") for name in names]
    for source, target in ENDPOINT_NAMES:
        if source in plain and target in plain:
            return plain.index(source), plain.index(target)
    return None


def split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == WHITESPACE:
        line = line.strip().replace("\t", " ")
    return [c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def find_delimiter(lines: Sequence[str]) -> str:
    """The delimiter that cuts the most lines into the same number of cells."""

    def agreement(delimiter: str) -> tuple[float, bool]:
        rows = [split_cells(line, delimiter) for line in lines]
        counts = Counter(len(row) for row in rows if len(row) > 1)
        # Spaces also occur inside names, so they win a tie only between numbers: `1 2 0,5`.
        numbers = delimiter == WHITESPACE and all(_NUMBER.fullmatch(c) for r in rows for c in r)
        return max(counts.values(), default=0), numbers and "\t" not in "".join(lines)

    best = max(["\t", ";", "|", ",", WHITESPACE], key=agreement)
    return best if 2 * agreement(best)[0] >= len(lines) - 1 else ","


def _names_columns(cells: Sequence[str], names: Collection[str]) -> bool:
    wanted = {simplified(name) for name in names}
    return bool(endpoint_columns(cells)) or any(simplified(c) in wanted for c in cells if c)


def first_table_row(rows: Sequence[Sequence[str]], names: Collection[str]) -> tuple[int, int]:
    """How many rows of titles stand above the table, and how wide it is."""
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    filled = [[cell for cell in row if cell] for row in rows[:_TITLE_ROWS]]
    for index, cells in enumerate(filled):
        if (
            len(cells) >= min(2, width)
            and len(rows[index]) >= width - 1
            and _names_columns(cells, names)
        ):
            return index, max(width, len(rows[index]))
        if any(_NUMBER.fullmatch(cell) for cell in cells[:1]):
            break
    for index, cells in enumerate(filled):
        is_numbers = all(_NUMBER.fullmatch(cell) for cell in cells)
        if is_numbers or (len(cells) >= min(2, width) and len(rows[index]) <= width):
            return index, max(width, len(rows[index]))
    return 0, width


def has_header(
    frame: pd.DataFrame, names: Collection[str], ids: Collection[str], *, is_pairs: bool
) -> bool | None:
    """Whether the first row names the columns, or ``None`` where nothing tells."""
    first, body = frame.iloc[0].tolist(), frame.iloc[1:200, :50]
    if _names_columns(first, names):
        return True
    if first[0] in ids:
        return False
    if is_pairs and len(ids):  # Pairs of known ids, of which the first row holds none.
        return first[:2][-1] not in ids
    verdicts = []
    for cell, (_, column) in zip(first, body.items(), strict=False):
        values = [value for value in column if value.lower() not in _GAPS]
        if values and cell.lower() not in _GAPS and all(map(_NUMBER.fullmatch, values)):
            verdicts.append(not _NUMBER.fullmatch(cell))
    if verdicts:
        return any(verdicts)
    # Names do not come back as values, and do not look like the values under them.
    rest = frame.iloc[1:, :50]
    for position, cell in enumerate(first[:50]):
        column = rest.iloc[:, :2] if is_pairs and position < 2 else rest.iloc[:, [position]]
        shapes = {re.sub(r"\d+", "0", value) for value in body.iloc[:, position]}
        if cell and (re.sub(r"\d+", "0", cell) in shapes or (column == cell).any(axis=None)):
            return False
    if body.empty or all(len(cell) == 1 for cell in (*first[:2], *body.iloc[0, :2])):
        return False
    if re.sub(r"(1|a)$", "", simplified(first[0])) == re.sub(
        r"(2|b)$", "", simplified(first[:2][-1])
    ):
        return True
    if set(names) - {"id", "graph", "smiles", "weight"}:
        return True  # Columns were asked for by name, so the error that lists them is more useful.
    return None
