"""When each node and edge of one graph came to be."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Self

import numpy as np

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edge_tables import EdgeTable, edge_scope
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.names import is_position
from pyg_gcn.data.tables.times import Times, holds_dates, read_times
from pyg_gcn.errors import InputError, listing

ALWAYS = -np.inf


@dataclass(frozen=True, eq=False)
class Timeline:
    """An edge is no older than its ends, and a node without a time is as old as its first edge.

    Where some edges of a type have times, only those date its nodes, and a node without any comes
    last of all. An edge of which nothing says otherwise has always been there.
    """

    nodes: Floats
    edges: Sequence[Floats]  # For each edge table.
    are_dates: bool

    @classmethod
    def of(cls, dataset: Dataset, names: Sequence[str], notes: list[str]) -> Self:
        spans = list(dataset.spans.values()) or [range(dataset.num_nodes)]
        stated, found = np.full(dataset.num_nodes, np.nan), []
        for span, columns in zip(spans, dataset.tables, strict=True):
            if name := columns.find_first(names):
                found.append(read_times(columns.column(name)))
                stated[span.start : span.stop] = found[-1].values
        tables = dataset.edge_tables
        dated = {table: own_times(table) for table in tables if table.columns.times}
        _check_alike([*found, *dated.values()], dataset, names)

        def with_ends(table: EdgeTable, nodes: Floats) -> Floats:
            times = np.fmax.reduce(nodes[table.rows.pairs], initial=ALWAYS)
            return np.maximum(times, dated[table].values) if table in dated else times

        edges = {table: with_ends(table, stated) for table in dated}
        nodes = _with_first_edges(stated, edges, dataset)
        undated = {table: with_ends(table, nodes) for table in tables if table not in dated}
        for table in undated:
            _refuse_other_dates(table, names)
            notes.append(f"the {edge_scope(table.name)} have no time, and are as old as their ends")
        nodes, edges = _with_first_edges(nodes, undated, dataset), edges | undated
        are_dates = [*found, *dated.values()][0].are_dates
        return cls(np.where(np.isnan(nodes), np.inf, nodes), [edges[t] for t in tables], are_dates)


def _with_first_edges(nodes: Floats, edges: dict[EdgeTable, Floats], dataset: Dataset) -> Floats:
    """Fills the gaps of the types that these tables join."""
    first, is_joined = np.full(len(nodes), np.inf), np.zeros(len(nodes), bool)
    for table, times in edges.items():
        for name, side in zip(table.between, table.rows.pairs, strict=True):
            np.minimum.at(first, side, times)
            is_joined |= dataset.is_of_type(name)
    return np.where(np.isnan(nodes) & is_joined, first, nodes)


def required_times(column: Column, rows: Ints | EllipsisType = ...) -> Times:
    """``rows`` are those that may have no gap."""
    times = read_times(column)
    is_gap = np.zeros(len(times.values), bool)
    is_gap[rows] = np.isnan(times.values[rows])
    if is_gap.any():
        column.fail(is_gap, "but split.by needs a time in this row. Fill it in or remove the row")
    return times


def own_times(table: EdgeTable) -> Times:
    return required_times(table.columns.table.column(str(table.columns.times)))


def _refuse_other_dates(table: EdgeTable, names: Sequence[str]) -> None:
    for name in table.columns.features:
        if holds_dates(table.columns.table.column(name)):
            raise InputError(
                f"split.by: the {edge_scope(table.name)} have dates in {name!r}, and training "
                f"would see the later ones. Set 'split.by=[{','.join([*names, name])}]', or remove "
                "it from data.edge_features"
            )


def _check_alike(found: Sequence[Times], dataset: Dataset, names: Sequence[str]) -> None:
    tables = [*dataset.tables, *(table.columns.table for table in dataset.edge_tables)]
    for name in names:
        is_there = found if is_position(name) else any(table.find(name) for table in tables)
        if not is_there:
            raise InputError(
                f"split.by: neither the nodes nor the edges of {dataset.origin} have the column "
                f"{name!r}. pyg-gcn inspect without split.by lists the unused ones"
            )
    if len({times.are_dates for times in found}) > 1:
        raise InputError(
            f"split.by: {listing(names)} holds dates in one table and plain numbers in another. "
            "Write them alike"
        )
