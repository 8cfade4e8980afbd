"""Explains one node's prediction through PyG's ``Explainer``, on that node's neighbourhood."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch_geometric.explain as pyg
from torch import Tensor
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks

from pyg_gcn import ops
from pyg_gcn.data.dataset import text_ids
from pyg_gcn.errors import InputError
from pyg_gcn.nn import GCN
from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.adjacency import AS_IT_IS
from pyg_gcn.training.fit import objective
from pyg_gcn.training.fit.network import Network, as_tensor
from pyg_gcn.training.tasks import Task

_STEPS = 16
_MAX_MESSAGE_VALUES = 1 << 26


@dataclass
class Explanation:
    """A positive importance supports the prediction, and a negative one speaks against it."""

    node: Hashable
    prediction: Any
    confidence: float
    edges: pd.DataFrame  # source, target, importance; the most important first.
    features: pd.DataFrame  # feature, importance.
    link: str  # What stands between an edge's ends: an arrow in a directed graph.
    hops: int  # Edges further away than this were held fixed.

    @property
    def answer(self) -> str:
        return f"{self.prediction:.5g}" if isinstance(self.prediction, float) else self.prediction

    def __str__(self) -> str:
        certainty = "" if np.isnan(self.confidence) else f" (confidence {self.confidence:.2f})"
        lines = [
            f"Node {self.node} is predicted as {self.answer}{certainty}.",
            f"\nEdges within {self.hops} steps (+ supports the prediction):",
        ]
        lines += [
            f"  {value:+.3f}  {source} {self.link} {target}"
            for source, target, value in self.edges.head(10).to_numpy()
        ]
        lines.append("\nFeatures, of the node and those around it:")
        lines += [f"  {value:+.3f}  {name}" for name, value in self.features.head(10).to_numpy()]
        return "\n".join(lines)


class _NodeModel(torch.nn.Module):
    """One node's outputs. Near edges are sent as messages, where masks can reach them."""

    def __init__(self, gcn: GCN, far: Adjacency, row: int) -> None:
        super().__init__()
        self.gcn, self.far, self.row = gcn, far, row

    def forward(self, x: Tensor, edge_index: Tensor, weight: Tensor) -> Tensor:
        gcn = self.gcn
        for i, conv in enumerate(gcn.convs):
            h = conv(x, edge_index, weight) + ops.convolve(self.far, x, conv.lin.weight, None)
            x = gcn.activate(i, h + ops.linear(x, gcn.residuals[i].weight) if gcn.residuals else h)
        return gcn.head(x[self.row : self.row + 1])


class _IntegratedGradients(pyg.ExplainerAlgorithm):
    """Sundararajan et al. 2017, from no edges to all. Features get gradient times input."""

    def __init__(self, direction: Tensor) -> None:
        super().__init__()
        self.direction = direction

    def supports(self) -> bool:
        return True

    def forward(
        self,
        model: Any,
        x: Tensor,
        edge_index: Tensor,
        *,
        target: Tensor,
        index: Any = None,
        **kwargs: Any,
    ) -> Any:
        def evidence() -> Tensor:
            return (model(x, edge_index, **kwargs) * self.direction).sum()

        # Summed over nodes, gradient times input is the first weights times their gradient.
        first = model.gcn.first_weights()
        features = sum(
            (w * g).sum(0)
            for w, g in zip(first, torch.autograd.grad(evidence(), first), strict=True)
        )
        edges = torch.zeros(edge_index.size(1), device=x.device)
        for step in range(_STEPS):
            mask = torch.full_like(edges, (step + 0.5) / _STEPS, requires_grad=True)
            set_masks(model, mask, edge_index, apply_sigmoid=False)
            edges += torch.autograd.grad(evidence(), mask)[0] / _STEPS
            clear_masks(model)
        return pyg.Explanation(edge_mask=edges, node_mask=features.detach()[None])  # type: ignore[union-attr]


def _distances(adjacency: Adjacency, node: int, hops: int) -> Tensor:
    """Steps from each node to ``node``, and ``hops + 1`` for all that are further."""
    distance = torch.full((adjacency.shape[0],), hops + 1)
    distance[node] = 0
    for hop in range(hops):
        reached = adjacency.select_rows((distance == hop).nonzero().view(-1)).pattern.col.long()
        distance[reached] = distance[reached].clamp(max=hop + 1)
    return distance


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(
        "importance", key=abs, ascending=False, kind="stable", ignore_index=True
    )


def explain_node(task: Task, network: Network, node: Hashable) -> Explanation:
    graph, model, device = task.graph, task.config.model, task.device
    position = int(graph.ids.get_indexer(text_ids([node], graph.origin))[0])
    if position < 0:
        raise InputError(f"{graph.origin} has no node {node!r}. Its ids look like {graph.ids[0]!r}")

    distance = _distances(task.adjacency, position, model.layers)
    nodes = (distance <= model.layers).nonzero().view(-1)
    inner = (distance < model.layers).nonzero().view(-1)
    block = task.adjacency.select_rows(inner)
    edges = torch.stack([block.pattern.col.long(), inner[block.pattern.row()]])
    # Self loops always stay, and so do far edges when there are too many to send one by one.
    per_hop = distance[edges[1]].bincount(minlength=model.layers).cumsum(0)
    hops = max(1, int((per_hop * model.hidden * model.layers <= _MAX_MESSAGE_VALUES).sum()))
    is_near = (distance[edges[1]] < hops) & (edges[0] != edges[1])
    local = torch.searchsorted(nodes, edges)
    far = Adjacency.from_edge_index(local[:, ~is_near], block.value[~is_near], len(nodes), AS_IT_IS)
    wrapped = _NodeModel(network.gcn, far.to(device), int(torch.searchsorted(nodes, position)))

    x = as_tensor(task.features.rows(nodes.numpy()), device)
    inputs = x.to_sparse_coo() if isinstance(x, Adjacency) else x, local[:, is_near].to(device)
    weight = block.value[is_near].to(device)
    with torch.no_grad():
        out = wrapped(*inputs, weight)
    row = objective.prediction_table(
        task.target, objective.estimates(task.target, out), None, None
    ).iloc[0]
    direction = _direction(task, out[0])
    config = {"mode": "regression", "task_level": "node", "return_type": "raw"}
    explainer = pyg.Explainer(
        wrapped, _IntegratedGradients(direction), "model", config, "common_attributes", "object"
    )
    with torch.enable_grad():
        found = explainer(*inputs, weight=weight)

    pairs, ids = edges[:, is_near].numpy(), task.index()
    pairs = pairs if graph.directed else np.sort(pairs, axis=0)
    summed = pd.Series(found.edge_mask.cpu().numpy()).groupby([pairs[0], pairs[1]]).sum()
    ends = {
        name: ids[summed.index.get_level_values(i)] for i, name in enumerate(("source", "target"))
    }
    features = pd.DataFrame(
        {"feature": task.features.names(), "importance": found.node_mask[0].cpu().numpy()}
    )
    edge_table = _ranked(pd.DataFrame(ends | {"importance": summed.to_numpy()}))
    return Explanation(
        ids[position],
        row["prediction"],
        row["confidence"],
        edge_table,
        _ranked(features[features.importance != 0]),
        "→" if graph.directed else "–",
        hops,
    )


def _direction(task: Task, out: Tensor) -> Tensor:
    """The weights of the outputs whose sum is the evidence for the prediction."""
    if task.target.kind == "flags":
        return out.sign()
    if task.target.kind == "number":  # The first target, in its own units.
        return torch.eye(len(out), device=out.device)[0] * task.target.scale[0]
    is_best = torch.arange(len(out), device=out.device) == out.argmax()
    return is_best.float() - out.masked_fill(is_best, -torch.inf).softmax(0)
