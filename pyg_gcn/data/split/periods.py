"""One graph as it stood for training, for validation and for the test."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyg_gcn.data.arrays import Bools, Ints
from pyg_gcn.data.dataset import Dataset, Nodes
from pyg_gcn.data.ids import id_order
from pyg_gcn.data.split.timeline import Timeline, own_times


class View(NamedTuple):
    """A dataset with some of the whole one's nodes."""

    dataset: Dataset
    places: Ints | None = None  # Each of the whole one's nodes' position here, or -1.

    def of(self, examples: Ints) -> Ints:
        return examples if self.places is None else self.places[examples]


class Starts(NamedTuple):
    val: float
    test: float


@dataclass(frozen=True, eq=False)
class Periods:
    """Each sees what was known by its start. ``adds_new_nodes`` adds its own, with their edges."""

    dataset: Dataset
    timeline: Timeline
    starts: Starts
    adds_new_nodes: bool

    @cached_property
    def training(self) -> View:
        return self.before(self.starts.val)

    @cached_property
    def validation(self) -> View:
        if not self.adds_new_nodes:
            return self.training
        return _view(self._known(*self.starts), self.timeline.nodes < self.starts.test)

    @cached_property
    def test(self) -> Dataset:
        start = self.starts.test
        return self._known(start, np.inf if self.adds_new_nodes else start).with_merged_edges()

    def before(self, time: float) -> View:
        return _view(self._known(time, time), self.timeline.nodes < time)

    def _known(self, start: float, end: float) -> Dataset:
        """With the rows from before ``start``, and until ``end`` those of nodes that came since."""
        is_new, tables = self.timeline.nodes >= start, []
        for table, times in zip(self.dataset.edge_tables, self.timeline.edges, strict=True):
            has_new_end = is_new[table.rows.pairs].any(axis=0)
            tables.append(table.take((times < start) | (has_new_end & (times < end))))
        non_links = self.dataset.non_links
        non_links = non_links and non_links.take(own_times(non_links).values < start)
        return replace(self.dataset, edge_tables=tuple(tables), non_links=non_links)


def _some_nodes(dataset: Dataset, is_kept: Bools) -> tuple[Dataset, Ints]:
    """In the order of their own ids, on which later ids then have no bearing."""
    rows = np.flatnonzero(is_kept)
    rows = rows[id_order(dataset.nodes.ids[rows])]
    nodes = replace(dataset.nodes.take(rows), columns=dataset.nodes.columns.part(rows))
    return replace(dataset, nodes=nodes), rows


def _view(dataset: Dataset, is_kept: Bools) -> View:
    if dataset.types:
        types, kept = {}, []
        for name, span in dataset.spans.items():
            types[name], rows = _some_nodes(dataset.types[name], is_kept[span.start : span.stop])
            kept.append(rows + span.start)
        part = replace(dataset, nodes=Nodes.of_types(types, dataset.origin), types=types)
        rows = np.concatenate(kept)
    else:
        part, rows = _some_nodes(dataset, is_kept)
    places = np.full(dataset.num_nodes, -1)
    places[rows] = np.arange(len(rows))
    tables = tuple(table.renumbered(places.astype(np.int32)) for table in dataset.edge_tables)
    sides = None if dataset.sides is None else dataset.sides[rows]
    non_links = dataset.non_links and dataset.non_links.renumbered(places.astype(np.int32))
    part = replace(part, edge_tables=tables, sides=sides, non_links=non_links)
    return View(part.with_merged_edges(), places)
