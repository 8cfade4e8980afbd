"""A prediction for each node."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.data.dataset import Ints
from pyg_gcn.training.fit.batches import OneGraphTask
from pyg_gcn.training.fit.network import Batch, Network, build_gcn
from pyg_gcn.training.score.inference import infer
from pyg_gcn.training.score.metrics import Scores


class _PickRows(torch.nn.Module):
    def forward(self, out: Tensor, rows: Tensor | None) -> Tensor:
        return out if rows is None else out.index_select(0, rows)


class NodeTask(OneGraphTask):
    example = "node"

    def build_network(self) -> Network:
        return Network(
            build_gcn(self.config.model, self.features.width, self.target.width), _PickRows()
        )

    def batch(self, examples: Ints, random: np.random.Generator) -> Batch:
        return self.sampled(examples, random)

    @cached_property
    def _whole_step(self) -> tuple[Batch, Tensor, float]:
        rows = self.split.train
        return self.exact(rows, training=True), torch.from_numpy(self.y[rows]).to(self.device), 1

    def batches(self, seed: Sequence[int]) -> Iterator[tuple[Batch, Tensor, float]]:
        return super().batches(seed) if self.config.batch_size else iter([self._whole_step])

    @cached_property
    def _val_batch(self) -> Batch:
        return self.exact(self.split.val, training=False)

    def val_outputs(self, network: Network) -> Tensor:
        return super().val_outputs(network) if self.config.batch_size else network(self._val_batch)

    def infer(self, network: Network) -> tuple[Tensor, Tensor]:
        hidden, out = infer(network.gcn, self.features, self.adjacency, self.device)
        return hidden.cpu(), out.cpu()

    def baselines(self, seed: int) -> dict[str, Scores]:
        from pyg_gcn.training.score import baselines  # It trains a NodeTask of its own.

        return super().baselines(seed) | {
            "features only": baselines.features_only(self, seed),
            "label propagation": baselines.label_propagation(self),
        }
