"""Edges as their source lists them, repeats and columns included, and the graph that they make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from pyg_gcn.data.arrays import Bools, Ints
from pyg_gcn.data.edges import Edges, concatenate
from pyg_gcn.data.tables.spelling import Reading
from pyg_gcn.data.tables.table import Table


@dataclass(frozen=True, eq=False)
class EdgeColumns:
    """The edge columns that a job names."""

    table: Table
    features: Sequence[str]
    times: str | None  # The column of `split.by`, if this table has it.
    answers: str | None = None  # For links, that of `data.target`.
    parts: str | None = None  # For links, that of `split.column`.


@dataclass(frozen=True, eq=False)
class EdgeTable:
    rows: Edges
    columns: EdgeColumns
    directed: bool  # Whether the job keeps the rows' direction.
    name: str = ""  # Its key in `data.relations`.
    between: tuple[str, str] = ("", "")
    weight_reading: Reading | None = None  # For one of several tables, if it has weights.
    end_columns_read: tuple[str, ...] = ()

    @property
    def joins_two_types(self) -> bool:
        return self.between[0] != self.between[1]

    def take(self, is_kept: Bools) -> EdgeTable:
        columns = replace(self.columns, table=self.columns.table.part(np.flatnonzero(is_kept)))
        return replace(self, rows=self.rows.take(is_kept), columns=columns)

    def renumbered(self, places: Ints) -> EdgeTable:
        """With node ``i`` as ``places[i]``, and without the rows of nodes whose place is -1."""
        pairs = places[self.rows.pairs]
        return replace(self, rows=replace(self.rows, pairs=pairs)).take(pairs.min(axis=0) >= 0)

    @property
    def sides(self) -> list[str]:
        """The groups in which a node's rows are summarised."""
        if self.directed or self.joins_two_types:
            return ["incoming", "outgoing"]
        return ["incoming", "outgoing", "all"] if self.rows.directed else ["all"]

    def type_on(self, side: str) -> str:
        return self.between[1 if side == "incoming" else 0]

    def incidence(self, side: str, num_nodes: int) -> sp.csr_array:
        """Nodes by rows: those of one side. A row without a direction is on every side."""
        ends = {"incoming": [1], "outgoing": [0], "all": [0, 1]}[
            side if self.rows.directed else "all"
        ]
        nodes, rows = self.rows.pairs[ends].ravel(), np.tile(np.arange(len(self.rows)), len(ends))
        return sp.csr_array((np.ones(len(rows)), (nodes, rows)), (num_nodes, len(self.rows)))


def edge_scope(name: str) -> str:
    """What the columns of that edge table are called by, among all that a model reads."""
    return f"{name} edges".strip()


def merged_edges(tables: Sequence[EdgeTable], num_nodes: int) -> Edges:
    """Where only some tables are directed, the others' edges run both ways."""
    is_directed, parts = any(table.directed for table in tables), []
    for table in tables:
        keeps_direction = table.directed or (is_directed and table.joins_two_types)
        part = table.rows.merged(num_nodes, directed=keeps_direction)
        if part.weight is not None:
            part = replace(part, weight=part.weight.astype(np.float32))
        parts.append(part.both_ways() if is_directed else part)
    return parts[0] if len(parts) == 1 else concatenate(parts).in_order()
