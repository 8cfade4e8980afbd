"""Finds a table's delimiter, title rows and header in a sample, or says that nothing tells."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from pyg_gcn.data.tables.cells import GAPS
from pyg_gcn.data.tables.names import (
    MAX_KEY_COLUMNS,
    is_position,
    named_pairs,
    names_endpoints,
    simplified,
)

Row = Sequence[str]

WHITESPACE = " "
SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*\.?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_TITLE_ROWS = 12
_MIN_COUNTED_ROWS = 10


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def records(text: str, delimiter: str) -> Iterator[tuple[int, Row]]:
    """Each row that is not empty, and how many lines stand above it."""
    if delimiter == WHITESPACE:
        text = re.sub(r"(?m) +$", "", text.replace("\t", " "))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    above = 0
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cell.strip(",;|") for cell in cells):
                yield above, cells
            above = reader.line_num
    except csv.Error:  # A cell too long for it, as a whole line is under the wrong delimiter.
        return


def sample_rows(text: str, delimiter: str) -> list[Row]:
    return [row for _, row in itertools.islice(records(text, delimiter), SAMPLE_ROWS)]


def find_delimiters(text: str) -> list[str]:
    """The delimiter that cuts most rows alike, or several where nothing chooses between them."""
    tables = {mark: sample_rows(text, mark) for mark in "\t;|, " if mark in text}
    agreement = {}
    for mark, rows in tables.items():
        counts = Counter(len(row) for row in rows if len(row) > 1)
        if counts and 2 * max(counts.values()) >= len(rows) - 1:
            agreement[mark] = max(counts.values()) / len(rows)
    best = [mark for mark, share in agreement.items() if share == max(agreement.values())]
    if not best:  # Rows differ in length, or have one cell.
        return [next((mark for mark in "\t,; " if mark in text), ",")]
    if best[0] == "\t" or len(best) == 1:
        return best[:1]
    # Spaces also occur inside names, so they win only between numbers: `1 2 0,5`.
    if WHITESPACE in best and all(is_number(c) for row in tables[WHITESPACE] for c in row):
        return [WHITESPACE]
    if best[0] != "," and not re.search(r"\D,\S|,[^\d\s]", text):  # Decimals, or prose.
        return best[:1]
    return [mark for mark in best if mark != WHITESPACE]


@dataclass(frozen=True)
class Clues:
    """What the job knows of a table before it is read."""

    names: Collection[str] = ()  # A header may hold these.
    ids: Collection[str] = ()  # A header holds none of these.
    is_pairs: bool = False  # Whether two columns hold ids, and not one.
    needs_names: bool = False  # Whether columns are asked for by name.

    def are_named_in(self, row: Row) -> bool:
        wanted = set(map(simplified, self.names)) - {""}
        return names_endpoints(row) or not wanted.isdisjoint(map(simplified, row))


def _columns(rows: Sequence[Row]) -> list[Row]:
    return list(itertools.zip_longest(*(row[:MAX_KEY_COLUMNS] for row in rows), fillvalue=""))


def _is_text_above_numbers(row: Row, below: Sequence[Row]) -> list[bool]:
    """For each column that holds numbers below the row."""
    verdicts = []
    for cell, column in zip(row, _columns(below), strict=False):
        values = [value for value in column if value.lower() not in GAPS]
        if values and cell.lower() not in GAPS and all(map(is_number, values)):
            verdicts.append(not is_number(cell))
    return verdicts


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _looks_like_cells_below(row: Row, below: Sequence[Row]) -> bool:
    pairs = zip(row, _columns(below), strict=False)
    return any(cell and _shape(cell) in map(_shape, column) for cell, column in pairs)


def table_width(rows: Sequence[Row]) -> int:
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def count_titles(rows: Sequence[Row], clues: Clues) -> int:
    """A title is shaped unlike the table, or stands above a header that is one beyond doubt."""
    width = table_width(rows)
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        filled, below = [cell for cell in row if cell], rows[index + 1 :]
        is_wide_enough = len(filled) >= min(2, width)
        if is_wide_enough and len(row) >= width - 1 and _heads(row, below, clues):
            return index
        is_odd = not is_wide_enough or len(row) > width
        is_data = is_number(filled[0]) or any(filled[0] in other for other in below)
        if is_odd and not is_data and (index > 0 or _is_title(filled, below, clues)):
            continue
        for start in range(index + 1, min(len(rows), _TITLE_ROWS)):
            if len(rows[start]) >= width - 1 and clues.are_named_in(rows[start]):
                return start if index > 0 or _are_titles(rows[:start], rows[start:]) else 0
        return index
    return 0


def _heads(row: Row, below: Sequence[Row], clues: Clues) -> bool:
    return clues.are_named_in(row) or any(_is_text_above_numbers(row, below))


def _is_title(cells: Row, below: Sequence[Row], clues: Clues) -> bool:
    """A lone word above bare names could be one of them."""
    if len(cells) > 1 or " " in cells[0] or (below and is_number(below[0][0])):
        return True
    starts = range(min(len(below), _TITLE_ROWS))
    return any(_heads(below[i], below[i + 1 :], clues) or named_pairs(below[i]) for i in starts)


def _are_titles(rows: Sequence[Row], table: Sequence[Row]) -> bool:
    """For rows as wide as the table. `head,tail` may be data, but hardly `source,target`."""
    header, *body = table
    if any(row[0] in other for row in rows for other in body):
        return False
    is_beyond_doubt = {"source", "target"} <= set(map(simplified, header))
    return is_beyond_doubt or any(_is_text_above_numbers(header, body))


def _names_both_sides(first: Row, below: Sequence[Row]) -> bool:
    """As a matrix does, whose corner may be empty, missing or a word."""
    left = {row[0] for row in below[:MAX_KEY_COLUMNS]}
    if len(left) < max(2, len(below[:MAX_KEY_COLUMNS])) or (is_number(first[0]) and first[-1]):
        return False
    cells = [cell for row in below[:3] for cell in row[1:] if cell]
    is_numeric = not first[0] or 2 * sum(map(is_number, cells)) > len(cells)
    shared = left.intersection(first[1:] if first[-1] else first)
    return is_numeric and len(shared) > 1 and 2 * len(shared) >= len(left)


def _counts_columns(first: Row, below: Sequence[Row]) -> bool:
    """As pandas heads columns that have no names."""
    if list(first[:3]) == ["", "0", "1"]:
        return True
    is_above_text = bool(below) and not any(is_number(cell) for row in below for cell in row[:2])
    return is_above_text and list(first) == [str(i) for i in range(len(first))]


def may_be_counts(first: Row, below: Sequence[Row], num_rows: int) -> bool:
    """Whether the first row could give the numbers of nodes and edges, or number the columns."""
    ids = [cell for row in below for cell in row[:2]]
    if num_rows < _MIN_COUNTED_ROWS or not all(map(is_position, [*first[:2], *ids])):
        return False
    if list(first) == ["0", "1"] and num_rows == len(below):
        return "0" not in ids and "1" not in ids
    return str(num_rows) in first[1:3] and int(first[0]) >= max(map(int, ids))


def has_header(
    first: Row, below: Sequence[Row], clues: Clues, recurs: Callable[[], bool]
) -> bool | None:
    """``recurs`` says whether a cell of the first row comes back as a value in the whole table."""
    if clues.are_named_in(first):
        is_like_ids = _looks_like_cells_below([c for c in first[:2] if c[-1:].isdigit()], below)
        return None if is_like_ids else True
    if first[0] in clues.ids:
        return False
    if clues.is_pairs and len(clues.ids):  # Pairs of known ids, of which the first row holds none.
        return first[:2][-1] not in clues.ids
    if _counts_columns(first, below) or _names_both_sides(first, below):
        return True
    words = [cell for cell in first[:2] if cell and not is_number(cell)]
    if clues.is_pairs and any(word in row[:3] for word in words for row in below):
        return False
    if verdicts := _is_text_above_numbers(first, below):
        # In `root,1` above numbers, either cell may be the odd one.
        is_mixed = clues.is_pairs and len(first) == 2 and len(set(verdicts)) == 2
        return None if is_mixed else any(verdicts)
    if not below or _looks_like_cells_below(first, below) or recurs():
        return False
    if named_pairs(first) or all(simplified(cell).endswith("id") for cell in first[:2]):
        return True
    if all(len(cell) == 1 for cell in (*first[:2], *below[0][:2])):
        return False
    # If names are needed, the error that lists those it found is the more useful one.
    return True if clues.needs_names else None
