"""Reads the data that a saved model is asked about, and builds the model for it."""

import contextlib
import logging
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import torch
from torch_geometric.data import Data

from pyg_gcn.config.features import FeatureKind, names_of
from pyg_gcn.config.load import Overrides, as_changes
from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Dataset, LabelColumns
from pyg_gcn.data.encode import drift
from pyg_gcn.data.encode.encoder import Finding
from pyg_gcn.data.read.inputs import Inputs, as_inputs
from pyg_gcn.data.read.read import read
from pyg_gcn.data.tables.names import simplified
from pyg_gcn.errors import InputError
from pyg_gcn.run.model_file import Member, SavedModel
from pyg_gcn.run.next_data import is_another_graph, replaced_files, serving_config, with_own_inputs
from pyg_gcn.run.saving import SavedRun
from pyg_gcn.training.fit.custom_backbone import ModelFactory
from pyg_gcn.training.fit.distributed import pick_device
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.tasks.registry import task_for
from pyg_gcn.training.tasks.task import Served

log = logging.getLogger(__name__)


def build_model(saved: SavedModel, factory: ModelFactory | None, device: torch.device) -> Model:
    members = [_network(saved, member, factory).to(device).eval() for member in saved.members]
    return Model(saved.encoders, members, saved.objective, device, saved.mix, saved.known)


def _network(saved: SavedModel, member: Member, factory: ModelFactory | None) -> Network:
    is_custom = member.custom_layers is not None
    if is_custom and factory is None:
        raise InputError(
            "This run was trained with a model of your own, and a run folder holds no code. Open "
            "it in Python with load(path, model=factory)"
        )
    if factory is not None and not is_custom:
        raise InputError("This run's model is our own GCN. Load it without model=")
    head = task_for(saved.config).head
    # The caller's random numbers go on as before. Our own layers need not even draw any.
    place = contextlib.nullcontext() if is_custom else torch.device("meta")
    with torch.random.fork_rng([]), place:
        network = Network(head, member.options, saved.encoders, saved.objective.width, factory)
    try:
        network.load_state_dict(member.weights, assign=not is_custom)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"The model does not fit the saved weights: {cause}") from error
    _warn_if_changed(member.custom_layers or "", network.backbone.custom_layers or "")
    return network


def _warn_if_changed(trained: str, given: str) -> None:
    for old, new in zip_longest(trained.splitlines(), given.splitlines(), fillvalue="nothing"):
        if old != new:
            log.warning("The factory gives other layers than were trained:\n%s\nfor\n%s", new, old)
            return


def _check_drift(findings: list[Finding], *, is_allowed: bool) -> None:
    changed = [finding.line for finding in findings if finding.has_changed]
    if not changed:
        return
    problem = f"Features no longer mean what they did in training. {'; '.join(changed[:5])}"
    if not is_allowed:
        raise InputError(
            f"{problem}. Restore them or train again. To go on as they are, pass --allow-drift "
            "(allow_drift=True)"
        )
    log.warning(problem)


@dataclass(frozen=True, eq=False)
class Server:
    """``own_inputs`` are the objects in memory that the run was trained on, if any."""

    path: Path
    run: SavedRun
    own_inputs: Inputs
    factory: ModelFactory | None

    def serve(
        self,
        data: object,
        overrides: Overrides,
        *,
        needs_labels: bool,
        allow_drift: bool,
        keeps_edge_columns: bool = False,
    ) -> Served:
        if isinstance(data, Data) and data.get("encoded_for") == str(self.path):
            raise InputError(
                "This Data comes from to_data, so its features would be encoded twice. Pass the "
                "original graph, or give this one to run.module()"
            )
        changes, inputs = as_changes(overrides), as_inputs(data)
        config, given = serving_config(self.run, changes, inputs), changes.get("data", {})
        for options in (config.data, *(own for *_, own in config.data.tables())):
            self._check_features(options.features)
        replaced = replaced_files(given, inputs)
        is_named = bool(given or inputs)
        if not is_another_graph(self.run, replaced):
            inputs = with_own_inputs(self.own_inputs, inputs, given)
        if not (config.data.has_source or inputs.keys() & {"source", "relations"}):
            raise InputError(
                "This run was trained on data in memory. Pass the graph again, or set data.source"
            )
        saved = self.run.model
        model = build_model(saved, self.factory, pick_device(config.train.device))
        dataset, notes = read(
            config,
            inputs,
            task_for(config).shape,
            saved.columns.readings,
            keeps_edge_columns=keeps_edge_columns,
        )
        if "target" not in given:
            dataset = self._with_usable_labels(dataset, config, are_needed=needs_labels)
        if dataset.types and saved.config.data.node_type is None:
            raise InputError(f"The model knows one type of node, and {dataset.origin} has several")
        if saved.config.data.weight and "weight" not in given and not dataset.types:
            dataset.require_weights()
        findings = drift.compare(saved.encoders, saved.columns.profiles, dataset)
        if is_named:
            sizes = f"{dataset.num_nodes:,} nodes, {dataset.num_edges:,} edges"
            compared = ["compared with training:"] if findings else []
            log.info("\n".join([sizes, *notes, *compared, *(f"  {f.line}" for f in findings)]))
        _check_drift(findings, is_allowed=allow_drift)
        return Served(model, saved.split, dataset, config, is_own_data=not replaced)

    def _with_usable_labels(self, dataset: Dataset, config: Config, *, are_needed: bool) -> Dataset:
        """Communities found on any other graph are not the classes that the model learned."""
        if not self.run.model.config.data.communities:
            return dataset
        counts = self.run.metrics["data"]
        # Format 1 counted the two directions between two nodes as one edge.
        sizes = dataset.num_edges, dataset.neighbours.nnz // 2
        is_same = dataset.num_nodes == counts["nodes"] and counts["edges"] in sizes
        if config.data.communities and is_same:
            return dataset
        if are_needed:
            raise InputError(
                "This model learned the communities of its own graph, and another graph has other "
                "ones. Name true labels with data.target"
            )
        return dataset.with_labels(LabelColumns())

    def _check_features(self, names: list[str] | None) -> None:
        """Other files may be named, but not other columns."""
        saved = self.run.model
        own = [column for encoder in saved.encoders for column in encoder.columns]
        sections = [saved.config.data, *(keys for *_, keys in saved.config.data.tables())]
        known = set(map(simplified, [*own, *(n for keys in sections for n in keys.features or [])]))
        for name in names_of(FeatureKind.COLUMN, names):
            if simplified(name) not in known:
                raise InputError(
                    f"data.features: the model was not trained on {name!r}. To use it, train again"
                )
