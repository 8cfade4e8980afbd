"""Self loops and degree scaling. Differentiable and scriptable, so both paths share it."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_gcn.ops.backend import is_eager


class Normalization(NamedTuple):
    """How an adjacency matrix becomes a propagation matrix.

    ``scaling`` is ``"sym"``, ``"row"`` or ``"none"``. ``loops`` says what each node's self loop
    weighs: ``"missing"`` gives ``loop_weight`` to nodes that have none, ``"add"`` adds it to what
    is there, ``"replace"`` sets it everywhere, and ``"none"`` leaves the diagonal alone.
    """

    scaling: str = "sym"
    loops: str = "missing"
    loop_weight: float = 1.0


def check_rule(rule: Normalization, shape: tuple[int, int]) -> None:
    """Raises unless ``rule`` has a meaning for a matrix of ``shape``, targets by sources."""
    if rule.scaling not in ("sym", "row", "none"):
        raise ValueError(f"Expected the scaling 'sym', 'row' or 'none', found {rule.scaling!r}")
    if rule.loops not in ("missing", "add", "replace", "none"):
        raise ValueError(
            f"Expected the loops 'missing', 'add', 'replace' or 'none', found {rule.loops!r}"
        )
    if min(shape) < 0:
        raise ValueError(f"Expected a number of nodes, found {min(shape)}")
    if shape[0] != shape[1] and (rule.loops != "none" or rule.scaling == "sym"):
        raise ValueError(
            f"Self loops and symmetric scaling need a square matrix, but found {shape[0]} targets "
            f"and {shape[1]} sources. Pass rule=AS_IT_IS or rule=Normalization('row', 'none')"
        )


def check_edges(
    edge_index: Tensor, edge_weight: Tensor | None, num_sources: int, num_targets: int
) -> None:
    """Raises unless ``edge_index`` lists (source, target) pairs within the given sizes."""
    if edge_index.dim() != 2 or edge_index.size(0) != 2:
        raise ValueError(
            f"Expected 'edge_index' of shape [2, num_edges], found {list(edge_index.shape)}"
        )
    if edge_index.is_floating_point() or edge_index.dtype == torch.bool:
        raise ValueError(f"Expected 'edge_index' of an integer type, found {edge_index.dtype}")
    count = edge_index.size(1)
    if edge_weight is not None and edge_weight.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"Expected 'edge_weight' of shape [{count}], a number per edge, "
            f"found {list(edge_weight.shape)}"
        )
    if count == 0 or edge_index.is_meta:
        return
    low, high = (bound.item() for bound in torch.aminmax(edge_index))
    size = num_sources
    if num_targets != num_sources:
        source, target = edge_index.amax(1).tolist()
        high, size = (source, num_sources) if source >= num_sources else (target, num_targets)
    if low < 0 or high >= size:
        raise IndexError(
            f"'edge_index' holds the index {low if low < 0 else high}, but there are {size} "
            f"nodes, so indices run from 0 to {size - 1}"
        )


def compute_dtype(dtype: torch.dtype) -> torch.dtype:
    """Half types cannot count the neighbours of a hub, so sums run in at least float32."""
    return torch.float64 if dtype == torch.float64 else torch.float32


def _can_read(tensor: Tensor) -> bool:
    if not torch.jit.is_scripting():
        return is_eager() and not tensor.is_meta
    return True


def _with_loops(
    source: Tensor, target: Tensor, weight: Tensor, num_nodes: int, rule: Normalization
) -> tuple[Tensor, Tensor, Tensor]:
    """Moves self loops to the end, one per node, which is where PyG's explainers expect them."""
    nodes = torch.arange(num_nodes, dtype=source.dtype, device=source.device)
    diagonal = weight.new_full((num_nodes,), rule.loop_weight)
    is_loop = source == target
    if not _can_read(source) or bool(is_loop.any()):
        position = is_loop.nonzero().view(-1)
        looped, found = source[position].long(), weight[position]
        if rule.loops == "add":
            diagonal = diagonal.scatter_add(0, looped, found)
        elif rule.loops == "missing":
            # As in PyG, the last of a node's loops wins and all of them get its gradient.
            last = position.new_zeros(num_nodes).scatter_reduce(0, looped, position, "amax")
            winner = weight[last[looped]].detach() + (found - found.detach())
            diagonal = diagonal.scatter(0, looped, winner)
        # One at a time, as on a large graph these copies set the peak of memory.
        rest = (~is_loop).nonzero().view(-1).to(source.dtype)
        source = torch.cat([source.index_select(0, rest), nodes])
        target = torch.cat([target.index_select(0, rest), nodes])
        return source, target, torch.cat([weight.index_select(0, rest), diagonal])
    return torch.cat([source, nodes]), torch.cat([target, nodes]), torch.cat([weight, diagonal])


def _scaled(source: Tensor, target: Tensor, weight: Tensor, num_nodes: int, scaling: str) -> Tensor:
    degree = weight.new_zeros(num_nodes).index_add(0, target, weight)
    power = -0.5 if scaling == "sym" else -1.0
    if _can_read(degree) and (num_nodes == 0 or bool(degree.min() > 0)):
        factor = degree.pow(power)
    elif _can_read(degree) and scaling == "sym" and bool(degree.min() < 0):
        raise ValueError(
            f"Node {int(degree.argmin())} has the negative degree {float(degree.detach().min())}, "
            "which has no square root. Use non-negative edge weights, or normalization='none'"
        )
    else:
        # Replacing zeros before the power keeps the gradient finite.
        isolated = degree == 0
        factor = degree.masked_fill(isolated, 1.0).pow(power).masked_fill(isolated, 0.0)
    if scaling == "sym":
        weight = factor.index_select(0, source) * weight
    return weight * factor.index_select(0, target)


def normalize_edges(
    edge_index: Tensor,
    edge_weight: Tensor | None,
    num_nodes: int,
    rule: Normalization,
    dtype: torch.dtype,
) -> tuple[Tensor, Tensor, Tensor]:
    """The sources, targets and weights of the propagation matrix, for features of ``dtype``."""
    if edge_index.dtype != torch.int32:
        edge_index = edge_index.long()
    source, target = edge_index[0], edge_index[1]
    if edge_weight is None:
        weight = torch.ones_like(source, dtype=compute_dtype(dtype))
    else:
        weight = edge_weight.reshape(-1).to(compute_dtype(dtype))
    if rule.loops != "none":
        source, target, weight = _with_loops(source, target, weight, num_nodes, rule)
    if rule.scaling != "none":
        weight = _scaled(source, target, weight, num_nodes, rule.scaling)
    return source, target, weight


def edge_origins(edge_index: Tensor, num_nodes: int, rule: Normalization) -> Tensor:
    """For each result of :func:`normalize_edges`, its column in ``edge_index``, or -1.

    Several loops on one node become one entry, which names the last of them.
    """
    columns = torch.arange(edge_index.size(1), device=edge_index.device)
    if rule.loops == "none":
        return columns
    is_loop = edge_index[0] == edge_index[1]
    loops = columns.new_full((num_nodes,), -1)
    if rule.loops != "replace":
        loops = loops.scatter_reduce(0, edge_index[0, is_loop].long(), columns[is_loop], "amax")
    return torch.cat([columns[~is_loop], loops])
