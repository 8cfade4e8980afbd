"""What a reader is given, and what a reader is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from pyg_gcn.config.load import is_named_set
from pyg_gcn.config.schema import Config, DataConfig
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.molecules import SMILES
from pyg_gcn.data.tables.content import format_of, parts_of
from pyg_gcn.data.tables.layout import Layout
from pyg_gcn.data.tables.names import is_position, simplified
from pyg_gcn.data.tables.read import TableLike, read_table
from pyg_gcn.data.tables.sniff import Clues
from pyg_gcn.data.tables.spelling import Readings
from pyg_gcn.data.tables.table import Table


class Shape(Enum):
    """What a task asks about."""

    EDGES = auto()  # Of one graph.
    NODES = auto()  # Of one graph, or of several that count as one.
    GRAPHS = auto()


def weight_names(options: DataConfig) -> list[str]:
    """The columns or attributes that may hold the edge weight, in order of preference."""
    if options.weight is None:
        return []
    if options.weight != "auto":
        return [options.weight]
    named = set(map(simplified, _edge_column_names(options)))
    return list(takewhile(lambda name: name not in named, ["weight", "value"]))


def _edge_column_names(options: DataConfig) -> list[str]:
    return [*filter(None, [options.relation]), *(options.edge_features or [])]


@dataclass(frozen=True, eq=False)
class Source:
    value: Any  # A path or a set's name as text, or any object in memory.
    options: DataConfig
    shape: Shape = Shape.NODES
    header_names: Sequence[str] = ()  # Columns that the job expects, which betray a header.
    node_table: TableLike | None = None
    known: Readings | None = None  # For a saved model, how its training data was read.
    notes: list[str] = field(default_factory=list)  # What was guessed, merged or left out.
    order_by: Sequence[str] = ()  # `split.by`, which the edges may have.
    answers: Sequence[str] = ()  # For links, `data.target`, which the edges may have too.
    parts: Sequence[str] = ()  # For links, `split.column`.
    keeps_edge_columns: bool = False  # All of them, to write them out again.
    table_name: str = ""  # Its key in `data.relations`.

    @classmethod
    def of(cls, config: Config, shape: Shape, known: Readings | None) -> Self:
        """What all of a job's sources share."""
        source = cls(None, config.data, shape, known=known, order_by=config.split.by or ())
        if shape != Shape.EDGES:
            return source
        parts = [config.split.column] if config.split.column else []
        return replace(source, answers=config.data.target or (), parts=parts)

    @property
    def _optional_names(self) -> list[str]:
        return [*self.order_by, *self.answers, *self.parts]

    @property
    def edge_column_names(self) -> list[str]:
        return [*_edge_column_names(self.options), *self._optional_names]

    @property
    def wants_edge_columns(self) -> bool:
        """If so, a reader gives its edges all their columns."""
        return self.keeps_edge_columns or bool(self.edge_column_names)

    def edge_columns_in(self, table: Table) -> list[str]:
        return [found for name in self.edge_column_names for found in table.find_all(name)]

    @property
    def set_name(self) -> str | None:
        return self.value if isinstance(self.value, str) and is_named_set(self.value) else None

    @property
    def path(self) -> Path | None:
        return Path(self.value) if isinstance(self.value, str) and not self.set_name else None

    @cached_property
    def suffix(self) -> str | None:
        """In lower case, and without ``.gz``."""
        if self.path is None or (self.path.is_dir() and not parts_of(self.path)):
            return None
        return format_of(self.path)

    @property
    def is_table(self) -> bool:
        """Whether it could be one: any file that no other reader has taken."""
        return isinstance(self.value, pd.DataFrame) or self.suffix is not None

    @cached_property
    def table(self) -> Table:
        options = self.options
        weight = None if options.weight == "auto" else options.weight
        named = filter(None, [*(options.endpoints or []), weight, options.smiles])
        names = [name for name in (*named, *_edge_column_names(options)) if not is_position(name)]
        hints = [*self.header_names] if self.shape == Shape.GRAPHS else [SMILES]
        hints += [name for name in self._optional_names if not is_position(name)]
        clues = Clues([*names, *hints], is_pairs=True, needs_names=bool(names))
        return read_table(self.value, options, Layout.of_source(options, clues), self.notes)


class Reader(ABC):
    """One kind of source. Edges may come in any order and with repeats."""

    holds: ClassVar[str | None] = None  # For a reader of many graphs, what they are.
    reads_node_table: ClassVar[bool] = False  # Otherwise `data.nodes` is joined afterwards.

    @abstractmethod
    def matches(self, source: Source) -> bool: ...

    @abstractmethod
    def read(self, source: Source, options: DataConfig) -> Dataset: ...
