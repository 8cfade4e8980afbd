"""Examples that are nodes."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from numpy.random import Generator
from torch import Tensor

from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.training.fit.backbone import Batch
from pyg_gcn.training.fit.known_labels import LabelReader
from pyg_gcn.training.fit.network import Batcher, Head, Inference

if TYPE_CHECKING:
    from torch_geometric.data import Data

_NODES_PER_READING = 8192


class NodeBatcher(Batcher):
    def _with_labels(self, batch: Batch, examples: Ints) -> Batch:
        if not self.network.options.known_labels:
            return batch
        return replace(batch, index=self.graph.label_summaries()[examples].to(self.graph.device))

    def mini_batch(self, examples: Ints, fanouts: list[int] | None, random: Generator) -> Batch:
        batch = self.backbone.sampled_batch(self.graph, examples, fanouts, random)
        return self._with_labels(batch, examples)

    def full_batch(self, examples: Ints) -> Batch:
        batch = self.backbone.exact_batch(self.graph, examples, training=True)
        return self._with_labels(batch, examples)

    def validator(self, examples: Ints, *, is_full_batch: bool) -> Callable[[], Tensor]:
        if not is_full_batch:
            return lambda: self.infer(examples).outputs
        batch = self.backbone.exact_batch(self.graph, examples, training=False)
        batch = self._with_labels(batch, examples)
        return lambda: self.network(batch)

    def infer(self, examples: Ints) -> Inference:
        """What the known labels add to the outputs also ends the vectors."""
        vectors, out = (tensor.cpu() for tensor in self.backbone.infer(self.graph))
        head = self.network.head
        assert isinstance(head, NodeHead)
        if head.labels is not None:
            chunks = self.graph.label_summaries().split(_NODES_PER_READING)
            term = torch.cat([head.labels(chunk.to(self.graph.device)).cpu() for chunk in chunks])
            vectors, out = torch.cat([vectors, term], dim=1), out + term
        return Inference(vectors, out[torch.from_numpy(examples)])

    def outputs(self, examples: Ints) -> Tensor:
        return self.validator(examples, is_full_batch=True)().cpu()


class NodeHead(Head):
    """The backbone gives the outputs itself, and known labels may add to them."""

    batcher = NodeBatcher

    def __init__(self, options: ModelConfig, width: int) -> None:
        super().__init__(options, width)
        self.labels = LabelReader(width) if options.known_labels else None

    @classmethod
    def backbone_width(cls, options: ModelConfig, width: int) -> int:
        return width

    def forward(self, h: Tensor, index: Tensor | None, num_examples: int | None) -> Tensor:
        return h if self.labels is None else h + self.labels(index)

    def index_in(self, data: Data) -> tuple[Tensor | None, int | None]:
        return data.get("label_summaries"), None
