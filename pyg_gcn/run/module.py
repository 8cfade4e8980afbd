"""A saved model and its data as plain PyG objects."""

import copy
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_gcn.interop.node_ids import protected
from pyg_gcn.training.fit.custom_backbone import MAX_DENSE_VALUES
from pyg_gcn.training.fit.graph import as_tensor, edge_tensors
from pyg_gcn.training.fit.model import Model, averaged
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.tasks.task import Served, Task


class RunModule(torch.nn.Module):
    """Gives what ``Run.predict`` does: calibrated probabilities, or numbers in the user's units.

    Call it with a ``Data``, or with ``x``, ``edge_index`` and the other fields by name: ``batch``
    for whole graphs, and ``edge_label_index`` for the pairs to score.
    """

    def __init__(self, model: Model) -> None:
        super().__init__()
        # Copied, so that training it further leaves the run as it is.
        self.members = torch.nn.ModuleList(copy.deepcopy(model.members))
        self.objective = model.objective

    def forward(
        self,
        x: Data | Tensor,
        edge_index: Tensor | None = None,
        edge_weight: Tensor | None = None,
        **fields: Tensor,
    ) -> Tensor:
        data = x if isinstance(x, Data) else Data(x, edge_index, edge_weight=edge_weight, **fields)
        outputs = []
        for member in cast(list[Network], self.members):
            h = member.backbone.on_edges(data.x, data.edge_index, data.edge_weight)
            outputs.append(member.head(h, *member.head.index_in(data)))
        return self.objective.activate(averaged(outputs))


def as_data(task: Task, served: Served) -> Data:
    dataset = served.dataset
    x = as_tensor(served.model.encode(dataset).features.rows())
    if not isinstance(x, Tensor):
        x = x.to_dense() if x.shape[0] * x.shape[1] <= MAX_DENSE_VALUES else x.to_sparse_coo()
    edge_index, edge_weight = edge_tensors(dataset.edges)
    data = Data(x, edge_index.long(), edge_weight=edge_weight, num_nodes=dataset.num_nodes)
    for name, values in task.data_fields(served).items():
        data[name] = torch.from_numpy(np.array(values))
    ids_name = "node_ids" if dataset.graphs is None else "graph_ids"
    data[ids_name] = protected(dataset.entities.index.tolist())
    return data
