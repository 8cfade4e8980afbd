"""What is known about how cells are written: for a whole table, and for one column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from pyg_gcn.config.schema import ColumnType, DataConfig


@dataclass(frozen=True)
class Spelling:
    """What the user has said of a table, and what its layout suggests."""

    decimal: str | None = None
    dayfirst: bool | None = None
    missing: tuple[str, ...] | None = None
    prefers_comma: bool = False  # Spreadsheets write semicolons where the comma is decimal.

    @classmethod
    def of(cls, options: DataConfig, *, prefers_comma: bool = False) -> Self:
        missing = None if options.missing is None else tuple(options.missing)
        return cls(options.decimal, options.dayfirst, missing, prefers_comma)


@dataclass(frozen=True)
class Reading:
    """How one column was read. A model saves it, and it settles what new cells leave open."""

    type: ColumnType | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    separator: str | None = None  # Between tags.
    percent: float = 0.01  # What 1% is worth.
    has_gap_words: bool = True  # Whether NULL and the like are gaps in text too.


@dataclass(frozen=True)
class Readings:
    """Those of a saved model: by node or graph column, and of the edges' weight."""

    columns: Mapping[str, Reading] = field(default_factory=dict)
    weight: Reading = Reading()
    ends: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Their columns, by edge table.

    def within(self, scope: str) -> Readings:
        """Those of one table among several."""
        prefix = scoped(scope, "")
        own = {name: reading for name, reading in self.columns.items() if name.startswith(prefix)}
        return Readings({name.removeprefix(prefix): reading for name, reading in own.items()})


def scoped(scope: str, name: str) -> str:
    """A column's name among those of several tables."""
    return f"{scope}: {name}"
