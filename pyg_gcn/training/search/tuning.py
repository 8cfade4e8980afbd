"""Searches the config schema with Optuna, on validation scores only."""

import contextlib
import importlib.util
import logging
import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from pyg_gcn.config.schema import Recipe
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.memory import DoesNotFit
from pyg_gcn.training.fit.trainer import Diverged, Trainer
from pyg_gcn.training.job import Job
from pyg_gcn.training.search.candidate import LogRange, Space
from pyg_gcn.training.search.default import trial_score
from pyg_gcn.training.search.recipes import candidates, with_fitting_decay
from pyg_gcn.training.search.team import Trial, team_of
from pyg_gcn.training.tensor_file import Json

if TYPE_CHECKING:
    import optuna

log = logging.getLogger(__name__)

_REPORT_EVERY = 10

SPACE: Space = {
    "model.hidden": [16, 32, 64, 128, 256],
    "model.layers": [1, 2, 3, 4, 6, 8, 10],
    "model.dropout": [0.0, 0.1, 0.2, 0.3, 0.5, 0.6, 0.7],
    "model.input_dropout": [0.0, 0.2, 0.3, 0.5, 0.6],
    "model.normalization": ["sym", "row", "none"],
    "model.residual": [False, True],
    "model.norm": [None, "batch", "layer"],
    "train.lr": LogRange(1e-3, 3e-2),
    "train.weight_decay": [0.0, 1e-5, 5e-5, 5e-4, 1e-3, 5e-3],
}


class Tuner:
    """A search for ``Chooser``. ``trials`` and ``seconds`` bound that of each split."""

    def __init__(self, trials: int, seconds: float | None) -> None:
        if importlib.util.find_spec("optuna") is None:
            raise InputError("tune needs Optuna. Install the [tune] extra, or optuna")
        if trials < 1 or (seconds is not None and seconds <= 0):
            raise InputError(
                f"Expected a budget above zero, found trials={trials} and seconds={seconds}"
            )
        self.trials, self.seconds = trials, seconds or math.inf

    def __call__(self, job: Job, index: int, encoded: Encoded) -> Recipe:
        if job.group.size > 1:
            raise InputError(
                "tune runs in one process. Start it without torchrun, then train its config.yaml "
                "under torchrun"
            )
        if not len(encoded.val):
            raise InputError("tune needs validation rows, and the split has none. Set split.val")
        with _quiet_optuna():
            return _Study(job, index, encoded).run(self.trials, time.monotonic() + self.seconds)


def trials_table(trials: list[Json]) -> pd.DataFrame:
    rows = [{"validation": t["value"], "state": t["state"], **t["params"]} for t in trials]
    return pd.DataFrame(rows).rename_axis("trial")


@contextlib.contextmanager
def _quiet_optuna() -> Iterator[None]:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class _Study:
    """Optuna works in memory. The finished trials are kept as plain records, to resume from."""

    def __init__(self, job: Job, index: int, encoded: Encoded) -> None:
        self.job, self.index, self.encoded = job, index, encoded
        self.starts = list(candidates(job.task, job.config, encoded).values())
        self.features = {" + ".join(start.features or []): start.features for start in self.starts}
        self.distributions = self._distributions()
        self.failure: InputError | None = None

    def _distributions(self) -> dict[str, optuna.distributions.BaseDistribution]:
        from optuna.distributions import CategoricalDistribution, FloatDistribution

        config = self.job.config
        fixed = {f"model.{name}" for name in config.model.model_fields_set}
        fixed |= {f"train.{name}" for name in config.train.model_fields_set}
        if config.train.neighbors:
            fixed.add("model.layers")
        space = {**SPACE, **self.job.task.space_for(self.encoded.dataset)}
        if len(self.features) > 1:
            space["data.features"] = sorted(self.features)
        if len(scales := {start.scale for start in self.starts}) > 1:
            space["data.scale"] = sorted(scales)
        for key in ("known_labels", "descriptors"):
            if len({getattr(start.model, key) for start in self.starts}) > 1:
                space[f"model.{key}"] = [False, True]
        if self.encoded.dataset.is_relational:
            space["model.relations"] = ["merged", "separate"]
        distributions: dict[str, optuna.distributions.BaseDistribution] = {}
        for key, values in space.items():
            if key in fixed:
                continue
            if isinstance(values, LogRange):
                distributions[key] = FloatDistribution(values.low, values.high, log=True)
            else:
                distributions[key] = CategoricalDistribution(values)
        return distributions

    def _recipe(self, params: dict[str, Any]) -> Recipe:
        tree = self.starts[0].model_dump()
        for key, value in params.items():
            section, name = key.split(".")
            if section == "data":
                tree[name] = self.features[value] if name == "features" else value
            else:
                tree[section][name] = value
        return with_fitting_decay(Recipe(**tree), self.job.config, self.encoded.dataset)

    def _params(self, recipe: Recipe) -> dict[str, Any]:
        data = {"features": " + ".join(recipe.features or []), "scale": recipe.scale}
        tree = recipe.model_dump() | {"data": data}
        return {key: tree[key.split(".")[0]][key.split(".")[1]] for key in self.distributions}

    def _study(self, records: list[Json]) -> optuna.Study:
        """From the records alone, so that a resumed search goes on as an unbroken one would."""
        import optuna

        seed = hash((self.job.config.seed, len(records))) % 2**32
        study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=seed, constant_liar=False),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=30),
        )
        states = optuna.trial.TrialState
        study.add_trials(
            optuna.trial.create_trial(
                state=states.COMPLETE if record["state"] == "complete" else states.PRUNED,
                value=record["value"],
                params=record["params"],
                distributions=self.distributions,
                intermediate_values=dict(record["reports"]),
            )
            for record in records
        )
        if len(records) < len(self.starts):
            study.enqueue_trial(self._params(self.starts[len(records)]))
        return study

    def _try(self, trial: optuna.Trial) -> Json:
        import optuna

        reports: list[tuple[int, float]] = []

        def report(trainer: Trainer) -> None:
            if (epoch := trainer.progress.num_epochs) % _REPORT_EVERY == 0:
                reports.append((epoch, trial_score(trainer.progress)))
                trial.report(reports[-1][1], epoch)
                if trial.should_prune():
                    raise optuna.TrialPruned

        try:
            trainer = self.job.trainer(self.index, self.encoded, self._recipe(trial.params))
            trainer.fit(f"trial {trial.number}", report)
            state, value = "complete", trial_score(trainer.progress)
        except optuna.TrialPruned:
            state, value = "pruned", reports[-1][1]
        except Diverged as error:
            state, value, self.failure = "diverged", None, error
        except DoesNotFit as error:
            state, value, self.failure = "too large", None, error
        return {"state": state, "value": value, "params": trial.params, "reports": reports}

    def run(self, trials: int, deadline: float) -> Recipe:
        checkpoints = self.job.checkpoints
        records = checkpoints.load_trials(self.index)
        while len(records) < trials and (not records or time.monotonic() < deadline):
            record = self._try(self._study(records).ask(self.distributions))
            records.append(record)
            checkpoints.save_trials(self.index, records)
            is_complete = record["state"] == "complete"
            outcome = f"{abs(record['value']):.4f}" if is_complete else record["state"]
            log.info("trial %d: %s", len(records) - 1, outcome)
        complete = [record for record in records if record["state"] == "complete"]
        if not complete:
            raise InputError(f"No trial of tune could be finished. {self.failure or ''}".strip())
        complete.sort(key=lambda record: record["value"], reverse=True)
        ranked = [Trial(self._recipe(record["params"]), record["value"]) for record in complete]
        return team_of(self.job, self.encoded, ranked)
