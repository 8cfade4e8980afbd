import networkx as nx
import numpy as np
import torch
from torch_geometric.nn import LightGCN

from tests.prepared import Prepared


def test_it_is_pygs_lightgcn_whole_and_in_blocks():
    config = {"task": "link", "model": {"light": True, "layers": 3, "hidden": 8}}
    trainer = Prepared.of(config, ["train.device=cpu"], nx.cycle_graph(200)).trainer()
    backbone, graph = trainer.network.backbone, trainer.graph
    theirs = LightGCN(200, 8, num_layers=3)
    theirs.embedding.weight.data = backbone.weight.data.t()
    expected = theirs.get_embedding(backbone.edge_fields(graph)["edge_index"].long())
    torch.testing.assert_close(backbone.infer(graph)[1], expected)
    nodes = np.array([3, 50, 51])
    torch.testing.assert_close(backbone(backbone.neighbourhood(graph, nodes)), expected[nodes])
