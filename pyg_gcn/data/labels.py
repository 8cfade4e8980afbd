"""What is predicted: classes, numbers, or several yes/no columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Graph, Ints
from pyg_gcn.data.tables.cells import GAPS, Column, folded
from pyg_gcn.errors import InputError, listing

MAX_NUMBERED_CLASSES = 50
MAX_CLASSES = 10_000


def infer_kind(columns: Sequence[Column], given: str | None) -> str:
    """``"class"``, ``"number"`` or ``"flags"``."""
    if len(columns) > 1:
        if given != "number" and all(
            column.flags(required=given == "class") is not None for column in columns
        ):
            return "flags"
        if text := [column.name for column in columns if column.numbers() is None]:
            raise InputError(
                f"data.target: several targets must be all numbers or all yes/no, but {text[0]!r} "
                "holds classes. Train a model for each"
            )
        return "number"
    if given:
        return given
    numbers = columns[0].numbers()
    if numbers is None:
        return "class"
    distinct = np.unique(numbers[~np.isnan(numbers)])
    return (
        "class" if len(distinct) <= MAX_NUMBERED_CLASSES and (distinct % 1 == 0).all() else "number"
    )


def class_labels(column: Column) -> pd.Categorical:
    """Class names in a natural order, with ``1.0`` and ``1`` as one class."""
    text = column.categories()
    distinct = pd.Series(text.unique())
    numbers = pd.to_numeric(distinct.str.replace(r"[.,]0+$", "", regex=True), errors="coerce")
    is_gap = distinct.str.lower().isin(GAPS)
    if numbers.notna().any() and (numbers.notna() | is_gap).all():
        names = distinct.str.replace(r"[.,]0+$", "", regex=True).where(~is_gap, "")
        order = names[numbers.sort_values().index]
    else:
        names, order = distinct, distinct.sort_values()
    classes = pd.Index(order[order != ""].unique())
    return pd.Categorical.from_codes(
        classes.get_indexer(names)[pd.Index(distinct).get_indexer(text)], classes
    )


@dataclass
class Labels:
    """Every example's label, as found. Classes are positions in ``classes``, and gaps are NaN."""

    kind: str
    columns: list[str]
    values: NDArray[np.float64]  # [examples, columns]
    classes: list[str] = field(default_factory=list)

    @property
    def known(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.values).all(axis=1))

    def for_columns(self, wanted: list[str]) -> "Labels":
        """In a saved model's order. A single column may have another name."""
        if len(wanted) == len(self.columns) == 1:
            return self
        names = [name.lower() for name in self.columns]
        if sorted(names) != sorted(name.lower() for name in wanted):
            raise InputError(
                f"data.target: the model predicts {listing(wanted)}, but found "
                f"{listing(self.columns)}"
            )
        return Labels(
            self.kind, wanted, self.values[:, [names.index(name.lower()) for name in wanted]]
        )


def read_labels(graph: Graph, options: DataConfig, kind: str | None = None) -> Labels:
    table = graph.examples
    if not graph.target:
        unused = f" The columns are {listing(table.names)}." if table.names else ""
        raise InputError(
            f"There is nothing to predict in {graph.origin}.{unused} Set data.target, or "
            "data.communities=louvain"
        )
    columns = [table.column(name, "data.target") for name in graph.target]
    if len({column.name for column in columns}) < len(columns):
        raise InputError(f"data.target names a column twice: {listing(graph.target)}. Keep one")
    kind = kind or infer_kind(columns, "class" if options.communities else options.target_type)
    labels = Labels(kind, [column.name for column in columns], np.empty(0))
    if kind == "class":
        found = class_labels(columns[0])
        labels.classes = list(found.categories)
        labels.values = np.where(found.codes < 0, np.nan, found.codes.astype(np.float64))[:, None]
        if len(labels.classes) > MAX_CLASSES:
            raise InputError(
                f"data.target: {columns[0].name!r} has {len(labels.classes):,} classes, and the "
                f"limit is {MAX_CLASSES:,}. Is it an id?"
            )
        if (merged := columns[0].text().nunique() - columns[0].categories().nunique()) > 0:
            graph.notes.append(
                f"merged {merged} spellings of classes that differ only in letter case"
            )
    else:
        read: Any = Column.flags if kind == "flags" else Column.numbers
        labels.values = np.stack([read(column, required=True) for column in columns], axis=1)
    if (
        graph.graph_of is not None
    ):  # A molecule that did not parse can be neither learned nor scored.
        labels.values[np.bincount(graph.graph_of, minlength=len(labels.values)) == 0] = np.nan
    return labels


@dataclass
class Target:
    """How labels become the network's targets. Fitted without the test rows, and saved."""

    kind: str
    columns: list[str]
    classes: list[str] = field(default_factory=list)
    mean: list[float] = field(default_factory=list)
    scale: list[float] = field(default_factory=list)
    temperature: float = 1.0

    @classmethod
    def fit(cls, labels: Labels, train: Ints, val: Ints) -> "Target":
        target, name = cls(labels.kind, labels.columns), listing(labels.columns)
        if labels.kind == "class":
            trained = np.unique(labels.values[train]).astype(int)
            if len(trained) < 2:
                raise InputError(
                    f"data.target: the training rows of {name} have the one class "
                    f"{labels.classes[trained[0]]!r}, and at least two are needed"
                )
            target.classes = [
                labels.classes[i] for i in np.union1d(trained, labels.values[val].astype(int))
            ]
        elif np.isnan(labels.values[train]).all(axis=0).any():
            raise InputError(f"data.target: one of {name} is empty in every training row")
        elif labels.kind == "number":
            spread = np.nanstd(labels.values[train], axis=0)
            target.mean = np.nanmean(labels.values[train], axis=0).tolist()
            target.scale = np.where(spread > 0, spread, 1).tolist()
        return target

    @property
    def width(self) -> int:
        return len(self.classes or self.columns)

    def encode(self, labels: Labels) -> NDArray[Any]:
        """Standardised numbers, 0/1, or class positions: -1 for a gap, past the last if new."""
        if self.kind == "number":
            return ((labels.values - self.mean) / self.scale).astype(np.float32)
        if self.kind == "flags":
            return labels.values.astype(np.float32)
        known = folded(pd.Index(self.classes, dtype="str"))
        places = known.get_indexer(folded(pd.Index(labels.classes, dtype="str")))
        places[places < 0] = len(known) + np.arange((places < 0).sum())
        return np.append(places, -1)[np.nan_to_num(labels.values[:, 0], nan=-1).astype(int)]
