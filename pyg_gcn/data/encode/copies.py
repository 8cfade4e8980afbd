"""Finds columns that are the target under another name, judged on training rows alone."""

import math
from collections.abc import Iterable
from enum import Enum, auto
from itertools import compress

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import ColumnType
from pyg_gcn.data.arrays import Bools, Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode import wide
from pyg_gcn.data.encode.encoder import node_column
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.tables.cells import folded
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.table import Table

_MAX_ROWS = 5000
_MAX_CHANCE = 0.1  # That any of the columns matches the target so well by accident.


class Likeness(Enum):
    COPY = auto()  # The same cells, but for letter case and gaps.
    RECODED = auto()  # Other cells, one for one.


class _Screen:
    """Clears most columns in one pass, by comparing rows that are next in order of ``y``."""

    def __init__(self, y: Floats, *, is_ordered: bool) -> None:
        self.y, self.is_ordered = y, is_ordered
        order = np.argsort(y)
        steps = np.diff(y[order])
        is_telling = steps > 0 if is_ordered else steps == 0
        self.earlier, self.later = order[:-1][is_telling], order[1:][is_telling]

    def lets_through(self, values: Floats) -> Bools:
        """For a column, or for each of several."""
        earlier, later = values[self.earlier], values[self.later]
        rises, falls = (earlier < later).any(axis=0), (earlier > later).any(axis=0)
        return ~np.asarray(rises & falls if self.is_ordered else rises | falls)


def _suspects(table: Table, names: list[str], rows: Ints, screens: list[_Screen]) -> list[str]:
    """Without the columns of a wide table that the screens clear."""
    plain = wide.plain_columns(table, names)
    if not plain:
        return names
    values, is_suspect = table.numbers(plain), np.zeros(len(plain), bool)
    for chunk in wide.chunks(len(plain), len(rows)):
        block = values[:, chunk][rows]
        for screen in screens:
            is_suspect[chunk] |= screen.lets_through(block)
    cleared = set(compress(plain, ~is_suspect))
    return [name for name in names if name not in cleared]


def find_copies(
    dataset: Dataset, names: list[str], train: Ints, labels: Labels
) -> dict[str, Likeness]:
    """``labels`` has a row for each node in ``train``."""
    sample = np.arange(0, len(train), 1 + len(train) // _MAX_ROWS)
    nodes, labels = train[sample], labels.take(sample)
    rows = nodes if dataset.nodes.graph is None else dataset.nodes.graph[nodes]
    table = dataset.entities.columns
    targets = [table.column(name) for name in dataset.labels.names if table.find(name)]
    log_limit = math.log(_MAX_CHANCE / (len(names) * labels.values.shape[1]))
    screens = [_Screen(y, is_ordered=labels.is_ordered) for y in labels.values.T]
    found = {}
    for name in _suspects(dataset.nodes.columns, names, nodes, screens):
        column, own_rows = node_column(dataset, name)
        values = column.values[own_rows[nodes]]
        suspects = (screen.y for screen in screens if screen.lets_through(values))
        chance = min((_log_chance(values, y, labels) for y in suspects), default=math.inf)
        # A column of tags is a target for each tag, so its copy matches no single one.
        if chance > 0 and column.type != ColumnType.TAGS:
            continue
        is_text = column.type not in (ColumnType.FLAG, ColumnType.NUMBER)
        is_copy = any(_has_same_cells(column, own_rows[nodes], t, rows) for t in targets)
        if is_copy and (is_text or chance <= math.log(_MAX_CHANCE)):
            found[name] = Likeness.COPY
        elif chance <= log_limit:
            found[name] = Likeness.RECODED
    return found


def _has_same_cells(column: Column, rows: Ints, target: Column, target_rows: Ints) -> bool:
    has_label = (target.filled_text.iloc[target_rows] != "").to_numpy(bool)
    is_filled = has_label & ~np.isnan(column.values[rows])
    rows, target_rows = rows[is_filled], target_rows[is_filled]
    if column.numbers is not None and target.numbers is not None:
        return np.allclose(column.numbers[rows], target.numbers[target_rows], 1e-6, 0)
    own, other = folded(column.text.iloc[rows]), folded(target.text.iloc[target_rows])
    return own.tolist() == other.tolist()


def _log_chance(values: Floats, y: Floats, labels: Labels) -> float:
    """The log of the chance that shuffled values give ``y`` away as these do. Infinite if not."""
    values, y = values[~np.isnan(y)], y[~np.isnan(y)]
    is_filled = ~np.isnan(values)
    if labels.is_ordered:
        return _log_chance_of_order(values[is_filled], y[is_filled])
    # A gap may be a blank in the copy, or may itself stand for a class.
    with_gaps = np.where(is_filled, values, np.inf)
    return min(
        _log_chance_of_code(values[is_filled], y[is_filled]), _log_chance_of_code(with_gaps, y)
    )


def _log_arrangements(counts: Iterable[int]) -> float:
    counts = list(counts)
    return math.lgamma(sum(counts) + 1) - sum(math.lgamma(count + 1) for count in counts)


def _log_chance_of_order(values: Floats, y: Floats) -> float:
    """For numbers: in other units, on a log scale, rounded, in bands, or turned round."""
    for signed in (values, -values):
        if len(y) > 1 and (np.diff(signed[np.lexsort((signed, y))]) >= 0).all():
            counts = (np.unique(side, return_counts=True)[1] for side in (values, y))
            arrangements = min(map(_log_arrangements, counts))
            # One odd value that happens to sit at the end is not yet an order.
            return math.log(2 * len(y)) - arrangements
    return math.inf


def _log_chance_of_code(values: Floats, y: Floats) -> float:
    """For classes: a value for each, or one that marks a single class."""
    codes, distinct = pd.factorize(values)
    classes, distinct_classes = pd.factorize(y)
    if not 2 <= len(distinct) <= len(distinct_classes):
        return math.inf
    pairs = np.unique(codes * len(distinct_classes) + classes)
    if len(pairs) > len(distinct_classes):  # Some class has two values.
        return math.inf
    classes_per_value = np.bincount(pairs // len(distinct_classes))
    if len(distinct) == len(distinct_classes):
        log_codings = math.lgamma(len(distinct) + 1)
    elif len(distinct) == 2 and classes_per_value.min() == 1:
        log_codings = math.log(len(distinct_classes))
    else:
        return math.inf
    return min(0, log_codings - _log_arrangements(np.bincount(codes)))
