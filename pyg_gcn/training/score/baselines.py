"""Simpler methods, on the same split as the GCN. Each gives estimates for some examples."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from pyg_gcn import ops
from pyg_gcn.config.schema import Config, ModelConfig, TrainConfig
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.trainer import Trainer

_PROPAGATION_STEPS = 20
_RETAINED = 0.1  # The share of a training label that each step puts back.


class Question(NamedTuple):
    """What the test asks, without its labels."""

    graph: EncodedGraph
    train: Ints  # The training examples, as this graph numbers them.
    examples: Ints


def constant(encoded: Encoded, examples: Ints) -> Floats:
    objective = encoded.objective
    mean = np.nanmean(objective.as_summable(encoded.train.y), axis=0)
    return np.broadcast_to(objective.mean_as_estimates(mean), (len(examples), objective.width))


def features_only(encoded: Encoded, config: Config, seed: int, question: Question) -> Floats:
    """A two-layer perceptron: the same network on a graph without edges."""
    given, batch_size = config.train, encoded.head.batch_size(config.train)
    train = TrainConfig(
        epochs=min(given.epochs, 10) if batch_size else 200,
        patience=25,
        device=given.device,
        batch_size=batch_size,
    ).replace(select=encoded.objective.criterion(given.select))
    config = config.replace(model=ModelConfig(relations="merged"), train=train)
    trainer = Trainer(replace(encoded, has_edges=False), config, seed)
    found = trainer.fit().infer(trainer.graph.moved_to(question.graph.dataset), question.examples)
    return encoded.objective.estimates(found.outputs)


def label_propagation(encoded: Encoded, config: Config, question: Question) -> Floats:
    """Spreads the training labels along the edges, as in Zhou et al. 2003."""
    (graph, train, nodes), objective = question, encoded.objective
    rule = ops.Normalization(config.model.normalization)
    matrix = graph.matrix(rule, merges_directions=config.model.relations != "one_way")
    y = objective.as_filled(encoded.train.y)
    prior = y.mean(axis=0)
    # The last column spreads the labels' weight, which turns each sum into a mean.
    columns = [y, np.ones(len(y), np.float32)]
    known, rows = torch.from_numpy(np.column_stack(columns)), torch.from_numpy(train)
    spread = known.new_zeros(graph.num_nodes, known.size(1)).index_add_(0, rows, known)
    for _ in range(_PROPAGATION_STEPS):
        spread = ops.spmm(matrix, spread)
        spread.mul_((1 - _RETAINED) / max(1, float(spread[:, -1].max())))
        spread.index_add_(0, rows, known, alpha=_RETAINED)
    sums, weight = np.split(spread[nodes].double().numpy(), [-1], axis=1)
    mean = np.where(weight > 0, sums / np.maximum(weight, 1e-300), prior)
    return objective.mean_as_estimates(mean)
