"""A saved model and its data as plain PyG objects."""

import copy
from collections.abc import Iterator
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.link_space import LinkSpace
from pyg_gcn.interop.node_ids import protected
from pyg_gcn.training.fit.custom_backbone import MAX_DENSE_VALUES
from pyg_gcn.training.fit.graph import as_tensor
from pyg_gcn.training.fit.model import Model, averaged
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.links.scorer import LinkGraph
from pyg_gcn.training.tasks.task import Served, Task


class RunModule(torch.nn.Module):
    """Gives what ``Run.predict`` does: calibrated probabilities, or numbers in the user's units.

    Call it with a ``Data``, or with ``x`` and ``edge_index``. The other arguments take the place of
    a ``Data``'s fields: ``edge_type`` is for a relational model, ``batch`` for whole graphs,
    ``descriptors`` for molecules, and ``edge_label_index`` the pairs to score.
    """

    def __init__(self, model: Model) -> None:
        super().__init__()
        # Copied, so that training it further leaves the run as it is.
        self.members = torch.nn.ModuleList(copy.deepcopy(model.members))
        self.objective, self.mix = model.objective, model.mix
        self.reads_labels = model.known is not None
        self.num_features = sum(encoder.width for encoder in model.encoders)

    def forward(
        self,
        x: Data | Tensor,
        edge_index: Tensor | None = None,
        edge_weight: Tensor | None = None,
        *,
        edge_type: Tensor | None = None,
        batch: Tensor | None = None,
        descriptors: Tensor | None = None,
        edge_label_index: Tensor | None = None,
    ) -> Tensor:
        data = copy.copy(x) if isinstance(x, Data) else Data(x)
        given = {
            "edge_index": edge_index,
            "edge_weight": edge_weight,
            "edge_type": edge_type,
            "batch": batch,
            "descriptors": descriptors,
            "edge_label_index": edge_label_index,
        }
        for name, value in given.items():
            if value is not None:
                data[name] = value
        if self.reads_labels:
            data.x, data.label_summaries = _cut(data.x, self.num_features)
        outputs = []
        for member in cast(list[Network], self.members):
            h = member.backbone.on_data(data)
            outputs.append(member.head.of_data(h, data))
        mean = averaged(outputs)
        if self.mix is not None:
            pairs = data.get("edge_label_index", data.edge_index).cpu().numpy()
            graph = _link_graph(data, is_plain=self.mix.is_for_unordered_pairs)
            mean = self.mix.outputs(mean, graph, graph.space.oriented(pairs).T)
        return self.objective.activate(mean)


def _cut(x: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The features, and the summaries of known labels that follow them."""
    if x.layout == torch.strided:
        return x[:, :width], x[:, width:]
    return x.narrow_copy(1, 0, width), x.narrow_copy(1, width, x.size(1) - width).to_dense()


def _link_graph(data: Data, *, is_plain: bool) -> LinkGraph:
    nodes, edges = np.arange(len(data.x)), data.edge_index.cpu().numpy()
    if is_plain:
        return LinkGraph(LinkSpace(len(nodes), nodes, nodes), edges, edges)
    if "link_index" not in data:
        raise ValueError("This model needs link_index too. Call it with a Data from to_data")
    links = data.link_index.cpu().numpy()
    if "directed_edge_index" in data:
        space = LinkSpace(len(nodes), nodes, nodes, is_directed=True)
        return LinkGraph(space, links, data.directed_edge_index.cpu().numpy())
    sources, targets = map(np.unique, links)
    return LinkGraph(LinkSpace(len(nodes), sources, targets, has_two_sides=True), links, edges)


def _link_fields(dataset: Dataset) -> dict[str, Tensor]:
    space = dataset.link_space
    fields = {"link_index": space.pairs(space.distinct_keys(dataset.links.pairs))}
    if space.is_directed:
        fields["directed_edge_index"] = dataset.edges.pairs
    return {name: torch.from_numpy(pairs).long() for name, pairs in fields.items()}


def as_data(task: Task, served: Served) -> Data:
    dataset, graph = served.dataset, served.model.encode(served.dataset)
    x = as_tensor(graph.features.rows())
    if not isinstance(x, Tensor):
        x = x.to_dense() if x.shape[0] * x.shape[1] <= MAX_DENSE_VALUES else x.to_sparse_coo()
    if graph.known is not None:
        summaries = graph.label_summaries()
        x = torch.cat([x, summaries.to_sparse() if x.is_sparse else summaries], dim=1)
    data = Data(
        x, **served.model.members[0].backbone.edge_fields(graph), num_nodes=dataset.num_nodes
    )
    data.apply(Tensor.long, "edge_index", "edge_type")
    if served.model.mix is not None and not served.model.mix.is_for_unordered_pairs:
        data.update(_link_fields(dataset))
    fields = {name: torch.tensor(values) for name, values in task.data_fields(served).items()}
    if dataset.graphs is None:
        return data.update(_node_fields(dataset, fields))
    batch = Batch.from_data_list(list(_each_graph(data, dataset.graph_starts, fields)))
    batch.graph_ids = protected(dataset.graphs.index.tolist())
    return batch


def _node_fields(dataset: Dataset, fields: dict[str, Tensor]) -> dict[str, object]:
    """``fields`` have a row for each node of the first type. The others get no label or part."""
    found: dict[str, object] = {"node_ids": protected(dataset.nodes.index.tolist())}
    for name, values in fields.items():
        gap = torch.nan if values.is_floating_point() else -1
        if values.dtype == torch.bool:
            gap = False
        rest = values.new_full((dataset.num_nodes - len(values), *values.shape[1:]), gap)
        found[name] = torch.cat([values, rest])
    if dataset.nodes.types is not None:
        found["node_type"] = torch.tensor(dataset.nodes.types.codes, dtype=torch.int64)
        found["type_names"] = protected(list(dataset.types))
    return found


def _each_graph(union: Data, starts: Ints, fields: dict[str, Tensor]) -> Iterator[Data]:
    """``fields`` have a row for each graph."""
    sources, order = union.edge_index[0].sort(stable=True)
    edge_starts = torch.searchsorted(sources, torch.from_numpy(starts)).tolist()
    for i, (start, stop) in enumerate(pairwise(starts.tolist())):
        edges = order[edge_starts[i] : edge_starts[i + 1]]
        yield Data(
            union.x.index_select(0, torch.arange(start, stop)),
            union.edge_index[:, edges] - start,
            **{name: union[name][edges] for name in ("edge_weight", "edge_type") if name in union},
            **{name: values[i : i + 1] for name, values in fields.items()},
        )
