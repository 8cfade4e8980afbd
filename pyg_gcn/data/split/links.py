"""Link splits that cannot leak: each unordered pair is in at most one part."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.random import Generator

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Bools, Ints, contains
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edges import key_pairs, pair_keys
from pyg_gcn.data.labels import YesNoLabels
from pyg_gcn.data.split.non_edges import sample_non_edges
from pyg_gcn.data.split.shares import fractions
from pyg_gcn.data.split.split import Part, Split
from pyg_gcn.errors import InputError


class LinkSplit(Split):
    """Held-out pairs come first, and half of them are non-edges. Training pairs are all edges."""

    @classmethod
    def of(cls, dataset: Dataset, train: Ints, held_out: Sequence[Ints]) -> Self:
        """``held_out`` has the validation edges and non-edges, then the test's. All are [2, n]."""
        groups = [*held_out, train]
        sizes = [group.shape[1] for group in groups]
        is_edge = np.repeat(np.array([1, 0, 1, 0, 1], np.float32), sizes)
        parts = np.repeat(
            np.array([Part.VAL, Part.VAL, Part.TEST, Part.TEST, Part.TRAIN], np.int8), sizes
        )
        pairs, (first, second) = np.concatenate(groups, axis=1), dataset.sides
        return cls(
            (pairs if first.start <= second.start else pairs[::-1].copy()).T,
            YesNoLabels(["link"], is_edge[:, None]),
            train=np.flatnonzero(parts == Part.TRAIN),
            val=np.flatnonzero(parts == Part.VAL),
            test=np.flatnonzero(parts == Part.TEST),
        )

    @property
    def is_edge(self) -> Bools:
        return self.labels.values[:, 0] == 1

    @property
    def reported(self) -> Ints:
        return self.examples[: len(self.examples) - len(self.train)]

    def visible(self, dataset: Dataset) -> Dataset:
        if self.periods is not None:
            return super().visible(dataset)
        held_out = np.sort(pair_keys(self.reported.T, dataset.num_nodes))
        return dataset.without_edges(
            lambda pairs: contains(held_out, pair_keys(pairs, dataset.num_nodes))
        )


def link_keys(dataset: Dataset) -> Ints:
    """Of the links to predict. On a typed graph, other tables than the first are only context."""
    edges = dataset.edge_tables[0].rows if dataset.types else dataset.edges
    return edges.take(~edges.is_loop).distinct_keys(dataset.num_nodes)


def _with_non_edges(
    dataset: Dataset, train: Ints, val: Ints, test: Ints, random: Generator
) -> LinkSplit:
    """Adds as many non-edges as edges to the validation and test keys."""
    wanted, taken = len(val) + len(test), dataset.edges.distinct_keys(dataset.num_nodes)
    absent = sample_non_edges(wanted, taken, dataset.num_nodes, dataset.sides, random)
    if wanted and len(absent) < 2:
        raise InputError(
            f"{dataset.origin}: nearly all its nodes are linked, so there are no missing links to "
            "tell apart"
        )
    val_absent, test_absent = np.split(absent, [math.ceil(len(absent) * len(val) / max(1, wanted))])
    train, *held_out = (
        key_pairs(keys, dataset.num_nodes) for keys in (train, val, val_absent, test, test_absent)
    )
    return LinkSplit.of(dataset, train, held_out)


def split_links(dataset: Dataset, config: Config) -> list[LinkSplit]:
    keys = link_keys(dataset)
    shares = fractions(config.split, val=0.05, test=0.1)
    num_val, num_test = (math.ceil(share * len(keys)) for share in shares)
    if num_val + num_test >= len(keys):
        raise InputError(f"{dataset.origin} has {len(keys)} edges, too few to hold some out")
    splits = []
    for run in range(config.runs):
        random = np.random.default_rng([config.seed, run])
        val, test, train = np.split(random.permutation(keys), [num_val, num_val + num_test])
        splits.append(_with_non_edges(dataset, np.sort(train), val, test, random))
    return splits


def with_unlearned_tests(
    split: LinkSplit, is_learned: Bools, dataset: Dataset, seed: int
) -> LinkSplit:
    """A split whose test edges are none of those that ``is_learned`` marks in ``split``."""
    if split.periods is not None:
        return replace(split, test=split.test[~is_learned[split.test]])
    is_test = np.isin(np.arange(len(is_learned)), split.test)
    if np.array_equal(is_learned[split.is_edge], ~is_test[split.is_edge]):
        return split  # The graph that the model was trained on.
    random = np.random.default_rng(seed)
    unlearned = np.sort(pair_keys(split.examples[split.is_edge & ~is_learned].T, dataset.num_nodes))
    test = random.permutation(unlearned)[: max(1, len(split.test) // 2)]
    return _with_non_edges(dataset, np.setdiff1d(link_keys(dataset), test), test[:0], test, random)
