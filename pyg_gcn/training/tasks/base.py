"""What the tasks share."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Graph, Ints
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.encode.features import Features, fit_encoders
from pyg_gcn.data.labels import Labels, Target, read_labels
from pyg_gcn.data.split.rows import PARTS, Split, make_splits
from pyg_gcn.data.split.seen import Seen
from pyg_gcn.errors import InputError
from pyg_gcn.ops import Adjacency, Normalization
from pyg_gcn.training.fit import distributed, memory, objective
from pyg_gcn.training.fit.network import Batch, Network
from pyg_gcn.training.score import metrics
from pyg_gcn.training.score.metrics import Scores

NO_ROWS = np.empty(0, np.int64)
_IMBALANCED_BELOW = 0.3


class Task(ABC):
    """A graph, its encoded features and its labels, for one split and one recipe.

    An example is whatever gets a prediction: a node, a graph or a pair of nodes.
    """

    example: ClassVar[str]

    def __init__(
        self,
        graph: Graph,
        config: Config,
        encoders: Sequence[Encoder],
        target: Target,
        labels: Labels | None = None,
        split: Split | None = None,
    ) -> None:
        self.graph, self.config, self.target, self.labels = graph, config, target, labels
        self.split = split or Split(NO_ROWS, NO_ROWS, NO_ROWS)
        self.device = distributed.pick_device(config.train.device)
        self.features = Features(encoders, graph)
        self.is_shared = distributed.size() > 1

    # Setting up

    @classmethod
    def split_up(cls, graph: Graph, config: Config) -> tuple[Labels | None, list[Split]]:
        labels = read_labels(graph, config.data)
        return labels, make_splits(graph, labels, config)

    @classmethod
    def for_training(
        cls, graph: Graph, config: Config, labels: Labels | None, split: Split
    ) -> Self:
        assert labels is not None
        nodes = (
            split.train
            if graph.graph_of is None
            else np.flatnonzero(np.isin(graph.graph_of, split.train))
        )
        target = Target.fit(labels, split.train, split.val)
        return cls(graph, config, fit_encoders(graph, config, nodes), target, labels, split)

    @classmethod
    def for_saved(
        cls,
        graph: Graph,
        config: Config,
        encoders: Sequence[Encoder],
        target: Target,
        seen: Seen,
        is_own: bool,
        scoring: bool,
    ) -> Self:
        """Serves a saved model on ``graph``. Its test rows are those that the model never saw."""
        labels = None
        # A prediction shows labels where it can, and needs none.
        with contextlib.suppress(*() if scoring else [InputError]):
            labels = read_labels(graph, config.data, target.kind).for_columns(target.columns)
        parts = seen.parts_of(graph, encoders)
        known = (
            np.isin(np.arange(len(parts)), labels.known) if labels else np.ones(len(parts), bool)
        )
        is_test = parts == PARTS.index("test")
        if scoring:
            is_test |= (parts == Seen.NEW) | ((parts == Seen.SPARE) & (not is_own))
        rows = (np.flatnonzero(mask & known) for mask in (parts == 0, parts == 1, is_test))
        return cls(graph, config, encoders, target, labels, Split(*rows))

    def seen(self) -> Seen:
        assert self.labels is not None
        parts = self.split.part_of(len(self.labels.values))
        parts[parts < 0] = Seen.NEW
        parts[np.intersect1d(np.flatnonzero(parts == Seen.NEW), self.labels.known)] = Seen.SPARE
        return Seen.of(self.graph, parts, self.features.encoders)

    def check_fits(self) -> None:
        if self.is_shared and self.config.batch_size is None:
            raise InputError(
                "A full-batch job cannot be shared between processes. Set train.batch_size and "
                "train.neighbors, such as train.batch_size=1024 'train.neighbors=[15,10]'"
            )
        memory.check_fits(self.config, self.graph, self.features, self.target.width, self.device)

    @cached_property
    def adjacency(self) -> Adjacency:
        """Normalised over the whole graph, on the CPU. Each row's last entry is its self loop."""
        graph, scaling = self.graph, self.config.model.normalization
        if scaling not in graph.matrices:
            edges, weight = (a if a is None else torch.from_numpy(a) for a in graph.both_ways())
            assert edges is not None
            matrix = Adjacency.from_edge_index(
                edges, weight, graph.num_nodes, Normalization(scaling)
            )
            matrix.symmetric = not graph.directed and scaling != "row"
            graph.matrices[scaling] = matrix
        return graph.matrices[scaling]

    @cached_property
    def y(self) -> np.ndarray:
        assert self.labels is not None
        return self.target.encode(self.labels)

    @abstractmethod
    def build_network(self) -> Network: ...

    # Training

    @abstractmethod
    def batch(self, examples: Ints, random: np.random.Generator) -> Batch: ...

    def epoch_examples(self, random: np.random.Generator) -> tuple[Ints, np.ndarray]:
        return self.split.train, self.y[self.split.train]

    def batches(self, seed: Sequence[int]) -> Iterator[tuple[Batch, Tensor, float]]:
        """This process's part of each step, its targets, and the weight of its mean loss."""
        random = np.random.default_rng(seed)
        examples, y = self.epoch_examples(random)
        rank, ranks = (distributed.rank(), distributed.size()) if self.is_shared else (0, 1)
        sampler = np.random.default_rng([*seed, rank])
        # Steps of nearly equal size leave no last one too small for batch norm.
        steps = min(-(-len(y) // (self.config.batch_size or len(y))), max(1, len(y) // 2))
        for step in np.array_split(random.permutation(len(y)), steps):
            own = step[rank::ranks]
            share = len(own) * ranks / len(step)
            # A process without examples still has to take part in the exchange of gradients.
            own = np.sort(own if len(own) else step)
            yield (
                self.batch(examples[own], sampler),
                torch.from_numpy(y[own]).to(self.device),
                share,
            )

    @cached_property
    def criterion(self) -> str:
        """What picks the best epoch."""
        chosen, kind = self.config.train.select, self.target.kind
        if kind == "number":
            if chosen in ("accuracy", "roc_auc"):
                raise InputError(
                    f"train.select={chosen} needs classes, but the target is a number. Use loss"
                )
            return "loss"
        if chosen not in ("auto", "last"):
            return chosen
        is_skewed = (
            self.target.width == 2
            and abs(self.y[self.split.train].mean() - 0.5) > 0.5 - _IMBALANCED_BELOW
        )
        return "roc_auc" if kind == "flags" or is_skewed else "accuracy"

    @cached_property
    def val_y(self) -> Tensor:
        return torch.from_numpy(self.y[self.split.val])

    def val_outputs(self, network: Network) -> Tensor:
        return self.infer(network)[1][self.split.val]

    @torch.no_grad()
    def validate(self, network: Network) -> tuple[float, float]:
        """The validation score, of which more is better, and the validation loss."""
        out, y = self.val_outputs(network.eval()).cpu(), self.val_y
        loss, score = float(objective.loss(self.target, out, y)), None
        if self.criterion == "accuracy":
            score = metrics.accuracy(
                self.target, (out if self.target.classes else out.sigmoid()).numpy(), y.numpy()
            )
        elif self.criterion == "roc_auc":
            values = out.log_softmax(1) if self.target.classes else out
            score = metrics.ranking_score(metrics.roc_auc, self.target, values.numpy(), y.numpy())
        return -loss if score is None else score, loss

    # Results

    @abstractmethod
    def infer(self, network: Network) -> tuple[Tensor, Tensor]:
        """On the CPU: a vector for each node or graph, and the outputs for every example."""

    @property
    def headline(self) -> str:
        """The score that sums up a run."""
        return (
            "rmse"
            if self.target.kind == "number"
            else "roc_auc"
            if self.criterion == "roc_auc"
            else "accuracy"
        )

    def scores(self, outputs: Tensor, rows: Ints) -> Scores:
        return metrics.scores(
            self.target, objective.estimates(self.target, outputs[rows]), self.y[rows]
        )

    def part_names(self, count: int) -> Any:
        return pd.array([*PARTS, None], dtype="str")[self.split.part_of(count)]

    def index(self) -> pd.Index:
        keys = self.graph.keys
        return pd.Index(
            self.graph.example_ids if keys is None else keys, name="id", tupleize_cols=False
        )

    def table(self, outputs: Tensor) -> pd.DataFrame:
        values, part = objective.estimates(self.target, outputs), self.part_names(len(outputs))
        return objective.prediction_table(self.target, values, self.labels, part).set_axis(
            self.index()
        )

    def predict(self, network: Network, pairs: Any = None, top: int | None = None) -> pd.DataFrame:
        if pairs is not None or top is not None:
            raise InputError(
                f"pairs and top are for link models, and this one predicts for each {self.example}"
            )
        return self.table(self.infer(network)[1])

    def baselines(self, seed: int) -> dict[str, Scores]:
        """Test scores of simpler methods on the same split."""
        target, y = self.target, self.y[self.split.train]
        if target.kind == "number":
            name, constant = "mean", np.array(target.mean)
        else:
            name = "majority"
            constant = (
                np.bincount(y, minlength=target.width) / len(y)
                if target.classes
                else np.nanmean(y, axis=0)
            )
        guesses = np.broadcast_to(constant, (len(self.split.test), target.width))
        return {name: metrics.scores(target, guesses, self.y[self.split.test])}
