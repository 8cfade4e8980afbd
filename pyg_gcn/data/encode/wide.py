"""Hundreds of numeric columns, encoded together: one by one, each costs more than its cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pyg_gcn.data.arrays import Bools, Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder, Rows, Survey, moments_or_flags, standardised
from pyg_gcn.data.tables.table import Table

_MIN_COLUMNS = 200
_VALUES_PER_CHUNK = 1 << 17


def plain_columns(table: Table, names: list[str]) -> list[str]:
    """Those of these columns that are handled together."""
    plain = [name for name in names if name in table.plain_numbers]
    return plain if len(plain) >= _MIN_COLUMNS else []


def chunks(num_columns: int, num_rows: int) -> list[slice]:
    """Runs of columns that fit in the cache."""
    step = 1 + _VALUES_PER_CHUNK // max(1, num_rows)
    return [slice(start, start + step) for start in range(0, num_columns, step)]


@dataclass(frozen=True, eq=False)
class WideEncoder(Encoder):
    """Each column as ``NumberEncoder`` or ``FlagEncoder`` would, with the marks of gaps last."""

    kind = "numbers and flags"
    titles: list[str]
    mean: Floats
    scale: Floats
    has_gaps: Bools

    @classmethod
    def fit(cls, table: Table, names: list[str], train: Ints) -> Self:
        values, parts = table.numbers(names), []
        for chunk in chunks(len(names), len(train)):
            block = values[:, chunk][train]
            parts.append((*moments_or_flags(block), np.isnan(block).any(axis=0)))
        return cls(names, *map(np.concatenate, zip(*parts, strict=True)))

    @property
    def title(self) -> str:
        return f"{len(self.titles):,} numeric columns"

    @property
    def columns(self) -> list[str]:
        return self.titles

    @property
    def width(self) -> int:
        return len(self.titles) + int(self.has_gaps.sum())

    def names(self, dataset: Dataset) -> list[str]:
        return self.titles + [f"{self.titles[i]} is missing" for i in np.flatnonzero(self.has_gaps)]

    def bind(self, dataset: Dataset) -> Rows:
        values = dataset.nodes.columns.numbers(self.titles)

        def rows(nodes: Ints) -> Floats:
            encoded = np.empty((len(nodes), self.width), np.float32)
            known = encoded[:, : len(self.titles)]
            for chunk in chunks(len(self.titles), len(nodes)):
                block = values[:, chunk][nodes]
                known[:, chunk] = standardised(block, self.mean[chunk], self.scale[chunk])
            encoded[:, len(self.titles) :] = np.isnan(
                values[nodes[:, None], np.flatnonzero(self.has_gaps)]
            )
            return encoded

        return rows

    def surveys(self, dataset: Dataset) -> dict[str, Survey]:
        values = dataset.nodes.columns.numbers(self.titles)
        pairs = zip(self.titles, values.T, strict=True)
        return {name: Survey.of_amounts(amounts, has_unit=True) for name, amounts in pairs}
