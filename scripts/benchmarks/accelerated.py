"""PyG's own layers and example, with and without ``accelerate``, as jobs for the workers."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.worker import MEMORY, Prepared, sample, seeded

WIDTH = 64
RELATIONS = 4
# Each layer's arguments.
PYG_LAYERS: dict[str, tuple[Any, ...]] = {
    "SAGEConv": (WIDTH, WIDTH),
    "GINConv": (),
    "GraphConv": (WIDTH, WIDTH),
    "SGConv": (WIDTH, WIDTH, 2),
    "SSGConv": (WIDTH, WIDTH, 0.1, 2),
    "APPNP": (10, 0.1),
    "GCN2Conv": (WIDTH, 0.1, 0.5, 1),
    "LGConv": (),
    "TAGConv": (WIDTH, WIDTH),
    "ChebConv": (WIDTH, WIDTH, 3),
    "ARMAConv": (WIDTH, WIDTH),
    "MixHopConv": (WIDTH, WIDTH),
    "RGCNConv": (WIDTH, WIDTH, RELATIONS),
    "GATConv": (WIDTH, WIDTH),
}
DGL_LAYERS = ["SAGEConv", "GINConv", "APPNP"]


def _with_common_weights(module: torch.nn.Module) -> torch.nn.Module:
    """One matrix serves for all, so the libraries' orders of parameters do not matter."""
    for parameter in module.parameters():
        if parameter.dim() == 1:
            parameter.data.zero_()
        else:
            parameter.data.copy_(seeded(0, *parameter.shape) / 4)
    return module


def _dgl_layer(layer: str, edges: Tensor, nodes: int) -> tuple[torch.nn.Module, Any]:
    import dgl

    graph = dgl.graph(tuple(edges), num_nodes=nodes)
    if layer == "APPNP":
        return dgl.nn.APPNPConv(*PYG_LAYERS[layer]), dgl.add_self_loop(graph).int()
    if layer == "GINConv":
        return dgl.nn.GINConv(torch.nn.Linear(WIDTH, WIDTH)), graph.int()
    return dgl.nn.SAGEConv(WIDTH, WIDTH, "mean"), graph.int()


def _accelerated(name: str, model: torch.nn.Module) -> torch.nn.Module:
    if not name.startswith("ours"):
        return model
    from pyg_gcn import accelerate

    return accelerate(model, fuse=name.endswith("fused"))


def layer(name: str, path: str, layer: str, device: str) -> Prepared:
    stored = np.load(path)
    edges, nodes = torch.from_numpy(stored["edges"]).to(device), int(stored["nodes"])
    x = seeded(1, nodes, WIDTH).to(device).requires_grad_()
    if name == "DGL":
        conv, graph = _dgl_layer(layer, edges, nodes)
        arguments: tuple[Any, ...] = (graph, x)
    else:
        import torch_geometric.nn

        options = [torch.nn.Linear(WIDTH, WIDTH)] if layer == "GINConv" else PYG_LAYERS[layer]
        conv = _accelerated(name, getattr(torch_geometric.nn, layer)(*options))
        special = {"GCN2Conv": (x, x, edges), "RGCNConv": (x, edges, edges.sum(0) % RELATIONS)}
        arguments = special.get(layer, (x, edges))
    conv = _with_common_weights(conv).to(device)
    MEMORY.start()
    grad = seeded(2, *conv(*arguments).shape).to(device)

    def call() -> tuple[Tensor, Tensor]:
        out = conv(*arguments)
        return out, torch.autograd.grad(out, [x, *conv.parameters()], grad, allow_unused=True)[0]

    return call, sample(*call())


class _Example(torch.nn.Module):
    """The shape of PyG's examples/gcn.py: dropout before each of two layers, on dense features."""

    def __init__(self, widths: list[int]) -> None:
        from torch_geometric.nn import GCNConv

        super().__init__()
        self.first, self.second = GCNConv(*widths[:2]), GCNConv(*widths[1:])

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        h = self.first(F.dropout(x, p=0.5, training=self.training), edge_index).relu()
        return self.second(F.dropout(h, p=0.5, training=self.training), edge_index)


def example(name: str, path: str, widths: list[int], device: str) -> Prepared:
    MEMORY.start()
    with np.load(path) as stored:
        keys = "edges", "node_features", "node_labels", "train_masks"
        edges, x, y, masks = (torch.from_numpy(stored[key]).to(device) for key in keys)
    edges, x, mask = edges.t().contiguous(), x.float(), masks[0]
    model = _accelerated(name, _with_common_weights(_Example(widths))).to(device)
    check = sample(model.eval()(x, edges))
    optimizer = torch.optim.Adam(model.train().parameters(), 0.01)

    def call() -> None:
        optimizer.zero_grad()
        F.cross_entropy(model(x, edges)[mask], y[mask]).backward()
        optimizer.step()

    return call, check
