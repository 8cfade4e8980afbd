"""Splits labelled nodes or graphs into training, validation and test rows."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from pyg_gcn.config.schema import Config, SplitConfig
from pyg_gcn.data.arrays import Bools, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.split.part_column import read_parts
from pyg_gcn.data.split.scaffold import by_scaffold
from pyg_gcn.data.split.shares import fractions
from pyg_gcn.data.split.split import Part, Split
from pyg_gcn.data.split.time import split_rows_by_time
from pyg_gcn.errors import InputError, listing

Parts = list[Ints]  # Training, validation and test rows.


def split_rows(dataset: Dataset, labels: Labels, config: Config, notes: list[str]) -> list[Split]:
    """A split for each run, or for each fold of each run."""
    if not len(labels.known):
        raise InputError(f"data.target: {listing(labels.columns)} is empty in every row")
    options, given = config.split, _given_parts(dataset, labels, config.split, notes)
    if options.by:
        return [split_rows_by_time(dataset, labels, config, notes)] * config.runs
    if options.val and not options.scaffold and any(len(val) for _, val, _ in given):
        notes.append("split.val is not used, as the given split has validation rows")
    found: list[Parts] = []
    for run in range(config.runs):
        random = np.random.default_rng([config.seed, run])
        if given:
            found.append(_with_validation(given[run % len(given)], labels, options, random))
        elif options.folds:
            found += _folds(labels, options, random)
        elif options.per_class:
            found.append(_per_class(labels, config, random))
        else:
            found.append(_at_random(labels, options, random))
    if not all(len(train) for train, _, _ in found):
        raise InputError(
            "The split has no labelled training rows. Check data.target and the split keys"
        )
    examples = np.arange(len(labels.values))
    return [Split(examples, labels, train, val, test) for train, val, test in found]


def _given_parts(
    dataset: Dataset, labels: Labels, options: SplitConfig, notes: list[str]
) -> list[Parts]:
    """The splits that the data itself fixes, if any."""
    masks = dataset.labelled_type.nodes.masks
    # `from_networkx` marks every labelled node for training, which is no split.
    has_own = masks is not None and (masks[:, 1:].any() or not masks[0, 0, labels.known].all())
    asks_for_another = bool(options.model_dump(exclude_defaults=True, exclude={"val"}))
    if has_own and asks_for_another:
        notes.append("the source's own split is not used, as the split keys ask for another")
    if options.column:
        return [_by_column(dataset, labels, options.column, notes)]
    if options.scaffold:
        return [by_scaffold(dataset, labels.known, options)]
    if masks is None or not has_own or asks_for_another:
        return []
    if (masks.sum(axis=1) > 1).any():
        raise InputError(
            f"{dataset.origin}: its training, validation and test masks overlap. Correct them, or "
            "set split.test"
        )
    return [[_labelled(mask, labels) for mask in split] for split in masks]


def _labelled(mask: Bools, labels: Labels) -> Ints:
    return labels.known[np.asarray(mask)[labels.known]]


def _by_column(dataset: Dataset, labels: Labels, name: str, notes: list[str]) -> Parts:
    column = dataset.entities.columns.column(name, "split.column")
    parts = read_parts(column.text, name, notes)
    return [_labelled(parts == part, labels) for part in (Part.TRAIN, Part.VAL, Part.TEST)]


def _with_validation(
    parts: Parts, labels: Labels, options: SplitConfig, random: Generator
) -> Parts:
    """Carves ``split.val`` from the given training rows, unless validation rows are given too."""
    train, val, test = parts
    if options.val and not len(val) and not options.scaffold:
        train, val = _carve(train, round(options.val * len(train)), labels, random)
    elif options.val == 0:
        val = val[:0]
    return [train, val, test]


def _dealt(rows: Ints, labels: Labels, random: Generator) -> Ints:
    """Shuffled and grouped by class, so that rows taken at even steps are a stratified sample."""
    rows = random.permutation(rows)
    return rows[np.argsort(labels.strata[rows], kind="stable")]


def _carve(
    rows: Ints, count: int, labels: Labels, random: Generator, *, keep_each_class: bool = True
) -> tuple[Ints, Ints]:
    """The rest, and a stratified sample of ``count`` rows."""
    rows = _dealt(rows, labels, random)
    if keep_each_class:
        free = 1 + np.flatnonzero(np.diff(labels.strata[rows]) == 0)
    else:
        free = np.arange(len(rows))
    count = min(count, len(free))
    steps = (np.arange(count) + random.random()) * len(free) / max(count, 1)
    taken = free[steps.astype(int)]
    return np.sort(np.delete(rows, taken)), np.sort(rows[taken])


def _at_random(labels: Labels, options: SplitConfig, random: Generator) -> Parts:
    rows = labels.known
    val_share, test_share = fractions(options, val=0.2, test=0.2)
    rest, test = _carve(rows, round(test_share * len(rows)), labels, random)
    train, val = _carve(rest, round(val_share * len(rows)), labels, random)
    return [train, val, test]


def _per_class(labels: Labels, config: Config, random: Generator) -> Parts:
    options = config.split
    if not labels.classes:
        raise InputError(
            f"split.per_class needs classes, but {listing(labels.columns)} holds numbers. Set "
            "data.target_type=class, or use split.val and split.test"
        )
    rows = labels.known if config.data.communities else random.permutation(labels.known)
    rank = pd.Series(rows).groupby(labels.strata[rows]).cumcount().to_numpy()
    is_train = rank < (options.per_class or 0)
    count = round((options.val or 0) * len(rows))
    test, val = _carve(rows[~is_train], count, labels, random, keep_each_class=False)
    if options.test is not None:
        count = round(options.test * len(rows))
        _, test = _carve(test, count, labels, random, keep_each_class=False)
    return [np.sort(rows[is_train]), val, test]


def _folds(labels: Labels, options: SplitConfig, random: Generator) -> list[Parts]:
    rows, count = _dealt(labels.known, labels, random), options.folds or 0
    if count > len(rows):
        raise InputError(
            f"split.folds is {count}, but only {len(rows)} rows are labelled. Lower it"
        )
    val_share, _ = fractions(options, val=0.1, test=0)
    folds = []
    for fold in range(count):
        rest = np.delete(rows, slice(fold, None, count))
        train, val = _carve(rest, round(val_share * len(rest)), labels, random)
        folds.append([train, val, np.sort(rows[fold::count])])
    return folds
