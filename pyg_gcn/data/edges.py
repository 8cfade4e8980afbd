"""The edge table, and arithmetic on pairs of nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Bools, Floats, Ints, distinct
from pyg_gcn.data.tables.table import Table


@dataclass(frozen=True, eq=False)
class Edges:
    """A row for each edge. An undirected edge is held once."""

    pairs: Ints  # [2, edges]: the positions of each edge's source and target.
    weight: Floats | None = None
    directed: bool = True
    relations: pd.Categorical | None = None  # `None` where all edges are of one kind.
    columns: Table | None = None  # As a reader found them. `EdgeTable` keeps the useful ones.

    def __len__(self) -> int:
        return self.pairs.shape[1]

    @property
    def is_loop(self) -> Bools:
        return self.pairs[0] == self.pairs[1]

    def take(self, rows: Ints | Bools) -> Edges:
        return Edges(
            self.pairs[:, rows],
            None if self.weight is None else self.weight[rows],
            self.directed,
            None if self.relations is None else self.relations[rows],
            None if self.columns is None else self.columns.take(np.arange(len(self))[rows]),
        )

    def rows_from(self, first: int, stop: int) -> slice:
        """For edges in order, those whose source is in that range."""
        sources = self.pairs[0]
        # With bounds of another type, NumPy would first copy all the sources.
        return slice(*sources.searchsorted(np.array([first, stop], sources.dtype)).tolist())

    def both_ways(self) -> Edges:
        """With each undirected edge in both directions, as PyG holds it."""
        if self.directed:
            return self
        is_loop = self.is_loop
        mirrored = self.take(~is_loop) if is_loop.any() else self
        both = concatenate([self, replace(mirrored, pairs=mirrored.pairs[::-1])])
        return replace(both, directed=True)

    def merged(self, num_nodes: int, *, directed: bool) -> Edges:
        """Sorted by their ends, without columns, and with each relation's repeats made one edge.

        An undirected source gives both directions to a directed job.
        """
        edges = replace(self, columns=None)
        if not self.directed and directed:
            edges = edges.both_ways()
        elif not self.directed:  # Parallel edges have no direction to keep, so they all add up.
            edges = replace(edges, pairs=np.sort(self.pairs, axis=0))
        relations = edges.relations
        if relations is None or not len(edges):
            merged = edges._merged_as_one_relation(num_nodes, directed=directed)
            return replace(merged, relations=relations)
        plain = replace(edges, relations=None)
        rows = pd.Series(relations.codes).groupby(relations.codes).indices
        parts = [plain.take(own).merged(num_nodes, directed=directed) for own in rows.values()]
        codes = np.repeat(list(rows), [len(part) for part in parts])
        relations = pd.Categorical.from_codes(codes, dtype=relations.dtype)
        return replace(concatenate(parts), relations=relations).in_order()

    def as_one_kind(self, num_nodes: int, *, directed: bool) -> Edges:
        """Merged edges without their relations."""
        if self.relations is None and directed == self.directed:
            return self
        return replace(self, relations=None).merged(num_nodes, directed=directed)

    def in_order(self) -> Edges:
        return self.take(np.lexsort(self.pairs[::-1]))

    def _merged_as_one_relation(self, num_nodes: int, *, directed: bool) -> Edges:
        """Sums repeats within a direction, then takes the larger. Unweighted ones count once."""
        pairs, weight = self.pairs, self.weight
        if directed or weight is not None:
            keys, weight = _reduce(pairs[0].astype(np.int64) * num_nodes + pairs[1], weight, np.add)
            pairs = key_pairs(keys, num_nodes)
        if not directed:
            keys, weight = _reduce(pair_keys(pairs, num_nodes), weight, np.maximum)
            pairs = key_pairs(keys, num_nodes)
        return Edges(pairs, weight, directed)

    def distinct_keys(self, num_nodes: int) -> Ints:
        """The sorted :func:`pair_keys` of the linked pairs."""
        return distinct(pair_keys(self.pairs, num_nodes))

    def symmetric_matrix(self, num_nodes: int) -> sp.csr_array:
        """Of the merged, undirected edges. A loop counts twice, as it does in a degree."""
        edges = self._merged_as_one_relation(num_nodes, directed=False)
        values = np.ones(len(edges), np.float32) if edges.weight is None else edges.weight
        upper = sp.csr_array((values, tuple(edges.pairs)), (num_nodes, num_nodes))
        return upper + upper.T

    def neighbours(self, num_nodes: int) -> sp.csr_array:
        """The symmetric 0/1 matrix without loops."""
        return Edges(self.pairs[:, ~self.is_loop]).symmetric_matrix(num_nodes)


NO_EDGES = Edges(np.empty((2, 0), np.int32), directed=False)


def concatenate(parts: Sequence[Edges]) -> Edges:
    """Edges with the same direction, and relations or none. Missing weights are 1."""
    first, weight, relations, columns = parts[0], None, None, None
    if any(part.weight is not None for part in parts):
        weights = [
            np.ones(len(part), np.float32) if part.weight is None else part.weight for part in parts
        ]
        weight = np.concatenate(weights)
    if first.relations is not None:
        relations = pd.api.types.union_categoricals([part.relations for part in parts])
    if tables := [part.columns for part in parts if part.columns is not None]:
        frames = [
            pd.DataFrame(index=range(len(part))) if part.columns is None else part.columns.frame
            for part in parts
        ]
        columns = replace(tables[0], frame=pd.concat(frames))
    pairs = np.concatenate([part.pairs for part in parts], axis=1)
    return Edges(pairs, weight, first.directed, relations, columns)


def pair_keys(pairs: Ints, num_nodes: int) -> Ints:
    """A number for each unordered pair."""
    keys = np.minimum(pairs[0], pairs[1], dtype=np.int64)
    keys *= num_nodes
    keys += np.maximum(pairs[0], pairs[1])
    return keys


def key_pairs(keys: Ints, num_nodes: int) -> Ints:
    pairs = np.empty((2, len(keys)), np.int32)
    np.divmod(keys, max(1, num_nodes), out=(pairs[0], pairs[1]), casting="unsafe")
    return pairs


def _reduce(keys: Ints, weight: Floats | None, how: np.ufunc) -> tuple[Ints, Floats | None]:
    """The distinct keys in order, with their weights combined. May sort ``keys`` in place."""
    if weight is None:
        keys.sort()
    else:
        order = np.argsort(keys)
        keys, weight = keys[order], weight[order]
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    if weight is not None:
        weight = how.reduceat(weight, np.flatnonzero(is_first))
    return keys[is_first], weight
