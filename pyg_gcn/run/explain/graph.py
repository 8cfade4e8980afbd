"""Explains one whole graph's prediction by its nodes, such as a molecule's by its atoms."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor

from pyg_gcn.data import molecules
from pyg_gcn.data.arrays import Floats, dense
from pyg_gcn.data.read.pairs import find_graph
from pyg_gcn.errors import InputError
from pyg_gcn.run.explain.explanation import (
    SHOWN,
    STEPS,
    Explanation,
    answer_of,
    backbone_of,
    feature_table,
    ranked,
)
from pyg_gcn.training.fit.backbone import Batch
from pyg_gcn.training.fit.descriptor_reader import DescriptorReader
from pyg_gcn.training.fit.model import averaged
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.tasks.task import Served

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class GraphExplanation(Explanation):
    graph: Hashable
    nodes: pd.DataFrame  # node, importance, and for atoms element. Ranked, and numbered from 0.
    neighbours: sp.csr_array
    smiles: str | None

    @property
    def _names(self) -> pd.Series:
        return self.nodes.get("element", "") + self.nodes["node"].astype(str)

    def __str__(self) -> str:
        is_molecule = self.smiles is not None
        lines = [self._first_line(f"{'Molecule' if is_molecule else 'Graph'} {self.graph}")]
        lines.append(f"\n{'Atoms' if is_molecule else 'Nodes'} (+ supports the prediction):")
        for name, value in zip(self._names[:SHOWN], self.nodes["importance"], strict=False):
            lines.append(f"  {value:+.3f}  {name}")
        return "\n".join([*lines, "\nFeatures:", *self._feature_lines()])

    def draw(self) -> Figure:
        from pyg_gcn.report.explanation import draw_parts  # matplotlib takes a while to load.

        nodes = self.nodes.assign(name=self._names).sort_values("node")
        shape = self.neighbours, self.smiles
        return draw_parts(self.graph, self.answer, nodes, *shape, self.features)


def _integrated_gradients(evidence: Callable[[Tensor], Tensor], x: Tensor) -> Floats:
    """From zero to ``x``."""
    gradient = torch.zeros_like(x)
    for step in range(STEPS):
        scaled = (x * (step + 0.5) / STEPS).requires_grad_()
        gradient += torch.autograd.grad(evidence(scaled), scaled)[0] / STEPS
    return (x * gradient).cpu().numpy()


def _of_descriptors(member: Network, batch: Batch, direction: Tensor) -> pd.Series:
    """Beside an average molecule of the training rows."""
    reader = member.head.descriptors
    assert isinstance(reader, DescriptorReader)
    assert batch.descriptors is not None
    values = reader.standardised(batch.descriptors[0])
    importance = _integrated_gradients(lambda own: reader.layers(own) @ direction, values)
    return pd.Series(importance, [f"the molecule's {name}" for name in molecules.DESCRIPTORS])


@torch.enable_grad()
def explain_graph(served: Served, name: Hashable) -> GraphExplanation:
    """Integrated gradients, from features of zero to the nodes' own."""
    model, dataset = served.model, served.dataset
    position, graph = find_graph(name, dataset), model.encode(dataset)
    nodes = np.arange(*dataset.graph_starts[position : position + 2])
    if not len(nodes):
        raise InputError(f"{name!r} has no prediction, as it has no nodes or did not parse")
    for member in model.members:
        backbone_of(member)
    batches = [member.batcher(graph).full_batch(np.array([position])) for member in model.members]

    def outputs(x: Tensor) -> Tensor:
        pairs = zip(model.members, batches, strict=True)
        return averaged([member(replace(batch, x=x)) for member, batch in pairs])[0]

    x = torch.tensor(dense(graph.features.rows(nodes)), device=graph.device)
    out = outputs(x).detach()
    direction = model.objective.evidence(out)
    importance = _integrated_gradients(lambda x: outputs(x) @ direction, x)
    of_features = graph.features.named(nodes, importance.sum(axis=0))
    for member, batch in zip(model.members, batches, strict=True):
        if member.options.descriptors:
            share = _of_descriptors(member, batch, direction) / len(model.members)
            of_features = of_features.add(share, fill_value=0)

    table = pd.DataFrame({"node": nodes - nodes[0], "importance": importance.sum(axis=1)})
    smiles = None
    if dataset.smiles is not None:
        smiles = dataset.smiles_strings.iloc[position]
        table["element"] = molecules.elements(smiles)
    return GraphExplanation(
        *answer_of(model.objective, out),
        feature_table(of_features),
        dataset.entities.index[position],
        ranked(table),
        dataset.neighbours[nodes][:, nodes],
        smiles,
    )
