"""A light graph convolution: one linear map, then only sums over neighbours (He et al. 2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_gcn import ops
from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.nn.layer_input import LayerInput, PlainInput
from pyg_gcn.ops.dense import as_operand
from pyg_gcn.training.fit.backbone import Backbone, Batch
from pyg_gcn.training.fit.graph import EncodedGraph


def mean_over_hops(own: Tensor, blocks: Sequence[ops.Adjacency]) -> Tensor:
    total = own
    for block in blocks:
        rows = PlainInput(own).own_rows(block)
        assert isinstance(rows, Tensor)
        own, total = rows, ops.spmm(block, total).add_(rows)
    return total / (len(blocks) + 1)


class LightBackbone(Backbone):
    """The mean over hops 0 to ``layers``."""

    def __init__(
        self, options: ModelConfig, features: int, outputs: int, *, has_loops: bool
    ) -> None:
        super().__init__()
        self.rule = ops.Normalization(options.normalization, "missing" if has_loops else "none")
        self.num_blocks, self.input_dropout = options.layers, options.input_dropout
        self.merges_directions = options.relations != "one_way"
        self.weight = torch.nn.Parameter(0.1 * torch.randn(outputs, features))

    def on_blocks(self, batch: Batch) -> Tensor:
        assert not isinstance(batch.x, LayerInput)
        x = ops.dropout(as_operand(batch.x), self.input_dropout if self.training else 0.0)
        return mean_over_hops(ops.linear(x, self.weight), batch.blocks)

    def on_data(self, data: Data) -> Tensor:
        edges = data.edge_index, data.edge_weight
        matrix = ops.Adjacency.from_edge_index(*edges, len(data.x), self.rule, data.x.dtype)
        return self.on_blocks(Batch(data.x, [matrix] * self.num_blocks))

    def exact_batch(self, graph: EncodedGraph, nodes: Ints | None, *, training: bool) -> Batch:
        return self.neighbourhood(graph, nodes)

    @torch.no_grad()
    def infer(self, graph: EncodedGraph) -> tuple[Tensor, Tensor]:
        vectors = self.on_blocks(self.neighbourhood(graph, None))
        return vectors, vectors

    def first_parameters(self) -> list[Tensor]:
        return [self.weight]

    def store_for_sparse_features(self) -> None:
        self.weight.data = self.weight.data.t().contiguous().t()
