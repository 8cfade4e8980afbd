"""What the node and link tasks share: batches cut out of one graph."""

import numpy as np
import torch
from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.data.dataset import Ints
from pyg_gcn.training.fit.network import Batch, as_tensor
from pyg_gcn.training.sampling import ALL, neighbourhood
from pyg_gcn.training.tasks.base import Task


class OneGraphTask(Task):
    def _cut(self, nodes: Ints | None, fanouts: list[int], random: np.random.Generator) -> Batch:
        rows = None if nodes is None else torch.from_numpy(nodes).long()
        needed, blocks = neighbourhood(self.adjacency, rows, fanouts, random)
        x = as_tensor(self.features.rows(None if needed is None else needed.numpy()), self.device)
        moved = {id(block): block.to(self.device) for block in blocks}
        return Batch(x, [moved[id(block)] for block in blocks])

    def sampled(self, nodes: Ints, random: np.random.Generator) -> Batch:
        """A mini-batch whose outputs are those of ``nodes``."""
        return self._cut(
            nodes, self.config.train.neighbors or [ALL] * self.config.model.layers, random
        )

    def exact(self, nodes: Ints | None, training: bool) -> Batch:
        """A batch to use in every epoch, with only the work that can reach ``nodes``' outputs."""
        model, unused = self.config.model, np.random.default_rng(0)
        if nodes is None or not (training and model.norm == "batch"):
            batch = self._cut(nodes, [ALL] * model.layers, unused)
        else:
            # Batch norm's statistics span all nodes, so only what follows the last one is cut.
            batch, rows = self._cut(None, [ALL] * model.layers, unused), torch.from_numpy(nodes)
            if model.head:
                batch.index = rows.to(self.device)
            else:
                batch.blocks[-1] = self.adjacency.select_rows(rows).to(self.device)
        is_constant = not (training and model.input_dropout)
        if is_constant and isinstance(batch.x, Tensor):
            batch.aggregated = ops.spmm(batch.blocks[0], batch.x)
            batch.x = batch.x if model.residual else None
        return batch
