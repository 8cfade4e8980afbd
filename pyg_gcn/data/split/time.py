"""Splits labelled nodes or graphs by time: the oldest train, and the newest test."""

import numpy as np

from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.split.periods import Periods
from pyg_gcn.data.split.split import Split
from pyg_gcn.data.split.starts import find_starts
from pyg_gcn.data.split.timeline import Timeline, required_times
from pyg_gcn.data.tables.times import Times
from pyg_gcn.errors import InputError


def split_rows_by_time(dataset: Dataset, labels: Labels, config: Config, notes: list[str]) -> Split:
    if config.data.communities:
        raise InputError(
            "data.communities are found on the whole graph, so with split.by they would tell "
            "training of the future. Remove one"
        )
    names, rows, table = config.split.by or [], labels.known, dataset.entities.columns
    if (name := table.find_first(names)) or dataset.graphs is not None:
        times = required_times(table.column(name or names[0], "split.by"), rows)
    timeline = None
    if dataset.graphs is None:
        timeline = Timeline.of(dataset, names, notes)
        times = Times(timeline.nodes, timeline.are_dates)
    own = times.values[rows]
    if undated := int((own == np.inf).sum()):
        notes.append(
            f"{undated:,} labelled nodes have no edge to date them, and count as the newest"
        )
    starts = find_starts(times._replace(values=own), config.split, notes, val=0.2, test=0.2)
    train, val = rows[own < starts.val], rows[(own >= starts.val) & (own < starts.test)]
    periods = None
    if timeline is not None:
        periods = Periods(dataset, timeline, starts, adds_new_nodes=True)
        train = train[np.argsort(periods.training.of(train))]
        val = val[np.argsort(periods.validation.of(val))]
    examples = np.arange(len(labels.values))
    return Split(examples, labels, train, val, rows[own >= starts.test], periods)
