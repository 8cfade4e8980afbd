"""The one sparse matrix type that every fast operation takes."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from pyg_gcn.ops.backend import Array, from_array
from pyg_gcn.ops.digest import is_known_symmetric
from pyg_gcn.ops.normalize import (
    Normalization,
    check_edges,
    check_rule,
    compute_dtype,
    edge_origins,
    normalize_edges,
)
from pyg_gcn.ops.pattern import Pattern, index_dtype
from pyg_gcn.ops.slicing import diagonal_entries, find_loops, sample_entries

KIPF_AND_WELLING = Normalization()
AS_IT_IS = Normalization("none", "none")


def sparse_to_edges(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """The (column, row) pairs of a torch sparse matrix, and their values."""
    if not matrix.is_sparse:
        matrix = matrix.to_sparse()
    matrix = matrix.coalesce()
    return matrix.indices().flip(0), matrix.values()


def _pick(per_entry: Tensor | None, entries: Tensor) -> Tensor | None:
    return None if per_entry is None else per_entry.index_select(0, entries)


class Adjacency:
    """An already normalised CSR matrix, targets by sources, with a lazy transpose.

    Layers take it in place of ``edge_index`` and use its values as they are. Sparse features are
    held the same way. Build one with a ``from_*`` method, and do not write to it.

    Args:
        pattern: Where the entries are.
        value: A number per entry. It may require gradients.
        symmetric: A promise that the matrix is its own transpose, which is then never built.
        targets: For a block of a larger graph, the column that holds each row's own node.
        edge_ids: For each entry, the column of ``edge_index`` that it came from, or -1 for an
            added self loop.
        relations: For each entry, which of a relational layer's weights it takes.
    """

    def __init__(
        self,
        pattern: Pattern,
        value: Tensor,
        *,
        symmetric: bool = False,
        targets: Tensor | None = None,
        edge_ids: Tensor | None = None,
        relations: Tensor | None = None,
    ) -> None:
        pattern.check_values(value)
        if symmetric and pattern.shape[0] != pattern.shape[1]:
            raise ValueError(f"A matrix of shape {list(pattern.shape)} cannot be symmetric")
        self.pattern = pattern
        self.value = value.contiguous()
        self.symmetric = symmetric
        self.targets = targets
        self.edge_ids = edge_ids
        self.relations = relations
        self._transposed: Adjacency | None = None

    @classmethod
    def from_edge_index(
        cls,
        edge_index: Tensor,
        edge_weight: Tensor | None,
        num_nodes: int,
        rule: Normalization = KIPF_AND_WELLING,
        dtype: torch.dtype | None = None,
        num_targets: int | None = None,
        *,
        symmetric: bool = False,
        keep_edges: bool = False,
    ) -> Adjacency:
        """Checks, normalises and sorts a list of (source, target) pairs.

        ``dtype`` is that of the features, by default torch's default type. ``symmetric`` promises
        that the result is its own transpose. ``keep_edges`` fills ``edge_ids``.
        """
        shape = (num_nodes if num_targets is None else num_targets, num_nodes)
        dtype = torch.get_default_dtype() if dtype is None else dtype
        check_rule(rule, shape)
        check_edges(edge_index, edge_weight, num_nodes, shape[0])
        edge_index = edge_index.to(index_dtype(*shape))  # Halves the memory that the rest moves.
        source, target, weight = normalize_edges(edge_index, edge_weight, shape[0], rule, dtype)
        pattern, order = Pattern.from_coo(target, source, shape)
        del source, target
        origins = edge_origins(edge_index, shape[0], rule) if keep_edges else None
        value, edge_ids = weight.index_select(0, order), _pick(origins, order)
        return cls(pattern, value, symmetric=symmetric, edge_ids=edge_ids)

    @classmethod
    def from_scipy(cls, matrix: sp.csr_array | sp.csr_matrix) -> Adjacency:
        """A SciPy CSR matrix as it is, checked. Values other than float64 become float32."""
        if not (sp.issparse(matrix) and matrix.format == "csr" and matrix.ndim == 2):
            raise ValueError(f"Expected a 2-D SciPy CSR matrix, found {type(matrix).__name__}")
        if matrix.data.dtype.kind not in "biuf":
            raise ValueError(f"Expected a matrix of real numbers, found {matrix.data.dtype}")
        pattern = Pattern.from_csr(matrix.indptr, matrix.indices, matrix.shape)
        dtype = np.float64 if matrix.data.dtype.type is np.float64 else np.float32
        return cls(pattern, from_array(matrix.data, dtype))

    @classmethod
    def from_sparse(cls, matrix: Tensor, rule: Normalization, dtype: torch.dtype) -> Adjacency:
        """Normalises a torch sparse matrix of any layout, whose rows are the targets."""
        edge_index, weight = sparse_to_edges(matrix)
        rows, cols = matrix.shape
        return cls.from_edge_index(edge_index, weight, cols, rule, dtype, rows)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pattern.shape

    @property
    def nnz(self) -> int:
        return self.value.numel()

    def with_value(self, value: Tensor) -> Adjacency:
        """The same pattern with other values."""
        return self.with_pattern(self.pattern, value, self.targets)

    def with_pattern(self, pattern: Pattern, value: Tensor, targets: Tensor | None) -> Adjacency:
        """The same entries in the same order, in other columns."""
        return Adjacency(
            pattern, value, targets=targets, edge_ids=self.edge_ids, relations=self.relations
        )

    def t(self, *, keep_edges: bool = True) -> Adjacency:
        """The transpose. Without ``keep_edges``, its ``edge_ids`` are not to be relied on."""
        # In a symmetric matrix the mirrored entry has the same value, but is another edge.
        needs_edges = keep_edges and self.edge_ids is not None
        may_be_itself = not self.value.requires_grad and not needs_edges
        if self.symmetric and may_be_itself:
            return self
        if self._transposed is not None:
            return self._transposed
        # One pass, where transposing takes several and a second matrix's room in the cache.
        if may_be_itself and self.targets is None and is_known_symmetric(self.pattern, self.value):
            self.symmetric = True
            return self
        pattern, order = self.pattern.transposed()
        if self.value.requires_grad:
            return self._of_entries(pattern, order)
        with torch.inference_mode(False):
            self._transposed = self._of_entries(pattern, order, symmetric=self.symmetric)
        return self._transposed

    def select_rows(self, rows: Tensor) -> Adjacency:
        """The given rows, with all columns."""
        rows = self.pattern.checked_rows(rows)
        pattern, entries = self.pattern.select_rows(rows)
        return self._of_entries(pattern, entries, targets=self._own_columns(rows))

    def sample_rows(self, rows: Tensor, fanout: int, random: np.random.Generator) -> Adjacency:
        """The given rows, each with its self loop, if any, and at most ``fanout`` neighbours.

        The neighbours' values are scaled up, which leaves each row's sum unbiased.
        """
        if fanout < 0:
            raise ValueError(f"Expected a number of neighbours, found {fanout}")
        rows = self.pattern.checked_rows(rows)
        targets = self._own_columns(rows)
        loops = find_loops(self.pattern, rows, targets)
        pattern, entries, scale = sample_entries(self.pattern, rows, loops, fanout, random)
        sample = self._of_entries(pattern, entries, targets=targets)
        return sample.with_value(sample.value * scale.to(sample.value.dtype))

    def diagonal_blocks(self, starts: Array, stops: Array) -> tuple[Adjacency, Array]:
        """The blocks ``[start:stop, start:stop]`` along one diagonal, and each row's node.

        Where the matrix holds many graphs one after another, this is a batch of them.
        """
        self.check_whole_graph()
        pattern, entries, nodes = diagonal_entries(self.pattern, starts, stops)
        return self._of_entries(pattern, entries, symmetric=self.symmetric), nodes

    def check_whole_graph(self) -> None:
        """Raises unless row ``i`` and column ``i`` are the same node."""
        if self.shape[0] != self.shape[1] or self.targets is not None:
            raise ValueError(
                f"Expected a whole graph's matrix, found a block of shape {list(self.shape)}"
            )

    def _of_entries(
        self,
        pattern: Pattern,
        entries: Tensor,
        *,
        symmetric: bool = False,
        targets: Tensor | None = None,
    ) -> Adjacency:
        return Adjacency(
            pattern,
            self.value.index_select(0, entries),
            symmetric=symmetric,
            targets=targets,
            edge_ids=_pick(self.edge_ids, entries),
            relations=_pick(self.relations, entries),
        )

    def _own_columns(self, rows: Tensor) -> Tensor | None:
        """The column that holds each of these rows' own node, if that is known."""
        if self.targets is not None:
            return self.targets.index_select(0, rows)
        return rows if self.shape[0] == self.shape[1] else None

    def to(self, device: torch.device | str) -> Adjacency:
        value = self.value.to(device)
        if value is self.value:
            return self
        pattern = Pattern(
            self.pattern.rowptr.to(device), self.pattern.col.to(device), self.shape[1]
        )
        extras = {"targets": self.targets, "edge_ids": self.edge_ids, "relations": self.relations}
        moved = {name: extra.to(device) for name, extra in extras.items() if extra is not None}
        return Adjacency(pattern, value, symmetric=self.symmetric, **moved)

    def for_features(self, dtype: torch.dtype) -> Adjacency:
        """With values of the type in which features of ``dtype`` are summed."""
        value = self.value.to(compute_dtype(dtype))
        return self if value is self.value else self.with_value(value)

    def edge_index(self) -> Tensor:
        """The (source, target) pair of each value."""
        return torch.stack([self.pattern.col, self.pattern.row()]).long()

    def to_sparse_coo(self) -> Tensor:
        """As a torch tensor, with sorted columns and repeats added up."""
        indices = self.edge_index().flip(0)
        matrix = torch.sparse_coo_tensor(indices, self.value, self.shape, check_invariants=False)
        return matrix.coalesce()

    def to_dense(self) -> Tensor:
        source, target = self.edge_index()
        return self.value.new_zeros(self.shape).index_put((target, source), self.value, True)

    def __repr__(self) -> str:
        return f"Adjacency(shape={self.shape}, nnz={self.nnz})"
