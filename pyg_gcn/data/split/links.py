"""Link splits that cannot leak: each unordered pair is in at most one part."""

import math

import numpy as np
from numpy.random import Generator

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Bools, Ints, contains
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edges import key_pairs, pair_keys
from pyg_gcn.data.labels import YesNoLabels
from pyg_gcn.data.split.split import Part, Split, fractions
from pyg_gcn.errors import InputError


class LinkSplit(Split):
    """Held-out pairs come first, and half of them are non-edges. Training pairs are all edges."""

    @property
    def is_edge(self) -> Bools:
        return self.labels.values[:, 0] == 1

    @property
    def reported(self) -> Ints:
        return self.examples[: len(self.val) + len(self.test)]

    def visible(self, dataset: Dataset) -> Dataset:
        held_out = np.sort(pair_keys(self.reported.T, dataset.num_nodes))
        is_held_out = contains(held_out, pair_keys(dataset.edges.pairs, dataset.num_nodes))
        return dataset.with_edges(dataset.edges.take(~is_held_out))


def sample_non_edges(count: int, taken: Ints, num_nodes: int, random: Generator) -> Ints:
    """Keys of up to ``count`` distinct pairs that are not among the sorted ``taken``, shuffled."""
    total = num_nodes * (num_nodes - 1) // 2
    if total < 4 * (len(taken) + count):  # Too dense to find them by guessing.
        keys = pair_keys(np.stack(np.triu_indices(num_nodes, 1)), num_nodes)
        return random.permutation(keys[~contains(taken, keys)])[:count]
    found = np.empty(0, np.int64)
    while len(found) < count:
        pairs = random.integers(num_nodes, size=(2, (count - len(found)) * 9 // 8 + 8))
        keys = np.sort(np.append(found, pair_keys(pairs, num_nodes)[pairs[0] != pairs[1]]))
        found = keys[(np.diff(keys, prepend=-1) != 0) & ~contains(taken, keys)]
    return random.permutation(found)[:count]


def _link_keys(dataset: Dataset) -> Ints:
    return dataset.edges.take(~dataset.edges.is_loop).distinct_keys(dataset.num_nodes)


def _with_non_edges(
    dataset: Dataset, train: Ints, val: Ints, test: Ints, random: Generator
) -> LinkSplit:
    """Adds as many non-edges as edges to the validation and test keys."""
    wanted, taken = len(val) + len(test), dataset.edges.distinct_keys(dataset.num_nodes)
    absent = sample_non_edges(wanted, taken, dataset.num_nodes, random)
    if wanted and len(absent) < 2:
        raise InputError(
            f"{dataset.origin}: nearly all its nodes are linked, so there are no missing links to "
            "tell apart"
        )
    val_absent, test_absent = np.split(absent, [math.ceil(len(absent) * len(val) / max(1, wanted))])
    groups = [val, val_absent, test, test_absent, train]
    sizes = [len(group) for group in groups]
    is_edge = np.repeat(np.array([1, 0, 1, 0, 1], np.float32), sizes)
    parts = np.repeat(
        np.array([Part.VAL, Part.VAL, Part.TEST, Part.TEST, Part.TRAIN], np.int8), sizes
    )
    return LinkSplit(
        key_pairs(np.concatenate(groups), dataset.num_nodes).T,
        YesNoLabels(["link"], is_edge[:, None]),
        train=np.flatnonzero(parts == Part.TRAIN),
        val=np.flatnonzero(parts == Part.VAL),
        test=np.flatnonzero(parts == Part.TEST),
    )


def split_links(dataset: Dataset, config: Config) -> list[LinkSplit]:
    keys = _link_keys(dataset)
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
    is_test = np.isin(np.arange(len(is_learned)), split.test)
    if np.array_equal(is_learned[split.is_edge], ~is_test[split.is_edge]):
        return split  # The graph that the model was trained on.
    random = np.random.default_rng(seed)
    unlearned = np.sort(pair_keys(split.examples[split.is_edge & ~is_learned].T, dataset.num_nodes))
    test = random.permutation(unlearned)[: max(1, len(split.test) // 2)]
    return _with_non_edges(dataset, np.setdiff1d(_link_keys(dataset), test), test[:0], test, random)
