"""Link splits that cannot leak: each unordered pair is in at most one part."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyg_gcn.config.schema import Config, DataConfig
from pyg_gcn.data.dataset import Graph, Ints, key_pairs, pair_keys
from pyg_gcn.data.read.edge_table import endpoints, filled_ids
from pyg_gcn.data.split.rows import Split, fractions
from pyg_gcn.data.tables.read import read_table
from pyg_gcn.errors import InputError

Keys = NDArray[np.int64]


@dataclass
class LinkSplit(Split):
    """The parts index ``pairs``. Training pairs are all edges; the others are half non-edges."""

    pairs: Ints
    is_edge: NDArray[np.bool_]

    def same_rows(self, other: Split) -> bool:
        return isinstance(other, LinkSplit) and np.array_equal(self.pairs, other.pairs)


def contains(sorted_keys: Keys, keys: Keys) -> NDArray[np.bool_]:
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    return sorted_keys[np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)] == keys


def sample_non_edges(count: int, taken: Keys, num_nodes: int, random: np.random.Generator) -> Keys:
    """Up to ``count`` distinct pairs that are not among the sorted ``taken``, in random order."""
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


def link_split(graph: Graph, parts: list[Keys], random: np.random.Generator) -> LinkSplit:
    """Adds as many non-edges as edges to the validation and test parts."""
    train, val, test = parts
    wanted = len(val) + len(test)
    absent = sample_non_edges(
        wanted, pair_keys(graph.edges, graph.num_nodes), graph.num_nodes, random
    )
    if wanted and len(absent) < 2:
        raise InputError(
            f"{graph.origin}: nearly all its nodes are linked, so there are no missing links to "
            "tell apart"
        )
    cut = -(-len(absent) * len(val) // max(1, wanted))
    groups = [train, val, absent[:cut], test, absent[cut:]]
    sizes = [len(group) for group in groups]
    rows = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[[0, 2]])
    pairs = key_pairs(np.concatenate(groups), graph.num_nodes)
    return LinkSplit(
        rows[0], rows[1], rows[2], pairs, np.repeat([True, True, False, True, False], sizes)
    )


def make_link_splits(graph: Graph, config: Config) -> list[Split]:
    keys = pair_keys(graph.edges[:, graph.edges[0] != graph.edges[1]], graph.num_nodes)
    val, test = (int(np.ceil(share * len(keys))) for share in fractions(config, 0.05, 0.1))
    if val + test >= len(keys):
        raise InputError(f"{graph.origin} has {len(keys)} edges, too few to hold some out")
    splits: list[Split] = []
    for run in range(config.runs):
        random = np.random.default_rng([config.seed, run])
        val_keys, test_keys, train_keys = np.split(random.permutation(keys), [val, val + test])
        splits.append(link_split(graph, [np.sort(train_keys), val_keys, test_keys], random))
    return splits


def without_held_out(graph: Graph, split: LinkSplit) -> Graph:
    """The graph that the model, its features and the baseline may see."""
    held_out = np.sort(pair_keys(split.pairs[:, len(split.train) :], graph.num_nodes))
    kept = ~contains(held_out, pair_keys(graph.edges, graph.num_nodes))
    return replace(
        graph,
        edges=graph.edges[:, kept],
        weight=None if graph.weight is None else graph.weight[kept],
    )


def split_for_scoring(graph: Graph, config: Config, seen: Keys) -> LinkSplit:
    """A split whose test edges a saved model, which learned from the sorted ``seen``, never saw."""
    first = make_link_splits(graph, config.but(runs=1))[0]
    assert isinstance(first, LinkSplit)
    keys = pair_keys(first.pairs, graph.num_nodes)
    is_test = np.isin(np.arange(len(keys)), first.test)
    if np.array_equal(np.sort(keys[first.is_edge & ~is_test]), seen):
        return first  # The graph that it was trained on.
    random, edges = np.random.default_rng(config.seed), np.sort(keys[first.is_edge])
    test = random.permutation(edges[~contains(seen, edges)])[: max(1, len(first.test) // 2)]
    return link_split(graph, [np.setdiff1d(edges, test), test[:0], test], random)


def read_pairs(source: Any, graph: Graph, options: DataConfig) -> Ints:
    """The nodes of a table, or a list, of pairs."""
    if not isinstance(source, (str, os.PathLike, pd.DataFrame)):
        rows = source.tolist() if hasattr(source, "tolist") else list(source)
        if not all(isinstance(row, (tuple, list)) and len(row) == 2 for row in rows):
            raise InputError("Expected pairs to be a table, or a list of (source, target) ids")
        source = pd.DataFrame(rows, columns=["source", "target"])
    table = read_table(
        source, options.but(delimiter=None, header=None), is_source=True, ids=graph.ids
    )
    sides = []
    for name in endpoints(table):
        sides.append(graph.ids.get_indexer(filled_ids(table, name)))
        if (sides[-1] < 0).any():
            table.column(name).fail(
                sides[-1] < 0,
                "which is not a node of the graph. Add it to the graph, or remove the row",
            )
    return np.stack(sides)
