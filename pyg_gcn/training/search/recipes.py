"""The default: try a few complementary recipes briefly, and keep the best on validation."""

import logging
from typing import Any, NamedTuple

import numpy as np

from pyg_gcn.config.schema import Config, Recipe
from pyg_gcn.data.dataset import Graph, Matrix
from pyg_gcn.data.encode.features import feature_names, has_own_features
from pyg_gcn.training.fit.trainer import Trainer
from pyg_gcn.training.job import Job
from pyg_gcn.training.tasks import Task

log = logging.getLogger(__name__)

MIN_VALIDATION_ROWS = 20
_TRIAL_EPOCHS = {"node": 100, "link": 100, "graph": 20}
# Work is counted in multiplications, never in seconds, so every machine tries the same recipes.
_CHEAP_TRIAL = 1e12
_MAX_TRIAL = 1e13
_MAX_COST_OVER_FIRST = 2.5
_SPARSE_COST = 8
_FULL_DECAY_NODES = 2000


class Candidate(NamedTuple):
    model: dict[str, Any]
    train: dict[str, Any]
    features: list[str] | None = None
    scale: str | None = None


_BLOCKS = {"residual": True, "norm": "batch", "head": True}
_DEEP = _BLOCKS | {"layers": 10, "dropout": 0.2}, {"epochs": 600, "weight_decay": 0}
_MOLECULES = {"epochs": 100, "lr": 0.003, "weight_decay": 0, "schedule": "cosine", "patience": None}
_LINKS = {"epochs": 400, "weight_decay": 0, "patience": 50}

# The first of each is also the fixed recipe.
WITH_FEATURES = {
    "node": {
        "plain": Candidate({"input_dropout": 0.5}, {"epochs": 300}),
        "bag of words": Candidate({"input_dropout": 0.6}, {"epochs": 300}, scale="row"),
        "residual": Candidate(_BLOCKS | {"norm": "layer", "input_dropout": 0.3}, {"epochs": 300}),
        "wide": Candidate(_BLOCKS | {"layers": 3, "hidden": 128, "dropout": 0.6}, {"epochs": 300}),
        "deep": Candidate(*_DEEP),
    },
    "graph": {
        "counting": Candidate(
            {
                "layers": 4,
                "dropout": 0.1,
                "residual": True,
                "norm": "batch",
                "normalization": "none",
            },
            _MOLECULES,
        ),
        "plain": Candidate({"layers": 3, "dropout": 0, "residual": True}, _MOLECULES),
    },
    "link": {
        "one hop": Candidate(
            {"layers": 1, "hidden": 128, "dropout": 0, "input_dropout": 0.5}, _LINKS
        ),
        "two hops": Candidate({"dropout": 0.2, "input_dropout": 0.2}, _LINKS),
        "mlp": Candidate({"dropout": 0.2, "residual": True, "decoder": "mlp"}, _LINKS),
    },
}
WITHOUT_FEATURES = {
    "node": {
        "communities": Candidate(
            {"hidden": 128, "input_dropout": 0.5},
            {"epochs": 300, "weight_decay": 5e-5},
            ["identity"],
        ),
        "neighbours": Candidate(
            {
                "layers": 1,
                "hidden": 128,
                "norm": "layer",
                "head": True,
                "dropout": 0.7,
                "input_dropout": 0.3,
            },
            {"epochs": 300},
            ["identity"],
        ),
        "roles": Candidate(
            _BLOCKS | {"layers": 3, "dropout": 0.2},
            {"epochs": 400, "weight_decay": 0},
            ["structural"],
        ),
        "mixed": Candidate(
            _BLOCKS | {"norm": "layer"}, {"epochs": 300}, ["identity", "structural"]
        ),
    },
    "graph": {
        name: c._replace(features=["structural"]) for name, c in WITH_FEATURES["graph"].items()
    },
    "link": {
        "communities": Candidate({"dropout": 0.2, "input_dropout": 0.5}, _LINKS, ["identity"]),
        "mixed": WITH_FEATURES["link"]["mlp"]._replace(features=["identity", "structural"]),
    },
}


def _has_counts(graph: Graph) -> bool:
    """Whether the features are a matrix of mostly zeros, such as words in documents."""
    for matrix in (graph.matrix, *graph.files):
        if isinstance(matrix, Matrix):
            rows = matrix.values[:1000]
            return (rows != 0).sum() < 0.1 * rows.shape[0] * rows.shape[1]
    return False


def _with_fitting_decay(recipe: Recipe, job: Job) -> Recipe:
    """A node's own weights get an ever smaller share of the gradient as the graph grows. Unless
    decay shrinks with it, it drives them all to zero.
    """
    names = feature_names(job.graph, job.config.with_recipe(recipe))
    if "weight_decay" in job.config.train.model_fields_set or "identity" not in map(
        str.lower, names
    ):
        return recipe
    decay = recipe.train.weight_decay * min(1, _FULL_DECAY_NODES / job.graph.num_nodes)
    return recipe.but(train=recipe.train.but(weight_decay=decay))


def candidates(job: Job) -> dict[str, Recipe]:
    """The recipes that apply, with whatever the user has set left as it is."""
    config, data = job.config, job.config.data
    if config.model.model_fields_set:
        return {"given": _with_fitting_decay(config.recipe, job)}
    table = WITH_FEATURES if data.features or has_own_features(job.graph) else WITHOUT_FEATURES
    may_scale = "scale" not in data.model_fields_set and _has_counts(job.graph)
    hops = {"layers": len(config.train.neighbors)} if config.train.neighbors else {}
    recipes = {
        name: Recipe.model_validate(
            {
                "features": candidate.features or data.features,
                "scale": candidate.scale or data.scale,
                "model": candidate.model | hops,
                "train": candidate.train | config.train.model_dump(exclude_unset=True),
            }
        )
        for name, candidate in table[config.task].items()
        if may_scale or not candidate.scale
    }
    return {name: _with_fitting_decay(recipe, job) for name, recipe in recipes.items()}


def _epoch_work(task: Task) -> float:
    model, graph = task.config.model, task.graph
    first = task.features.values_per_node * (_SPARSE_COST if task.features.is_sparse else 1)
    dense = graph.num_nodes * (first + (model.layers - 1) * model.hidden) * (1 + model.residual)
    sparse = _SPARSE_COST * model.layers * (2 * graph.edges.shape[1] + graph.num_nodes)
    return 4 * model.hidden * (dense + sparse)


def merit(trainer: Trainer) -> float:
    """The mean of the five best epochs, which one lucky epoch cannot carry."""
    return float(np.mean(sorted(trainer.progress.val_score)[-5:]))


def describe(config: Config) -> str:
    model = config.model
    traits = (
        ["residual"] * model.residual
        + [f"{model.norm} norm"] * bool(model.norm)
        + ["linear head"] * model.head
    )
    return ", ".join(
        [f"depth {model.layers}, width {model.hidden}", *traits, f"dropout {model.dropout}"]
    )


def search(job: Job, index: int) -> Recipe:
    """The recipe for one split, chosen on that split's validation rows alone."""
    recipes = candidates(job)
    first = next(iter(recipes))
    if len(recipes) == 1:
        return recipes[first]
    merits, limit = {}, 0.0
    for name, recipe in (
        recipes.items() if len(job.splits[index].val) >= MIN_VALIDATION_ROWS else ()
    ):
        epochs = min(recipe.train.epochs, _TRIAL_EPOCHS[job.config.task])
        task = job.task(index, recipe.but(train=recipe.train.but(epochs=epochs)))
        work = _epoch_work(task) * epochs
        if name == first:
            limit = max(_CHEAP_TRIAL, _MAX_COST_OVER_FIRST * work)
            if work > _MAX_TRIAL:
                break
        elif work > limit:
            continue
        task.check_fits()
        trainer = Trainer(task, job.seed(index))
        trainer.fit(f"trying {name}")
        merits[name] = merit(trainer)
    if not merits:
        log.info(
            "recipe: %s, as the graph is too large or has too few validation rows for a search",
            first,
        )
        return recipes[first]
    best = max(merits, key=merits.__getitem__)
    log.info(
        "recipe: %s, the best on validation (%s)",
        best,
        ", ".join(f"{name} {abs(value):.3f}" for name, value in merits.items()),
    )
    return recipes[best]
