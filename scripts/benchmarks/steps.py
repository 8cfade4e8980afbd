"""Training steps and epochs, as jobs for the workers."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.contenders import SETUPS, PeerModel
from benchmarks.worker import MEMORY, Prepared, sample, seeded

DROPOUT = 0.5


def adam(parameters: Any) -> torch.optim.Optimizer:
    has_fused = tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 4)
    return torch.optim.Adam(parameters, 0.01, **{"fused" if has_fused else "foreach": True})


def _weights(widths: list[int], residual: bool) -> list[Tensor]:
    """The convolutions, then with ``residual`` the residual maps and the head."""
    shapes = list(zip(widths[1:], widths, strict=False))
    shapes = shapes[:-1] * 2 + shapes[-1:] if residual else shapes
    return [seeded(i, *shape) * (12 / sum(shape)) ** 0.5 for i, shape in enumerate(shapes)]


def _set_weights(gcn: Any, weights: list[Tensor]) -> None:
    maps = [*(conv.lin for conv in gcn.convs), *gcn.residuals, *([gcn.lin] if gcn.jk_mode else [])]
    for linear, weight in zip(maps, weights, strict=True):
        linear.weight.data.copy_(weight)
        if linear.bias is not None:
            linear.bias.data.zero_()


def trainer_for(settings: dict[str, Any]) -> Any:
    from benchmarks.prepared import encoded_splits
    from pyg_gcn.config.load import load_config
    from pyg_gcn.training.fit.trainer import Trainer

    config = load_config(settings)
    _, encoded = next(encoded_splits(config))
    return Trainer(encoded, config, 0)


def epochs(trainer: Any) -> Any:
    from pyg_gcn.training.repeatable import repeatable

    numbers = iter(range(1, 10**9))

    def call() -> None:
        with repeatable(trainer.graph.device):
            trainer.train_epoch(next(numbers))

    return call


def _our_trainer(
    path: str, widths: list[int], residual: bool, device: str, **train: Any
) -> Prepared:
    model = {"hidden": widths[1], "layers": len(widths) - 1 - residual, "dropout": DROPOUT}
    model |= {"residual": True, "norm": "batch", "head": True} if residual else {}
    data = {"source": path, "scale": "none"}
    trainer = trainer_for(
        {"data": data, "model": model, "train": {"weight_decay": 0, "device": device} | train}
    )
    _set_weights(trainer.network.backbone.gcn, _weights(widths, residual))
    trainer.network.eval()
    with torch.no_grad():
        check = sample(trainer.batcher.outputs(trainer.encoded.train.items[:200]))
    return epochs(trainer), check


def step(name: str, path: str, widths: list[int], residual: bool, device: str) -> Prepared:
    """Forward, loss on the training rows, backward and Adam."""
    MEMORY.start()
    if name == "ours":
        return _our_trainer(path, widths, residual, device)
    with np.load(path) as stored:
        keys = "edges", "node_features", "node_labels", "train_masks"
        edges, x, y, mask = (torch.from_numpy(stored[key]).to(device) for key in keys)
    edges, rows, weights = (
        edges.t().contiguous(),
        mask[0].nonzero().view(-1),
        _weights(widths, residual),
    )
    x = x.float().to_sparse_csr() if name.endswith("sparse x") else x.float()
    if name.startswith("ours"):
        from pyg_gcn import GCN

        blocks = {"residual": True, "norm": "batch_norm", "jk": "last"} if residual else {}
        graph, model = (
            edges,
            GCN(*widths[:2], len(widths) - 1 - residual, widths[-1], DROPOUT, **blocks),
        )
        _set_weights(model, weights)
    else:
        graph, make = SETUPS[name.split(",")[0]](edges, len(y), torch.float32)
        model = PeerModel(make, weights, residual, DROPOUT)
    with torch.no_grad():
        check = sample(model.to(device).eval()(x, graph)[rows[:200]])
    optimizer, y = adam(model.train().parameters()), y[rows]

    def call() -> None:
        optimizer.zero_grad()
        F.cross_entropy(model(x, graph)[rows], y).backward()
        optimizer.step()

    return call, check


def sampled_epoch(name: str, path: str, widths: list[int], device: str) -> Prepared:
    """An epoch with 15 and 10 neighbours in batches of 1,024."""
    MEMORY.start()
    if name == "ours":
        return _our_trainer(path, widths, False, device, neighbors=[15, 10], batch_size=1024)
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader
    from torch_geometric.nn import GCN

    with np.load(path) as stored:
        keys = "node_features", "edges", "node_labels", "train_masks"
        x, edges, y, mask = (torch.from_numpy(stored[key]) for key in keys)
    loader = NeighborLoader(
        Data(x, edges.t().contiguous(), y=y), [15, 10], mask[0], batch_size=1024, shuffle=True
    )
    model = GCN(*widths[:2], 2, widths[-1], DROPOUT).to(device)
    optimizer = adam(model.parameters())

    def call() -> None:
        for batch in loader:
            batch = batch.to(device)
            optimizer.zero_grad()
            # PyG's own way to leave out rows that a layer does not need.
            hops = {
                "num_sampled_nodes_per_hop": batch.num_sampled_nodes,
                "num_sampled_edges_per_hop": batch.num_sampled_edges,
            }
            out = model(batch.x, batch.edge_index, **hops)
            F.cross_entropy(out[: batch.batch_size], batch.y[: batch.batch_size]).backward()
            optimizer.step()

    return call, []


def graph_epoch(name: str, root: str, device: str) -> Prepared:
    """An epoch over all of NCI1: 3 layers, 64 wide, a sum readout, batches of 128."""
    MEMORY.start()
    options = {"layers": 3, "hidden": 64, "dropout": 0}
    config = {
        "task": "graph",
        "data": {"source": "tu/NCI1", "root": root},
        "split": {"val": 0, "test": 0},
    }
    trainer = trainer_for(
        config | {"model": options, "train": {"weight_decay": 0, "device": device}}
    )
    batcher, network = trainer.batcher, trainer.network
    if name == "ours":
        return epochs(trainer), sample(network(batcher.full_batch(np.arange(128))))
    from torch_geometric.datasets import TUDataset
    from torch_geometric.loader import DataLoader
    from torch_geometric.nn import GCN

    graphs = list(TUDataset(f"{root}/tu", "NCI1"))
    for i, graph in enumerate(graphs):  # The same order of one-hot columns as ours.
        graph.x = batcher.full_batch(np.array([i])).x.cpu()
    gcn = GCN(trainer.graph.features.width, 64, 3).to(device)
    gcn.load_state_dict(network.backbone.gcn.state_dict())
    optimizer = adam([*gcn.parameters(), *network.head.parameters()])

    def forward(batch: Any) -> Tensor:
        batch = batch.to(device)
        return network.head(gcn(batch.x, batch.edge_index).relu(), batch.batch, batch.num_graphs)

    def call() -> None:
        for batch in DataLoader(graphs, 128, shuffle=True):
            optimizer.zero_grad()
            F.cross_entropy(forward(batch), batch.y.to(device)).backward()
            optimizer.step()

    return call, sample(forward(next(iter(DataLoader(graphs, 128)))))
