"""Explains one node's prediction, on that node's neighbourhood."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.data.encode.relations import channels_of
from pyg_gcn.data.read.pairs import find_nodes
from pyg_gcn.ops import Adjacency
from pyg_gcn.run.explain.explanation import (
    SHOWN,
    STEPS,
    Explanation,
    answer_of,
    backbone_of,
    feature_table,
    ranked,
)
from pyg_gcn.run.explain.labels import LabelTerm
from pyg_gcn.training.fit.gcn_backbone import GCNBackbone
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.model import averaged
from pyg_gcn.training.tasks.task import Served

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ARROW = "→"


@dataclass(frozen=True, eq=False)
class NodeExplanation(Explanation):
    node: Hashable
    edges: pd.DataFrame  # source, target, importance, then any types and relation. Ranked.
    link: str  # What stands between an edge's ends: an arrow in a directed graph.
    hops: int  # The edges are those within so many steps of the node.
    node_type: str | None = None

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.node_type, str(self.node)]))

    @property
    def named_edges(self) -> pd.DataFrame:
        """With ends that are text, and begin with their types."""
        edges = self.edges.astype({"source": str, "target": str})
        if self.node_type is not None:
            for end in ("source", "target"):
                edges[end] = edges[f"{end}_type"].str.cat(edges[end], sep=" ")
        return edges

    def __str__(self) -> str:
        lines = [
            self._first_line(f"Node {self.name}"),
            f"\nEdges within {self.hops} steps (+ supports the prediction):",
        ]
        for edge in self.named_edges.head(SHOWN).to_dict("records"):
            relation = f" ({edge['relation']})" if "relation" in edge else ""
            ends = f"{edge['source']} {self.link} {edge['target']}"
            lines.append(f"  {edge['importance']:+.3f}  {ends}{relation}")
        lines.append("\nFeatures, of the node and those around it:")
        return "\n".join(lines + self._feature_lines())

    def draw(self) -> Figure:
        from pyg_gcn.report.explanation import draw_edges  # matplotlib takes a while to load.

        return draw_edges(
            self.name,
            self.answer,
            self.named_edges,
            self.features,
            has_arrows=self.link == _ARROW,
        )


class _Neighbourhood:
    """One member's pass over the blocks that reach one node."""

    def __init__(self, backbone: GCNBackbone, graph: EncodedGraph, node: int) -> None:
        self.gcn, self.device, matrix = backbone.gcn, graph.device, backbone.matrix(graph)
        self.edge_index = matrix.edge_index()
        entries, self.relations = torch.arange(matrix.nnz), matrix.relations
        numbered = Adjacency(
            matrix.pattern, matrix.value, edge_ids=entries, relations=self.relations
        )
        self.channels = channels_of(graph.features.encoders)
        self.is_directed = graph.edges.directed and not backbone.merges_directions
        fanouts = [ops.ALL_NEIGHBOURS] * backbone.num_blocks
        nodes, blocks = ops.neighbourhood(numbered, torch.tensor([node]), fanouts)
        self.nodes = np.arange(graph.num_nodes) if nodes is None else nodes.numpy()
        self.x = graph.x(self.nodes)
        self.blocks = [block.to(self.device) for block in blocks]
        self.entries = [block.edge_ids for block in blocks if block.edge_ids is not None]
        source, target = self.edge_index
        self.is_loop = source == target
        is_near = torch.arange(graph.num_nodes) == node
        for _ in range(backbone.num_blocks - 1):
            is_near[source[is_near[target]]] = True
        self.is_ranked = is_near[target] & ~self.is_loop

    def outputs(self, masks: list[Tensor] | None = None) -> Tensor:
        blocks = self.blocks
        if masks is not None:
            blocks = [b.with_value(b.value * mask) for b, mask in zip(blocks, masks, strict=True)]
        return self.gcn.forward_blocks(self.x, blocks)[0]

    def feature_importance(self, direction: Tensor) -> Tensor:
        """Gradient times input. Summed over nodes, it is the first weights times their gradient."""
        weights = self.gcn.first_weights()
        gradients = torch.autograd.grad(self.outputs() @ direction, weights)
        products = [w.detach() * g for w, g in zip(weights, gradients, strict=True)]
        return torch.cat(products).sum(0).cpu()

    def edge_importance(self, direction: Tensor) -> pd.DataFrame:
        """Integrated gradients, from self loops alone to all edges."""
        importance = torch.zeros(len(self.is_loop), dtype=torch.float32)
        for step in range(STEPS):
            share = torch.tensor((step + 0.5) / STEPS, dtype=torch.float32)
            masks = [torch.where(self.is_loop[entries], 1, share) for entries in self.entries]
            masks = [mask.to(self.device).requires_grad_() for mask in masks]
            gradients = torch.autograd.grad(self.outputs(masks) @ direction, masks)
            for entries, gradient in zip(self.entries, gradients, strict=True):
                importance.index_add_(0, entries, gradient.cpu(), alpha=1 / STEPS)
        return self._ranked_edges().assign(importance=importance[self.is_ranked].numpy())

    def _ranked_edges(self) -> pd.DataFrame:
        """For each entry, the edge that it runs along or against."""
        pairs, names = self.edge_index[:, self.is_ranked].numpy(), ""
        if self.relations is not None:
            codes = self.relations[self.is_ranked].numpy() - 1
            names = np.array([channel.relation for channel in self.channels], object)[codes]
            is_reversed = np.array([channel.is_reversed for channel in self.channels])[codes]
            pairs = np.where(is_reversed, pairs[::-1], pairs)
        source, target = pairs if self.is_directed else np.sort(pairs, axis=0)
        return pd.DataFrame({"source": source, "target": target, "relation": names})


@torch.enable_grad()
def explain_node(served: Served, node: Hashable) -> NodeExplanation:
    model, dataset = served.model, served.dataset
    (position,) = find_nodes([node], dataset, range(len(dataset.entities))).tolist()
    graph = model.encode(dataset)
    members = [_Neighbourhood(backbone_of(network), graph, position) for network in model.members]
    labels = None if model.known is None else LabelTerm(model, graph, position)

    out = averaged([member.outputs().detach() for member in members])
    if labels is not None:
        out = out + labels.outputs.detach()
    direction = model.objective.evidence(out)
    share = direction / len(members)
    importance = torch.stack([member.feature_importance(share) for member in members]).sum(0)
    reached = max((member.nodes for member in members), key=len)
    features = graph.features.named(reached, importance.numpy())
    found = pd.concat([member.edge_importance(share) for member in members])
    found = found.groupby(["source", "target", "relation"], as_index=False).sum()
    if labels is not None:
        of_labels, of_edges = labels.importance(direction, found[["source", "target"]].to_numpy())
        features = pd.concat([features, of_labels])
        found["importance"] += of_edges

    edges = pd.DataFrame(dataset.end_columns(found[["source", "target"]].to_numpy()))
    edges.insert(2, "importance", found["importance"])
    if (found["relation"] != "").any():
        edges["relation"] = found["relation"]
    return NodeExplanation(
        *answer_of(model.objective, out),
        feature_table(features),
        dataset.entities.index[position],
        ranked(edges),
        _ARROW if members[0].is_directed else "–",
        max(len(member.blocks) for member in members),
        next(iter(dataset.types), None),
    )
