"""A finished run, and what its model can do with the next graph."""

import json
import os
from collections.abc import Hashable, Iterable
from pathlib import Path

import networkx as nx
import pandas as pd
import torch
from torch_geometric.data import Data

from pyg_gcn.config.load import Overrides, as_changes, load_config
from pyg_gcn.data.read.inputs import Inputs, input_paths
from pyg_gcn.data.read.pairs import PairsLike
from pyg_gcn.data.split.saved import was_learned_from
from pyg_gcn.errors import InputError, reading
from pyg_gcn.run import export, names
from pyg_gcn.run.explain.explanation import Explanation
from pyg_gcn.run.explain.registry import EXPLAINERS
from pyg_gcn.run.folder import RunFolder
from pyg_gcn.run.module import RunModule, as_data
from pyg_gcn.run.next_data import serving_config
from pyg_gcn.run.reading import read_model
from pyg_gcn.run.saving import SavedRun
from pyg_gcn.run.serving import Server, build_model
from pyg_gcn.training.fit.custom_backbone import ModelFactory
from pyg_gcn.training.score.held_out import infer_split, model_answers
from pyg_gcn.training.score.metrics import Scores
from pyg_gcn.training.score.results import embedding_table
from pyg_gcn.training.tasks.registry import task_for
from pyg_gcn.training.tasks.task import Request, Served


def load(path: str | os.PathLike[str], *, model: ModelFactory | None = None) -> Run:
    """Opens a run folder. Nothing in it is executed.

    ``model`` is the factory that ``train`` was given, if any.
    """
    path = Path(path)
    RunFolder(path).mend()
    if not (path / names.MODEL).is_file():
        raise InputError(
            f"{path} is not a finished run: it has no {names.MODEL}. Name the folder that train "
            "wrote"
        )
    with reading(path / names.METRICS, "JSON"):
        metrics = json.loads((path / names.METRICS).read_bytes())
    saved = SavedRun(load_config(path / names.CONFIG), metrics, read_model(path))
    return Run(path.resolve(), saved, {}, model)


class Run:
    """In each method, ``data`` and ``overrides`` name a graph as in ``train``, or the run's own.

    A column that has plainly changed its meaning since training is refused, unless ``allow_drift``.

    Attributes:
        path: The run folder.
        config: The resolved config.
        metrics: The content of metrics.json.
    """

    def __init__(
        self, path: Path, saved: SavedRun, inputs: Inputs, factory: ModelFactory | None
    ) -> None:
        self.path, self.config, self.metrics = path, saved.config, saved.metrics
        self._server = Server(path, saved, inputs, factory)
        self._task = task_for(saved.model.config)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def report(self) -> Path | None:
        """The page, if the run has one."""
        path = self.path / names.REPORT
        return path if names.REPORT in self._server.run.model.files and path.is_file() else None

    def predict(
        self,
        data: object = None,
        overrides: Overrides = (),
        *,
        nodes: Iterable[Hashable] | None = None,
        pairs: PairsLike | None = None,
        top: int | None = None,
        allow_drift: bool = False,
    ) -> pd.DataFrame:
        """A row per node or graph, indexed by id. Needs no labels.

        With ``nodes``, a row for each of those, and only their neighbourhoods are computed. A link
        model scores ``pairs`` (a table or a list), or lists the ``top`` likeliest missing links of
        each node, or of ``nodes``.
        """
        served = self._serve(data, overrides, allow_drift=allow_drift)
        return self._task.predict(served, Request(nodes, pairs, top))

    def evaluate(
        self,
        data: object = None,
        overrides: Overrides = (),
        *,
        all_rows: bool = False,
        allow_drift: bool = False,
    ) -> Scores:
        """Scores under ``"test"``, on the rows that the model was not trained or selected on.

        ``all_rows`` scores those too, for a new period or an unrelated graph with the same ids.
        """
        served = self._server.serve(data, overrides, needs_labels=True, allow_drift=allow_drift)
        split, parts = self._task.split_to_score(served, all_rows=all_rows)
        if not len(split.test):
            advice = "" if all_rows else ". To score those too, pass --all (all_rows=True)"
            raise InputError(
                f"{served.dataset.origin} has no labelled {self._task.example} that the model was "
                f"not trained or selected on{advice}"
            )
        model = self._task.informed(served, hidden=split.test).model
        graph = model.encode(split.visible(served.dataset))
        estimates = model.objective.estimates(infer_split(model, graph, split).outputs)
        counts = {"scored": len(split.test), "left_out": len(split.train) + len(split.val)}
        if all_rows:
            counts["learned_from"] = int(was_learned_from(parts).sum())
        found = model_answers(self._task, model, graph, split, estimates)
        scores = {part: answers.scores() for part, answers in found.items()}
        return {"data": counts, "all_rows": all_rows, **scores}

    def embed(
        self, data: object = None, overrides: Overrides = (), *, allow_drift: bool = False
    ) -> pd.DataFrame:
        """A vector for each node or graph, indexed by id. A link model sees all edges here."""
        served = self._serve(data, overrides, allow_drift=allow_drift)
        vectors = served.model.embed(served.dataset)
        return embedding_table(vectors, served.dataset)

    def explain(
        self,
        node: Hashable,
        data: object = None,
        overrides: Overrides = (),
        *,
        allow_drift: bool = False,
    ) -> Explanation:
        """The edges and features behind a node's prediction, or the nodes behind a graph's."""
        if self._task.explainer is None:
            raise InputError(f"explain does not serve task={self._task.name}")
        served = self._serve(data, overrides, allow_drift=allow_drift)
        return EXPLAINERS[self._task.explainer](served, node)

    def to_networkx(
        self,
        data: object = None,
        overrides: Overrides = (),
        *,
        pairs: PairsLike | None = None,
        top: int | None = None,
        allow_drift: bool = False,
    ) -> nx.Graph:
        """The graph with its own attributes, the predictions, and positions as ``x`` and ``y``.

        A link model adds an edge for each row of :meth:`predict`.
        """
        export.check_shape(self._task.shape)
        served = self._server.serve(
            data, overrides, needs_labels=False, allow_drift=allow_drift, keeps_edge_columns=True
        )
        export.check_size(served.dataset)
        table = self._task.predict(self._task.informed(served), Request(None, pairs, top))
        return export.as_networkx(served.dataset, table, self._task.shape)

    def module(self) -> RunModule:
        """The model as a torch module, on the CPU and in evaluation mode."""
        server = self._server
        return RunModule(build_model(server.run.model, server.factory, torch.device("cpu"))).eval()

    def to_data(
        self, data: object = None, overrides: Overrides = (), *, allow_drift: bool = False
    ) -> Data:
        """The graph with its features encoded, as :meth:`module` takes it."""
        encoded = as_data(self._task, self._serve(data, overrides, allow_drift=allow_drift))
        encoded.encoded_for = str(self.path)
        return encoded

    def input_paths(self, overrides: Overrides) -> list[Path]:
        """The files that the run was trained on, and those that a call with these would read."""
        config = serving_config(self._server.run, as_changes(overrides), {})
        return [*input_paths(self.config.data, {}), *input_paths(config.data, {})]

    def _serve(self, data: object, overrides: Overrides, *, allow_drift: bool) -> Served:
        served = self._server.serve(data, overrides, needs_labels=False, allow_drift=allow_drift)
        return self._task.informed(served)
