"""Splits links by time. A period's links are the pairs of known nodes that first meet in it."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Ints, contains, distinct
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edges import key_pairs, pair_keys
from pyg_gcn.data.split.links import LinkSplit, link_keys
from pyg_gcn.data.split.non_edges import sample_non_edges
from pyg_gcn.data.split.periods import Periods, View
from pyg_gcn.data.split.starts import find_starts
from pyg_gcn.data.split.timeline import Timeline
from pyg_gcn.data.tables.times import Times
from pyg_gcn.errors import InputError, listing


class _Period:
    """Works among the nodes known at its start, so that later ones change none of its draws."""

    def __init__(self, known: View, rows: Ints) -> None:
        assert known.places is not None
        self.known, self.count = known.dataset, known.dataset.num_nodes
        self.nodes = np.argsort(known.places)[len(known.places) - self.count :]
        pairs = known.of(rows)
        is_among_known = (pairs >= 0).all(axis=0)
        self.num_with_new_ends = int((~is_among_known).sum())
        keys = distinct(pair_keys(pairs[:, is_among_known & (pairs[0] != pairs[1])], self.count))
        self.old = self.known.edges.distinct_keys(self.count)
        self.new = keys[~contains(self.old, keys)]

    def pairs(self, keys: Ints) -> Ints:
        """Among all nodes."""
        return self.nodes[key_pairs(keys, self.count)]

    def links_and_others(self, random: Generator) -> list[Ints]:
        taken = np.sort(np.append(self.old, self.new))
        others = sample_non_edges(len(self.new), taken, self.count, self.known.sides, random)
        return [self.pairs(self.new), self.pairs(others)]


def split_links_by_time(dataset: Dataset, config: Config, notes: list[str]) -> list[LinkSplit]:
    names, table = config.split.by or [], dataset.edge_tables[0]
    timeline = Timeline.of(dataset, names, notes)
    if table.columns.times is None:
        raise InputError(
            f"split.by: links need a time of their own, and these have no {listing(names)}"
        )
    times = timeline.edges[0]
    starts = find_starts(Times(times, timeline.are_dates), config.split, notes, val=0.05, test=0.1)
    periods, pairs = Periods(dataset, timeline, starts, adds_new_nodes=False), table.rows.pairs
    val = _Period(periods.training, pairs[:, (times >= starts.val) & (times < starts.test)])
    test = _Period(periods.before(starts.test), pairs[:, times >= starts.test])
    if np.isfinite(starts.test) and not len(test.new):
        raise InputError(
            "split.by: no two nodes that are known before the test period first meet in "
            "it, so there is nothing to score. Raise split.test"
        )
    if left_out := val.num_with_new_ends + test.num_with_new_ends:
        notes.append(f"{left_out:,} held-out rows have an end that is new, and are not scored")
    train, splits = val.pairs(link_keys(val.known)), []
    for run in range(config.runs):
        random = np.random.default_rng([config.seed, run])
        held_out = [*val.links_and_others(random), *test.links_and_others(random)]
        splits.append(replace(LinkSplit.of(dataset, train, held_out), periods=periods))
    return splits
