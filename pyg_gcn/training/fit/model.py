"""A fitted model: encoders, networks and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.encode.features import Features
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.known_labels import KnownLabels
from pyg_gcn.training.fit.network import Inference, Network
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.links.mix import Mix
from pyg_gcn.training.links.scorer import LinkGraph


def averaged(outputs: Sequence[Tensor]) -> Tensor:
    return outputs[0] if len(outputs) == 1 else torch.stack(list(outputs)).mean(0)


@dataclass(frozen=True, eq=False)
class Model:
    """The members' outputs are averaged, and their embeddings stand side by side."""

    encoders: Sequence[Encoder]
    members: Sequence[Network]  # In evaluation mode, on `device`.
    objective: Objective
    device: torch.device
    mix: Mix | None = None  # For links.
    known: KnownLabels | None = None  # Where a member reads them.

    def encode(self, dataset: Dataset) -> EncodedGraph:
        return EncodedGraph(Features(self.encoders, dataset), self.device, known=self.known)

    @torch.no_grad()
    def infer(self, graph: EncodedGraph, examples: Ints) -> Inference:
        found = [member.batcher(graph).infer(examples) for member in self.members]
        vectors, outputs = zip(*found, strict=True)
        joined, mean = vectors[0] if len(found) == 1 else torch.cat(vectors, 1), averaged(outputs)
        if self.mix is not None:
            mean = self.mix.outputs(mean, LinkGraph.of(graph.dataset), examples)
        return Inference(joined, mean)

    def predict(self, dataset: Dataset, examples: Ints) -> Floats:
        """Probabilities, or numbers in the user's units."""
        return self.objective.estimates(self.infer(self.encode(dataset), examples).outputs)

    def embed(self, dataset: Dataset) -> Tensor:
        no_examples = np.empty((0, *self.members[0].head.example_shape), np.int64)
        return self.infer(self.encode(dataset), no_examples).vectors

    @torch.no_grad()
    def predict_few(self, dataset: Dataset, examples: Ints) -> Floats:
        """The same, with no work that these examples do not need."""
        graph = self.encode(dataset)
        outputs = [member.batcher(graph).outputs(examples) for member in self.members]
        return self.objective.estimates(averaged(outputs))
