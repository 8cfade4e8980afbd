"""Our own GCN as a backbone. It computes only what can reach the wanted outputs."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_gcn import ops
from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.nn import GCN, Aggregated
from pyg_gcn.training.fit.backbone import Backbone, Batch
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.score.inference import infer_in_chunks


class GCNBackbone(Backbone):
    """With ``outputs=None``, whole blocks and nothing after them."""

    def __init__(
        self,
        options: ModelConfig,
        features: int,
        outputs: int | None,
        build: Callable[..., GCN] = GCN,
    ) -> None:
        super().__init__()
        self.options = options
        self.rule = ops.Normalization(options.normalization)
        self.num_blocks = options.layers
        self.merges_directions = options.relations == "merged"
        self.gcn = build(
            features,
            options.hidden,
            options.layers,
            outputs,
            options.dropout,
            norm=options.norm and f"{options.norm}_norm",
            norm_kwargs={"mode": "node"} if options.norm == "layer" else None,
            jk="last" if options.head or outputs is None else None,
            residual=options.residual,
            input_dropout=options.input_dropout,
            normalization=options.normalization,
        )
        if outputs is None:
            del self.gcn.lin

    def on_blocks(self, batch: Batch) -> Tensor:
        return self.gcn.forward_blocks(batch.x, batch.blocks)

    def on_data(self, data: Data) -> Tensor:
        return self.gcn(data.x, data.edge_index, data.edge_weight)

    def _reaching(self, graph: EncodedGraph, nodes: Ints | None, *, training: bool) -> Batch:
        if nodes is not None and training and self.options.norm == "batch":
            return self._cut_after_last_norm(graph, torch.from_numpy(nodes))
        return self.neighbourhood(graph, nodes)

    def exact_batch(self, graph: EncodedGraph, nodes: Ints | None, *, training: bool) -> Batch:
        batch = self._reaching(graph, nodes, training=training)
        is_constant = not (training and self.options.input_dropout)
        if not is_constant or not isinstance(batch.x, Tensor):
            return batch
        product = ops.spmm(batch.blocks[0], batch.x)
        return replace(batch, x=Aggregated(product, batch.x if self.options.residual else None))

    def _cut_after_last_norm(self, graph: EncodedGraph, rows: Tensor) -> Batch:
        """Batch norm's statistics span all nodes."""
        batch = self.neighbourhood(graph, None)
        if self.options.head:
            return replace(batch, rows=rows.to(graph.device))
        last = self.matrix(graph).select_rows(rows).to(graph.device)
        return replace(batch, blocks=[*batch.blocks[:-1], last])

    def infer(self, graph: EncodedGraph) -> tuple[Tensor, Tensor]:
        return infer_in_chunks(self.gcn, graph, self.matrix(graph))

    def first_parameters(self) -> list[Tensor]:
        return [*self.gcn.convs[0].parameters(), *self.gcn.first_weights()]

    def store_for_sparse_features(self) -> None:
        """The sparse product reads a row per feature. Stored so, no step has to transpose them."""
        for weight in self.gcn.first_weights():
            weight.data = weight.data.t().contiguous().t()
