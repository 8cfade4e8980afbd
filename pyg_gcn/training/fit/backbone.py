"""The part of a network that passes messages, and what it is fed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor
from torch_geometric.data import Data

from pyg_gcn import ops
from pyg_gcn.data.arrays import Ints
from pyg_gcn.nn import LayerInput
from pyg_gcn.ops import Adjacency, Normalization
from pyg_gcn.training.fit.graph import EdgeFields, EncodedGraph


@dataclass(frozen=True)
class Batch:
    x: Tensor | Adjacency | LayerInput
    blocks: Sequence[Adjacency]  # One for each layer.
    rows: Tensor | None = None  # The wanted outputs, where the blocks give more.
    index: Tensor | None = None  # For the head: each node's graph or labels around it, or pairs.
    num_examples: int | None = None
    owners: Tensor | None = None  # In a batch of graphs, each node's own.
    rivals: Tensor | None = None  # For a ranking loss, the nodes that each link must outscore.
    descriptors: Tensor | None = None  # Of each molecule, for a head that reads them.


class Backbone(torch.nn.Module, ABC):
    """Gives each node a vector."""

    rule: Normalization
    num_blocks: int
    merges_directions = False
    custom_layers: str | None = None  # For a user's own module, a list of its layers.

    def forward(self, batch: Batch) -> Tensor:
        h = self.on_blocks(batch)
        return h if batch.rows is None else h.index_select(0, batch.rows)

    @abstractmethod
    def on_blocks(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def on_data(self, data: Data) -> Tensor:
        """The same for a whole graph, as PyG holds it."""

    def matrix(self, graph: EncodedGraph) -> Adjacency:
        return graph.matrix(self.rule, merges_directions=self.merges_directions)

    def edge_fields(self, graph: EncodedGraph) -> EdgeFields:
        """What :meth:`on_data` takes of the edges."""
        return graph.edge_tensors(merges_directions=self.merges_directions)

    def inputs(self, graph: EncodedGraph, nodes: Ints | None) -> Tensor | Adjacency:
        return graph.x(nodes)

    def neighbourhood(
        self,
        graph: EncodedGraph,
        nodes: Ints | None,
        fanouts: Sequence[int] | None = None,
        random: Generator | None = None,
    ) -> Batch:
        """A block for each layer, with only what can reach ``nodes``."""
        rows = None if nodes is None else torch.from_numpy(nodes).long()
        fanouts = fanouts or [ops.ALL_NEIGHBOURS] * self.num_blocks
        needed, blocks = ops.neighbourhood(self.matrix(graph), rows, fanouts, random)
        moved = {block: block.to(graph.device) for block in set(blocks)}
        x = graph.x(None if needed is None else needed.numpy())
        return Batch(x, [moved[block] for block in blocks])

    @abstractmethod
    def exact_batch(self, graph: EncodedGraph, nodes: Ints | None, *, training: bool) -> Batch:
        """A batch with the outputs of ``nodes``, or of all, that can serve in every epoch."""

    def sampled_batch(
        self, graph: EncodedGraph, nodes: Ints, fanouts: Sequence[int] | None, random: Generator
    ) -> Batch:
        return self.neighbourhood(graph, nodes, fanouts, random)

    @abstractmethod
    def infer(self, graph: EncodedGraph) -> tuple[Tensor, Tensor]:
        """Every node's embedding, and its output."""

    @abstractmethod
    def first_parameters(self) -> list[Tensor]:
        """Those of the first layer."""

    def store_for_sparse_features(self) -> None:
        """May lay out the first weights for them."""
