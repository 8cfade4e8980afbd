"""Lines that start with # or %: comments, a header, or rows whose first id starts so."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyg_gcn.data.arrays import Bools
from pyg_gcn.data.tables import sniff
from pyg_gcn.data.tables.grid import Grid
from pyg_gcn.errors import InputError

MARKS = ("#", "%")
_FIRST_BYTES = (b"#", b"%", b"`")
_QUOTED_CELL = rb'[\n,;\t|]"(?:[^"]|"")*+"'


def has_marks(content: bytes) -> bool:
    return any(mark in content for mark in _FIRST_BYTES)


def blanked(content: bytes, spared: str = "(?!)") -> tuple[bytes, int]:
    """Empties marked lines but those that match ``spared``, so that rows keep their numbers."""
    count = 0

    def blank(match: re.Match[bytes]) -> bytes:
        nonlocal count
        count += bool(match[1])
        return b"\n" if match[1] else match[0]

    last = content.find(b"\n", max(map(content.rfind, _FIRST_BYTES)) + 1)
    end = len(content) if last < 0 or b'"' in content else last  # Most files have them at the top.
    top, pattern = b"\n" + content[:end], rf"\n *+(?!{spared})((?:[#%]|```).*)".encode()
    if b'"' in top and re.search(pattern, top):  # A quoted cell may span lines.
        pattern += b"|" + _QUOTED_CELL
    return re.sub(pattern, blank, top)[1:] + memoryview(content)[end:], count


def row_pattern(delimiter: str, width: int) -> str:
    """Matches a marked line that could be a row: as wide as the table, and with no space to it."""
    mark = re.escape(delimiter)
    between, inside = (r"[ \t]+", r" \t") if delimiter == sniff.WHITESPACE else (mark, mark)
    cell = rf'(?: *"(?:[^"]|"")*+" *|[^{inside}\n]*+)'
    spaces = " " if delimiter == "\t" else r" \t"
    return rf"[#%]++(?![{spaces}\n]|\Z){cell}(?:{between}{cell}){{{width - 1}}} *(?:\n|\Z)"


def has_quoted_mark(content: bytes) -> bool:
    """Whether a first cell shows by its quotes that it is an id."""
    return b'"' in content and bool(re.search(rb'\n"[#%]', b"\n" + content))


def header_in_comment(
    lines: Sequence[str], delimiter: str, rows: Sequence[sniff.Row], clues: sniff.Clues
) -> sniff.Row | None:
    """The names in a last comment such as ``# source target``, as NumPy and SNAP write them."""
    last = next((line.strip() for line in reversed(lines) if line.strip()), "")
    if not re.match(r"[#%]+[ \t]", last) or clues.are_named_in(rows[0]):
        return None
    for names in sniff.sample_rows(last.lstrip("#% \t"), delimiter):
        if (
            len(names) == len(rows[0])
            and clues.are_named_in(names)
            and not _has_header(rows, clues)
        ):
            return names
    return None


def _has_header(rows: Sequence[sniff.Row], clues: sniff.Clues) -> bool:
    return bool(sniff.has_header(rows[0], rows[1:], clues, lambda: False))


def without_commented_rows(
    grid: Grid, path: Path, clues: sniff.Clues, has_header: bool | None
) -> tuple[Grid, int]:
    """Settles the marked lines that could be rows. Also returns how many were comments."""
    first = grid.text(0)
    is_marked = first.str.startswith(MARKS).to_numpy(bool, copy=True)
    is_usual = 2 * is_marked.sum() > len(grid) > 4
    if not is_marked.any() or is_usual or _are_names(grid, is_marked, clues):
        return grid, 0
    start = int(is_marked.argmin())
    body = grid.sample(start, sniff.SAMPLE_ROWS)
    is_surely_comment = np.zeros(len(grid), bool)
    if start and not is_marked.all():
        if clues.are_named_in(body[0]) or _has_header(body, clues):
            is_surely_comment[:start] = True
        elif has_header or _heads_rows(grid.row(start - 1), body, clues):
            is_marked[start - 1], is_surely_comment[:start] = False, True
    is_unclear = ~(_are_no_ids(grid, is_marked, clues) | is_surely_comment[is_marked])
    if is_unclear.any():
        number = first[is_marked].index[is_unclear][0]
        raise unclear_mark(f"{path}, row {number}", first[number])
    return grid.without_rows(np.flatnonzero(is_marked)), int(is_marked.sum())


def _are_no_ids(grid: Grid, is_marked: Bools, clues: sniff.Clues) -> Bools:
    """For each marked row, whether it is one that was struck out, or prose among numbers."""
    first, second = grid.text(0), grid.text(min(1, len(grid.columns) - 1))
    bare = first[is_marked].str.lstrip("#%")
    is_struck_out = bare.isin(first) | bare.isin(second) | bare.isin(clues.ids)
    others = [
        cell for side in (first, second) for cell in side[~is_marked].iloc[1 : sniff.SAMPLE_ROWS]
    ]
    if others and all(map(sniff.is_number, others)):
        rows = zip(bare, second[is_marked], strict=True)
        is_struck_out |= np.array(
            [sniff.is_number(a) or not sniff.is_number(b) for a, b in rows], bool
        )
    return is_struck_out.to_numpy(bool)


def unclear_mark(place: str, cell: str) -> InputError:
    return InputError(
        f"{place}: cannot tell whether {cell[:60]!r} starts a comment or is an id. Set "
        "data.comments=false to keep such rows, or put a space after the mark"
    )


def _are_names(grid: Grid, is_marked: Bools, clues: sniff.Clues) -> bool:
    """Whether ids start with a mark where no comment could."""
    marked = grid.text(0)[is_marked]
    if marked.isin(clues.ids).any():
        return True
    if not clues.is_pairs or len(grid.columns) < 2:
        return False
    second = grid.text(1)
    is_named_later = len(grid.columns) > 2 and marked.isin(grid.text(2)).any()
    return bool(is_named_later or (second.str.startswith(MARKS) & (second != "#N/A")).any())


def _heads_rows(marked: sniff.Row, body: Sequence[sniff.Row], clues: sniff.Clues) -> bool:
    """Two words of prose above numbers are no header, so it takes names that we know."""
    is_like_ids = sniff.is_number(marked[0].lstrip("#%"))
    return not is_like_ids and (clues.are_named_in(marked) or bool(sniff.named_pairs(marked)))
