"""Gathers the runs' scores and predictions, and writes the run folder's files."""

import json
import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyg_gcn.config.load import to_yaml
from pyg_gcn.config.schema import Config, Recipe
from pyg_gcn.data.tables.write import write_table
from pyg_gcn.run import folder
from pyg_gcn.run.model_file import SavedModel
from pyg_gcn.training.fit import objective
from pyg_gcn.training.fit.trainer import Progress, Trainer
from pyg_gcn.training.job import Job
from pyg_gcn.training.score.metrics import Scores, summarise
from pyg_gcn.training.search import recipes

log = logging.getLogger(__name__)


def score_line(scores: Scores, spread: Scores | None = None) -> str:
    return ", ".join(
        f"{name} {value:.4f}" + (f" ± {spread[name]:.4f}" if spread else "")
        for name, value in scores.items()
        if not isinstance(value, dict)
    )


class Results:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.runs: list[Scores] = []
        self.recipes: list[Recipe] = []
        self.progress: list[Progress] = []
        self.tested: list[pd.DataFrame] = []

    def add(self, trainer: Trainer) -> None:
        task, config, index = trainer.task, self.job.config, len(self.runs)
        split = task.split
        baselines = task.baselines(trainer.seed) if config.baselines and len(split.test) else {}
        vectors, outputs = task.infer(trainer.network)
        task.target = replace(
            task.target,
            temperature=objective.calibrate(task.target, outputs[split.val], task.val_y),
        )
        scores = {
            part: task.scores(outputs, rows)
            for part, rows in (("val", split.val), ("test", split.test))
        }
        self.runs.append(
            {
                "seed": trainer.seed,
                "epoch": trainer.progress.best_epoch,
                **scores,
                "baselines": baselines,
            }
        )
        self.recipes.append(task.config.recipe)
        self.progress.append(trainer.progress)
        if index == 0:
            self.model = SavedModel(
                task.config,
                {name: t.cpu().contiguous() for name, t in trainer.network.state_dict().items()},
                list(task.features.encoders),
                task.target,
                task.seen(),
            )
            self.counts, self.summary = self.job.counts(task), self.job.summary(task)
            self.headline, self.criterion = task.headline, task.criterion
            self.table = task.table(outputs)
            self.embeddings = pd.DataFrame(vectors.numpy(), task.index(), copy=False).add_prefix(
                "z"
            )
        if index < (config.split.folds or 0):
            self.tested.append(
                task.table(outputs)
                .set_axis(range(len(outputs)))
                .iloc[split.test]
                .assign(fold=index)
            )
        if len(self.job.splits) > 1 and self.headline in scores["test"]:
            log.info(
                "run %d: test %s %.4f, at epoch %d",
                index + 1,
                self.headline,
                scores["test"][self.headline],
                trainer.progress.best_epoch,
            )

    def predictions(self) -> pd.DataFrame:
        """The first run's, or with folds each labelled row's from the fold that tested it."""
        if not self.tested:
            return self.table
        tested = pd.concat(self.tested)
        rest = self.table.set_axis(range(len(self.table))).drop(index=tested.index)
        table = pd.concat([tested, rest]).sort_index().set_axis(self.table.index)
        return table.fillna({name: 0 for name in table if name.startswith("p_")}).astype(
            {"fold": "Int64"}
        )

    def description(self) -> tuple[Config, dict[str, Any]]:
        """The resolved config and the metrics."""
        config, later = self.job.config, self.recipes[1:]
        differs = any(recipe.model_dump() != self.recipes[0].model_dump() for recipe in later)
        config = config.with_recipe(self.recipes[0]).but(later_runs=later if differs else [])
        means = {
            key: summarise([run[key] for run in self.runs], np.mean)
            for key in ("val", "test", "baselines")
        }
        spread = {key: summarise([run[key] for run in self.runs], np.std) for key in means}
        flat = {
            name: value for name, value in spread["test"].items() if not isinstance(value, dict)
        }
        metrics = {"data": self.counts, **means, "std": flat | spread, "runs": self.runs}
        return config, metrics

    def verdict(self, metrics: dict[str, Any]) -> tuple[bool, str]:
        """Whether the GCN beats every baseline, and a sentence that says so."""
        name, sign = self.headline, -1 if self.headline == "rmse" else 1
        if name not in metrics["test"]:
            return False, "There are too few test rows to say how good the model is."
        own = metrics["test"][name]
        rivals = {
            rival: scores[name] for rival, scores in metrics["baselines"].items() if name in scores
        }
        unbeaten = {rival: value for rival, value in rivals.items() if sign * value >= sign * own}
        listed = ", ".join(f"{rival} {value:.4f}" for rival, value in (unbeaten or rivals).items())
        if unbeaten:
            return False, f"The GCN (test {name} {own:.4f}) does not beat: {listed}."
        return (
            True,
            f"The GCN (test {name} {own:.4f}) beats every baseline: {listed}." if rivals else "",
        )

    def write(self, path: Path, work: Path) -> None:
        (config, metrics), table = self.description(), self.predictions()
        (path / folder.CONFIG).write_text(to_yaml(config), "utf-8")
        (path / folder.MODEL).write_bytes(self.model.to_bytes())
        (path / folder.METRICS).write_text(json.dumps(metrics, indent=1) + "\n", "utf-8")
        write_table(table, path / folder.PREDICTIONS)
        write_table(self.embeddings, path / folder.EMBEDDINGS)
        if (work / folder.TRIALS).exists():
            shutil.copy(work / folder.TRIALS, path)

        log.info("model: %s", recipes.describe(config))
        for part in filter(metrics.get, ("val", "test")):
            log.info(
                "%s: %s",
                part,
                score_line(metrics[part], metrics["std"][part] if len(self.runs) > 1 else None),
            )
        is_good, verdict = self.verdict(metrics)
        if verdict:
            log.log(logging.INFO if is_good else logging.WARNING, verdict)
        if config.pictures:
            from pyg_gcn.report.findings import Findings
            from pyg_gcn.report.page import write_report

            summary = [*self.summary, f"model: {recipes.describe(config)}"]
            curves = [vars(progress) for progress in self.progress]
            findings = Findings(
                config,
                self.job.graph,
                self.model.target,
                table,
                self.embeddings,
                metrics,
                curves,
                self.criterion,
                summary,
                verdict,
                is_good,
            )
            write_report(findings, path)
