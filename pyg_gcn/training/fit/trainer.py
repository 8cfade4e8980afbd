"""The one training loop."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from pyg_gcn.config.schema import Config, TrainConfig
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.adam import Adam
from pyg_gcn.training.fit.backbone import Batch
from pyg_gcn.training.fit.custom_backbone import ModelFactory
from pyg_gcn.training.fit.distributed import ALONE, Group
from pyg_gcn.training.fit.encoded import Encoded, Examples
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.tensor_file import Tensors, prefixed, under

Epoch = dict[str, float | None]  # A row of history.csv.

_RISING_SHARE = 0.2  # Of one cycle.


class Diverged(InputError):
    """The loss became NaN, which with other settings it need not."""


@dataclass
class Progress:
    """What has happened so far. Scores are on validation rows, and higher is better."""

    train_loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    val_score: list[float] = field(default_factory=list)
    best_epoch: int = 0  # From 1.

    @property
    def num_epochs(self) -> int:
        return len(self.train_loss)

    def row(self, run: int, epoch: int) -> Epoch:
        """Both are numbered from 1."""
        return {
            "run": run,
            "epoch": epoch,
            "train_loss": self.train_loss[epoch - 1],
            "val_loss": self.val_loss[epoch - 1] if self.val_loss else None,
            "val_score": self.val_score[epoch - 1] if self.val_score else None,
        }


class _Step(NamedTuple):
    batch: Batch
    y: Tensor
    share: float = 1  # The weight of this process's mean loss.


def _rate_factor(options: TrainConfig, epoch: int) -> float:
    if options.schedule == "constant":
        return 1
    rising = int(_RISING_SHARE * options.epochs) if options.schedule == "one_cycle" else 0
    if epoch <= rising:
        return epoch / (rising + 1)
    return (1 + math.cos(math.pi * (epoch - 1 - rising) / (options.epochs - rising))) / 2


class Trainer:
    """Fits one network.

    Each epoch's randomness follows from the seed and the epoch's number, so a resumed run continues
    exactly as the unbroken one would.
    """

    def __init__(
        self,
        encoded: Encoded,
        config: Config,
        seed: int,
        *,
        factory: ModelFactory | None = None,
        group: Group = ALONE,
    ) -> None:
        self.encoded, self.config, self.seed, self.group = encoded, config, seed, group
        self.objective, self.graph = encoded.objective, encoded.graph(config)
        self.criterion = self.objective.criterion(config.train.select)
        if config.train.threshold is not None:
            self.objective.check_threshold()
        self.examples = encoded.train.for_model(config.model)
        self.batch_size = encoded.head.batch_size(config.train)
        features = self.graph.features
        features.keep_if_worthwhile()

        self._seed_torch(epoch=0, rank=0)
        self.network = Network(
            encoded.head, config.model, features.encoders, self.objective.width, factory
        ).to(self.graph.device)
        self.network.head.fit_scales(encoded.dataset, encoded.train.items)
        if features.is_sparse:
            self.network.backbone.store_for_sparse_features()
        self.batcher = self.network.batcher(self.graph)
        self.optimizer = self._optimizer()
        self.progress = Progress()
        self._best: Tensors = {}
        self._forward = group.wrap(self.network)

    def _optimizer(self) -> Adam:
        options, parameters = self.config.train, list(self.network.parameters())
        decayed = set(parameters)
        if options.decay_layers == "first":
            decayed &= set(self.network.backbone.first_parameters())
        return Adam(parameters, [options.weight_decay if p in decayed else 0 for p in parameters])

    def _seed_torch(self, epoch: int, rank: int) -> None:
        seed = hash((self.seed, epoch, rank)) & (2**63 - 1)
        torch.default_generator.manual_seed(seed)
        if self.graph.device.type == "cuda":
            torch.cuda.manual_seed_all(seed)

    @property
    def is_finished(self) -> bool:
        options, done = self.config.train, self.progress.num_epochs
        is_stuck = done - self.progress.best_epoch >= (options.patience or math.inf)
        return done >= options.epochs or is_stuck

    def _full_step(self, examples: Examples) -> _Step:
        y = torch.from_numpy(examples.y).to(self.graph.device)
        return _Step(self.batcher.full_batch(examples.items), y)

    @cached_property
    def _fixed_step(self) -> _Step:
        return self._full_step(self.examples)

    def _steps(self, epoch: int) -> Iterator[_Step]:
        """This process's part of each step."""
        if self.batch_size is None and self.examples.is_fixed:
            yield self._fixed_step
            return
        random = np.random.default_rng([self.seed, epoch])
        examples = self.examples.for_epoch(random)
        if self.batch_size is None:
            yield self._full_step(examples)
            return
        rank, ranks = self.group.rank, self.group.size
        sampler = np.random.default_rng([self.seed, epoch, rank])
        # Steps of nearly equal size leave no last one too small for batch norm.
        count = min(math.ceil(len(examples) / self.batch_size), max(1, len(examples) // 2))
        for rows in np.array_split(random.permutation(len(examples)), count):
            own = rows[rank::ranks]
            share = len(own) * ranks / len(rows)
            # A process without examples still has to take part in the exchange of gradients.
            own = np.sort(own if len(own) else rows)
            batch = self.batcher.mini_batch(
                examples.items[own], self.config.train.neighbors, sampler
            )
            yield _Step(batch, torch.from_numpy(examples.y[own]).to(self.graph.device), share)

    def train_epoch(self, epoch: int) -> float:
        """One pass over the training rows, numbered from 1. Returns the mean loss."""
        options = self.config.train
        self._seed_torch(epoch, self.group.rank)
        rate = options.lr * _rate_factor(options, epoch)
        if not self.network.training:
            self.network.train()
        losses = []
        for batch, y, share in self._steps(epoch):
            loss = self.objective.loss(self._forward(batch), y)
            if share != 1:
                loss = loss * share
            loss.backward()
            self.optimizer.step(rate)
            losses.append(loss.detach())
        return self.group.mean(losses[0] if len(losses) == 1 else torch.stack(losses).mean())

    @cached_property
    def validation_graph(self) -> EncodedGraph:
        return self.graph.moved_to(self.encoded.validation_dataset)

    @cached_property
    def _validator(self) -> Callable[[], Tensor]:
        graph = self.validation_graph
        batcher = self.batcher if graph is self.graph else self.network.batcher(graph)
        return batcher.validator(self.encoded.val.items, is_full_batch=not self.batch_size)

    @torch.no_grad()
    def _validate(self) -> tuple[float, float]:
        """The score, of which more is better, and the loss."""
        self.network.eval()
        out, y = self._validator().cpu(), torch.from_numpy(self.encoded.val.y)
        loss = float(self.objective.loss(out, y))
        if judge := self.encoded.judges.get(self.criterion):
            return judge(self.network, self.validation_graph), loss
        score = self.objective.validation_score(self.criterion, out, y)
        return -loss if score is None else score, loss

    def _is_best_so_far(self) -> bool:
        progress = self.progress
        if not progress.val_score or not progress.best_epoch or self.config.train.select == "last":
            return True
        best = progress.best_epoch - 1
        latest = progress.val_score[-1], -progress.val_loss[-1]
        return latest > (progress.val_score[best], -progress.val_loss[best])

    def _advance(self) -> None:
        progress, epoch = self.progress, self.progress.num_epochs + 1
        progress.train_loss.append(self.train_epoch(epoch))
        if len(self.encoded.val):
            score, loss = self.group.ask_leader(self._validate)
            progress.val_score.append(score)
            progress.val_loss.append(loss)
        if not all(map(math.isfinite, [progress.train_loss[-1], *progress.val_loss[-1:]])):
            raise Diverged(
                f"The loss became NaN or infinite in epoch {epoch}. Lower train.lr (now "
                f"{self.config.train.lr}), or scale down very large features or weights"
            )
        if self._is_best_so_far():
            progress.best_epoch = epoch
            self._best = {name: t.clone() for name, t in self.network.state_dict().items()}

    def fit(self, title: str = "", after_epoch: Callable[[Trainer], None] | None = None) -> Model:
        """Trains to the end, and keeps the best epoch. The model is not yet calibrated."""
        is_shown = bool(title) and self.group.is_leader and sys.stderr.isatty()
        with tqdm(
            desc=title,
            total=self.config.train.epochs,
            initial=self.progress.num_epochs,
            leave=False,
            disable=not is_shown,
        ) as bar:
            while not self.is_finished:
                self._advance()
                if is_shown:
                    bar.set_postfix(loss=self.progress.train_loss[-1], refresh=False)
                    bar.update()
                if after_epoch is not None:
                    after_epoch(self)
        self.network.load_state_dict(self._best)
        graph, members = self.graph, [self.network.eval()]
        return Model(
            graph.features.encoders, members, self.objective, graph.device, known=graph.known
        )

    def state(self) -> Tensors:
        tensors = prefixed("now/", self.network.state_dict()) | prefixed("best/", self._best)
        return tensors | prefixed("adam/", self.optimizer.state())

    def restore(self, tensors: Tensors, progress: Progress) -> None:
        self.network.load_state_dict(under("now/", tensors))
        self._best, self.progress = under("best/", tensors), progress
        self.optimizer.restore(under("adam/", tensors))
