"""Scores each run or fold, and gathers them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.split.split import Split
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.training.fit.fitted import Fitted
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.trainer import Progress
from pyg_gcn.training.job import Job
from pyg_gcn.training.links.ranking import Ranked
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.score.bootstrap import resampled
from pyg_gcn.training.score.held_out import Answers, baseline_answers, infer_split, model_answers
from pyg_gcn.training.score.metrics import Metric, Scores, plain_scores, summarise
from pyg_gcn.training.score.verdict import OWN, Evidence

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FirstRun:
    """What only the first run keeps, since its model is the one that is saved."""

    model: Model
    split: Split
    table: pd.DataFrame
    embeddings: pd.DataFrame
    ranked: Ranked | None  # Of the test rows.


@dataclass(frozen=True, eq=False)
class Result:
    config: Config
    progress: Progress
    criterion: str
    headline: Metric
    scores: Scores  # An entry of `runs` in metrics.json.
    evidence: Evidence | None
    first_run: FirstRun | None
    tested: pd.DataFrame | None  # A fold's test rows, by their row numbers.


def _evidence(
    job: Job, index: int, methods: dict[str, Answers], scores: Scores, name: str, split: Split
) -> Evidence | None:
    if name not in scores["test"]:
        return None
    samples = resampled(methods, {OWN: scores["test"], **scores["baselines"]}, name)
    own, is_repeat = methods[OWN], index >= (job.config.split.folds or 1)
    sizes = len(own.units(name)), own.num_positives(name), len(split.val)
    return Evidence(samples, *sizes, is_repeat)


def score(
    job: Job, fitted: Fitted, split: Split, visible: Dataset, earlier: Sequence[Result]
) -> Result:
    """Calibrates on the validation rows, then scores the model and the baselines."""
    index = len(earlier)
    config, task = job.config, job.task
    model, encoded, baselines = task.completed(fitted), fitted.encoded, {}
    graph = replace(fitted.graph, known=model.known).moved_to(visible)
    if config.baselines and len(split.test):
        question = Question(graph, split.examples[split.train], split.examples[split.test])
        guesses = task.baselines(encoded, fitted.config, fitted.seed, question)
        for name, guess in guesses.items():
            baselines[name] = baseline_answers(task, guess, model, split, visible)

    vectors, outputs = infer_split(model, graph, split)
    val_y = torch.from_numpy(encoded.val.y)
    objective = model.objective.calibrated(outputs[split.val], val_y, config.train.threshold)
    model, estimates = replace(model, objective=objective), objective.estimates(outputs)
    own = model_answers(task, model, graph, split, estimates)
    scores: Scores = {
        "seed": fitted.seed,
        "epoch": fitted.progress.best_epoch,
        **{part: answers.scores() for part, answers in own.items()},
        "baselines": {name: answers.scores() for name, answers in baselines.items()},
    }
    headline = earlier[0].headline if earlier else objective.headline(fitted.criterion)
    evidence = _evidence(job, index, {OWN: own["test"], **baselines}, scores, headline.name, split)
    if (config.runs > 1 or config.split.folds) and headline.name in scores["test"]:
        value = scores["test"][headline.name]
        when = f", at epoch {scores['epoch']}" if scores["epoch"] else ""
        log.info("run %d: test %s %.4f%s", index + 1, headline.name, value, when)

    first_run = tested = None
    is_first_fold = index < (config.split.folds or 0)
    if index == 0 or is_first_fold:
        table = task.table(visible, split, objective, estimates)
        if is_first_fold:
            tested = table.reset_index(drop=True).iloc[split.test].assign(fold=index)
        if index == 0:
            embeddings = embedding_table(vectors, visible)
            first_run = FirstRun(model, split, table, embeddings, own["test"].ranked)
    training = fitted.config, fitted.progress, fitted.criterion
    return Result(*training, headline, scores, evidence, first_run, tested)


def embedding_table(vectors: torch.Tensor, dataset: Dataset) -> pd.DataFrame:
    """A row for each graph, or for each node of any type."""
    owners = dataset.nodes if dataset.graphs is None else dataset.graphs
    names = [f"z{i}" for i in range(vectors.size(1))]
    table = pd.DataFrame(vectors.numpy(), owners.index, names, copy=False)
    if dataset.nodes.types is not None:
        table.insert(0, "type", pd.array(dataset.nodes.types, TEXT))
    return table


def resolved_config(results: Sequence[Result]) -> Config:
    """One that repeats the job without a search."""
    config, later = results[0].config, [result.config.recipe for result in results[1:]]
    if all(recipe.model_dump() == config.recipe.model_dump() for recipe in later):
        later = []
    checksum = config.settings_checksum() if later or config.averaged_with else None
    return config.replace(later_runs=later, search_checksum=checksum)


def gathered_scores(results: Sequence[Result]) -> Scores:
    """Means and standard deviations over the runs, and each run's own."""
    runs, parts = [result.scores for result in results], ("val", "test", "baselines")
    means = {part: summarise([run[part] for run in runs], np.mean) for part in parts}
    spread = {part: summarise([run[part] for run in runs], np.std) for part in parts}
    return {**means, "std": {**plain_scores(spread["test"]), **spread}, "runs": runs}


def predictions(first: pd.DataFrame, results: Sequence[Result]) -> pd.DataFrame:
    """The first run's, or with folds each labelled row's from the fold that tested it."""
    folds = [result.tested for result in results if result.tested is not None]
    if not folds:
        return first
    tested = pd.concat(folds)
    rest = first.reset_index(drop=True).drop(index=tested.index)
    table = pd.concat([tested, rest] if len(rest) else [tested]).sort_index().set_axis(first.index)
    # A class that a fold never saw has no column there.
    table = table.fillna({name: 0 for name in table if name.startswith("p_")})
    return table.astype({"fold": "Int64"})


def history(results: Sequence[Result]) -> pd.DataFrame:
    rows = [
        result.progress.row(run, epoch)
        for run, result in enumerate(results, 1)
        for epoch in range(1, result.progress.num_epochs + 1)
    ]
    columns = ["run", "epoch", "train_loss", "val_loss", "val_score"]
    return pd.DataFrame(rows, columns=columns).astype({"val_loss": float, "val_score": float})
