"""The one training loop."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from pyg_gcn.errors import InputError
from pyg_gcn.training.fit import distributed, objective
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.tasks.base import Task


@dataclass
class Progress:
    """What has happened so far. Scores are on validation rows, and higher is better."""

    train_loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    val_score: list[float] = field(default_factory=list)
    best_epoch: int = 0  # From 1.


def _optimizer(network: Network, task: Task) -> torch.optim.Optimizer:
    options, gcn = task.config.train, network.gcn
    first = {*gcn.convs[0].parameters(), *gcn.first_weights()}
    decayed = [p for p in network.parameters() if options.decay_layers == "all" or p in first]
    others = [p for p in network.parameters() if options.decay_layers != "all" and p not in first]
    groups: list[dict[str, Any]] = [
        {"params": decayed, "weight_decay": options.weight_decay},
        {"params": others},
    ]
    return torch.optim.Adam(
        [g for g in groups if g["params"]], options.lr, fused=task.device.type in ("cpu", "cuda")
    )


class Trainer:
    """Fits one network. Each epoch's randomness follows from the seed and the epoch's number, so a
    resumed run continues exactly as the unbroken one would.
    """

    def __init__(self, task: Task, seed: int) -> None:
        self.task, self.seed = task, seed
        self._seed_torch(0, 0)
        self.network = task.build_network().to(task.device)
        if task.features.is_sparse:
            # The sparse product reads a row per feature. Stored so, no step has to transpose them.
            for weight in self.network.gcn.first_weights():
                weight.data = weight.data.t().contiguous().t()
        self.optimizer = _optimizer(self.network, task)
        self.progress = Progress()
        self.best: dict[str, Tensor] = {}
        self._forward = distributed.wrap(self.network) if task.is_shared else self.network
        self._weights = self.network.state_dict()

    def _seed_torch(self, epoch: int, rank: int) -> None:
        seed = hash((self.seed, epoch, rank)) & (2**63 - 1)
        torch.default_generator.manual_seed(seed)
        if self.task.device.type == "cuda":
            torch.cuda.manual_seed_all(seed)

    @property
    def is_finished(self) -> bool:
        options, done = self.task.config.train, len(self.progress.train_loss)
        return done >= options.epochs or done - self.progress.best_epoch >= (
            options.patience or math.inf
        )

    def train_epoch(self, epoch: int) -> float:
        """One pass over the training rows, numbered from 1. Returns the mean loss."""
        task, options = self.task, self.task.config.train
        self._seed_torch(epoch, distributed.rank())
        if options.schedule == "cosine":
            for group in self.optimizer.param_groups:
                group["lr"] = (
                    options.lr * (1 + math.cos(math.pi * (epoch - 1) / options.epochs)) / 2
                )
        if not self.network.training or not self.network.gcn.training:
            self.network.train()
        losses = []
        for batch, y, share in task.batches((self.seed, epoch)):
            loss = objective.loss(task.target, self._forward(batch), y)
            loss = loss if share == 1 else loss * share
            loss.backward()
            self.optimizer.step()
            for group in self.optimizer.param_groups:
                for parameter in group["params"]:
                    parameter.grad = None
            losses.append(loss.detach())
        mean = losses[0] if len(losses) == 1 else torch.stack(losses).mean()
        return distributed.total(mean) / distributed.size() if task.is_shared else float(mean)

    def _advance(self) -> None:
        progress, task = self.progress, self.task
        epoch = len(progress.train_loss) + 1
        progress.train_loss.append(self.train_epoch(epoch))
        is_best = True
        if len(task.split.val):
            score, loss = (
                distributed.from_first(lambda: task.validate(self.network))
                if task.is_shared
                else task.validate(self.network)
            )
            best = progress.best_epoch - 1
            is_best = (
                epoch == 1
                or task.config.train.select == "last"
                or (score, -loss) > (progress.val_score[best], -progress.val_loss[best])
            )
            progress.val_score.append(score)
            progress.val_loss.append(loss)
        if not np.isfinite([progress.train_loss[-1], *progress.val_loss[-1:]]).all():
            raise InputError(
                f"The loss became NaN or infinite in epoch {epoch}. Lower train.lr (now "
                f"{task.config.train.lr}), or scale down very large features or weights"
            )
        if is_best:
            progress.best_epoch = epoch
            self.best = {name: tensor.clone() for name, tensor in self._weights.items()}

    def fit(
        self, title: str = "", after_epoch: Callable[["Trainer"], bool | None] = lambda _: None
    ) -> Network:
        """Trains until the end or until ``after_epoch`` returns true, and keeps the best epoch."""
        done, is_shown = (
            len(self.progress.train_loss),
            bool(title) and distributed.rank() == 0 and sys.stderr.isatty(),
        )
        with tqdm(
            desc=title,
            total=self.task.config.train.epochs,
            initial=done,
            leave=False,
            disable=not is_shown,
        ) as bar:
            while not self.is_finished:
                self._advance()
                if is_shown:
                    bar.set_postfix(loss=self.progress.train_loss[-1], refresh=False)
                    bar.update()
                if after_epoch(self):
                    break
        self.network.load_state_dict(self.best)
        return self.network.eval()

    def state(self) -> dict[str, Tensor]:
        moments = self.optimizer.state_dict()["state"]
        return (
            {f"now/{name}": tensor for name, tensor in self._weights.items()}
            | {f"best/{name}": tensor for name, tensor in self.best.items()}
            | {
                f"{i}/{name}": tensor
                for i, state in moments.items()
                for name, tensor in state.items()
            }
        )

    def restore(self, tensors: dict[str, Tensor], progress: Progress) -> None:
        groups: dict[Any, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, name = key.split("/")
            groups.setdefault(int(group) if group.isdigit() else group, {})[name] = tensor
        self.network.load_state_dict(groups.pop("now"))
        self.best, self.progress = groups.pop("best"), progress
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": groups})
        for parameter, state in self.optimizer.state.items():
            for name in ("exp_avg", "exp_avg_sq"):  # Fused Adam assumes the parameter's own layout.
                state[name] = torch.empty_like(parameter).copy_(state[name])
