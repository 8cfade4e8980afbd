"""A saved model and its data as plain PyG objects."""

import copy
from collections.abc import Iterator
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from pyg_gcn.data.arrays import Ints
from pyg_gcn.interop.node_ids import protected
from pyg_gcn.training.fit.custom_backbone import MAX_DENSE_VALUES
from pyg_gcn.training.fit.graph import as_tensor, edge_tensors
from pyg_gcn.training.fit.model import Model, averaged
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.tasks.task import Served, Task


class RunModule(torch.nn.Module):
    """Gives what ``Run.predict`` does: calibrated probabilities, or numbers in the user's units.

    Call it with a ``Data``, or with ``x`` and ``edge_index``. The other arguments take the place of
    a ``Data``'s fields: ``batch`` is for whole graphs, and ``edge_label_index`` the pairs to score.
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
        *,
        batch: Tensor | None = None,
        edge_label_index: Tensor | None = None,
    ) -> Tensor:
        data = copy.copy(x) if isinstance(x, Data) else Data(x)
        given = {
            "edge_index": edge_index,
            "edge_weight": edge_weight,
            "batch": batch,
            "edge_label_index": edge_label_index,
        }
        for name, value in given.items():
            if value is not None:
                data[name] = value
        outputs = []
        for member in cast(list[Network], self.members):
            h = member.backbone.on_edges(data.x, data.edge_index, data.edge_weight, data.batch)
            outputs.append(member.head(h, *member.head.index_in(data)))
        return self.objective.activate(averaged(outputs))


def as_data(task: Task, served: Served) -> Data:
    dataset = served.dataset
    x = as_tensor(served.model.encode(dataset).features.rows())
    if not isinstance(x, Tensor):
        x = x.to_dense() if x.shape[0] * x.shape[1] <= MAX_DENSE_VALUES else x.to_sparse_coo()
    edge_index, edge_weight = edge_tensors(dataset.edges)
    data = Data(x, edge_index.long(), edge_weight=edge_weight, num_nodes=dataset.num_nodes)
    fields = {name: torch.tensor(values) for name, values in task.data_fields(served).items()}
    ids = protected(dataset.entities.index.tolist())
    if dataset.graphs is None:
        return data.update({**fields, "node_ids": ids})
    batch = Batch.from_data_list(list(_each_graph(data, dataset.graph_starts, fields)))
    batch.graph_ids = ids
    return batch


def _each_graph(union: Data, starts: Ints, fields: dict[str, Tensor]) -> Iterator[Data]:
    """``fields`` have a row for each graph."""
    sources, order = union.edge_index[0].sort(stable=True)
    edge_starts = torch.searchsorted(sources, torch.from_numpy(starts)).tolist()
    for i, (start, stop) in enumerate(pairwise(starts.tolist())):
        edges = order[edge_starts[i] : edge_starts[i + 1]]
        yield Data(
            union.x.index_select(0, torch.arange(start, stop)),
            union.edge_index[:, edges] - start,
            edge_weight=None if union.edge_weight is None else union.edge_weight[edges],
            **{name: values[i : i + 1] for name, values in fields.items()},
        )
