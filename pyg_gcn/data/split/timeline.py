"""When each node and edge of one graph came to be."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Self

import numpy as np

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edge_tables import EdgeTable
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.times import Times, read_times
from pyg_gcn.errors import InputError, suggestion

ALWAYS = -np.inf


@dataclass(frozen=True, eq=False)
class Timeline:
    """An edge is no older than its ends, and a node without a time is as old as its first edge.

    An edge of which nothing says otherwise has always been there. A node without a time or an edge
    comes last of all.
    """

    nodes: Floats
    edges: Sequence[Floats]  # For each edge table.
    are_dates: bool

    @classmethod
    def of(cls, dataset: Dataset, name: str) -> Self:
        spans = list(dataset.spans.values()) or [range(dataset.num_nodes)]
        stated, found = np.full(dataset.num_nodes, np.nan), []
        for span, columns in zip(spans, dataset.tables, strict=True):
            if columns.find(name):
                found.append(read_times(columns.column(name)))
                stated[span.start : span.stop] = found[-1].values
        own_times = [_own_times(table) for table in dataset.edge_tables]
        found += filter(None, own_times)
        _check_alike(found, dataset, name)

        edges, first = [], np.full(dataset.num_nodes, np.inf)
        for table, own in zip(dataset.edge_tables, own_times, strict=True):
            times = np.fmax.reduce(stated[table.rows.pairs], initial=ALWAYS)
            edges.append(times if own is None else np.maximum(times, own.values))
            for side in table.rows.pairs:
                np.minimum.at(first, side, edges[-1])
        return cls(np.where(np.isnan(stated), first, stated), edges, found[0].are_dates)


def required_times(column: Column, rows: Ints | EllipsisType = ...) -> Times:
    """``rows`` are those that may have no gap."""
    times = read_times(column)
    is_gap = np.zeros(len(times.values), bool)
    is_gap[rows] = np.isnan(times.values[rows])
    if is_gap.any():
        column.fail(is_gap, "but split.by needs a time in this row. Fill it in or remove the row")
    return times


def _own_times(table: EdgeTable) -> Times | None:
    name = table.columns.times
    return None if name is None else required_times(table.columns.table.column(name))


def _check_alike(found: Sequence[Times], dataset: Dataset, name: str) -> None:
    if not found:
        names = [name for table in dataset.tables for name in table.names]
        hint = f" Of the nodes' columns: {suggestion(name, names)}" if names else ""
        raise InputError(
            f"split.by: neither the nodes nor the edges of {dataset.origin} have the column "
            f"{name!r}.{hint}"
        )
    if len({times.are_dates for times in found}) > 1:
        raise InputError(
            f"split.by: {name!r} holds dates in one table and plain numbers in another. Write them "
            "alike"
        )
