"""What the known labels around a node add to its outputs."""

from typing import cast

import pandas as pd
import torch
from torch import Tensor

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.edges import pair_keys
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.heads.node import NodeHead
from pyg_gcn.training.fit.known_labels import RANGES
from pyg_gcn.training.fit.model import Model


class LabelTerm:
    def __init__(self, model: Model, graph: EncodedGraph, node: int) -> None:
        assert model.known is not None
        self.names, self.matrix = model.objective.output_names, graph.label_matrix()
        self.mask = torch.ones_like(self.matrix.value, requires_grad=True)
        masked = self.matrix.with_value(self.matrix.value * self.mask)
        self.summary = model.known.summaries(graph.dataset, masked, torch.tensor([node]))
        readers = [cast(NodeHead, member.head).labels for member in model.members]
        terms = [reader(self.summary.to(graph.device))[0] for reader in readers if reader]
        self.outputs = torch.stack(terms).sum(0) / len(readers)

    def importance(self, direction: Tensor, pairs: Ints) -> tuple[pd.Series, Floats]:
        """Gradient times input, of each label column and of each of these edges."""
        inputs = [self.summary, self.mask]
        of_summary, of_entries = torch.autograd.grad(self.outputs @ direction, inputs)
        means = (self.summary.detach() * of_summary).view(RANGES, -1)[:, :-1].sum(0)
        of_labels = pd.Series(means.numpy(), [f"known labels: {name}" for name in self.names])

        count = self.matrix.shape[0]
        entries = pair_keys(self.matrix.edge_index().numpy(), count)
        by_pair = pd.Series(of_entries.numpy()).groupby(entries).sum()
        keys = pd.Series(pair_keys(pairs.T, count))
        # Labels take no notice of relations or direction, so the edges of a pair share evenly.
        return of_labels, (keys.map(by_pair).fillna(0) / keys.map(keys.value_counts())).to_numpy()
