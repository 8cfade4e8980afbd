"""What all runs and folds of one job share, and fitting one of them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from pyg_gcn.config.schema import Config, Recipe
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit import memory
from pyg_gcn.training.fit.checkpoint import Checkpoint, Checkpoints
from pyg_gcn.training.fit.custom_backbone import ModelFactory
from pyg_gcn.training.fit.distributed import Group
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.fitted import Fitted
from pyg_gcn.training.fit.trainer import Epoch, Progress, Trainer
from pyg_gcn.training.tasks.task import Task

log = logging.getLogger(__name__)

_SEEDS_PER_JOB = 1_000_000
_SEEDS_PER_MEMBER = 2**52  # Past every job's seeds.


@dataclass(frozen=True)
class Job:
    """Runs and folds are numbered together, from 0, by ``index``."""

    config: Config
    task: Task
    group: Group
    checkpoints: Checkpoints
    factory: ModelFactory | None = None
    on_epoch: Callable[[Epoch], object] | None = None
    # Where a search's best trial ended, if its recipe's full training passes through there.
    head_starts: list[tuple[Recipe, Checkpoint]] = field(default_factory=list)

    @property
    def model_name(self) -> str:
        return "GCN" if self.factory is None else "model"

    def _seed(self, index: int) -> int:
        return self.config.seed * _SEEDS_PER_JOB + index  # Jobs with other seeds share no run.

    def trainer(self, index: int, encoded: Encoded, recipe: Recipe, member: int = 0) -> Trainer:
        config = self.config.with_recipe(recipe)
        if self.group.size > 1 and encoded.head.batch_size(config.train) is None:
            raise InputError(
                "A full-batch job cannot be shared between processes. Set train.batch_size and "
                "train.neighbors, such as train.batch_size=1024 'train.neighbors=[15,10]'"
            )
        if self.factory is None:  # The estimate knows only our own layers.
            self.group.ask_leader(lambda: memory.check_fits(encoded, config))
        seed = self._seed(index) + member * _SEEDS_PER_MEMBER
        return Trainer(encoded, config, seed, factory=self.factory, group=self.group)

    def fit(self, index: int, encoded: Encoded, recipe: Recipe) -> Fitted:
        """Trains each member in full."""
        if solved := self.task.solve(encoded, self.config, self._seed(index)):
            return solved
        first = self._fit_member(index, encoded, recipe, 0)
        model = first.model
        for member in range(1, len(recipe.members)):
            other = self._fit_member(index, encoded, recipe, member).model
            members = [*model.members, *other.members]
            model = replace(model, members=members, known=model.known or other.known)
        return first._replace(model=model)

    def _report(self, index: int, progress: Progress, epoch: int) -> None:
        if self.on_epoch is not None and self.group.is_leader:
            self.on_epoch(progress.row(index + 1, epoch))

    def _take_head_start(self, index: int, trainer: Trainer, recipe: Recipe) -> None:
        for tried, start in self.head_starts:
            if tried.model_dump() == recipe.replace(averaged_with=[]).model_dump():
                trainer.restore(start.tensors, start.progress)
                for epoch in range(1, start.progress.num_epochs + 1):
                    self._report(index, start.progress, epoch)
        self.head_starts.clear()

    def _fit_member(self, index: int, encoded: Encoded, recipe: Recipe, member: int) -> Fitted:
        """From the checkpoint, if there is one."""
        trainer = self.trainer(index, encoded, recipe.members[member], member)
        title = f"run {index + 1}" + (f", network {member + 1}" if member else "")
        if stored := self.group.ask_leader(lambda: self.checkpoints.load(index, member)):
            if stored.custom_layers != trainer.network.backbone.custom_layers:
                raise InputError(
                    "The unfinished run was started with another model. Pass the same model=, or "
                    "force=True without resume"
                )
            trainer.restore(stored.tensors, stored.progress)
            log.info("resuming %s after epoch %d", title, stored.progress.num_epochs)
        elif member == 0:
            self._take_head_start(index, trainer, recipe)

        def after_epoch(trainer: Trainer) -> None:
            self.checkpoints.save_if_due(index, member, recipe, trainer)
            if member == 0:
                self._report(index, trainer.progress, trainer.progress.num_epochs)

        model = trainer.fit(title, after_epoch if self.group.is_leader else None)
        training = trainer.config, trainer.seed, trainer.progress, trainer.criterion
        return Fitted(model, encoded, trainer.graph, *training)
