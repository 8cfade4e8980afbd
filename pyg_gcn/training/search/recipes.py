"""The recipes that apply to a job."""

from pyg_gcn.config.schema import Config, Recipe
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoding import (
    has_edge_features,
    has_node_features,
    uses_identity,
    with_identity,
)
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.search.candidate import Candidate
from pyg_gcn.training.tasks.task import Task

_FULL_DECAY_NODES = 2000


def _has_counts(dataset: Dataset) -> bool:
    """Whether the features are a matrix of mostly zeros, such as words in documents."""
    if not dataset.matrices:
        return False
    matrix = dataset.matrices[0]
    rows = matrix.values[matrix.rows[matrix.rows >= 0][:1000]]
    return bool((rows != 0).sum() < 0.1 * rows.shape[0] * rows.shape[1])


def may_read_labels(task: Task, config: Config, encoded: Encoded) -> bool:
    if "known_labels" in config.model.model_fields_set:
        return config.model.known_labels
    return task.can_read_labels(encoded)


def _suited(task: Task, config: Config, encoded: Encoded) -> dict[str, Candidate]:
    """The task's candidates for this kind of graph, with the one to use without a search first."""
    dataset = encoded.dataset
    has_features = has_node_features(dataset, config.data)
    listed = list(task.recipes(dataset, has_features=has_features).items())
    if has_edge_features(dataset) or not may_read_labels(task, config, encoded):
        listed = [entry for entry in listed if not entry[1].model.get("known_labels")]
    if any(own.model.get("known_labels") for _, own in listed):
        # They tell what ids would, and on any graph.
        listed = [(name, own) for name, own in listed if not own.uses_ids]
    if has_edge_features(dataset):  # Without a residual, a node's own summaries would be diluted.
        listed.sort(key=lambda entry: not entry[1].model.get("residual"))
    if has_edge_features(dataset) or config.split.by:  # Ids say little of amounts, or of newcomers.
        listed.sort(key=lambda entry: entry[1].uses_ids)
    plain = {name: own for name, own in listed if "relations" not in own.model}
    if not dataset.is_relational:
        return plain
    relational = {name: own for name, own in listed if name not in plain}
    is_stated = "relations" in config.model.model_fields_set
    if is_stated and config.model.relations == "separate":
        return relational or plain
    setting = {"relations": config.model.relations if is_stated else "merged"}
    plain = {name: own._replace(model={**own.model, **setting}) for name, own in plain.items()}
    if is_stated:
        return plain
    return dict(sorted((relational | plain).items(), key=lambda entry: entry[1].is_last))


def _features(candidate: Candidate, config: Config, dataset: Dataset) -> list[str] | None:
    given = config.data.features
    if not candidate.adds_identity:
        return candidate.features or given
    return with_identity(dataset, given)


def candidates(task: Task, config: Config, encoded: Encoded) -> dict[str, Recipe]:
    """With whatever the user has set left as it is. Those that this makes equal come once."""
    if config.model.is_given:
        return {"given": config.recipe}
    data, dataset = config.data, encoded.dataset
    may_scale = "scale" not in data.model_fields_set and _has_counts(dataset)
    fixed = config.model.model_dump(include={"known_labels", "descriptors"}, exclude_unset=True)
    if config.train.neighbors:
        fixed["layers"] = len(config.train.neighbors)
    recipes: dict[str, Recipe] = {}
    for name, candidate in _suited(task, config, encoded).items():
        if may_scale or not candidate.scale:
            recipe = Recipe.model_validate(
                {
                    "features": _features(candidate, config, dataset),
                    "scale": candidate.scale or data.scale,
                    "model": {**candidate.model, **fixed},
                    "train": {**candidate.train, **config.train.model_dump(exclude_unset=True)},
                }
            )
            if recipe.model_dump() not in [other.model_dump() for other in recipes.values()]:
                recipes[name] = recipe
    return recipes


def with_fitting_decay(recipe: Recipe, config: Config, dataset: Dataset) -> Recipe:
    """Scales down the weight decay of identity features, unless the user has set it.

    A node's own weights get an ever smaller share of the gradient as the graph grows. Unless decay
    shrinks with it, it drives them all to zero.
    """
    is_stated = "weight_decay" in config.train.model_fields_set
    if is_stated or not uses_identity(dataset, config.with_recipe(recipe).data):
        return recipe
    decay = recipe.train.weight_decay * min(1, _FULL_DECAY_NODES / dataset.num_nodes)
    return recipe.replace(train=recipe.train.replace(weight_decay=decay))


def first_choice(task: Task, config: Config, encoded: Encoded) -> Config:
    """The config as it would train without a search."""
    return config.with_recipe(next(iter(candidates(task, config, encoded).values())))
