"""Examples that are nodes."""

from collections.abc import Callable

import torch
from numpy.random import Generator
from torch import Tensor

from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.training.fit.backbone import Batch
from pyg_gcn.training.fit.network import Batcher, Head, Inference


class NodeBatcher(Batcher):
    def mini_batch(self, examples: Ints, fanouts: list[int] | None, random: Generator) -> Batch:
        return self.backbone.sampled_batch(self.graph, examples, fanouts, random)

    def full_batch(self, examples: Ints) -> Batch:
        return self.backbone.exact_batch(self.graph, examples, training=True)

    def validator(self, examples: Ints, *, is_full_batch: bool) -> Callable[[], Tensor]:
        if not is_full_batch:
            return lambda: self.infer(examples).outputs
        batch = self.backbone.exact_batch(self.graph, examples, training=False)
        return lambda: self.network(batch)

    def infer(self, examples: Ints) -> Inference:
        vectors, out = self.backbone.infer(self.graph)
        return Inference(vectors.cpu(), out.cpu()[torch.from_numpy(examples)])

    def outputs(self, examples: Ints) -> Tensor:
        return self.validator(examples, is_full_batch=True)().cpu()


class NodeHead(Head):
    """The backbone gives the outputs itself."""

    batcher = NodeBatcher

    @classmethod
    def backbone_width(cls, options: ModelConfig, width: int) -> int:
        return width

    def forward(self, h: Tensor, index: Tensor | None, num_examples: int | None) -> Tensor:
        return h
