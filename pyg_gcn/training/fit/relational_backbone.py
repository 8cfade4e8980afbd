"""The backbone of a model with weights for each relation and direction."""

from functools import partial

from torch import Tensor
from torch_geometric.data import Data

from pyg_gcn import ops
from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.nn.relational import RelationalGCN
from pyg_gcn.ops import Adjacency
from pyg_gcn.training.fit.backbone import Batch
from pyg_gcn.training.fit.gcn_backbone import GCNBackbone
from pyg_gcn.training.fit.graph import EdgeFields, EncodedGraph
from pyg_gcn.training.score.inference import infer_relational


class RelationalBackbone(GCNBackbone):
    gcn: RelationalGCN

    def __init__(
        self, options: ModelConfig, features: int, outputs: int | None, num_relations: int
    ) -> None:
        build = partial(RelationalGCN, num_relations=num_relations)
        super().__init__(options, features, outputs, build)

    def matrix(self, graph: EncodedGraph) -> Adjacency:
        return graph.relational_matrix(self.options.normalization)

    def edge_fields(self, graph: EncodedGraph) -> EdgeFields:
        return graph.message_tensors()

    def on_data(self, data: Data) -> Tensor:
        if "edge_type" not in data:
            raise ValueError(
                "This model has weights per relation. Pass edge_type, as to_data gives it"
            )
        edges = data.edge_index, data.edge_weight, data.edge_type
        scaling = self.options.normalization
        return self.gcn(
            data.x, ops.relational_adjacency(*edges, len(data.x), scaling, data.x.dtype)
        )

    def exact_batch(self, graph: EncodedGraph, nodes: Ints | None, *, training: bool) -> Batch:
        return self._reaching(graph, nodes, training=training)

    def infer(self, graph: EncodedGraph) -> tuple[Tensor, Tensor]:
        return infer_relational(self.gcn, graph, self.matrix(graph))
