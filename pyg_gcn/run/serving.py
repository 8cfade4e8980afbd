"""Reads the data that a saved model is asked about, and builds the model for it."""

import contextlib
import logging
from dataclasses import dataclass
from itertools import zip_longest

import torch

from pyg_gcn.config.features import FeatureKind, names_of
from pyg_gcn.config.load import Overrides, as_changes, load_config
from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Dataset, LabelColumns
from pyg_gcn.data.encode import drift
from pyg_gcn.data.encode.encoder import Finding
from pyg_gcn.data.read.inputs import Inputs, as_inputs
from pyg_gcn.data.read.read import read
from pyg_gcn.data.tables.names import simplified
from pyg_gcn.errors import InputError
from pyg_gcn.run.model_file import FILE_KEYS, Member, SavedModel
from pyg_gcn.run.saving import SavedRun
from pyg_gcn.training.fit.custom_backbone import ModelFactory
from pyg_gcn.training.fit.distributed import pick_device
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.tasks.registry import task_for
from pyg_gcn.training.tasks.task import Served
from pyg_gcn.training.tensor_file import Json

log = logging.getLogger(__name__)

_PART_OF_THE_MODEL = {"directed", "scale", "target_type", "columns", "communities", "resolution"}


def build_model(saved: SavedModel, factory: ModelFactory | None, device: torch.device) -> Model:
    members = [_network(saved, member, factory).to(device).eval() for member in saved.members]
    return Model(saved.encoders, members, saved.objective, device)


def _network(saved: SavedModel, member: Member, factory: ModelFactory | None) -> Network:
    is_custom = member.custom_layers is not None
    if is_custom and factory is None:
        raise InputError(
            "This run was trained with a model of your own, and a run folder holds no code. Open "
            "it in Python with load(path, model=factory)"
        )
    if factory is not None and not is_custom:
        raise InputError("This run's model is our own GCN. Load it without model=")
    head, features = task_for(saved.config).head, sum(e.width for e in saved.encoders)
    # The caller's random numbers go on as before. Our own layers need not even draw any.
    place = contextlib.nullcontext() if is_custom else torch.device("meta")
    with torch.random.fork_rng([]), place:
        network = Network(head, member.options, features, saved.objective.width, factory)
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

    run: SavedRun
    own_inputs: Inputs
    factory: ModelFactory | None

    def config_for(self, changes: Json, inputs: Inputs) -> Config:
        """The model's own settings, with config.yaml's files unless others are named."""
        given, train = changes.get("data", {}), changes.get("train", {})
        is_about_reading = changes.keys() <= {"data", "train"} and train.keys() <= {"device"}
        if not is_about_reading or given.keys() & _PART_OF_THE_MODEL:
            raise InputError(
                "A saved model takes only train.device and the data keys that say where and how "
                "to read. To change anything else, train again"
            )
        tree, files = self.run.model.config.model_dump(exclude={"model"}), self.run.config.data
        data = tree["data"] | {"root": files.root}
        # One graph's features and labels must never be joined to another's ids.
        if "source" not in given and "source" not in inputs:
            data |= files.model_dump(include=set(FILE_KEYS))
            if "features" not in inputs:
                data["features"] += names_of(FeatureKind.FILE, files.features)
        else:
            data["communities"] = None
        if "target" in given:
            data["communities"] = None
        return load_config(tree | {"data": data}, changes)

    def serve(
        self, data: object, overrides: Overrides, *, needs_labels: bool, allow_drift: bool
    ) -> Served:
        changes, inputs = as_changes(overrides), as_inputs(data)
        config, given = self.config_for(changes, inputs), changes.get("data", {})
        self._check_features(config.data.features)
        named = given.keys() | inputs.keys()
        if "source" not in named:
            inputs = {k: v for k, v in self.own_inputs.items() if k not in given} | dict(inputs)
        if config.data.source is None and "source" not in inputs:
            raise InputError(
                "This run was trained on data in memory. Pass the graph again, or set data.source"
            )
        saved = self.run.model
        model = build_model(saved, self.factory, pick_device(config.train.device))
        dataset, notes = read(config, inputs, task_for(config).shape, saved.columns.readings)
        if "target" not in given:
            dataset = self._with_usable_labels(dataset, config, are_needed=needs_labels)
        if "weight" not in given:
            self._check_weights(dataset)
        findings = drift.compare(saved.encoders, saved.columns.profiles, dataset)
        if named:
            sizes = f"{dataset.num_nodes:,} nodes, {dataset.num_edges:,} edges"
            compared = ["compared with training:"] if findings else []
            log.info("\n".join([sizes, *notes, *compared, *(f"  {f.line}" for f in findings)]))
        _check_drift(findings, is_allowed=allow_drift)
        is_own_data = not named & {"source", "nodes", "graphs"}
        return Served(model, saved.split, dataset, config, is_own_data)

    def _with_usable_labels(self, dataset: Dataset, config: Config, *, are_needed: bool) -> Dataset:
        """Communities found on any other graph are not the classes that the model learned."""
        if not self.run.model.config.data.communities:
            return dataset
        counts = self.run.metrics["data"]
        is_same = (dataset.num_nodes, dataset.num_edges) == (counts["nodes"], counts["edges"])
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
        known = set(map(simplified, [*own, *(saved.config.data.features or [])]))
        for name in names_of(FeatureKind.COLUMN, names):
            if simplified(name) not in known:
                raise InputError(
                    f"data.features: the model was not trained on {name!r}. To use it, train again"
                )

    def _check_weights(self, dataset: Dataset) -> None:
        has_weights = dataset.edges.weight is not None or dataset.has_unit_weights
        if self.run.model.config.data.weight and not has_weights and len(dataset.edges):
            raise InputError(
                f"The model was trained on weighted edges, and {dataset.origin} has no weights. "
                "Name them with data.weight, or set data.weight=null to count each edge as 1"
            )
