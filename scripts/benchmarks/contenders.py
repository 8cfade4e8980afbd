"""Each implementation in its best set-up. The peers' part also runs in the peers' environments."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# What a layer is called with, and how to make one from a weight matrix (outputs × inputs).
Setup = tuple[Any, Callable[[Tensor], torch.nn.Module]]


def _pyg_layers(kind: Any, **options: Any) -> Callable[[Tensor], torch.nn.Module]:
    def make(weight: Tensor) -> torch.nn.Module:
        layer = kind(weight.size(1), weight.size(0), **options).to(weight)
        layer.lin.weight.data.copy_(weight)
        return layer

    return make


def ours(edge_index: Tensor, num_nodes: int, dtype: torch.dtype) -> Setup:
    from pyg_gcn import GCNConv

    return edge_index, _pyg_layers(GCNConv)


def pyg_default(edge_index: Tensor, num_nodes: int, dtype: torch.dtype) -> Setup:
    from torch_geometric.nn import GCNConv

    return edge_index, _pyg_layers(GCNConv)


def pyg_tuned(edge_index: Tensor, num_nodes: int, dtype: torch.dtype) -> Setup:
    from torch_geometric.nn import GCNConv
    from torch_geometric.nn.conv.gcn_conv import gcn_norm

    edges, weight = gcn_norm(edge_index, None, num_nodes, dtype=dtype)
    matrix = torch.sparse_coo_tensor(edges.flip(0), weight, (num_nodes, num_nodes))
    return matrix.coalesce().to_sparse_csr(), _pyg_layers(GCNConv, normalize=False)


def torch_sparse(edge_index: Tensor, num_nodes: int, dtype: torch.dtype) -> Setup:
    from torch_geometric.nn import GCNConv
    from torch_sparse import SparseTensor

    matrix = SparseTensor.from_edge_index(edge_index.flip(0), None, (num_nodes, num_nodes))
    return matrix, _pyg_layers(GCNConv, cached=True)


def dgl(edge_index: Tensor, num_nodes: int, dtype: torch.dtype) -> Setup:
    import dgl as library
    from dgl.nn import GraphConv

    class Layer(GraphConv):
        def forward(self, x: Tensor, graph: Any) -> Tensor:
            if x.layout != torch.strided:  # GraphConv itself takes only dense features.
                return self.aggregate(graph, x @ self.weight) + self.bias
            return super().forward(graph, x)

    def make(weight: Tensor) -> torch.nn.Module:
        layer = Layer(weight.size(1), weight.size(0), allow_zero_in_degree=True).to(weight)
        layer.weight.data.copy_(weight.t())
        layer.aggregate = GraphConv(1, 1, weight=False, bias=False, allow_zero_in_degree=True)
        return layer

    graph = library.graph(tuple(edge_index), num_nodes=num_nodes)
    return library.add_self_loop(graph).int(), make


SETUPS = {
    "ours": ours,
    "PyG default": pyg_default,
    "PyG tuned": pyg_tuned,
    "torch-sparse": torch_sparse,
    "DGL": dgl,
}


class PeerModel(torch.nn.Module):
    """A peer's layers in the usual stack; with ``residual``, whole blocks and a linear head."""

    def __init__(self, make: Any, weights: list[Tensor], residual: bool, dropout: float) -> None:
        super().__init__()
        depth = len(weights) // 2 if residual else len(weights)
        self.dropout = dropout
        self.convs = torch.nn.ModuleList(make(weight) for weight in weights[:depth])
        self.maps = torch.nn.ParameterList(weight.clone() for weight in weights[depth:])
        self.norms = torch.nn.ModuleList(
            torch.nn.BatchNorm1d(len(weight)) for weight in weights[:depth] if residual
        )

    def forward(self, x: Tensor, graph: Any) -> Tensor:
        for i, conv in enumerate(self.convs):
            h = conv(x, graph)
            if self.norms:
                h = self.norms[i](h + F.linear(x, self.maps[i]))
            elif i == len(self.convs) - 1:
                return h
            x = F.dropout(h.relu_(), self.dropout, self.training)
        return F.linear(x, self.maps[-1])
