"""Finds the two columns of a table that hold the ends of its edges, or asks."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NoReturn

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Floats, has_fractions
from pyg_gcn.data.tables.cells import as_text, plain_ids
from pyg_gcn.data.tables.dates import DATE
from pyg_gcn.data.tables.join import has_row_numbers
from pyg_gcn.data.tables.names import MAX_KEY_COLUMNS, named_pairs, simplified
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing

_MOMENT = rf"(?:{DATE}|\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?)"
_SAMPLE_ROWS = 50_000
_COMPARED_COLUMNS = 8
_TELLING_COUNT = 10  # Fewer numbers than this are shared by chance.
_RELATION_NAMES = ("relation", "relationship", "rel", "predicate", "interaction", "type", "kind")


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A sample of one column."""

    name: str
    table: Table

    @cached_property
    def cells(self) -> pd.Series:
        step = 1 + len(self.table) // _SAMPLE_ROWS
        return plain_ids(as_text(self.table.frame[self.name].iloc[::step]))

    @cached_property
    def values(self) -> pd.Index:
        return pd.Index(self.cells[self.cells != ""].unique())

    @cached_property
    def numbers(self) -> Floats | None:
        if not self.values.str.fullmatch(r"[-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?").all():
            return None
        return self.cells.str.replace(",", ".").replace("", "nan").to_numpy(object).astype(float)

    @property
    def is_text(self) -> bool:
        return self.numbers is None

    @cached_property
    def is_dates(self) -> bool:
        return bool(len(self.values) and self.values.str.lower().str.fullmatch(_MOMENT).all())

    @property
    def is_amounts(self) -> bool:
        return self.numbers is not None and has_fractions(self.numbers)

    @property
    def has_gaps(self) -> bool:
        return bool((self.cells == "").any())

    @property
    def could_be_ids(self) -> bool:
        return not (self.is_dates or self.is_amounts or simplified(self.name) in _RELATION_NAMES)

    @property
    def is_unique(self) -> bool:
        """As row numbers are."""
        return len(self.values) == len(self.cells) > 2


Pair = tuple[_Candidate, _Candidate]


def _num_shared(pair: Pair) -> int:
    return int((pair[1].values.get_indexer(pair[0].values) >= 0).sum())


def _num_ids(pair: Pair) -> int:
    return len(pair[0].values) + len(pair[1].values) - _num_shared(pair)


def _overlap(pair: Pair) -> float:
    return _num_shared(pair) / max(1, _num_ids(pair))


def _shares_text(pair: Pair) -> bool:
    """Two columns of numbers overlap by chance, and two of names do not."""
    return (pair[0].is_text or pair[1].is_text) and _num_shared(pair) > 0


def find_endpoints(table: Table, named: tuple[str, str] | None = None) -> list[str]:
    if named:
        return [table.column(name, "data.endpoints").name for name in named]
    names = table.names[:MAX_KEY_COLUMNS]
    # Names in a first column without a heading may be those of a matrix's rows.
    if has_row_numbers(table) and len(names) > 2:
        names = names[1:] if len(names) == 3 or not _Candidate(names[0], table).is_text else names
    if len(names) < 2:
        raise InputError(
            f"{table.origin} has the one column {listing(names)}, but an edge needs two. "
            "Set data.delimiter if the columns were not told apart"
        )
    columns = [_Candidate(name, table) for name in names]
    return [column.name for column in _by_names(columns)]


def _by_names(columns: list[_Candidate]) -> Pair:
    table = columns[0].table
    pairs, spans = [], []
    for found in named_pairs([column.name for column in columns]) if table.has_header else []:
        pair = columns[found.positions[0]], columns[found.positions[1]]
        if found.may_be_times and len(columns) > 3 and 0 not in found.positions and _is_span(pair):
            spans.append(pair)
        elif found.is_plain or len(columns) == 2:
            leading = columns[0], columns[1]
            if min(found.positions) > 1 and _shares_text(leading) and not _num_shared(pair):
                _ask(columns, [leading, pair])
            return pair
        elif all(column.could_be_ids for column in pair):
            pairs.append(pair)
    if len(columns) == 2:
        return columns[0], columns[1]
    _refuse_other_layouts(columns)
    usable = [column for column in columns[:_COMPARED_COLUMNS] if column.could_be_ids]
    if _shares_text((columns[0], columns[1])):  # Even if some ids look like dates or amounts.
        usable = list(dict.fromkeys([*columns[:2], *usable]))
    if len(usable) < 2:
        _ask(columns, [(columns[0], columns[1])])
    first_two = usable[0], usable[1]
    if pairs and pairs[0][0] is usable[1] and _shares_text(first_two):  # name,friend1,friend2
        _ask_for_layout(table)
    if pairs and (usable[0] in pairs[0] or not _num_shared(first_two)):
        if any(_num_ids(pair) > _num_ids(pairs[0]) for pair in pairs):
            _ask(columns, pairs)
        if usable[0] in pairs[0] or _num_shared(pairs[0]):
            return pairs[0]
    numeric_spans = [pair for pair in spans if not pair[0].is_dates]
    if numeric_spans and not (_num_shared(first_two) or _are_names(first_two)):
        _ask(columns, [first_two, *numeric_spans])
    return _by_values(columns, [c for c in usable if not any(c in pair for pair in spans)] + usable)


def _is_span(pair: Pair) -> bool:
    """As the years in `start` and `end` are."""
    start, end = pair
    if start.numbers is None or end.numbers is None:
        return start.is_dates and end.is_dates
    return not (start.numbers > end.numbers).any()


def _are_names(pair: Pair) -> bool:
    """One row cannot show that two columns share their ids."""
    return len(pair[0].cells) == 1 and pair[0].is_text and pair[1].is_text


def _by_values(columns: list[_Candidate], usable: list[_Candidate]) -> Pair:
    """The first two columns that could be ids, unless the values say otherwise."""
    usable = list(dict.fromkeys(usable))
    first_two = first, second = usable[0], usable[1]
    if _shares_text(first_two):
        return first_two
    filled = [column for column in usable if not column.has_gaps]
    poorer = min(len(first.values), len(second.values))
    for pair in combinations(filled, 2):
        is_around_text = pair[0] is first and second.is_text and pair[1] is not second
        is_triple = is_around_text and _overlap(pair) > (0.5 if len(second.values) > 1 else 0)
        if (_shares_text(pair) or is_triple) and _num_ids(pair) > poorer:
            if all(_is_no_end(c, pair) for c in first_two if c not in pair):
                return pair
            _ask(columns, [first_two, pair])
    if filled[2:] and (rival := _rival(first, second, filled[2])):
        _ask(columns, [first_two, rival])
    return first_two


def _is_no_end(column: _Candidate, pair: Pair) -> bool:
    """Whether it is a row number, a constant or the relation between the pair."""
    if len(column.values) == 1:
        return True
    if not column.is_text and len(column.values) == len(column.cells):
        return True
    is_between = not column.table.has_header and column.name == "1" and pair[0].name == "0"
    return is_between and _shares_text(pair) and len(column.values) < _num_ids(pair)


def _rival(first: _Candidate, second: _Candidate, third: _Candidate) -> Pair | None:
    """Another pair that is as likely, where the third column is more than a weight or a kind."""
    if first.is_unique and simplified(third.name).endswith("id"):  # order_id,user_id,item_id
        return second, third
    is_constant = second.is_text and len(second.values) == 1 < len(second.cells)
    if is_constant and (third.is_text or not first.is_text):  # A star, or a relation.
        return first, third
    if third.is_text:
        is_richer = len(third.values) > min(len(first.values), len(second.values))
        if not is_richer or _overlap((first, second)) > 0.1 or _is_prose(third):
            return None
        return (first, third) if len(second.values) < len(first.values) else None
    overlap = _overlap((first, second))
    if _overlap((second, third)) > 2 * overlap:  # Before them may stand a row number or a time.
        is_alike = first.is_unique or _overlap((second, third)) > 0.3 or _is_alike(second, third)
        is_telling = _num_shared((second, third)) >= _TELLING_COUNT
        if (is_alike and is_telling) or (first.is_unique and not first.is_text and overlap == 0):
            return second, third
    is_triples = _overlap((first, third)) > max(0.25, 10 * overlap)
    return (first, third) if is_triples and _num_shared((first, third)) >= _TELLING_COUNT else None


def _is_alike(first: _Candidate, second: _Candidate) -> bool:
    """Whether they spread over the same numbers. A sample of a large graph shares few ids."""
    if first.numbers is None or second.numbers is None:
        return False
    own, other = (
        np.quantile(np.unique(n), [0.25, 0.5, 0.75], method="lower")
        for n in (first.numbers, second.numbers)
    )
    return bool(np.allclose(own, other, rtol=0.2))


def _is_prose(column: _Candidate) -> bool:
    return bool(np.mean(column.values.str.count(" ")) >= 3)


def _refuse_other_layouts(columns: list[_Candidate]) -> None:
    first, second, third = columns[:3]
    table, ids = first.table, first.values.union(second.values)
    holds_ids = 2 * third.values.isin(ids).sum() > len(third.values)
    lists_neighbours = holds_ids and (third.has_gaps or third.is_text)
    if len(columns) > 3 and columns[-1].has_gaps and columns[-1].values.isin(ids).all():
        lists_neighbours = True
    if lists_neighbours and not table.has_header and _num_shared((first, second)):
        _ask_for_layout(table)
    if len(columns) < 4 or any(column.is_text for column in columns[1:_COMPARED_COLUMNS]):
        return
    if len(table) == 2 and len(columns) > _COMPARED_COLUMNS and not first.is_text:
        raise InputError(f"{table.origin} has its edges in two long rows. Save one in each row")
    is_named = first.is_text and len(first.values) == len(first.cells)
    is_ticked = len(columns) > 4 and len(second.values) <= 2 < len(table)
    if len(table) > 1 and (is_named or is_ticked):  # A row of values for each node.
        _ask(columns, [(first, second)])


def _ask_for_layout(table: Table) -> NoReturn:
    raise InputError(
        f"{table.origin}: its rows could each list a node's neighbours. Set data.layout to "
        "adjacency_list, or set 'data.endpoints=[0,1]' to read an edge from each"
    )


def _ask(columns: list[_Candidate], pairs: list[Pair]) -> NoReturn:
    choices = [
        f"'data.endpoints=[{a.name},{b.name}]' if the first runs from {a.cells.iloc[0][:30]!r} to "
        f"{b.cells.iloc[0][:30]!r}"
        for a, b in pairs[:3]
    ]
    if len(columns) > 3 and not any(column.is_text for column in columns[1:_COMPARED_COLUMNS]):
        choices.append("data.layout=matrix if each cell is a weight")
    raise InputError(
        f"{columns[0].table.origin}: cannot tell which columns hold the ends of the edges. Set "
        f"{', or '.join(choices)}, or name two others"
    )
