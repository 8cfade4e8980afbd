"""The default: try a few complementary recipes briefly, and keep the best on validation."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pyg_gcn.config import Config, Recipe
from pyg_gcn.data.features import has_own_features
from pyg_gcn.training.job import Job
from pyg_gcn.training.loop import Trainer
from pyg_gcn.training.tasks import Task

log = logging.getLogger(__name__)

MIN_VALIDATION_ROWS = 20
_TRIAL_EPOCHS = 100
# Work is counted in multiplications, never in seconds, so every machine tries the same recipes.
_MAX_TRIAL_WORK = 1.2e12
_SPARSE_COST = 8


class Candidate(NamedTuple):
    name: str
    model: dict[str, Any]
    train: dict[str, Any]
    made_features: Sequence[str] = ()  # For a graph that has no features. Empty: skip it there.


_BLOCKS = {"residual": True, "norm": "batch", "head": True}
_GRAPH_TRAIN = {
    "epochs": 100,
    "lr": 0.003,
    "weight_decay": 0.0,
    "schedule": "cosine",
    "patience": None,
}
_LINK_TRAIN = {"epochs": 400, "weight_decay": 0.0, "patience": 50}

# The first of each list is also the fixed recipe.
CANDIDATES = {
    "node": [
        Candidate("plain", {"input_dropout": 0.5}, {"epochs": 300}, ["identity"]),
        Candidate(
            "residual",
            {"layers": 2, "residual": True, "norm": "layer", "head": True},
            {"epochs": 300},
            ["identity", "structural"],
        ),
        Candidate(
            "deep",
            _BLOCKS | {"layers": 10, "dropout": 0.2},
            {"epochs": 500, "weight_decay": 0.0},
            ["structural"],
        ),
        Candidate(
            "wide",
            {"layers": 4, "hidden": 256, "dropout": 0.3, "head": True},
            {"lr": 0.005, "weight_decay": 1e-3},
        ),
    ],
    "graph": [
        Candidate(
            "residual",
            {"layers": 4, "dropout": 0.1, "residual": True, "norm": "batch"},
            _GRAPH_TRAIN,
            ["structural"],
        ),
        Candidate(
            "plain", {"layers": 2, "dropout": 0.0, "residual": True}, _GRAPH_TRAIN, ["structural"]
        ),
    ],
    "link": [
        Candidate("dot", {"dropout": 0.2, "input_dropout": 0.5}, _LINK_TRAIN, ["identity"]),
        Candidate(
            "mlp", {"dropout": 0.2, "decoder": "mlp"}, _LINK_TRAIN, ["identity", "structural"]
        ),
    ],
}


def candidates(job: Job) -> dict[str, Recipe]:
    """The recipes that apply, with whatever the user has set left as it is."""
    config = job.config
    if config.model.model_fields_set:
        return {"given": config.recipe}
    is_bare = not (config.data.features or has_own_features(job.graph))
    given = config.train.model_dump(exclude_unset=True)
    hops = {"layers": len(config.train.neighbors)} if config.train.neighbors else {}
    return {
        candidate.name: Recipe(
            features=list(candidate.made_features) if is_bare else config.data.features,
            model=candidate.model | hops,  # type: ignore[arg-type]
            train=candidate.train | given,  # type: ignore[arg-type]
        )
        for candidate in CANDIDATES[config.task]
        if candidate.made_features or not is_bare
    }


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
        [f"{model.layers} layers of {model.hidden}", *traits, f"dropout {model.dropout}"]
    )


def search(job: Job, index: int) -> Recipe:
    """The recipe for one split, chosen on that split's validation rows alone."""
    recipes = candidates(job)
    first = next(iter(recipes))
    if len(recipes) == 1:
        return recipes[first]
    merits = {}
    for name, recipe in (
        recipes.items() if len(job.splits[index].val) >= MIN_VALIDATION_ROWS else ()
    ):
        epochs = min(recipe.train.epochs, _TRIAL_EPOCHS // (5 if job.config.task == "graph" else 1))
        task = job.task(index, recipe.but(train=recipe.train.but(epochs=epochs)))
        if _epoch_work(task) * epochs > _MAX_TRIAL_WORK:
            if name == first:
                break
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
