"""Splits links at random or by a column. Each pair is in at most one part."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Bools, Ints, contains, distinct
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.split.link_split import Answers, LinkSplit
from pyg_gcn.data.split.part_column import read_parts
from pyg_gcn.data.split.shares import fractions
from pyg_gcn.data.split.split import Part
from pyg_gcn.errors import InputError

VAL_SHARE, TEST_SHARE = 0.05, 0.1
_NONE: Ints = np.empty(0, np.int64)


def _all_answers(dataset: Dataset) -> Answers:
    """Sorted keys. A pair that has both a yes and a no is a link."""
    space, non_links = dataset.link_space, dataset.non_links
    yes = space.distinct_keys(dataset.links.pairs)
    no = _NONE if non_links is None else space.distinct_keys(non_links.rows.pairs)
    return Answers(yes, no[~contains(yes, no)])


def _drawn(dataset: Dataset, count: int, taken: Sequence[Ints], random: Generator) -> Ints:
    drawn = dataset.link_space.sample(count, distinct(np.concatenate(taken)), random)
    if len(drawn) < min(2, count):
        raise InputError(
            f"{dataset.origin}: nearly all its nodes are linked, so there are no missing links to "
            "tell apart"
        )
    return drawn


def _completed(
    dataset: Dataset, by_part: Sequence[Answers], random: Generator, *, is_given: bool = False
) -> LinkSplit:
    """From keys. A held-out part without non-links of its own gets as many as it has links."""
    (train, val, test), joined = by_part, dataset.joined_keys()
    for_val, for_test = (0 if len(part.no) else len(part.yes) for part in (val, test))
    if is_given:  # The user's test rows must have no bearing on what validation holds.
        known = [joined[~contains(test.yes, joined)], train.no, val.no]
        val_no = _drawn(dataset, for_val, known, random)
        test_no = _drawn(dataset, for_test, [*known, test.yes, val_no], random)
    else:
        drawn = _drawn(dataset, for_val + for_test, [joined, train.no, val.no, test.no], random)
        count = math.ceil(len(drawn) * for_val / max(1, for_val + for_test))
        val_no, test_no = np.split(drawn, [count])
    parts = [
        map(np.sort, train),
        (val.yes, np.append(val.no, val_no)),
        (test.yes, np.append(test.no, test_no)),
    ]
    return LinkSplit.of(dataset, [Answers(*map(dataset.link_space.pairs, part)) for part in parts])


def for_non_links(random: Generator) -> Generator:
    """A stream apart. Edges that a user drew with the same seed would otherwise come up again."""
    return random.spawn(1)[0]


def _dealt(answers: Answers, shares: tuple[float, float], random: Generator) -> list[Answers]:
    """Training, validation and test."""
    dealt = []
    for keys in answers:
        ends = np.cumsum([math.ceil(share * len(keys)) for share in shares])
        val, test, train = np.split(random.permutation(keys), ends)
        dealt.append((train, val, test))
    return list(map(Answers, *dealt, strict=True))


def _by_column(dataset: Dataset, name: str, notes: list[str]) -> list[Answers]:
    """A pair that is listed in several parts belongs to the earliest."""
    space, tables = dataset.link_space, [dataset.edge_tables[0], *filter(None, [dataset.non_links])]
    cells = pd.concat([table.columns.table.column(name).text for table in tables])
    parts = np.split(read_parts(cells, name, notes), [len(tables[0].rows)])
    found, num_repeated = [[_NONE] * 3, [_NONE] * 3], 0
    for by_part, table, own, left in zip(found, tables, parts, _all_answers(dataset), strict=False):
        for part in (Part.TRAIN, Part.VAL, Part.TEST):
            keys = space.distinct_keys(table.rows.pairs[:, own == part])
            by_part[part] = keys[contains(left, keys)]
            num_repeated += len(keys) - len(by_part[part])
            left = left[~contains(keys, left)]
    if num_repeated:
        notes.append(
            f"{num_repeated:,} pairs are listed again in a later part or as no link, and count once"
        )
    return list(map(Answers, *found, strict=True))


def _with_validation(given: list[Answers], share: float | None, random: Generator) -> list[Answers]:
    train, val, test = given
    if not len(val.yes):
        train, val, _ = _dealt(train, (VAL_SHARE if share is None else share, 0), random)
    return [train, val, test]


def split_links(
    dataset: Dataset, config: Config, notes: list[str], *, has_one_stream: bool = False
) -> list[LinkSplit]:
    """``has_one_stream`` draws the non-links that a run of format 1 was scored on."""
    name, answers = dataset.edge_tables[0].columns.parts, _all_answers(dataset)
    given, splits = name and _by_column(dataset, name, notes), []
    for run in range(config.runs):
        random = np.random.default_rng([config.seed, run])
        if given:
            by_part = _with_validation(given, config.split.val, random)
        else:
            shares = fractions(config.split, val=VAL_SHARE, test=TEST_SHARE)
            by_part = _dealt(answers, shares, random)
        if not len(by_part[Part.TRAIN].yes):
            raise InputError(
                f"{dataset.origin} has {len(answers.yes)} edges, too few to hold some out"
            )
        random = random if has_one_stream else for_non_links(random)
        splits.append(_completed(dataset, by_part, random, is_given=bool(given)))
    return splits


def with_unlearned_tests(
    split: LinkSplit, is_learned: Bools, dataset: Dataset, seed: int
) -> LinkSplit:
    """A split whose test pairs are none of those that ``is_learned`` marks in ``split``."""
    if split.periods is not None or dataset.edge_tables[0].columns.parts:
        return replace(split, test=split.test[~is_learned[split.test]])
    is_test = np.isin(np.arange(len(is_learned)), split.test)
    if np.array_equal(is_learned[split.is_edge], ~is_test[split.is_edge]):
        return split  # The graph that the model was trained on.
    random, answers = np.random.default_rng(seed), _all_answers(dataset)
    learned = np.sort(dataset.link_space.keys(split.examples[is_learned].T))
    num_links = int(split.is_edge[split.test].sum())
    counts = max(1, num_links), len(split.test) - num_links
    tested = [
        random.permutation(keys[~contains(learned, keys)])[:count]
        for keys, count in zip(answers, counts, strict=True)
    ]
    rest = Answers(*map(np.setdiff1d, answers, tested, strict=True))
    return _completed(
        dataset, [rest, Answers(_NONE, _NONE), Answers(*tested)], for_non_links(random)
    )
