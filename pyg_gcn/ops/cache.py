"""Remembers the CSR of recent graphs, by content, for callers who pass ``edge_index``.

Identity and version counters miss writes through NumPy, so only the content can say that a graph
is unchanged. On a CPU it is hashed. On a GPU it is compared with a copy, on the device.
"""

import os
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pyg_gcn.ops.adjacency import Adjacency
from pyg_gcn.ops.buffers import release_buffers
from pyg_gcn.ops.constant_product import forget_product
from pyg_gcn.ops.digest import content_digest
from pyg_gcn.ops.normalize import (
    Normalization,
    check_edges,
    check_rule,
    compute_dtype,
    normalize_edges,
)
from pyg_gcn.ops.pattern import Pattern

MAX_ENTRIES = 64
MAX_BYTES = 1 << 30  # The two newest entries stay, whatever their size: a graph and its features.
_BYTES_PER_VALUE = 20  # A column and a value, twice, and the order that links the two.


@dataclass(eq=False)
class _Entry:
    key: Hashable
    copies: list[Tensor]
    result: Any
    size: int
    owner: weakref.ref[Any]


_entries: list[_Entry] = []  # Least recently used first.
_lock = threading.Lock()
_last_weights: weakref.WeakKeyDictionary[Adjacency, tuple[Hashable, Adjacency]] = (
    weakref.WeakKeyDictionary()
)

if hasattr(os, "register_at_fork"):  # A child must not inherit the lock while it is held.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def clear_cache() -> None:
    """Frees the CSR of every graph seen so far, the last product, and the spare buffers."""
    forget_product()
    release_buffers()
    with _lock:
        _entries.clear()


def _same_content(candidates: list[_Entry], tensors: Sequence[Tensor]) -> _Entry | None:
    """Compares on the device. The newest comes first, as every layer asks for the same graph."""
    for entry in reversed(candidates):
        if all(map(torch.equal, entry.copies, tensors, strict=True)):
            return entry
    return None


def _remember(
    owner: object, tensors: Sequence[Tensor], settings: Hashable, build: Callable[[], Any]
) -> Any:
    key = (settings, *((t.shape, t.dtype, t.device, content_digest(t)) for t in tensors))
    compare = not all(tensor.is_cpu for tensor in tensors)
    with _lock:
        candidates = [entry for entry in _entries if entry.key == key]
        entry = candidates[0] if candidates else None
        if candidates and compare:
            entry = _same_content(candidates, tensors)
        if entry is not None:
            entry.owner = weakref.ref(owner)
            _entries.remove(entry)
            _entries.append(entry)
            return entry.result
        # A graph whose tensor is gone, such as the last mini-batch, will rarely come back.
        _entries[:] = [entry for entry in _entries if entry.owner() is not None]

    # Tensors made in inference mode could not serve a later training step.
    with torch.inference_mode(False), torch.no_grad():
        result = build()
        copies = [tensor.clone() for tensor in tensors] if compare else []
    matrix = result if isinstance(result, Adjacency) else result[0]
    size = matrix.nnz * _BYTES_PER_VALUE + 4 * sum(matrix.shape) + sum(c.nbytes for c in copies)
    with _lock:
        _entries.append(_Entry(key, copies, result, size, weakref.ref(owner)))
        while len(_entries) > MAX_ENTRIES or (
            len(_entries) > 2 and sum(entry.size for entry in _entries) > MAX_BYTES
        ):
            del _entries[0]
    return result


def cached_adjacency(
    edge_index: Tensor,
    edge_weight: Tensor | None,
    shape: tuple[int, int],
    rule: Normalization,
    dtype: torch.dtype,
    flipped: bool = False,
    owner: object = None,
    *,
    keep_edges: bool = False,
) -> Adjacency:
    """:meth:`Adjacency.from_edge_index`, built once per graph.

    ``flipped`` says that the pairs are (target, source). ``owner`` is the caller's object, where
    ``edge_index`` was only derived from it.
    """
    owner = edge_index if owner is None else owner
    settings = (shape, rule, compute_dtype(dtype), flipped, keep_edges)

    def pairs() -> Tensor:
        return edge_index.flip(0) if flipped else edge_index

    def build() -> Adjacency:
        return Adjacency.from_edge_index(
            pairs(), edge_weight, shape[1], rule, dtype, shape[0], keep_edges=keep_edges
        )

    if edge_weight is None:
        return _remember(owner, [edge_index], settings, build)
    if not edge_weight.requires_grad:
        return _remember(owner, [edge_index, edge_weight], settings, build)

    # Learnable weights: only the pattern is kept, and autograd follows the values.
    def sort() -> tuple[Adjacency, Tensor]:
        check_rule(rule, shape)
        check_edges(pairs(), edge_weight, shape[1], shape[0])
        unscaled = rule._replace(scaling="none")
        source, target, weight = normalize_edges(pairs(), None, shape[0], unscaled, dtype)
        pattern, order = Pattern.from_coo(target, source, shape)
        return Adjacency(pattern, weight), order

    template, order = _remember(owner, [edge_index], (settings, edge_weight.shape), sort)
    _, _, weight = normalize_edges(pairs(), edge_weight, shape[0], rule, dtype)
    return template.with_value(weight.index_select(0, order))


def reweighted(matrix: Adjacency, weight: Tensor) -> Adjacency:
    """``matrix``, which knows its edges, with each value times its edge's ``weight``.

    The last constant weights are remembered, as most layers derive the same ones for every hop.
    """

    def build() -> Adjacency:
        assert matrix.edge_ids is not None
        return matrix.with_value(weight.reshape(-1).index_select(0, matrix.edge_ids) * matrix.value)

    if weight.requires_grad or not weight.is_cpu:
        return build()
    digest, last = (weight.dtype, content_digest(weight)), _last_weights.get(matrix)
    if last is None or last[0] != digest:
        with torch.inference_mode(False):
            last = _last_weights[matrix] = digest, build()
    return last[1]


def _sparse_parts(matrix: Tensor) -> list[Tensor]:
    """The tensors in which a torch sparse matrix keeps its content, without converting it."""
    if matrix.layout == torch.sparse_coo:
        return [matrix._indices(), matrix._values()]
    if matrix.layout in (torch.sparse_csr, torch.sparse_bsr):
        return [matrix.crow_indices(), matrix.col_indices(), matrix.values()]
    return [matrix.ccol_indices(), matrix.row_indices(), matrix.values()]


def cached_sparse(matrix: Tensor, rule: Normalization, dtype: torch.dtype) -> Adjacency:
    """:meth:`Adjacency.from_sparse`, built once per matrix unless its values need gradients."""
    if matrix.requires_grad:
        return Adjacency.from_sparse(matrix, rule, dtype)
    settings = (matrix.shape, matrix.layout, rule, compute_dtype(dtype))
    return _remember(
        matrix, _sparse_parts(matrix), settings, lambda: Adjacency.from_sparse(matrix, rule, dtype)
    )
