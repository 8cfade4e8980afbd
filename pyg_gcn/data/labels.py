"""What is predicted: classes, numbers, or several yes/no columns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import ColumnType
from pyg_gcn.data.arrays import Array, Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.tables.cells import GAPS, TEXT, folded
from pyg_gcn.data.tables.column import Column
from pyg_gcn.errors import InputError, listing

LABEL = "label"  # The column that an array of labels becomes.
MAX_NUMBERED_CLASSES = 50
MAX_CLASSES = 10_000
MAX_TAGS = 1000
_GAP_OR_CLASS = ["NA", "na", "None", "?", "-"]


@dataclass(frozen=True, eq=False)
class Labels(ABC):
    """A row of values for each example, with NaN for gaps."""

    kind: ClassVar[str]
    is_ordered: ClassVar[bool] = False  # Whether a value between two others is also like both.
    columns: list[str]
    values: Floats
    classes: Sequence[str] = ()

    @classmethod
    @abstractmethod
    def read(cls, columns: Sequence[Column], notes: list[str]) -> Labels: ...

    @abstractmethod
    def describe(self) -> str: ...

    @cached_property
    def known(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.values).all(axis=1))

    @property
    def strata(self) -> Floats:
        """A group for each example, which a random split keeps in proportion."""
        return np.zeros(len(self.values))

    def as_y(self) -> Array:
        """As PyG holds labels."""
        return self.values[:, 0] if self.values.shape[1] == 1 else self.values

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows])

    def in_order_of(self, wanted: Sequence[str]) -> Self:
        """With a saved model's order of columns. A single column may have another name."""
        if len(wanted) == len(self.columns) == 1:
            return self
        names = [name.lower() for name in self.columns]
        if sorted(names) != sorted(name.lower() for name in wanted):
            raise InputError(
                f"data.target: the model predicts {listing(wanted)}, but found "
                f"{listing(self.columns)}"
            )
        order = [names.index(name.lower()) for name in wanted]
        return replace(self, columns=list(wanted), values=self.values[:, order])


class NumberLabels(Labels):
    kind = "number"
    is_ordered = True

    @classmethod
    def read(cls, columns: Sequence[Column], notes: list[str]) -> Self:
        values = np.stack([column.required_numbers() for column in columns], axis=1)
        return cls([column.name for column in columns], values)

    def describe(self) -> str:
        return "a number"


class YesNoLabels(Labels):
    """Of several columns, or of the tags in one."""

    kind = "flags"

    @classmethod
    def read(cls, columns: Sequence[Column], notes: list[str]) -> YesNoLabels:
        if len(columns) == 1 and columns[0].type == ColumnType.TAGS:
            return TagLabels.of(columns[0])
        values = np.stack([column.required_flags() for column in columns], axis=1)
        return cls([column.name for column in columns], values)

    def describe(self) -> str:
        return "yes or no"


class TagLabels(YesNoLabels):
    """Cells such as ``art|golf``. A row lacks the tags that it does not list."""

    @classmethod
    def of(cls, column: Column) -> Self:
        _refuse_unclear_gaps(column)
        tags = column.tags
        codes, names = pd.factorize(folded(tags), sort=True)
        if len(names) > MAX_TAGS:
            raise InputError(
                f"data.target: {column.name!r} has {len(names):,} different tags, and the limit is "
                f"{MAX_TAGS:,}. Remove the rare ones"
            )
        values = np.full((len(column.cells), len(names)), np.nan)
        values[tags.index] = 0
        values[tags.index, codes] = 1
        return cls(tags.groupby(codes).min().tolist(), values)

    def describe(self) -> str:
        return "any number of them in each row"

    def in_order_of(self, wanted: Sequence[str]) -> Self:
        """Tags that the model lacks are not scored."""
        places = folded(pd.Index(self.columns, dtype=TEXT)).get_indexer(
            folded(pd.Index(wanted, dtype=TEXT))
        )
        values = np.full((len(self.values), len(wanted)), np.nan)
        values[self.known] = 0
        values[:, places >= 0] = self.values[:, places[places >= 0]]
        return replace(self, columns=list(wanted), values=values)


class ClassLabels(Labels):
    """The one column of values holds positions in ``classes``."""

    kind = "class"

    @classmethod
    def read(cls, columns: Sequence[Column], notes: list[str]) -> Self:
        if len(columns) == 1:
            found = _named_classes(columns[0], notes)
        else:
            found = _one_hot_classes(columns)
        if len(found.categories) > MAX_CLASSES:
            raise InputError(
                f"data.target: {columns[0].name!r} has {len(found.categories):,} classes, and the "
                f"limit is {MAX_CLASSES:,}. Is it an id? For amounts, set data.target_type=number"
            )
        values = np.where(found.codes < 0, np.nan, found.codes.astype(np.float64))
        return cls([column.name for column in columns], values[:, None], list(found.categories))

    def describe(self) -> str:
        return f"{len(self.classes)} classes: {listing(self.classes)}"

    @property
    def codes(self) -> Ints:
        """Positions in ``classes``, and -1 for a gap."""
        return np.nan_to_num(self.values[:, 0], nan=-1).astype(np.int64)

    @property
    def strata(self) -> Floats:
        return self.values[:, 0]

    def as_y(self) -> Array:
        return self.codes

    def in_order_of(self, wanted: Sequence[str]) -> Self:
        return self  # Classes are matched by their names.


LABEL_KINDS: dict[str, type[Labels]] = {
    kind.kind: kind for kind in (ClassLabels, NumberLabels, YesNoLabels)
}


def _named_classes(column: Column, notes: list[str]) -> pd.Categorical:
    """Class names in a natural order, with ``1.0`` and ``1`` as one class."""
    text = column.categories
    distinct = pd.Series(text.unique())
    if merged := column.filled_text.nunique() - len(distinct):
        notes.append(f"merged {merged} spellings of classes that differ only in letter case")
    without_decimals = distinct.str.replace(r"[.,]0+$", "", regex=True)
    numbers = pd.to_numeric(without_decimals, errors="coerce")
    is_gap = distinct.str.lower().isin(GAPS)
    if numbers.notna().any() and (numbers.notna() | is_gap).all():
        names = without_decimals.where(~is_gap, "")
        in_order = names[numbers.sort_values().index]
    else:
        _refuse_unclear_gaps(column)
        names, in_order = distinct, distinct.sort_values()
    classes = pd.Index(in_order[in_order != ""].unique())
    codes = classes.get_indexer(names)[pd.Index(distinct).get_indexer(text)]
    return pd.Categorical.from_codes(codes, classes)


def _refuse_unclear_gaps(column: Column) -> None:
    """As a class, NA would be predicted for most rows without a label. But it may be a place."""
    if column.spelling.missing is not None or not column.known.has_gap_words:
        return
    text = column.text
    is_unclear = text.isin(_GAP_OR_CLASS) & ((text != "-") | ~text.isin(["+"]).any())
    if is_unclear.any():
        word = text[is_unclear].iloc[0]
        column.fail(
            text == word,
            f"which could be a class or mean no label. Set 'data.missing=[\"{word}\"]' for no "
            "label, or 'data.missing=[]' for a class",
        )


def _one_hot_classes(columns: Sequence[Column]) -> pd.Categorical:
    is_yes = YesNoLabels.read(columns, []).values == 1
    if (has_several := is_yes.sum(axis=1) > 1).any():
        columns[0].fail(has_several, "in a row with several classes. The model gives each row one")
    names = [column.name for column in columns]
    if names == _array_column_names(len(names)):
        names = [str(i) for i in range(len(names))]
    return pd.Categorical.from_codes(np.where(is_yes.any(axis=1), is_yes.argmax(1), -1), names)


def _is_one_hot(columns: Sequence[Column], dataset: Dataset | None) -> bool:
    """Whether each labelled row says yes exactly once."""
    values = YesNoLabels.read(columns, []).values
    is_labelled = ~np.isnan(values).all(axis=1)
    masks = None if dataset is None else dataset.labelled_type.nodes.masks
    if masks is not None:  # The rest may be all zeros.
        is_labelled &= masks.any(axis=(0, 1)) | (values == 1).any(axis=1)
    return bool(((values[is_labelled] == 1).sum(axis=1) == 1).all())


def guess_kind(
    columns: Sequence[Column], stated: str | None, dataset: Dataset | None = None
) -> type[Labels]:
    """``stated`` is a value of ``data.target_type``."""
    if stated == "number":
        return NumberLabels
    if len(columns) > 1:
        if stated == "class" or all(column.flags is not None for column in columns):
            return ClassLabels if _is_one_hot(columns, dataset) else YesNoLabels
        if text := [column.name for column in columns if column.numbers is None]:
            raise InputError(
                f"data.target: several targets must be all numbers or all yes/no, but {text[0]!r} "
                "holds classes. Train a model for each"
            )
        return NumberLabels
    column = columns[0]
    if stated == "class":
        return ClassLabels
    if column.type == ColumnType.TAGS:
        return YesNoLabels
    if column.known.type == ColumnType.NUMBER:
        return NumberLabels
    if (
        column.type not in (ColumnType.NUMBER, ColumnType.FLAG)
        or (numbers := column.numbers) is None
    ):
        return ClassLabels
    distinct = np.unique(numbers[~np.isnan(numbers)])
    is_few_and_whole = len(distinct) <= MAX_NUMBERED_CLASSES and (distinct % 1 == 0).all()
    return ClassLabels if is_few_and_whole else NumberLabels


def read_labels(dataset: Dataset, notes: list[str], kind: str | None = None) -> Labels:
    """``kind`` is that of a saved model's labels."""
    table, names = dataset.entities.columns, dataset.labels.names
    if not names:
        unused = f" The columns are {listing(table.names)}." if table.names else ""
        raise InputError(
            f"There is nothing to predict in {dataset.origin}.{unused} Set data.target, or "
            "data.communities=louvain"
        )
    columns = [table.column(name, "data.target") for name in names]
    if len({column.name for column in columns}) < len(columns):
        raise InputError(f"data.target names a column twice: {listing(names)}. Keep one")
    reader = LABEL_KINDS[kind] if kind else guess_kind(columns, dataset.labels.type, dataset)
    labels = reader.read(columns, notes)
    if dataset.graphs is not None:  # A molecule that did not parse is neither learned nor scored.
        labels.values[np.diff(dataset.graph_starts) == 0] = np.nan
    return labels


def _array_column_names(width: int) -> list[str]:
    return [LABEL] if width == 1 else [f"{LABEL}_{i}" for i in range(width)]


def array_columns(y: Array) -> dict[str, Array]:
    """An array of labels, such as PyG's ``y``, as named columns."""
    y = np.asarray(y).reshape(len(y), -1)
    return dict(zip(_array_column_names(y.shape[1]), y.T, strict=True))


def array_type(y: Array) -> str | None:
    """``"class"`` for integers that number classes, which is what they mean in PyG."""
    if y.dtype.kind not in "iu" or y.size != len(y):
        return None
    codes = np.unique(y[y >= 0])
    is_numbering = len(codes) > 0 and codes[0] <= 1 and codes[-1] < 2 * len(codes)
    return "class" if is_numbering else None
