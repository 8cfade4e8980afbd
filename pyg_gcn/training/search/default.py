"""The default search: try a few complementary recipes briefly, and keep the best on validation."""

import logging

import numpy as np

from pyg_gcn.config.schema import Config, Recipe
from pyg_gcn.data.encode.relations import channels_of
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.memory import DoesNotFit
from pyg_gcn.training.fit.trainer import Progress
from pyg_gcn.training.job import Job
from pyg_gcn.training.search.recipes import candidates, with_fitting_decay

log = logging.getLogger(__name__)

MIN_VALIDATION_ROWS = 20
# Work is counted in multiplications, never in seconds, so every machine tries the same recipes.
_CHEAP_TRIAL = 1e12
_MAX_TRIAL = 1e13
_MAX_COST_OVER_FIRST = 2.5
_SPARSE_COST = 8


def trial_score(progress: Progress) -> float:
    """The mean of the five best epochs, which one lucky epoch cannot carry."""
    return float(np.mean(sorted(progress.val_score)[-5:]))


def _work(encoded: Encoded, config: Config) -> float:
    model, nodes, features = config.model, encoded.dataset.num_nodes, encoded.graph(config).features
    first = features.values_per_node * (_SPARSE_COST if features.is_sparse else 1)
    dense = nodes * (first + (model.layers - 1) * model.hidden) * (2 if model.residual else 1)
    entries = 2 * len(encoded.dataset.edges) + nodes
    if channels := channels_of(features.encoders):
        dense += model.layers * min(entries, (len(channels) + 1) * nodes) * model.hidden
    sparse = _SPARSE_COST * model.layers * entries
    return 4 * model.hidden * (dense + sparse) * config.train.epochs


def _trial_scores(
    job: Job, index: int, encoded: Encoded, recipes: dict[str, Recipe]
) -> dict[str, float]:
    """Of the recipes that are within the budget, and fit in memory."""
    scores, budget = {}, None
    for name, recipe in recipes.items():
        epochs = min(recipe.train.epochs, job.task.trial_epochs)
        brief = recipe.replace(train=recipe.train.replace(epochs=epochs))
        work = _work(encoded, job.config.with_recipe(brief))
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
        trainer.fit(f"trying {name}")
        scores[name] = trial_score(trainer.progress)
        del trainer  # Before the next one takes its memory.
    return scores


def search(job: Job, index: int, encoded: Encoded) -> Recipe:
    """The recipe for one split, chosen on that split's validation rows alone."""
    config, dataset = job.config, encoded.dataset
    if job.factory is not None:
        return with_fitting_decay(config.recipe, config, dataset)
    recipes = {
        name: with_fitting_decay(recipe, config, dataset)
        for name, recipe in candidates(job.task, config, dataset).items()
    }
    first = next(iter(recipes))
    if len(recipes) == 1:
        return recipes[first]
    scores = {}
    if len(encoded.val) >= MIN_VALIDATION_ROWS:
        scores = _trial_scores(job, index, encoded, recipes)
    if not scores:
        log.info(
            "recipe: %s, as the graph is too large or has too few validation rows for a search",
            first,
        )
        return recipes[first]
    best = max(scores, key=scores.__getitem__)
    listed = ", ".join(f"{name} {abs(score):.3f}" for name, score in scores.items())
    log.info("recipe: %s, the best on validation (%s)", best, listed)
    return recipes[best]
