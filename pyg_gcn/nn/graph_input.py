"""Reads each of the forms in which PyG lets a caller pass a graph."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.typing import Adj, OptTensor, SparseTensor
from torch_geometric.utils import is_sparse

from pyg_gcn.ops import Adjacency, Normalization
from pyg_gcn.ops.adjacency import sparse_to_edges
from pyg_gcn.ops.cache import cached_adjacency, cached_sparse


def check_matrix_input(edge_weight: OptTensor, flow: str) -> None:
    if edge_weight is not None:
        raise ValueError(
            "Found 'edge_weight' beside an adjacency matrix, which has values of its own. "
            "Put the weights into the matrix"
        )
    if flow != "source_to_target":
        raise ValueError(
            "flow='target_to_source' cannot be used with an adjacency matrix. "
            "Pass the transposed matrix instead"
        )


def to_edges(graph: Adj, edge_weight: OptTensor, flow: str) -> tuple[Tensor, OptTensor]:
    """(source, target) pairs and their weights."""
    if is_sparse(graph):
        check_matrix_input(edge_weight, flow)
    if isinstance(graph, SparseTensor):
        row, col, value = graph.coo()
        return torch.stack([col, row]), value
    if is_sparse(graph):
        edge_index, weight = sparse_to_edges(graph)
        return edge_index, weight
    if not torch.jit.is_scripting() and isinstance(graph, EdgeIndex):
        graph = graph.as_tensor()
    return (graph if flow == "source_to_target" else graph.flip(0)), edge_weight


def graph_shape(graph: Any, num_nodes: int, normalize: bool, flow: str) -> tuple[int, int]:
    """Targets by sources. Only a graph that is used as it is can be rectangular."""
    if isinstance(graph, EdgeIndex) and not normalize:
        targets = graph.num_cols if flow == "source_to_target" else graph.num_rows
        return num_nodes if targets is None else targets, num_nodes
    if not is_sparse(graph):
        return num_nodes, num_nodes
    shape = graph.size(0), graph.size(1)
    expected = num_nodes if normalize else shape[0], num_nodes
    if shape != expected:
        raise ValueError(
            f"Expected an adjacency matrix of shape {list(expected)}, found {list(shape)}"
        )
    return shape


def to_adjacency(
    graph: Any,
    edge_weight: OptTensor,
    shape: tuple[int, int],
    rule: Normalization,
    dtype: torch.dtype,
    flow: str,
) -> Adjacency:
    """The normalised CSR, from the cache where the graph was seen before."""
    if isinstance(graph, SparseTensor):
        return cached_adjacency(
            *to_edges(graph, edge_weight, flow), shape, rule, dtype, owner=graph
        )
    if not isinstance(graph, Tensor):
        raise TypeError(f"Expected 'edge_index' to be a tensor, found {type(graph).__name__}")
    if graph.layout != torch.strided:
        check_matrix_input(edge_weight, flow)
        return cached_sparse(graph, rule, dtype)
    pairs = graph.as_tensor() if isinstance(graph, EdgeIndex) else graph
    flipped = flow == "target_to_source"
    return cached_adjacency(pairs, edge_weight, shape, rule, dtype, flipped, owner=graph)
