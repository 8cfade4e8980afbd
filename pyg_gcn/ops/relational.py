"""A convolution with weights for each relation.

With few relations, every node is mapped by all their weights at once. With more, neighbours are
summed for those pairs of a node and a relation that have any, a few relations at a time. Either
way memory follows the nodes, however many relations and edges there are.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from pyg_gcn.ops.adjacency import AS_IT_IS, Adjacency
from pyg_gcn.ops.dense import linear
from pyg_gcn.ops.normalize import Normalization, check_edges, check_rule, compute_dtype
from pyg_gcn.ops.pattern import Pattern, index_dtype, row_pointer
from pyg_gcn.ops.sparse import spmm

OWN_NODE = 0  # The relation of a node with itself. Those of edges follow it.
_MAX_MAPS_PER_ROW = 8
_SUMS_PER_NODE = 3
_MIN_SUMS_PER_GROUP = 1 << 16


def _degrees(nodes: Tensor, relations: Tensor, weight: Tensor) -> Tensor:
    """For each edge, that of its node within its relation. 1 stands in for 0."""
    keys, places = torch.unique(nodes.long() << 32 | relations, return_inverse=True)
    degree = weight.new_zeros(len(keys)).index_add(0, places, weight)
    return degree.masked_fill(degree == 0, 1)[places]


def relational_adjacency(
    edge_index: Tensor,
    edge_weight: Tensor | None,
    edge_type: Tensor,
    num_nodes: int,
    scaling: str,
    dtype: torch.dtype = torch.float32,
) -> Adjacency:
    """Each relation is scaled by its own degrees, and each node gets a loop of weight 1.

    Its ``relations`` are ``edge_type + 1``, and ``OWN_NODE`` for those loops.
    """
    check_rule(Normalization(scaling), (num_nodes, num_nodes))
    check_edges(edge_index, edge_weight, num_nodes, num_nodes)
    if edge_type.shape != edge_index.shape[1:] or edge_type.is_floating_point():
        raise ValueError(
            f"Expected 'edge_type' to hold an integer for each of {edge_index.size(1)} edges, "
            f"found {edge_type.dtype} of shape {list(edge_type.shape)}"
        )
    if len(edge_type) and edge_type.min() < 0:
        raise ValueError(f"Expected 'edge_type' from 0 up, found {int(edge_type.min())}")
    # Rows then hold one relation after another, so that a sample at even steps spans them all.
    relations, order = torch.sort(edge_type.int() + 1, stable=True)
    source, target = edge_index = edge_index.index_select(1, order)
    weight = torch.ones_like(source) if edge_weight is None else edge_weight.reshape(-1)[order]
    weight = weight.to(compute_dtype(dtype))
    if scaling == "row":
        weight = weight / _degrees(target, relations, weight)
    elif scaling == "sym":
        received, sent = (_degrees(end, relations, weight) for end in (target, source))
        weight = weight * received.rsqrt() * sent.rsqrt()

    nodes = torch.arange(num_nodes, dtype=source.dtype, device=source.device)
    edge_index = torch.cat([edge_index, nodes.expand(2, -1)], dim=1)
    weight = torch.cat([weight, weight.new_ones(num_nodes)])
    relations = torch.cat([relations, relations.new_full((num_nodes,), OWN_NODE)])
    pattern, entries = Pattern.from_coo(edge_index[1], edge_index[0], (num_nodes, num_nodes))
    return Adjacency(pattern, weight[entries], relations=relations[entries])


class _Group(NamedTuple):
    """Some relations of a block."""

    relations: list[int]
    sizes: list[int]  # How many nodes have each.
    sums: Adjacency  # A row for each of those nodes, one relation after another.
    owners: Adjacency  # Adds each of those rows to its node's.


_prepared: WeakKeyDictionary[Adjacency, dict[Hashable, Any]] = WeakKeyDictionary()


def _once[Prepared](
    prepare: Callable[..., Prepared], block: Adjacency, *settings: Hashable
) -> Prepared:
    """Every layer and epoch uses the same block. Values that need gradients are never kept."""
    known = {} if block.value.requires_grad else _prepared.setdefault(block, {})
    if (prepare, settings) not in known:
        with torch.inference_mode(False):
            known[prepare, settings] = prepare(block, *settings)
    return known[prepare, settings]


def _with_a_column_per_relation(block: Adjacency, count: int) -> Adjacency:
    assert block.relations is not None
    pattern, width = block.pattern, block.shape[1] * count
    dtype = index_dtype(width, block.nnz)
    col = pattern.col.to(dtype) * count + block.relations
    return Adjacency(Pattern(pattern.rowptr.to(dtype), col, width), block.value)


def _in_groups(block: Adjacency) -> list[_Group]:
    assert block.relations is not None
    pattern, count = block.pattern, block.shape[0]
    by_relation, order = torch.sort(block.relations, stable=True)
    keys = by_relation.long() * count + pattern.row().index_select(0, order)
    keys, lengths = torch.unique_consecutive(keys, return_counts=True)
    rowptr = row_pointer(lengths, pattern.rowptr.dtype)
    sums = Adjacency(pattern.of_entries(rowptr, order), block.value.index_select(0, order))
    found = torch.unique_consecutive(keys // count, return_counts=True)
    relations, sizes = (tensor.cpu().numpy() for tensor in found)

    starts, groups = sizes.cumsum() - sizes, []
    numbers = starts // max(_MIN_SUMS_PER_GROUP, _SUMS_PER_NODE * max(block.shape))
    for number in np.unique(numbers):
        own = numbers == number
        places = torch.arange(int(sizes[own].sum()), device=keys.device)
        rows = places + int(starts[own][0])
        pairs = torch.stack([places, keys[rows] % count])
        owners = Adjacency.from_edge_index(
            pairs, None, len(rows), AS_IT_IS, sums.value.dtype, count
        )
        own_sums = sums if own.all() else sums.select_rows(rows)
        groups.append(_Group(relations[own].tolist(), sizes[own].tolist(), own_sums, owners))
    return groups


def _convolve_group(group: _Group, x: Tensor, *weights: Tensor) -> Tensor:
    sums = spmm(group.sums, x).split(group.sizes)
    return spmm(group.owners, torch.cat(list(map(linear, sums, weights, strict=True))))


def _num_relations(block: Adjacency) -> int:
    if block.relations is None:
        raise ValueError("Expected a matrix from 'relational_adjacency', or a block of one")
    return int(block.relations.max()) + 1 if block.nnz else 0


def relational_convolve(
    block: Adjacency, x: Tensor, weights: Tensor, bias: Tensor | None
) -> Tensor:
    """``bias`` plus the sum of ``A_r @ x @ weights[r].T`` over each relation's entries ``A_r``."""
    (count, width_out, width_in), (targets, sources) = weights.shape, block.shape
    if (found := _once(_num_relations, block)) > count:
        raise ValueError(f"Expected 'edge_type' below {count - 1}, found {found - 2}")
    if sources * count * width_out <= _MAX_MAPS_PER_ROW * targets * max(width_in, width_out):
        mapped = linear(x, weights.reshape(-1, width_in)).view(-1, width_out)
        return spmm(_once(_with_a_column_per_relation, block, count), mapped, bias)

    groups, each = _once(_in_groups, block), weights.unbind()
    out = x.new_zeros(targets, width_out)
    for group in groups:
        own = [each[relation] for relation in group.relations]
        if len(groups) > 1 and torch.is_grad_enabled():  # The backward pass sums them again.
            out += checkpoint(_convolve_group, group, x, *own, use_reentrant=False)
        else:
            out += _convolve_group(group, x, *own)
    return out if bias is None else out.add_(bias)
