"""A checkpoint per run or fold, written whole or not at all."""

import time
from dataclasses import asdict
from pathlib import Path

from torch import Tensor

from pyg_gcn.config.schema import Recipe
from pyg_gcn.errors import InputError, reading
from pyg_gcn.run import model_file as saved
from pyg_gcn.run.folder import replacing
from pyg_gcn.training.fit import distributed
from pyg_gcn.training.fit.trainer import Progress, Trainer


class Checkpoints:
    """``job`` identifies the config and the data, so that another job's checkpoint is refused."""

    def __init__(self, folder: Path, job: str, seconds: float) -> None:
        self.folder, self.job, self.seconds = folder, job, seconds
        self.started = self.written = time.monotonic()

    def _path(self, index: int) -> Path:
        return self.folder / f"run-{index}.safetensors"

    def load(self, index: int) -> tuple[Recipe, dict[str, Tensor], Progress] | None:
        path = self._path(index)
        if not path.exists():
            return None
        with reading(path, "a checkpoint"):
            tensors, description = saved.read_file(path)
            if description["job"] != self.job:
                raise InputError(
                    f"{self.folder.parent} was started with another config or other data. Repeat "
                    "that command, or pass --force without --resume"
                )
            return Recipe(**description["recipe"]), tensors, Progress(**description["progress"])

    def save_if_due(self, index: int, trainer: Trainer) -> None:
        """Short jobs write nothing. Longer ones also keep each finished run."""
        since = self.started if trainer.is_finished else self.written
        if distributed.rank() == 0 and time.monotonic() - since >= self.seconds:
            description = {
                "job": self.job,
                "recipe": trainer.task.config.recipe.model_dump(),
                "progress": asdict(trainer.progress),
            }
            with replacing(self._path(index)) as path:
                path.write_bytes(saved.to_bytes(trainer.state(), description))
            self.written = time.monotonic()
