"""What every reader produces: ids, merged edges and whatever is known about the nodes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from pyg_gcn.data.structural import structural_features
from pyg_gcn.data.tables.cells import as_text
from pyg_gcn.data.tables.read import Table
from pyg_gcn.errors import InputError

Ints = NDArray[np.integer[Any]]
Weights = NDArray[np.floating[Any]] | None

MAX_NODES = 200_000_000
_MAX_NODES_WITHOUT_DATA = 10_000_000


@dataclass
class Matrix:
    """Features that came as a matrix: dense, sparse or memory-mapped."""

    values: Any
    rows: Ints  # Each node's row, or -1.
    origin: str
    names: list[str] | None = None
    is_open: bool = False  # Whether another graph may use more or fewer columns.

    def take(self, nodes: Ints) -> "Matrix":
        return replace(self, rows=np.append(self.rows, -1)[nodes])


@dataclass
class Graph:
    """One graph, or with ``graphs`` many side by side. Undirected edges are held once."""

    ids: pd.Index
    edges: Ints
    weight: Weights
    directed: bool
    nodes: Table
    origin: str
    matrix: Matrix | None = None
    files: list[Matrix | list[str]] = field(
        default_factory=list
    )  # Per feature file: a matrix, or its columns.
    keys: NDArray[Any] | None = None  # The caller's own ids, where those are not text.
    own_columns: list[str] = field(
        default_factory=list
    )  # Columns that the source offers as features.
    target: list[str] | None = None  # The source's own label columns.
    masks: NDArray[np.bool_] | None = None  # The source's own splits: [split, part, node].
    graphs: Table | None = None
    graph_ids: pd.Index | None = None
    graph_of: Ints | None = None  # Each node's graph, ascending.
    notes: list[str] = field(default_factory=list)

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @property
    def num_edges(self) -> int:
        """Distinct pairs of different nodes."""
        if self.directed:
            return self.neighbours.nnz // 2
        return int((self.edges[0] != self.edges[1]).sum())

    @property
    def examples(self) -> Table:
        """The table of the things that have labels."""
        return self.nodes if self.graphs is None else self.graphs

    @property
    def example_ids(self) -> pd.Index:
        return self.ids if self.graph_ids is None else self.graph_ids

    @cached_property
    def neighbours(self) -> sp.csr_array:
        """The symmetric 0/1 matrix without loops."""
        return undirected_matrix(self.edges, None, self.num_nodes, loops=False)

    @cached_property
    def matrices(self) -> dict[str, Any]:
        """Normalised adjacency matrices, which all runs and recipes on this graph share."""
        return {}

    @cached_property
    def roles(self) -> NDArray[np.float32]:
        return structural_features(self.neighbours)

    def both_ways(self) -> tuple[Ints, Weights]:
        """``edge_index`` and weights as PyG holds them."""
        if self.directed:
            return self.edges, self.weight
        mirror = self.edges[0] != self.edges[1]
        mirror = slice(None) if mirror.all() else mirror  # A view, where there are no loops.
        weight = None if self.weight is None else np.concatenate([self.weight, self.weight[mirror]])
        return np.concatenate([self.edges, self.edges[::-1, mirror]], axis=1), weight


def check_node_count(count: int, entries: int, origin: object) -> None:
    """Refuses a size that only a header or one stray number claims."""
    if count > MAX_NODES or count > max(_MAX_NODES_WITHOUT_DATA, 10 * entries):
        raise InputError(
            f"{origin} claims {count:,} nodes for {entries:,} edges. The limit is {MAX_NODES:,} "
            f"nodes, and past {_MAX_NODES_WITHOUT_DATA:,} ten per edge"
        )


def numbered_ids(count: int) -> pd.Index:
    return pd.Index(as_text(np.arange(count)))


def object_array(values: Sequence[Any]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))


def text_ids(keys: Sequence[Hashable], origin: str) -> pd.Index:
    ids = pd.Index(as_text(pd.Series(object_array(keys), dtype=object)))
    if not ids.is_unique:
        twice = ids[ids.duplicated()][0]
        raise InputError(
            f"{origin} has two different nodes that are both written {twice!r}. Rename one"
        )
    return ids


def no_columns(count: int, origin: str) -> Table:
    return Table(pd.DataFrame(index=pd.RangeIndex(1, count + 1)), origin)


def id_order(ids: pd.Index) -> Ints:
    """The order of the ids themselves, with 9 before 10, so that no file's row order matters."""
    if (
        ids.str.isdigit().all()
        and ids.str.len().max() < 19
        and not ids.str.match(r"0.|.*[^0-9]").any()
    ):
        return np.argsort(ids.astype("int64[pyarrow]").to_numpy(np.int64), kind="stable")
    return ids.argsort()


def pair_keys(pairs: Ints, num_nodes: int) -> NDArray[np.int64]:
    """A number for each unordered pair."""
    keys = np.minimum(pairs[0], pairs[1], dtype=np.int64)
    keys *= num_nodes
    keys += np.maximum(pairs[0], pairs[1])
    return keys


def key_pairs(keys: NDArray[np.int64], num_nodes: int) -> Ints:
    pairs = np.empty((2, len(keys)), np.int32)
    np.divmod(keys, max(1, num_nodes), out=(pairs[0], pairs[1]), casting="unsafe")
    return pairs


def _reduce(
    keys: NDArray[np.int64], weight: Weights, how: np.ufunc
) -> tuple[NDArray[np.int64], Weights]:
    if weight is None:
        keys.sort()
    else:
        order = np.argsort(keys)
        keys, weight = keys[order], weight[order]
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return keys[first], None if weight is None else how.reduceat(weight, np.flatnonzero(first))


def merge_edges(
    edges: Ints, weight: Weights, num_nodes: int, directed: bool
) -> tuple[Ints, Weights]:
    """Sums repeats within a direction, then takes the larger. Unweighted ones count once."""
    if weight is None and not directed:
        return key_pairs(_reduce(pair_keys(edges, num_nodes), None, np.add)[0], num_nodes), None
    keys, weight = _reduce(edges[0].astype(np.int64) * num_nodes + edges[1], weight, np.add)
    if not directed:
        keys, weight = _reduce(pair_keys(key_pairs(keys, num_nodes), num_nodes), weight, np.maximum)
    return key_pairs(keys, num_nodes), weight


def undirected_matrix(
    edges: Ints, weight: Weights, num_nodes: int, loops: bool = True
) -> sp.csr_array:
    edges, weight = merge_edges(edges, weight, num_nodes, directed=False)
    values = np.ones(edges.shape[1], np.float32) if weight is None else weight
    kept = slice(None) if loops else edges[0] != edges[1]
    upper = sp.csr_array((values[kept], tuple(edges[:, kept])), (num_nodes, num_nodes))
    return upper + upper.T


def reordered(graph: Graph, order: Ints) -> Graph:
    """With node ``order[i]`` in place ``i``."""
    if np.array_equal(order, np.arange(graph.num_nodes)):
        return graph
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    return replace(
        graph,
        ids=graph.ids[order],
        edges=place[graph.edges],
        nodes=graph.nodes.take(order),
        matrix=graph.matrix and graph.matrix.take(order),
        files=[f.take(order) if isinstance(f, Matrix) else f for f in graph.files],
        keys=None if graph.keys is None else graph.keys[order],
        masks=None if graph.masks is None else graph.masks[..., order],
        graph_of=None if graph.graph_of is None else graph.graph_of[order],
    )


def merged(graph: Graph, directed: bool) -> Graph:
    """With repeated edges merged. An undirected source gives both directions to a directed job."""
    if (
        graph.weight is not None
        and not (is_fine := np.isfinite(graph.weight) & (graph.weight >= 0)).all()
    ):
        bad = int(np.argmin(is_fine))
        source, target = graph.ids[graph.edges[:, bad]]
        raise InputError(
            f"{graph.origin}: the edge from {source!r} to {target!r} weighs {graph.weight[bad]}. "
            "Weights must be finite and not negative. Correct it, or set data.weight=null"
        )
    edges, weight = graph.edges, graph.weight
    if not graph.directed:  # Parallel edges of an undirected source have no direction to keep.
        edges, weight = graph.both_ways() if directed else (np.sort(edges, axis=0), weight)
    count = edges.shape[1]
    edges, weight = merge_edges(edges, weight, graph.num_nodes, directed)
    notes = list(graph.notes)
    if repeats := count - edges.shape[1]:
        notes.append(f"merged {repeats:,} repeated{'' if directed else ' or reversed'} edges")
    if loops := int((edges[0] == edges[1]).sum()):
        notes.append(f"{loops:,} self loops are kept, and not counted as edges")
    weight = None if weight is None else weight.astype(np.float32)
    return replace(graph, edges=edges, weight=weight, directed=directed, notes=notes)
