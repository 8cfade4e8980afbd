"""Scores each run or fold, and gathers them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.split.periods import View
from pyg_gcn.data.split.split import Part, Split
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.network import Inference
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.fit.trainer import Progress
from pyg_gcn.training.job import Fitted, Job
from pyg_gcn.training.links.network import scorer_of
from pyg_gcn.training.links.scorer import Scorer
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.score.metrics import Metric, Scores, plain_scores, summarise
from pyg_gcn.training.tasks.task import Task

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FirstRun:
    """What only the first run keeps, since its model is the one that is saved."""

    model: Model
    split: Split
    table: pd.DataFrame
    embeddings: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Result:
    config: Config
    progress: Progress
    criterion: str
    headline: Metric
    scores: Scores  # An entry of `runs` in metrics.json.
    first_run: FirstRun | None
    tested: pd.DataFrame | None  # A fold's test rows, by their row numbers.


def scores_of(objective: Objective, estimates: Floats, split: Split, rows: Ints) -> Scores:
    """``estimates`` has a row for each of ``rows``."""
    if not len(rows):
        return {}
    return objective.scores(estimates, objective.encode(split.labels.take(rows)))


def _baseline_scores(
    task: Task, guess: Floats | Scorer, model: Model, split: Split, visible: Dataset
) -> Scores:
    objective = model.objective
    if not isinstance(guess, Scorer):
        return scores_of(objective, guess, split, split.test)
    estimates = guess.of_pairs(split.examples[split.test]).numpy()[:, None]
    rank = task.ranker(split, Part.TEST, View(visible), model)
    found = scores_of(objective, estimates, split, split.test)
    return _joined(objective, found, rank(guess) if rank else {})


def _joined(objective: Objective, of_pairs: Scores, ranked: Scores) -> Scores:
    """Those with the headline come first."""
    return ranked | of_pairs if objective.headline("auto").name in ranked else of_pairs | ranked


def held_out_scores(
    task: Task, model: Model, graph: EncodedGraph, split: Split, estimates: Floats
) -> dict[str, Scores]:
    """For validation and test. ``estimates`` are those of :func:`infer_split`."""
    views = {"val": split.validation_view(graph.dataset), "test": View(graph.dataset)}
    found = {}
    for name, view in views.items():
        rows = split.rows_by_part[name]
        found[name] = scores_of(model.objective, estimates[rows], split, rows)
        if len(rows) and (rank := task.ranker(split, Part[name.upper()], view, model)):
            ranked = rank(scorer_of(model, graph.moved_to(view.dataset)))
            found[name] = _joined(model.objective, found[name], ranked)
    return found


def infer_split(model: Model, graph: EncodedGraph, split: Split) -> Inference:
    """For ``split.reported`` on the visible graph, and validation rows on what they may see."""
    found, view = model.infer(graph, split.reported), split.validation_view(graph.dataset)
    if view.dataset is not graph.dataset and len(split.val):
        examples = view.of(split.examples[split.val])
        found.outputs[split.val] = model.infer(graph.moved_to(view.dataset), examples).outputs
    return found


def score(job: Job, index: int, fitted: Fitted, split: Split, visible: Dataset) -> Result:
    """Calibrates on the validation rows, then scores the model and the baselines."""
    (model, trainer), config, task = fitted, job.config, job.task
    model = task.completed(model, trainer)
    encoded, graph, baselines = trainer.encoded, trainer.graph.moved_to(visible), {}
    if config.baselines and len(split.test):
        question = Question(graph, split.examples[split.train], split.examples[split.test])
        guesses = task.baselines(encoded, trainer.config, trainer.seed, question)
        for name, guess in guesses.items():
            baselines[name] = _baseline_scores(task, guess, model, split, visible)

    vectors, outputs = infer_split(model, graph, split)
    objective = model.objective.calibrated(outputs[split.val], torch.from_numpy(encoded.val.y))
    model, estimates = replace(model, objective=objective), objective.estimates(outputs)
    scores: Scores = {
        "seed": trainer.seed,
        "epoch": trainer.progress.best_epoch,
        **held_out_scores(task, model, graph, split, estimates),
        "baselines": baselines,
    }
    headline = objective.headline(trainer.criterion)
    if (config.runs > 1 or config.split.folds) and headline.name in scores["test"]:
        value = scores["test"][headline.name]
        log.info(
            "run %d: test %s %.4f, at epoch %d", index + 1, headline.name, value, scores["epoch"]
        )

    first_run = tested = None
    is_first_fold = index < (config.split.folds or 0)
    if index == 0 or is_first_fold:
        table = task.table(visible, split, objective, estimates)
        if is_first_fold:
            tested = table.reset_index(drop=True).iloc[split.test].assign(fold=index)
        if index == 0:
            embeddings = embedding_table(vectors, visible)
            first_run = FirstRun(model, split, table, embeddings)
    return Result(
        trainer.config, trainer.progress, trainer.criterion, headline, scores, first_run, tested
    )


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
        return config.replace(later_runs=[], later_runs_checksum=None)
    return config.replace(later_runs=later, later_runs_checksum=config.settings_checksum())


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
    return pd.DataFrame(rows).astype({"val_loss": float, "val_score": float})
