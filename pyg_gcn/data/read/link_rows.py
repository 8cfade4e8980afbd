"""For predicting links: which rows are links, and whether they join two sides."""

from dataclasses import replace

import numpy as np

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edge_tables import EdgeTable
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.link_space import Side
from pyg_gcn.errors import InputError

_MARK = "bipartite"  # As networkx calls it.
_MIN_SIDE = 2  # A single star is no sign of two kinds of node.


def with_link_rows(
    dataset: Dataset, config: Config, notes: list[str], *, is_served: bool
) -> Dataset:
    """The data that a saved model is asked about need not have the answers or the split."""
    table, *context = dataset.edge_tables
    if not is_served:
        _require(table.columns.answers, config.data.target, "data.target", dataset)
        _require(table.columns.parts, config.split.column, "split.column", dataset)
    elif config.data.target and not table.columns.answers:
        notes.append(f"there is no column {config.data.target[0]!r}, so every row is a link")
    if not table.joins_two_types:
        stated = config.data.two_sides
        if stated or (stated is None and not is_served and not config.data.between):
            sides = _sides(table.rows, dataset, notes, is_required=bool(stated))
            dataset = replace(dataset, sides=sides)
    table, non_links = _apart_from_non_links(table, notes)
    return replace(dataset, edge_tables=(table, *context), non_links=non_links)


def _require(found: str | None, named: object, key: str, dataset: Dataset) -> None:
    if named and not found:
        raise InputError(
            f"{key}: for task=link it names a column of the edges, and those of {dataset.origin} "
            f"have no {named[0] if isinstance(named, list) else named!r}"
        )


def _from_source_to_target(rows: Edges, dataset: Dataset) -> Ints | None:
    """An undirected graph lists its edges in no fixed direction, but may mark its nodes."""
    if rows.directed:
        return rows.pairs
    name = dataset.nodes.columns.find(_MARK)
    marks = dataset.nodes.columns.column(name).flags if name else None
    if marks is None or (marks[rows.pairs].sum(axis=0) != 1).any():
        return None
    return np.where(marks[rows.pairs[0]] == 1, rows.pairs[::-1], rows.pairs)


def _sides(rows: Edges, dataset: Dataset, notes: list[str], *, is_required: bool) -> Ints | None:
    if (pairs := _from_source_to_target(rows, dataset)) is None:
        if is_required:
            raise InputError(
                f"data.two_sides: {dataset.origin} is undirected. Give each node a {_MARK!r} "
                "attribute, 0 at one end of each edge and 1 at the other, or give a table"
            )
        return None
    sides = np.zeros(dataset.num_nodes, np.int8)
    sides[pairs[0]] = Side.SOURCE
    on_both = pairs[1][sides[pairs[1]] == Side.SOURCE]
    if len(on_both) and is_required:
        raise InputError(
            f"data.two_sides: in {dataset.origin}, {dataset.nodes.ids[on_both[0]]!r} is both a "
            "source and a target. Correct its rows, or train with data.between for two kinds of "
            "node with the same ids, or with data.two_sides=false for one"
        )
    sides[pairs[1]] = Side.TARGET
    _, sources, targets = np.bincount(sides, minlength=len(Side))
    if not is_required and (len(on_both) or min(sources, targets) < _MIN_SIDE):
        return None
    notes.append(
        f"no source is ever a target, so links join two sides, of {sources:,} and {targets:,} nodes"
    )
    return sides


def _apart_from_non_links(table: EdgeTable, notes: list[str]) -> tuple[EdgeTable, EdgeTable | None]:
    answers: Floats = np.ones(len(table.rows))
    if name := table.columns.answers:
        column = table.columns.table.column(name)
        if column.flags is None:
            column.fail(
                ~column.text.str.lower().isin(["", "0", "1", "yes", "no", "true", "false"]),
                "but for task=link, data.target says yes or no to each pair. To learn from a "
                "rating, name it in data.edge_features",
            )
        answers = column.flags
        counts = (answers == 1).sum(), (answers == 0).sum(), np.isnan(answers).sum()
        notes.append(
            "{!r} says yes in {:,} rows, no in {:,}, nothing in {:,}".format(name, *counts)
        )
    is_link, weight = answers == 1, table.rows.weight
    if weight is not None and (weightless := int((is_link & (weight == 0)).sum())):
        notes.append(f"{weightless:,} rows weigh 0, and are no links")
        is_link &= weight > 0
    if is_link.all():
        return table, None
    return table.take(is_link), table.take(answers == 0) if (answers == 0).any() else None
