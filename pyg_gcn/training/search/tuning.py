"""Searches the config schema with Optuna, on validation scores only."""

import logging
import time
from typing import Any

import pandas as pd

from pyg_gcn.config.load import ConfigLike, Overrides, load_config
from pyg_gcn.config.schema import Recipe
from pyg_gcn.errors import InputError
from pyg_gcn.pipeline import run_job
from pyg_gcn.run.folder import TRIALS, RunFolder
from pyg_gcn.run.run import Run
from pyg_gcn.training.fit import distributed
from pyg_gcn.training.fit.trainer import Trainer
from pyg_gcn.training.job import Job
from pyg_gcn.training.search import recipes

log = logging.getLogger(__name__)

_REPORT_EVERY = 10

# A list is a choice, and a pair is a range on a log scale.
SPACE: dict[str, Any] = {
    "model.hidden": [16, 32, 64, 128, 256],
    "model.layers": [1, 2, 3, 4, 6, 8, 10],
    "model.dropout": [0.0, 0.1, 0.2, 0.3, 0.5, 0.6, 0.7],
    "model.input_dropout": [0.0, 0.2, 0.3, 0.5, 0.6],
    "model.normalization": ["sym", "row", "none"],
    "model.residual": [False, True],
    "model.norm": [None, "batch", "layer"],
    "train.lr": (1e-3, 3e-2),
    "train.weight_decay": [0.0, 1e-5, 5e-5, 5e-4, 1e-3, 5e-3],
}
TASK_SPACES: dict[str, dict[str, Any]] = {
    "node": {"model.head": [False, True]},
    "graph": {"model.readout": ["sum", "mean", "max"]},
    "link": {"model.decoder": ["dot", "mlp"]},
}


def tune(
    config: ConfigLike = None,
    overrides: Overrides = (),
    *,
    data: Any = None,
    trials: int = 30,
    seconds: float | None = None,
    force: bool = False,
    resume: bool = False,
) -> Run:
    """Searches every model and optimiser key that the config leaves unset, then trains the winner.

    ``trials`` and ``seconds`` bound the search of each split. The other arguments are ``train``'s.
    """
    try:
        import optuna
    except ImportError as error:
        raise InputError("tune needs Optuna. Install the [tune] extra, or optuna") from error
    if trials < 1 or (seconds is not None and seconds <= 0):
        raise InputError(
            f"Expected a budget above zero, found trials={trials} and seconds={seconds}"
        )
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        return run_job(
            load_config(config, overrides),
            data,
            force,
            resume,
            lambda *where: _Search(*where).run(trials, seconds),
        )
    finally:
        optuna.logging.set_verbosity(verbosity)


class _Search:
    def __init__(self, job: Job, index: int, folder: RunFolder) -> None:
        if distributed.size() > 1:
            raise InputError(
                "tune runs in one process. Start it without torchrun, then train its config.yaml "
                "under torchrun"
            )
        if not len(job.splits[index].val):
            raise InputError("tune needs validation rows, and the split has none. Set split.val")
        self.job, self.index, self.folder = job, index, folder
        self.starts = list(recipes.candidates(job).values())
        config = job.config
        fixed = {
            f"{part}.{name}"
            for part in ("model", "train")
            for name in getattr(config, part).model_fields_set
        }
        fixed |= {"model.layers"} if config.train.neighbors else set()
        self.space = {
            key: values
            for key, values in (SPACE | TASK_SPACES[config.task]).items()
            if key not in fixed
        }
        self.features = {" + ".join(start.features or []): start.features for start in self.starts}
        for key, values in (("features", self.features), ("scale", {s.scale for s in self.starts})):
            self.space |= {f"data.{key}": sorted(values)} if len(values) > 1 else {}

    def _recipe(self, values: dict[str, Any]) -> Recipe:
        tree = self.starts[0].model_dump()
        for key, value in values.items():
            part, name = key.split(".")
            if part == "data":
                tree[name] = self.features[value] if name == "features" else value
            else:
                tree[part][name] = value
        return Recipe(**tree)

    def _values(self, recipe: Recipe) -> dict[str, Any]:
        tree = recipe.model_dump() | {
            "data": {"features": " + ".join(recipe.features or []), "scale": recipe.scale}
        }
        return {key: tree[key.split(".")[0]][key.split(".")[1]] for key in self.space}

    def _score(self, trial: Any) -> float:
        import optuna

        for key, values in self.space.items():
            if isinstance(values, tuple):
                trial.suggest_float(key, *values, log=True)
            else:
                trial.suggest_categorical(key, values)

        def report(trainer: Trainer) -> None:
            if (epoch := len(trainer.progress.val_score)) % _REPORT_EVERY == 0:
                trial.report(recipes.merit(trainer), epoch)
                if trial.should_prune():
                    raise optuna.TrialPruned

        task = self.job.task(self.index, self._recipe(trial.params))
        task.check_fits()
        trainer = Trainer(task, self.job.seed(self.index))
        try:
            trainer.fit(f"trial {trial.number + 1}", report)
        except InputError as error:  # These settings diverge, which others need not.
            raise optuna.TrialPruned from error
        return recipes.merit(trainer)

    def run(self, trials: int, seconds: float | None) -> Recipe:
        import optuna
        from optuna.storages import journal

        states, path = optuna.trial.TrialState, self.folder.work / f"study-{self.index}.jsonl"
        path.with_name(path.name + ".lock").unlink(missing_ok=True)  # Left by a killed search.
        study = optuna.create_study(
            storage=journal.JournalStorage(
                journal.JournalFileBackend(str(path), journal.JournalFileOpenLock(str(path)))
            ),
            study_name=self.job.fingerprint(),
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=30),
            load_if_exists=True,
        )
        deadline = time.monotonic() + (seconds or float("inf"))
        while (done := len(study.get_trials(False, (states.COMPLETE, states.PRUNED)))) < trials:
            if done and time.monotonic() > deadline:
                break
            if done < len(self.starts):
                study.enqueue_trial(self._values(self.starts[done]))
            # Seeded by the count, so that a resumed search goes on as the unbroken one would.
            study.sampler = optuna.samplers.TPESampler(
                seed=hash((self.job.config.seed, done)) % 2**32, constant_liar=False
            )
            study.optimize(self._score, n_trials=1)
            last = study.trials[-1]
            log.info(
                "trial %d: %s",
                done + 1,
                f"{abs(last.value or 0):.4f}" if last.state == states.COMPLETE else "pruned",
            )
        if not study.get_trials(False, (states.COMPLETE,)):
            raise InputError(
                "The loss became NaN in every trial. Scale down very large features or weights"
            )
        if self.index == 0:
            finished = study.get_trials(False, (states.COMPLETE, states.PRUNED))
            rows = [
                {"validation": t.value, "state": t.state.name.lower(), **t.params} for t in finished
            ]
            pd.DataFrame(rows).to_csv(self.folder.work / TRIALS, index_label="trial")
        return self._recipe(study.best_params)
