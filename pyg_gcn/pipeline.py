"""Read, split, encode, fit, score, save."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from pyg_gcn.config.load import ConfigLike, Overrides, load_config
from pyg_gcn.config.schema import Config
from pyg_gcn.data.read.inputs import Inputs, as_inputs, input_paths
from pyg_gcn.data.read.read import as_read, read
from pyg_gcn.errors import InputError
from pyg_gcn.report.text import summary
from pyg_gcn.run import names
from pyg_gcn.run.folder import RunFolder, claim_folder
from pyg_gcn.run.run import Run
from pyg_gcn.run.saving import save
from pyg_gcn.training.fit import distributed
from pyg_gcn.training.fit.checkpoint import Checkpoints
from pyg_gcn.training.fit.custom_backbone import ModelFactory
from pyg_gcn.training.fit.distributed import Group
from pyg_gcn.training.fit.fingerprint import fingerprint
from pyg_gcn.training.fit.trainer import Epoch
from pyg_gcn.training.job import Job
from pyg_gcn.training.repeatable import repeatable
from pyg_gcn.training.score.results import Result, score
from pyg_gcn.training.search import default
from pyg_gcn.training.search.chooser import Chooser, Search, without_stale_choices
from pyg_gcn.training.search.recipes import first_choice
from pyg_gcn.training.search.tuning import Tuner
from pyg_gcn.training.tasks.registry import task_for
from pyg_gcn.training.tasks.task import Task

log = logging.getLogger(__name__)


def train(
    config: ConfigLike = None,
    overrides: Overrides = (),
    *,
    data: object = None,
    model: ModelFactory | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    force: bool = False,
    resume: bool = False,
) -> Run:
    """Fits and evaluates a model, and writes its run folder.

    Args:
        config: A YAML file, a dict or a :class:`~pyg_gcn.Config`.
        overrides: ``["model.hidden=32"]``, or a dict.
        data: In place of ``data.source``: a networkx graph, a ``Data``, a list of either, or a
            DataFrame. A dict gives several of ``source``, ``nodes``, ``graphs`` and ``features``.
        model: In place of our GCN, ``model(in_channels, out_channels)`` gives any module that
            takes ``x`` and ``edge_index``.
        on_epoch: Called after each epoch with its row of history.csv, as a dict.
        force: Replace a finished run in ``out``.
        resume: Continue from the checkpoint in ``out``, if there is one.
    """
    call = _Call("train", config, default.search, force, resume, model, on_epoch)
    return _run(load_config(config, overrides), as_inputs(data), call)


def tune(
    config: ConfigLike = None,
    overrides: Overrides = (),
    *,
    data: object = None,
    trials: int = 30,
    seconds: float | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    force: bool = False,
    resume: bool = False,
) -> Run:
    """Searches every model and optimiser key that the config leaves unset, then trains the winner.

    ``trials`` and ``seconds`` bound the search of each split. The other arguments are ``train``'s.
    """
    call = _Call("tune", config, Tuner(trials, seconds), force, resume, None, on_epoch)
    return _run(load_config(config, overrides), as_inputs(data), call)


def inspect(config: ConfigLike = None, overrides: Overrides = (), *, data: object = None) -> str:
    """What ``train`` would read and guess, without training."""
    config = load_config(config, overrides)
    task = task_for(config)
    dataset, notes = read(config, inputs := as_inputs(data), task.shape)
    config = task.settled(as_read(config, inputs, dataset), dataset)
    splits = task.splits(dataset, config, notes)
    encoded = task.encode(splits[0].visible(dataset), config, splits[0])
    config = first_choice(task, config, encoded)
    lines = summary(task, dataset, notes, splits, encoded, config, types_unused_columns=True)
    return "\n".join(lines)


@dataclass(frozen=True)
class _Call:
    command: str
    given_config: ConfigLike
    search: Search
    force: bool
    resume: bool
    factory: ModelFactory | None
    on_epoch: Callable[[Epoch], object] | None


def _run(config: Config, inputs: Inputs, call: _Call) -> Run:
    task = task_for(config)
    if not task.has_epochs and (call.factory is not None or call.command == "tune"):
        raise InputError(
            f"task={task.name} is solved in closed form, so it takes neither tune nor model=. "
            "Use train alone"
        )
    with _workplace(config, task, inputs, call) as (group, folder):
        dataset, notes = read(config, inputs, task.shape)
        config = without_stale_choices(task.settled(as_read(config, inputs, dataset), dataset))
        splits = task.splits(dataset, config, notes)
        describe = partial(summary, task, dataset, notes, splits)

        identify = partial(fingerprint, config, dataset, call.command)
        seconds = config.train.checkpoint_seconds
        checkpoints = Checkpoints(folder.work, identify, seconds, resume=call.resume)
        group.ask_leader(checkpoints.check_all)
        job = Job(config, task, group, checkpoints, call.factory, call.on_epoch)
        choose = Chooser(job, call.search)
        results: list[Result] = []

        for index, split in enumerate(splits):
            visible = split.visible(dataset)
            encoded = task.encode(visible, config, split)
            if index == 0:
                log.info("\n".join(describe(encoded, first_choice(task, config, encoded))))
            fitted = job.fit(index, encoded, choose(index, split, encoded))
            if index == 0:
                what_was_read = describe(encoded, fitted.config)
            if group.is_leader:
                results.append(score(job, fitted, split, visible, results))
            del visible, encoded, fitted  # Before the next run, or saving, needs their memory.

        saved = group.ask_leader(lambda: save(folder, job, dataset, results, what_was_read))
    return Run(folder.path, saved, inputs, call.factory)


@contextlib.contextmanager
def _workplace(
    config: Config, task: Task, inputs: Inputs, call: _Call
) -> Iterator[tuple[Group, RunFolder]]:
    """Joins the other processes, and holds the run folder."""
    device = distributed.pick_device(config.train.device)
    planned = names.planned_files(
        has_pictures=config.pictures,
        has_epochs=task.has_epochs,
        has_trials=call.command == "tune",
    )
    gpus = range(torch.cuda.device_count()) if device.type == "cuda" else []
    with contextlib.ExitStack() as stack:
        group = stack.enter_context(distributed.joined(device))
        # The caller's own random numbers go on as if nothing had been trained.
        stack.enter_context(torch.random.fork_rng(gpus))
        stack.enter_context(repeatable(device))
        stack.enter_context(torch.enable_grad())
        paths = input_paths(config.data, inputs)
        if isinstance(call.given_config, (str, os.PathLike)):
            paths.append(Path(call.given_config))

        def claim() -> Path:
            folder = claim_folder(config, planned, paths, force=call.force, resume=call.resume)
            stack.callback(folder.release)
            return folder.path

        yield group, RunFolder(group.ask_leader(claim), planned, paths)
