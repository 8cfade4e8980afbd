"""Simpler methods for the node task, on the same split as the GCN."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.config.schema import ModelConfig, TrainConfig
from pyg_gcn.training.fit.trainer import Trainer
from pyg_gcn.training.score import metrics
from pyg_gcn.training.score.metrics import Scores
from pyg_gcn.training.tasks.node import NodeTask

_PROPAGATION_STEPS = 20
_RETAINED = 0.1  # The share of a training label that each step puts back.


class _WithoutEdges(NodeTask):
    @cached_property
    def adjacency(self) -> ops.Adjacency:
        return ops.Adjacency.from_edge_index(
            torch.empty(2, 0, dtype=torch.long), None, self.graph.num_nodes
        )


def features_only(task: NodeTask, seed: int) -> Scores:
    """A two-layer perceptron: the same network on a graph without edges."""
    given = task.config.train
    epochs = min(given.epochs, 10) if task.config.batch_size else 200
    train = TrainConfig(
        epochs=epochs, patience=25, device=given.device, batch_size=task.config.batch_size
    )
    train = train.but(select=task.criterion)
    config = task.config.but(model=ModelConfig(), train=train)
    plain = _WithoutEdges(
        task.graph, config, task.features.encoders, task.target, task.labels, task.split
    )
    plain.is_shared = False
    return plain.scores(plain.infer(Trainer(plain, seed).fit())[1], task.split.test)


def label_propagation(task: NodeTask) -> Scores:
    """Spreads the training labels along the edges, as in Zhou et al. 2003."""
    target, train, test = task.target, task.split.train, task.split.test
    y = np.eye(target.width, dtype=np.float32)[task.y[train]] if target.classes else task.y[train]
    prior = np.nanmean(y, axis=0)
    # The last column spreads the labels' weight, which turns each sum into a mean.
    known = torch.from_numpy(
        np.column_stack([np.where(np.isnan(y), prior, y), np.ones(len(y), np.float32)])
    )
    rows = torch.from_numpy(train)
    spread: Tensor = known.new_zeros(task.graph.num_nodes, known.size(1)).index_add_(0, rows, known)
    for _ in range(_PROPAGATION_STEPS):
        spread = ops.spmm(task.adjacency, spread)
        spread.mul_((1 - _RETAINED) / max(1, float(spread[:, -1].max()))).index_add_(
            0, rows, known, alpha=_RETAINED
        )
    sums, weight = np.split(spread[test].double().numpy(), [-1], axis=1)
    values = np.where(weight > 0, sums / np.maximum(weight, 1e-300), prior)
    if target.kind == "number":
        values = values * target.scale + target.mean
    return metrics.scores(target, values, task.y[test])
