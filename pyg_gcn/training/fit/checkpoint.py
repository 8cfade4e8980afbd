"""What an unfinished job keeps: a checkpoint per network, and a search's trials."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pyg_gcn.config.schema import Recipe
from pyg_gcn.errors import InputError, reading
from pyg_gcn.files import replacing, writing
from pyg_gcn.training import tensor_file
from pyg_gcn.training.fit.trainer import Progress, Trainer
from pyg_gcn.training.tensor_file import Json, Tensors


class Checkpoint(NamedTuple):
    tensors: Tensors
    progress: Progress
    custom_layers: str | None


def _name(index: int, member: int | str) -> str:
    return f"run-{index}-{member}.safetensors"


def kept_files(folder: Path) -> list[Path]:
    return [*folder.glob("run-*.safetensors"), *folder.glob("study-*.jsonl")]


class Checkpoints:
    """Each file is replaced whole or not at all.

    Args:
        fingerprint: Identifies the job, so that another's files are refused. Short jobs never ask.
        resume: Otherwise what is there is ignored, and removed once there is something newer.
    """

    def __init__(
        self, folder: Path, fingerprint: Callable[[], str], seconds: float, *, resume: bool
    ) -> None:
        self.folder, self.seconds = folder, seconds
        self._fingerprint = cache(fingerprint)
        self._are_own = resume
        self._started = self._written = time.monotonic()

    def check_all(self) -> None:
        """Refuses another job's files before any work is done."""
        if not self._are_own:
            return
        for path in kept_files(self.folder):
            if path.suffix == ".jsonl":
                self._read_trials(path)
            else:
                with reading(path, "a checkpoint"):
                    self._check(tensor_file.read_description(path))

    def _check(self, record: Json) -> None:
        if record.get("job") != self._fingerprint():
            raise InputError(
                f"{self.folder.parent} was started with another config or other data. Repeat that "
                "command, or pass --force without --resume"
            )

    def _write(self, name: str, content: bytes) -> None:
        with replacing(self.folder / name) as path:
            path.write_bytes(content)
        if not self._are_own:
            with writing(self.folder):
                for path in kept_files(self.folder):
                    if path.name != name:
                        path.unlink()
            self._are_own = True

    def recipe(self, index: int) -> Recipe | None:
        paths = sorted(self.folder.glob(_name(index, "*"))) if self._are_own else []
        return Recipe(**tensor_file.read_description(paths[0])["recipe"]) if paths else None

    def load(self, index: int, member: int) -> Checkpoint | None:
        path = self.folder / _name(index, member)
        if not (self._are_own and path.exists()):
            return None
        record, tensors = tensor_file.read_description(path), tensor_file.read_tensors(path)
        return Checkpoint(tensors, Progress(**record["progress"]), record["custom_layers"])

    def save_if_due(self, index: int, member: int, recipe: Recipe, trainer: Trainer) -> None:
        """Short jobs write nothing. Longer ones also keep each finished network."""
        since = self._started if trainer.is_finished else self._written
        if time.monotonic() - since >= self.seconds:
            record = {
                "job": self._fingerprint(),
                "recipe": recipe.model_dump(),
                "progress": asdict(trainer.progress),
                "custom_layers": trainer.network.backbone.custom_layers,
            }
            self._write(_name(index, member), tensor_file.to_bytes(trainer.state(), record))
            self._written = time.monotonic()

    def load_trials(self, index: int) -> list[Json]:
        path = self.folder / f"study-{index}.jsonl"
        return self._read_trials(path) if self._are_own and path.exists() else []

    def _read_trials(self, path: Path) -> list[Json]:
        with reading(path, "a search's trials"):
            *lines, _unfinished = path.read_bytes().split(b"\n")
            records = [json.loads(line) for line in lines]
            for record in records:
                self._check(record)
            return [record["trial"] for record in records]

    def save_trials(self, index: int, trials: list[Json]) -> None:
        lines = [
            json.dumps({"job": self._fingerprint(), "trial": trial}) + "\n" for trial in trials
        ]
        self._write(f"study-{index}.jsonl", "".join(lines).encode())
