"""The one sparse matrix type that every fast operation takes."""

import torch
from torch import Tensor

from pyg_gcn.ops.normalize import (
    Normalization,
    check_edges,
    check_rule,
    compute_dtype,
    normalize_edges,
)
from pyg_gcn.ops.pattern import Pattern, index_dtype

KIPF_AND_WELLING = Normalization()
AS_IT_IS = Normalization("none", "none")


def sparse_to_edges(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """The (column, row) pairs of a torch sparse matrix, and their values."""
    if not matrix.is_sparse:
        matrix = matrix.to_sparse()
    matrix = matrix.coalesce()
    return matrix.indices().flip(0), matrix.values()


class Adjacency:
    """An already normalised CSR matrix, targets by sources, with a lazy transpose.

    Layers take it in place of ``edge_index`` and use its values as they are. Sparse features are
    held the same way. Build one with :meth:`from_edge_index`, and do not write to it.

    Args:
        pattern: Where the entries are.
        value: A number per entry. It may require gradients.
        symmetric: A promise that the matrix is its own transpose, which is then never built.
        targets: For a block of a larger graph, the column that holds each row's own node.
    """

    def __init__(
        self,
        pattern: Pattern,
        value: Tensor,
        symmetric: bool = False,
        targets: Tensor | None = None,
    ) -> None:
        pattern.check_values(value)
        if symmetric and pattern.shape[0] != pattern.shape[1]:
            raise ValueError(f"A matrix of shape {list(pattern.shape)} cannot be symmetric")
        self.pattern = pattern
        self.value = value.contiguous()
        self.symmetric = symmetric
        self.targets = targets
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
    ) -> "Adjacency":
        """Checks, normalises and sorts a list of (source, target) pairs.

        ``dtype`` is that of the features, by default torch's default type.
        """
        shape = (num_nodes if num_targets is None else num_targets, num_nodes)
        dtype = torch.get_default_dtype() if dtype is None else dtype
        check_rule(rule, shape)
        check_edges(edge_index, edge_weight, num_nodes, shape[0])
        edge_index = edge_index.to(index_dtype(*shape))  # Halves the memory that the rest moves.
        source, target, weight = normalize_edges(edge_index, edge_weight, shape[0], rule, dtype)
        pattern, order = Pattern.from_coo(target, source, shape)
        del source, target
        return cls(pattern, weight.index_select(0, order))

    @classmethod
    def from_sparse(cls, matrix: Tensor, rule: Normalization, dtype: torch.dtype) -> "Adjacency":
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

    def with_value(self, value: Tensor) -> "Adjacency":
        """The same pattern with other values."""
        return Adjacency(self.pattern, value, targets=self.targets)

    def t(self) -> "Adjacency":
        if self.symmetric and not self.value.requires_grad:
            return self
        if self._transposed is not None:
            return self._transposed
        pattern, order = self.pattern.transposed()
        if self.value.requires_grad:
            return Adjacency(pattern, self.value.index_select(0, order))
        with torch.inference_mode(False):
            self._transposed = Adjacency(pattern, self.value.index_select(0, order))
        return self._transposed

    def select_rows(self, rows: Tensor) -> "Adjacency":
        """The given rows, with all columns."""
        rows = self.pattern.checked_rows(rows)
        pattern, entries = self.pattern.select_rows(rows)
        value = self.value.index_select(0, entries)
        return Adjacency(pattern, value, targets=self._own_columns(rows))

    def _own_columns(self, rows: Tensor) -> Tensor | None:
        """The column that holds each of these rows' own node, if that is known."""
        if self.targets is not None:
            return self.targets.index_select(0, rows)
        return rows if self.shape[0] == self.shape[1] else None

    def to(self, device: torch.device | str) -> "Adjacency":
        value = self.value.to(device)
        if value is self.value:
            return self
        pattern = Pattern(
            self.pattern.rowptr.to(device), self.pattern.col.to(device), self.shape[1]
        )
        targets = None if self.targets is None else self.targets.to(device)
        return Adjacency(pattern, value, self.symmetric, targets)

    def for_features(self, dtype: torch.dtype) -> "Adjacency":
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
