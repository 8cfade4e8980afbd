"""Splits links by time. A period's links are the pairs of known nodes that first meet in it."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Floats, Ints, contains, distinct
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.split.link_split import Answers, LinkSplit
from pyg_gcn.data.split.links import TEST_SHARE, VAL_SHARE, for_non_links
from pyg_gcn.data.split.periods import Periods, View
from pyg_gcn.data.split.starts import find_starts
from pyg_gcn.data.split.timeline import ALWAYS, Timeline, own_times
from pyg_gcn.data.tables.times import Times
from pyg_gcn.errors import InputError, listing


class _Period:
    """Works among the nodes that ``known`` has, so that later ones change none of its draws."""

    def __init__(self, known: View, rows: Answers, earlier: Answers) -> None:
        assert known.places is not None
        self.known, self.space = known, known.dataset.link_space
        self.nodes = np.argsort(known.places)[len(known.places) - self.space.num_nodes :]
        self.num_with_new_ends = sum(int((known.of(pairs) < 0).any(axis=0).sum()) for pairs in rows)
        (yes, no), (old_yes, old_no) = (map(self._keys, answers) for answers in (rows, earlier))
        self.taken = distinct(np.concatenate([yes, old_yes, old_no]))
        self.own = Answers(yes[~contains(old_yes, yes)], no[~contains(self.taken, no)])

    def _keys(self, pairs: Ints) -> Ints:
        pairs = self.known.of(pairs)
        return self.space.distinct_keys(pairs[:, (pairs >= 0).all(axis=0)])

    def pairs(self, keys: Answers) -> Answers:
        """Among all nodes."""
        return Answers(*(self.nodes[self.space.pairs(own)] for own in keys))

    def with_non_links(self, random: Generator) -> Answers:
        yes, no = self.own
        if not len(no):
            taken = distinct(np.append(self.known.dataset.joined_keys(), self.taken))
            no = self.space.sample(len(yes), taken, random)
        return self.pairs(Answers(yes, no))


def _between(pairs: Ints, times: Floats, start: float, end: float) -> Ints:
    return pairs[:, (times >= start) & (times < end)]


def split_links_by_time(dataset: Dataset, config: Config, notes: list[str]) -> list[LinkSplit]:
    names, table, non_links = config.split.by or [], dataset.edge_tables[0], dataset.non_links
    timeline = Timeline.of(dataset, names, notes)
    if table.columns.times is None:
        raise InputError(
            f"split.by: links need a time of their own, and these have no {listing(names)}"
        )
    times = Times(timeline.edges[0], timeline.are_dates)
    starts = find_starts(times, config.split, notes, val=VAL_SHARE, test=TEST_SHARE)
    periods = Periods(dataset, timeline, starts, adds_new_nodes=False)

    def rows(start: float, end: float) -> Answers:
        yes = _between(table.rows.pairs, times.values, start, end)
        if non_links is None:
            return Answers(yes, yes[:, :0])
        return Answers(yes, _between(non_links.rows.pairs, own_times(non_links).values, start, end))

    def period(known: View, start: float, end: float) -> _Period:
        return _Period(known, rows(start, end), rows(ALWAYS, start))

    train, val = period(periods.training, ALWAYS, starts.val), period(periods.training, *starts)
    test = period(periods.before(starts.test), starts.test, np.inf)
    if np.isfinite(starts.test) and not len(test.own.yes):
        raise InputError(
            "split.by: no two nodes that are known before the test period first meet in it, so "
            "there is nothing to score. Raise split.test"
        )
    if left_out := val.num_with_new_ends + test.num_with_new_ends:
        notes.append(f"{left_out:,} held-out rows have an end that is new, and are not scored")
    splits = []
    for run in range(config.runs):
        random = for_non_links(np.random.default_rng([config.seed, run]))
        by_part = [train.pairs(train.own), val.with_non_links(random), test.with_non_links(random)]
        splits.append(replace(LinkSplit.of(dataset, by_part), periods=periods))
    return splits
