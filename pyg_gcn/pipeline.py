"""Read, split, fit, evaluate, save."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from pyg_gcn.config.load import ConfigLike, Overrides, load_config
from pyg_gcn.config.schema import Config, Recipe
from pyg_gcn.run.folder import RunFolder
from pyg_gcn.run.run import Run
from pyg_gcn.training.fit import distributed
from pyg_gcn.training.fit.checkpoint import Checkpoints
from pyg_gcn.training.fit.trainer import Trainer
from pyg_gcn.training.job import Job
from pyg_gcn.training.score.results import Results
from pyg_gcn.training.search import recipes

log = logging.getLogger(__name__)

Chooser = Callable[[Job, int, RunFolder], Recipe]


def train(
    config: ConfigLike = None,
    overrides: Overrides = (),
    *,
    data: Any = None,
    force: bool = False,
    resume: bool = False,
) -> Run:
    """Fits and evaluates a model, and writes its run folder.

    Args:
        config: A YAML file, a dict or a :class:`~pyg_gcn.Config`.
        overrides: ``["model.hidden=32"]``, or a dict.
        data: In place of ``data.source``: a networkx graph, a ``Data``, a list of either, or a
            DataFrame. A dict gives several of ``source``, ``nodes``, ``graphs`` and ``features``.
        force: Replace a finished run in ``out``.
        resume: Continue from the checkpoint in ``out``, if there is one.
    """
    return run_job(
        load_config(config, overrides),
        data,
        force,
        resume,
        lambda job, index, _: recipes.search(job, index),
    )


def inspect(config: ConfigLike = None, overrides: Overrides = (), *, data: Any = None) -> str:
    """What ``train`` would read and guess, without training."""
    job = Job.read(load_config(config, overrides), data)
    return "\n".join(_first_summary(job))


def _first_summary(job: Job) -> list[str]:
    return job.summary(job.task(0, next(iter(recipes.candidates(job).values()))))


def run_job(config: Config, data: Any, force: bool, resume: bool, choose: Chooser) -> Run:
    device = distributed.pick_device(config.train.device)
    # The caller's own random numbers go on as if nothing had been trained.
    generators = torch.random.fork_rng(
        range(torch.cuda.device_count()) if device.type == "cuda" else []
    )
    with distributed.process_group(device), generators, torch.enable_grad():
        is_first = distributed.rank() == 0
        folder = distributed.from_first(lambda: RunFolder.claim(config, force, resume))
        try:
            job = Job.read(config, data)
            log.info("\n".join(_first_summary(job)))
            results = Results(job)
            _fit_all(job, folder, choose, results)
            job.graph.matrices.clear()
            if is_first:
                with folder.staging() as staged:
                    results.write(staged, folder.work)
        finally:
            if is_first:
                folder.tidy()
        return Run(
            folder.path,
            data,
            *distributed.from_first(lambda: (*results.description(), results.model)),
        )


def _fit_all(job: Job, folder: RunFolder, choose: Chooser, results: Results) -> None:
    config, chosen = job.config, list[Recipe]()
    checkpoints = Checkpoints(folder.work, job.fingerprint(), config.train.checkpoint_seconds)
    for index, split in enumerate(job.splits):
        stored = distributed.from_first(partial(checkpoints.load, index))
        if stored:
            recipe = stored[0]
        elif 0 < index <= len(config.later_runs):
            recipe = config.later_runs[index - 1]
        elif index and split.same_rows(job.splits[0]):
            recipe = chosen[0]
        else:
            # Each split chooses for itself: one's validation rows are another's test rows.
            recipe = choose(job, index, folder)
        chosen.append(recipe)
        task = job.task(index, recipe)
        task.check_fits()
        trainer = Trainer(task, job.seed(index))
        if stored:
            trainer.restore(*stored[1:])
            log.info("resuming run %d after epoch %d", index + 1, len(trainer.progress.train_loss))
        trainer.fit(f"run {index + 1}/{len(job.splits)}", partial(checkpoints.save_if_due, index))
        if distributed.rank() == 0:
            results.add(trainer)
