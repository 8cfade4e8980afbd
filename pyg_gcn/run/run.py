"""A finished run, and what its model can do with the next graph."""

import json
import logging
import os
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import torch

from pyg_gcn.config.load import Overrides, as_changes, is_feature_file, load_config
from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Graph
from pyg_gcn.data.encode.encoder import Identity
from pyg_gcn.data.read.sources import as_inputs, read_graph
from pyg_gcn.errors import InputError, reading
from pyg_gcn.run import folder
from pyg_gcn.run.model_file import SavedModel
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.tasks import TASKS, Task

if TYPE_CHECKING:
    from pyg_gcn.run.explain import Explanation

log = logging.getLogger(__name__)

_ABOUT_THE_OLD_FILES = ("nodes", "graphs", "delimiter", "header", "nodes_delimiter", "nodes_header")
_PART_OF_THE_MODEL = {"directed", "scale", "target_type", "communities", "resolution"}


def load(path: str | os.PathLike[str]) -> "Run":
    """Opens a run folder. Nothing in it is executed."""
    path = Path(path)
    if not (path / folder.MODEL).is_file():
        raise InputError(
            f"{path} is not a finished run: it has no {folder.MODEL}. Name the folder that train "
            "wrote"
        )
    with reading(path / folder.METRICS, "JSON"):
        metrics = json.loads((path / folder.METRICS).read_bytes())
    config = load_config(path / folder.CONFIG)
    return Run(path.resolve(), None, config, metrics, SavedModel.read(path / folder.MODEL, config))


class Run:
    """In each method, ``data`` and ``overrides`` name a graph as in ``train``, or the run's own.

    Attributes:
        path: The run folder.
        config: The resolved config.
        metrics: The content of metrics.json.
    """

    def __init__(
        self, path: Path, data: Any, config: Config, metrics: dict[str, Any], model: SavedModel
    ) -> None:
        self.path, self.config, self.metrics, self.model = path, config, metrics, model
        self._objects = as_inputs(data)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def predict(
        self,
        data: Any = None,
        overrides: Overrides = (),
        *,
        pairs: Any = None,
        top: int | None = None,
    ) -> pd.DataFrame:
        """A row per node or graph, indexed by id. Needs no labels.

        A link model scores ``pairs`` (a table or a list), or lists each node's ``top`` likeliest
        missing links.
        """
        if top is not None and (pairs is not None or top < 1):
            raise InputError("Give either pairs, or top as a number from 1 up")
        task, network = self._serve(data, overrides, scoring=False)
        return task.predict(network, pairs, top)

    def evaluate(self, data: Any = None, overrides: Overrides = ()) -> dict[str, Any]:
        """Scores under ``"test"``, on the rows that the model was not trained or selected on."""
        task, network = self._serve(data, overrides, scoring=True)
        split, outputs = task.split, task.infer(network)[1]
        if not len(split.test):
            raise InputError(
                f"{task.graph.origin} has no labelled {task.example} that the model was not "
                "trained or selected on"
            )
        counts = {"scored": len(split.test), "left_out": len(split.train) + len(split.val)}
        return {
            "data": counts,
            "val": task.scores(outputs, split.val),
            "test": task.scores(outputs, split.test),
        }

    def explain(self, node: Hashable, data: Any = None, overrides: Overrides = ()) -> "Explanation":
        """The edges and features behind one node's prediction."""
        from pyg_gcn.run.explain import explain_node

        if self.model.config.task != "node":
            raise InputError(
                f"explain is for node models, and this run's task is {self.model.config.task}"
            )
        return explain_node(*self._serve(data, overrides, scoring=False), node)

    def _config_for(self, changes: dict[str, Any], objects: Mapping[str, Any]) -> Config:
        given, device = changes.get("data", {}), changes.get("train", {})
        if (
            changes.keys() - {"data", "train"}
            or device.keys() - {"device"}
            or given.keys() & _PART_OF_THE_MODEL
        ):
            raise InputError(
                "A saved model takes only train.device and the data keys that say where and how "
                "to read. To change anything else, train again"
            )
        tree = self.model.config.model_dump(exclude={"later_runs"})
        tree["train"]["device"] = "auto"  # The run's own device may not exist here.
        inherited = tree["data"]
        if "source" in given or "source" in objects:
            # One graph's features and labels must never be joined to another's ids.
            inherited |= dict.fromkeys(_ABOUT_THE_OLD_FILES) | {"communities": None}
            inherited["features"] = [
                name for name in inherited["features"] or [] if not is_feature_file(name)
            ]
        if "features" in objects:
            inherited["features"] = []
        if "target" in given:
            inherited["communities"] = None
        return load_config(tree, changes)

    def _check_labels(self, graph: Graph, config: Config, are_needed: bool) -> None:
        """Communities found on any other graph are not the classes that the model learned."""
        counts = self.metrics["data"]
        is_same = (graph.num_nodes, graph.num_edges) == (counts["nodes"], counts["edges"])
        if self.config.data.communities and not (config.data.communities and is_same):
            if are_needed:
                raise InputError(
                    "This model learned the communities of its own graph, and another graph has "
                    "other ones. Name true labels with data.target"
                )
            graph.target = graph.target if config.data.target else None

    def _check_ids(self, graph: Graph, scoring: bool) -> None:
        seen = self.model.seen
        if graph.graphs is not None or seen.is_related(graph):
            return
        if any(isinstance(encoder, Identity) for encoder in self.model.encoders):
            raise InputError(
                f"This model knows nodes by their ids, and {graph.origin} is not its training "
                "graph or a grown one. For a model that serves any graph, train with "
                "data.features=structural or with columns"
            )
        if scoring and graph.ids.isin(seen.ids).any():
            log.warning(
                "This graph shares ids with the training graph but few edges, so all of it is "
                "scored. If these are the same nodes, the scores include training rows"
            )

    def _serve(self, data: Any, overrides: Overrides, scoring: bool) -> tuple[Task, Network]:
        model, changes, objects = self.model, as_changes(overrides), as_inputs(data)
        given = changes.get("data", {})
        config = self._config_for(changes, objects)
        is_new = "source" in given or "source" in objects
        objects = (
            objects
            if is_new
            else {k: v for k, v in self._objects.items() if k not in given} | objects
        )
        if config.data.source is None and "source" not in objects:
            raise InputError(
                "This run was trained on data in memory. Pass the graph again, or set data.source"
            )
        graph = read_graph(config, objects)
        self._check_labels(graph, config, scoring and "target" not in given)
        has_weights = (
            graph.weight is not None
            or getattr(objects.get("source"), "edge_weight", None) is not None
        )
        if (
            self.config.data.weight
            and not has_weights
            and "weight" not in given
            and graph.edges.size
        ):
            raise InputError(
                f"The model was trained on weighted edges, and {graph.origin} has no weights. Name "
                "them with data.weight, or set data.weight=null to count each edge as 1"
            )
        self._check_ids(graph, scoring)
        if is_new or given:
            log.info(
                "\n".join([f"{graph.num_nodes:,} nodes, {graph.num_edges:,} edges", *graph.notes])
            )
        task = TASKS[config.task].for_saved(
            graph,
            config,
            model.encoders,
            model.target,
            model.seen,
            not (is_new or "nodes" in given or "graphs" in given),
            scoring,
        )
        with torch.device("meta"):  # Draws no random numbers.
            network = task.build_network()
        network.load_state_dict(model.weights, assign=True)
        return task, network.to(task.device).eval()
