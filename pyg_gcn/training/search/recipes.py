"""The recipes that apply to a job."""

from pyg_gcn.config.features import FeatureKind
from pyg_gcn.config.schema import Config, Recipe
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoding import feature_entries
from pyg_gcn.training.tasks.task import Task

_FULL_DECAY_NODES = 2000


def _has_counts(dataset: Dataset) -> bool:
    """Whether the features are a matrix of mostly zeros, such as words in documents."""
    if not dataset.nodes.matrices:
        return False
    rows = dataset.nodes.matrices[0].values[:1000]
    return bool((rows != 0).sum() < 0.1 * rows.shape[0] * rows.shape[1])


def candidates(task: Task, config: Config, dataset: Dataset) -> dict[str, Recipe]:
    """With whatever the user has set left as it is."""
    if config.model.model_fields_set:
        return {"given": config.recipe}
    data = config.data
    has_features = data.features or dataset.offered_features
    may_scale = "scale" not in data.model_fields_set and _has_counts(dataset)
    depth = {"layers": len(config.train.neighbors)} if config.train.neighbors else {}
    recipes = {}
    for name, candidate in (task.with_features if has_features else task.without_features).items():
        if may_scale or not candidate.scale:
            recipes[name] = Recipe.model_validate(
                {
                    "features": candidate.features or data.features,
                    "scale": candidate.scale or data.scale,
                    "model": {**candidate.model, **depth},
                    "train": {**candidate.train, **config.train.model_dump(exclude_unset=True)},
                }
            )
    return recipes


def with_fitting_decay(recipe: Recipe, config: Config, dataset: Dataset) -> Recipe:
    """Scales down the weight decay of identity features, unless the user has set it.

    A node's own weights get an ever smaller share of the gradient as the graph grows. Unless decay
    shrinks with it, it drives them all to zero.
    """
    kinds = [entry.kind for entry in feature_entries(dataset, recipe.features)]
    if "weight_decay" in config.train.model_fields_set or FeatureKind.IDENTITY not in kinds:
        return recipe
    decay = recipe.train.weight_decay * min(1, _FULL_DECAY_NODES / dataset.num_nodes)
    return recipe.replace(train=recipe.train.replace(weight_decay=decay))


def first_choice(task: Task, config: Config, dataset: Dataset) -> Config:
    """The config as it would train without a search."""
    return config.with_recipe(next(iter(candidates(task, config, dataset).values())))
