"""Finds the two columns of a table that hold the ends of its edges, or asks."""

from itertools import combinations
from typing import NoReturn

from pyg_gcn.data.tables.join import has_row_numbers
from pyg_gcn.data.tables.kinds import names_kind
from pyg_gcn.data.tables.names import MAX_KEY_COLUMNS, named_pairs, simplified
from pyg_gcn.data.tables.sample import Sample, SamplePair
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing

_COMPARED_COLUMNS = 8
_TELLING_COUNT = 10  # Fewer numbers than this are shared by chance.
_RELATION_NAMES = ("relation", "relationship", "rel", "predicate", "interaction", "type", "kind")


def find_endpoints(table: Table, named: tuple[str, str] | None = None) -> list[str]:
    if named:
        return [table.column(name, "data.endpoints").name for name in named]
    columns = [Sample(table, name) for name in table.names[:MAX_KEY_COLUMNS]]
    if len(columns) < 2:
        raise InputError(
            f"{table.origin} has the one column {listing(table.names)}, but an edge needs two. "
            "Set data.delimiter if the columns were not told apart"
        )
    # Names in a first column without a heading may be those of a matrix's rows.
    has_row_names = len(columns) > 3 and has_row_numbers(table) and columns[0].is_text
    if len(columns) > 2 and has_row_numbers(table) and not has_row_names:
        columns = columns[1:]
    ends = _ends(columns)
    return [ends.first.name, ends.second.name]


def find_typed_endpoints(table: Table, between: tuple[str, str]) -> list[str]:
    """In the order of their types, as far as their names show it."""
    if between[0] == between[1]:
        return find_endpoints(table)
    first, second = (
        [name for name in table.names[:MAX_KEY_COLUMNS] if names_kind(name, kind)]
        for kind in between
    )
    if len(first) == len(second) == 1 and first != second:
        return first + second
    ends = find_endpoints(table)
    is_in_order = ends[0] in first or ends[1] in second
    return ends[::-1] if not is_in_order and (ends[0] in second or ends[1] in first) else ends


def refuse_swapped_types(ends: list[str], between: tuple[str, str]) -> None:
    in_order = any(map(names_kind, ends, between, strict=True))
    if not in_order and all(map(names_kind, ends, between[::-1], strict=True)):
        raise InputError(
            f"data.endpoints starts with the column {ends[0]!r}, but data.between with the type "
            f"{between[0]!r}. Give both in the same order"
        )


def _ends(columns: list[Sample]) -> SamplePair:
    """Plain names decide, then other paired names, then the values."""
    leading, paired, spans = SamplePair(*columns[:2]), [], []
    names = [column.name for column in columns] if columns[0].table.has_header else []
    for found in named_pairs(names):
        pair = SamplePair(*(columns[position] for position in found.positions))
        is_behind = min(found.positions) > 1
        if found.may_be_times and is_behind and pair.is_span:
            spans.append(pair)
        elif found.is_plain or len(columns) == 2:
            if is_behind and leading.shares_text and not pair.num_shared:
                _ask(columns, [leading, pair])
            return pair
        elif _could_be_ids(pair.first) and _could_be_ids(pair.second):
            paired.append(pair)
    if len(columns) == 2:
        return leading

    _refuse_other_layouts(columns)
    usable = [
        column
        for column in columns[:_COMPARED_COLUMNS]
        if (_could_be_ids(column) and not any(column in span for span in spans))
        or (column in leading and leading.shares_text)  # Even if some ids look like amounts.
    ]
    if len(usable) < 2:
        _ask(columns, [leading, *spans])
    first_two = SamplePair(*usable[:2])
    if paired and (pair_by_name := _by_paired_names(columns, paired, first_two)):
        return pair_by_name
    # Numbers in order may be the ends after all, unless the first two are seen to be.
    doubts = [span for span in spans if not span.first.is_times]
    is_one_row_of_names = len(columns[0].cells) == 1 and usable[0].is_text and usable[1].is_text
    if doubts and not (first_two.num_shared or is_one_row_of_names):
        _ask(columns, [first_two, *doubts])
    return _by_values(columns, usable)


def _could_be_ids(column: Sample) -> bool:
    return not (column.is_times or column.is_amounts or simplified(column.name) in _RELATION_NAMES)


def _by_paired_names(
    columns: list[Sample], paired: list[SamplePair], first_two: SamplePair
) -> SamplePair | None:
    """Such as `fromName` and `toName`. `score1` and `score2` pair up too, behind the real ends."""
    best = paired[0]
    if best.first is first_two.second and first_two.shares_text:  # name,friend1,friend2
        _ask_for_layout(best.first.table)
    if first_two.first not in best and first_two.num_shared:
        return None
    if any(pair.num_values > best.num_values for pair in paired):
        _ask(columns, paired)
    return best if first_two.first in best or best.num_shared else None


def _by_values(columns: list[Sample], usable: list[Sample]) -> SamplePair:
    """The first two columns that could be ids, unless the values say otherwise."""
    first_two = SamplePair(*usable[:2])
    if first_two.shares_text:
        return first_two
    filled = [column for column in usable if not column.has_gaps]
    for pair in (SamplePair(*two) for two in combinations(filled, 2)):
        if _outdoes(pair, first_two):
            if not all(_is_no_end(column, pair) for column in usable[:2] if column not in pair):
                _ask(columns, [first_two, pair])
            return pair
    third = next((column for column in filled if column not in first_two), None)
    if third is not None and (rival := _rival(first_two, third)):
        _ask(columns, [first_two, rival])
    if first_two.num_values == 2 * len(usable[0].cells) >= 2 * _TELLING_COUNT:
        _ask(columns, [first_two])  # No two edges would meet, so these only name the rows.
    return first_two


def _outdoes(pair: SamplePair, first_two: SamplePair) -> bool:
    """Whether it shares ids, and is more than two attributes with the same few values."""
    first, second = first_two.first, first_two.second
    is_around_text = pair.first is first and second.is_text and second not in pair
    is_triple = is_around_text and pair.overlap > (0 if second.is_constant else 0.5)
    is_rich = pair.num_values > min(len(first.values), len(second.values))
    return is_rich and (pair.shares_text or is_triple)


def _is_no_end(column: Sample, pair: SamplePair) -> bool:
    """Whether it is a constant, a row number, or the relation between the pair."""
    if column.is_constant or (column.is_unique and not column.is_text):
        return True
    is_between = not column.table.has_header and (pair.first.name, column.name) == ("0", "1")
    return is_between and pair.shares_text and len(column.values) < pair.num_values


def _rival(first_two: SamplePair, third: Sample) -> SamplePair | None:
    """Another pair that is as likely, where the third column is more than a weight or a kind."""
    first, second = first_two.first, first_two.second
    outer, last_two = SamplePair(first, third), SamplePair(second, third)
    is_numbered = first.is_unique and len(first.cells) > 2
    if is_numbered and simplified(third.name).endswith("id"):  # order_id,user_id,item_id
        return last_two
    if second.is_text and second.is_constant and (third.is_text or not first.is_text):
        return outer  # A star, or a relation.
    if third.is_text:  # ann likes tea
        is_relation = len(second.values) < min(len(first.values), len(third.values))
        return outer if is_relation and first_two.overlap <= 0.1 and not third.is_prose else None
    if last_two.overlap > 2 * first_two.overlap:  # Before them may stand a row number or a time.
        if is_numbered and not first.is_text and not first_two.num_shared:
            return last_two
        is_telling = last_two.num_shared >= _TELLING_COUNT
        if is_telling and (is_numbered or last_two.overlap > 0.3 or last_two.has_one_spread):
            return last_two
    is_triples = outer.overlap > max(0.25, 10 * first_two.overlap)
    return outer if is_triples and outer.num_shared >= _TELLING_COUNT else None


def _refuse_other_layouts(columns: list[Sample]) -> None:
    (first, second, third), last = columns[:3], columns[-1]
    table, leading = first.table, SamplePair(first, second)
    if not table.has_header and leading.num_shared:
        ids = first.values.union(second.values)
        holds_ids = 2 * third.values.isin(ids).sum() > len(third.values)
        is_ragged = last.has_gaps and last.values.isin(ids).all()
        if is_ragged or (holds_ids and (third.has_gaps or third.is_text)):
            _ask_for_layout(table)
    if not _is_all_numbers(columns):
        return
    if len(table) == 2 and len(columns) > _COMPARED_COLUMNS and not first.is_text:
        raise InputError(f"{table.origin} has its edges in two long rows. Save one in each row")
    is_ticked = len(columns) > 4 and len(second.values) <= 2 < len(table)
    if is_ticked or (first.is_text and first.is_unique):  # A row of values for each node.
        _ask(columns, [leading])


def _is_all_numbers(columns: list[Sample]) -> bool:
    """After the first column, and in more than an edge and its weight would take."""
    return len(columns) > 3 and not any(c.is_text for c in columns[1:_COMPARED_COLUMNS])


def _ask_for_layout(table: Table) -> NoReturn:
    raise InputError(
        f"{table.origin}: its rows could each list a node's neighbours. Set data.layout to "
        "adjacency_list, or set 'data.endpoints=[0,1]' to read an edge from each"
    )


def _ask(columns: list[Sample], pairs: list[SamplePair]) -> NoReturn:
    choices = [
        f"'data.endpoints=[{pair.first.name},{pair.second.name}]' if the first runs from "
        f"{pair.first.cells.iloc[0][:30]!r} to {pair.second.cells.iloc[0][:30]!r}"
        for pair in pairs[:3]
    ]
    if _is_all_numbers(columns):
        choices.append("data.layout=matrix if each cell is a weight")
    raise InputError(
        f"{columns[0].table.origin}: cannot tell which columns hold the ends of the edges. Set "
        f"{', or '.join(choices)}, or name two others"
    )
