"""Splits labelled nodes or graphs into training, validation and test rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Graph, Ints
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.read.smiles import scaffolds
from pyg_gcn.errors import InputError, listing

PARTS = ("train", "val", "test")
_SPELLINGS = {
    "training": "train",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "testing": "test",
}


@dataclass
class Split:
    train: Ints
    val: Ints
    test: Ints

    def parts(self) -> dict[str, Ints]:
        return {"train": self.train, "val": self.val, "test": self.test}

    def same_rows(self, other: "Split") -> bool:
        return all(map(np.array_equal, self.parts().values(), other.parts().values()))

    def part_of(self, count: int) -> Ints:
        """Each row's position in ``PARTS``, or -1."""
        codes = np.full(count, -1, np.int8)
        for code, rows in enumerate(self.parts().values()):
            codes[rows] = code
        return codes


def fractions(config: Config, val: float, test: float) -> tuple[float, float]:
    """``split.val`` and ``split.test``, with these defaults."""
    split = config.split
    val, test = val if split.val is None else split.val, test if split.test is None else split.test
    if val + test >= 1:
        raise InputError(f"split.val={val} and split.test={test} leave no training rows. Lower one")
    return val, test


def _dealt(rows: Ints, labels: Labels, random: np.random.Generator) -> Ints:
    """Shuffled and grouped by class, so that rows taken at even steps are a stratified sample."""
    rows = random.permutation(rows)
    return (
        rows[np.argsort(labels.values[rows, 0], kind="stable")] if labels.kind == "class" else rows
    )


def _carve(
    rows: Ints, count: int, labels: Labels, random: np.random.Generator, keep_one: bool = True
) -> tuple[Ints, Ints]:
    """The rest, and a stratified ``count`` of the rows. Each class keeps one row among the rest."""
    rows = _dealt(rows, labels, random)
    free = np.arange(keep_one, len(rows))
    if keep_one and labels.kind == "class":
        free = 1 + np.flatnonzero(np.diff(labels.values[rows, 0]) == 0)
    count = min(count, len(free))
    taken = free[((np.arange(count) + random.random()) * len(free) / max(count, 1)).astype(int)]
    return np.sort(np.delete(rows, taken)), np.sort(rows[taken])


def _random(labels: Labels, config: Config, random: np.random.Generator) -> Split:
    rows = labels.known
    val, test = (round(share * len(rows)) for share in fractions(config, 0.2, 0.2))
    rest, test_rows = _carve(rows, test, labels, random)
    return Split(*_carve(rest, val, labels, random), test_rows)


def _per_class(labels: Labels, config: Config, random: np.random.Generator) -> Split:
    if labels.kind != "class":
        raise InputError(
            f"split.per_class needs classes, but {listing(labels.columns)} holds numbers. Set "
            "data.target_type=class, or use split.val and split.test"
        )
    rows = labels.known if config.data.communities else random.permutation(labels.known)
    rank = pd.Series(rows).groupby(labels.values[rows, 0]).cumcount().to_numpy()
    is_train = rank < (config.split.per_class or 0)
    rest, val = _carve(
        rows[~is_train], round((config.split.val or 0) * len(rows)), labels, random, False
    )
    if config.split.test is not None:
        rest = _carve(rest, round(config.split.test * len(rows)), labels, random, False)[1]
    return Split(np.sort(rows[is_train]), val, rest)


def _folds(labels: Labels, config: Config, random: np.random.Generator) -> list[Split]:
    rows, count = _dealt(labels.known, labels, random), config.split.folds or 0
    if count > len(rows):
        raise InputError(
            f"split.folds is {count}, but only {len(rows)} rows are labelled. Lower it"
        )
    splits = []
    for fold in range(count):
        rest = np.delete(rows, slice(fold, None, count))
        val = round(fractions(config, 0.1, 0)[0] * len(rest))
        splits.append(Split(*_carve(rest, val, labels, random), np.sort(rows[fold::count])))
    return splits


def _by_scaffold(graph: Graph, labels: Labels, config: Config) -> Split:
    """The largest scaffolds train and the rarest test, as in MoleculeNet."""
    rows = labels.known
    val, test = fractions(config, 0.1, 0.1)
    groups = [
        rows[g]
        for g in pd.Series(rows)
        .groupby(scaffolds(graph.examples).to_numpy()[rows])
        .indices.values()
    ]
    parts: list[list[int]] = [[], [], []]
    for group in sorted(groups, key=lambda group: (len(group), group[0]), reverse=True):
        fits_train = len(parts[0]) + len(group) <= (1 - val - test) * len(rows)
        fits_val = len(parts[0]) + len(parts[1]) + len(group) <= (1 - test) * len(rows)
        parts[0 if fits_train else 1 if fits_val else 2].extend(group)
    return Split(*(np.sort(np.array(part, int)) for part in parts))


def _by_column(graph: Graph, labels: Labels, name: str) -> Split:
    words = graph.examples.column(name, "split.column").text().str.lower().replace(_SPELLINGS)
    if not (words == "train").any():
        raise InputError(
            f"split.column: no row of {name!r} says train. It holds {listing(words.unique())}"
        )
    if len(other := words[~words.isin([*PARTS, ""])]):
        graph.notes.append(
            f"{len(other):,} rows are only predicted, as their {name!r} is "
            f"{listing(other.unique(), 3)}"
        )
    return Split(*(np.intersect1d(np.flatnonzero(words == part), labels.known) for part in PARTS))


def _own(graph: Graph, masks: np.ndarray, labels: Labels) -> Split:
    if (masks.sum(axis=0) > 1).any():
        raise InputError(
            f"{graph.origin}: its training, validation and test masks overlap. Correct them, or "
            "set split.test"
        )
    return Split(*(np.intersect1d(np.flatnonzero(mask), labels.known) for mask in masks))


def make_splits(graph: Graph, labels: Labels, config: Config) -> list[Split]:
    """A split for each run, or for each fold of each run."""
    if not len(labels.known):
        raise InputError(f"data.target: {listing(labels.columns)} is empty in every row")
    options, masks = config.split, graph.masks
    # `from_networkx` marks every labelled node for training, which is no split.
    has_own = (
        masks is not None
        and not masks[0, 0, labels.known].all()
        and not options.model_dump(exclude_defaults=True)
    )
    if options.column:
        splits = [_by_column(graph, labels, options.column)] * config.runs
    elif options.scaffold:
        splits = [_by_scaffold(graph, labels, config)] * config.runs
    elif has_own and masks is not None:
        splits = [_own(graph, masks[run % len(masks)], labels) for run in range(config.runs)]
    else:
        splits = []
        for run in range(config.runs):
            random = np.random.default_rng([config.seed, run])
            single = _per_class if options.per_class else _random
            splits += (
                _folds(labels, config, random)
                if options.folds
                else [single(labels, config, random)]
            )
    if not all(len(split.train) for split in splits):
        raise InputError(
            "The split has no labelled training rows. Check data.target and the split keys"
        )
    return splits
