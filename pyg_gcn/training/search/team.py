"""The networks that a model averages: the best recipe, its close rivals, and then more seeds."""

from collections.abc import Sequence
from typing import NamedTuple

from pyg_gcn.config.schema import Config, Partner, Recipe
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.job import Job
from pyg_gcn.training.search.work import training_work

_MAX_WORK_OF_PARTNERS = 1e13
_MAX_EPOCHS_OF_PARTNERS = 300


class Trial(NamedTuple):
    recipe: Recipe
    score: float = 0  # On validation rows. More is better.


def noise_of(job: Job, encoded: Encoded, score: float) -> float:
    """About the standard error of a validation score."""
    criterion = encoded.objective.criterion(job.config.train.select)
    return encoded.objective.noise(criterion, score, encoded.val.y)


def _inputs(recipe: Recipe) -> tuple[object, ...]:
    return recipe.features, recipe.scale, recipe.model.relations, recipe.model.known_labels


def _as_partner(recipe: Recipe, config: Config) -> Partner:
    """It gives up sooner, as a late small gain would hardly show in the average."""
    train, stated = recipe.train, config.train.model_fields_set
    if "epochs" not in stated:
        train = train.replace(epochs=min(train.epochs, _MAX_EPOCHS_OF_PARTNERS))
    if train.patience and "patience" not in stated:
        train = train.replace(patience=train.patience // 2)
    return Partner(model=recipe.model, train=train)


def team_of(job: Job, encoded: Encoded, ranked: Sequence[Trial]) -> Recipe:
    """The first recipe, averaged with others that validation cannot tell from it."""
    (best, score), size = ranked[0], job.task.num_members
    if job.config.model.is_given:
        return best
    rivals = [trial for trial in ranked[1:] if _inputs(trial.recipe) == _inputs(best)]
    close = [t.recipe for t in rivals if t.score >= score - noise_of(job, encoded, score)]
    partners, work = [], 0.0
    for recipe in [*close, *[best] * size][: size - 1]:
        work += training_work(encoded, job.config.with_recipe(recipe))
        if work <= _MAX_WORK_OF_PARTNERS:
            partners.append(_as_partner(recipe, job.config))
    return best.replace(averaged_with=partners)
