"""The default search: try a few complementary recipes briefly, and keep the best few."""

import logging
from functools import partial

import numpy as np

from pyg_gcn.config.schema import Recipe
from pyg_gcn.data.encode.registry import OF_SHAPES
from pyg_gcn.training.fit.checkpoint import Checkpoint
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.memory import DoesNotFit
from pyg_gcn.training.fit.trainer import Progress, Trainer
from pyg_gcn.training.job import Job
from pyg_gcn.training.search.recipes import candidates, may_read_labels, with_fitting_decay
from pyg_gcn.training.search.team import Trial, noise_of, team_of
from pyg_gcn.training.search.work import training_work

log = logging.getLogger(__name__)

MIN_VALIDATION_ROWS = 20
_CHEAP_TRIAL = 1e12
_MAX_TRIAL = 1e13
_MAX_COST_OVER_FIRST = 2.5


def trial_score(progress: Progress) -> float:
    """The mean of the five best epochs, which one lucky epoch cannot carry."""
    return float(np.mean(sorted(progress.val_score)[-5:]))


def _keep_if_best(job: Job, recipe: Recipe, earlier: list[float], trainer: Trainer) -> None:
    """At a constant rate, a trial is the start of the full training, which can go on from it."""
    if not trainer.is_finished or recipe.train.schedule != "constant":
        return
    if trial_score(trainer.progress) > max(earlier, default=-np.inf):
        state = {name: tensor.clone() for name, tensor in trainer.state().items()}
        job.head_starts.append((recipe, Checkpoint(state, trainer.progress, None)))
        del job.head_starts[:-2]  # The latest may yet lose to the one before.


def _trial_scores(
    job: Job, index: int, encoded: Encoded, recipes: dict[str, Recipe]
) -> dict[str, float]:
    """Of the recipes that are within the budget, and fit in memory."""
    scores: dict[str, float] = {}
    budget = None
    for name, recipe in recipes.items():
        epochs = min(recipe.train.epochs, job.task.trial_epochs)
        brief = recipe.replace(train=recipe.train.replace(epochs=epochs))
        work = training_work(encoded, job.config.with_recipe(brief))
        if budget is None:
            if work > _MAX_TRIAL:
                return {}
            budget = max(_CHEAP_TRIAL, _MAX_COST_OVER_FIRST * work)
        if work > budget:
            continue
        try:
            trainer = job.trainer(index, encoded, brief)
        except DoesNotFit:
            log.info("recipe %s is skipped, as it does not fit in memory", name)
            continue
        trainer.fit(f"trying {name}", partial(_keep_if_best, job, recipe, [*scores.values()]))
        scores[name] = trial_score(trainer.progress)
        del trainer  # Before the next one takes its memory.
    return scores


def _favouring_the_simple(scores: dict[str, float], noise: float) -> dict[str, float]:
    """Recipes are listed from the simplest. The last must lead the first by the whole noise."""
    penalties = np.linspace(0, noise, len(scores))
    return dict(zip(scores, (np.array([*scores.values()]) - penalties).tolist(), strict=True))


def _reading_labels(recipe: Recipe) -> Recipe:
    return recipe.replace(model=recipe.model.replace(known_labels=True))


def _do_labels_help(job: Job, index: int, encoded: Encoded, recipe: Recipe, bar: float) -> bool:
    """They must clear a bar, since a model that reads them does worse on a graph without any."""
    encoders = encoded.graph(job.config.with_recipe(recipe)).features.encoders
    if recipe.model.known_labels or all(isinstance(encoder, OF_SHAPES) for encoder in encoders):
        return False
    if not may_read_labels(job.task, job.config, encoded):
        return False
    scores = _trial_scores(job, index, encoded, {"known labels": _reading_labels(recipe)})
    for score in scores.values():
        outcome = "they are an input" if score > bar else "they are left out"
        log.info("with known labels it has %.3f, so %s", abs(score), outcome)
    return any(score > bar for score in scores.values())


def search(job: Job, index: int, encoded: Encoded) -> Recipe:
    """The recipe for one split, chosen on that split's validation rows alone."""
    config, dataset = job.config, encoded.dataset
    if job.factory is not None:
        return with_fitting_decay(config.recipe, config, dataset)
    recipes = {
        name: with_fitting_decay(recipe, config, dataset)
        for name, recipe in candidates(job.task, config, encoded).items()
    }
    first, scores = next(iter(recipes)), {}
    if len(recipes) > 1 and len(encoded.val) >= MIN_VALIDATION_ROWS:
        scores = _trial_scores(job, index, encoded, recipes)
    if not scores:
        if len(recipes) > 1:
            reason = "the graph is too large or has too few validation rows for a search"
            log.info("recipe: %s, as %s", first, reason)
        return team_of(job, encoded, [Trial(recipes[first])])
    noise = noise_of(job, encoded, max(scores.values()))
    merits = _favouring_the_simple(scores, noise)
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    listed = ", ".join(f"{name} {abs(score):.3f}" for name, score in scores.items())
    is_highest = scores[ranked[0]] == max(scores.values())
    reason = "the best" if is_highest else "as good as any, and simpler,"
    log.info("recipe: %s, %s on validation (%s)", ranked[0], reason, listed)
    trials = [Trial(recipes[name], merits[name]) for name in ranked]
    if _do_labels_help(job, index, encoded, recipes[ranked[0]], scores[ranked[0]] + noise / 2):
        trials = [Trial(_reading_labels(recipe), merit) for recipe, merit in trials]
    return team_of(job, encoded, trials)
