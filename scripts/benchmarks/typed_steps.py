"""A training step of a relational model, as a job for the workers."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.nn import HeteroConv, RGCNConv, SAGEConv

from benchmarks.steps import adam, epochs, trainer_for
from benchmarks.worker import MEMORY, Prepared, sample


class _RGCN(torch.nn.Module):
    """Our model in PyG's layers, with its weights. It gets its edges sorted by relation."""

    def __init__(self, ours: Any, edges: dict[str, Tensor], spans: dict[str, range]) -> None:
        super().__init__()
        self.dropout = ours.dropout.p
        self.first = torch.nn.Parameter(ours.first.weight.detach().t().contiguous())
        self.edge_type, order = edges["edge_type"].long().sort(stable=True)
        self.edge_index, self.spans = edges["edge_index"].long()[:, order], spans
        self.convs = torch.nn.ModuleList(
            self.conv((conv.lin.weight + offsets).detach())
            for conv, offsets in zip(ours.convs, ours.offsets, strict=True)
        )

    def conv(self, weights: Tensor) -> torch.nn.Module:
        conv = RGCNConv(weights.size(2), weights.size(1), len(weights) - 1, is_sorted=True)
        conv.root.data.copy_(weights[0].t())
        conv.weight.data.copy_(weights[1:].transpose(1, 2))
        return conv

    def forward(self, x: Tensor) -> Tensor:
        h = self.convs[0](x @ self.first, self.edge_index, self.edge_type)
        h = F.dropout(h.relu_(), self.dropout, self.training)
        return self.convs[1](h, self.edge_index, self.edge_type)


class _Hetero(_RGCN):
    """A ``SAGEConv`` for each relation, between its own two types' nodes."""

    def __init__(self, *arguments: Any) -> None:
        self.edges: dict[tuple[str, str, str], Tensor] = {}
        super().__init__(*arguments)

    def _type_and_positions(self, nodes: Tensor) -> tuple[str, Tensor]:
        name = next(name for name, span in self.spans.items() if int(nodes[0]) in span)
        return name, nodes - self.spans[name].start

    def conv(self, weights: Tensor) -> torch.nn.Module:
        convs, has_root = {}, set()
        for relation, weight in enumerate(weights[1:]):
            pairs = self.edge_index[:, self.edge_type == relation]
            (sender, source), (receiver, target) = map(self._type_and_positions, pairs)
            key, is_first = (sender, f"r{relation}", receiver), receiver not in has_root
            self.edges[key] = torch.stack([source, target])
            convs[key] = SAGEConv(*weight.shape[::-1], root_weight=is_first, bias=is_first)
            convs[key].lin_l.weight.data.copy_(weight)
            if is_first:
                has_root.add(receiver)
                convs[key].lin_r.weight.data.copy_(weights[0])
                convs[key].lin_l.bias.data.zero_()
        return HeteroConv(convs)

    def forward(self, x: Tensor) -> Tensor:
        h = dict(
            zip(self.spans, (x @ self.first).split([*map(len, self.spans.values())]), strict=True)
        )
        h = self.convs[0](h, self.edges)
        h = {name: F.dropout(own.relu_(), self.dropout, self.training) for name, own in h.items()}
        # Only the relations that end at the labelled type.
        labelled = next(iter(self.spans))
        return self.convs[1](h, {k: e for k, e in self.edges.items() if k[2] == labelled})[labelled]


def step(name: str, config: dict[str, Any], device: str) -> Prepared:
    """Forward, loss on the training rows, backward and Adam, from the same sparse features."""
    MEMORY.start()
    model = {"hidden": 64, "layers": 2, "dropout": 0.5, "normalization": "row"}
    trainer = trainer_for(config | {"model": model, "train": {"weight_decay": 0, "device": device}})
    ours, graph, train = trainer.network.backbone.gcn, trainer.graph, trainer.encoded.train
    for offsets in ours.offsets:
        torch.nn.init.normal_(offsets, std=0.05)
    rows, y = torch.from_numpy(train.items).to(device), torch.from_numpy(train.y).to(device)
    if name == "ours":
        trainer.network.eval()
        return epochs(trainer), sample(trainer.batcher.outputs(train.items))

    edges = {
        key: value.to(device) for key, value in graph.message_tensors().items() if value is not None
    }
    spans = graph.dataset.spans or {"node": range(graph.num_nodes)}
    peer = (_RGCN if name.startswith("RGCNConv") else _Hetero)(ours, edges, spans).to(device)
    x = graph.x().to_sparse_coo()
    x = x.to_sparse_csr() if name.endswith("CSR") else x
    check, optimizer = sample(peer.eval()(x)[rows]), adam(peer.train().parameters())

    def call() -> None:
        optimizer.zero_grad()
        F.cross_entropy(peer(x)[rows], y).backward()
        optimizer.step()

    return call, check
