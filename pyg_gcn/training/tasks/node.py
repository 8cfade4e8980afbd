"""A prediction for each node."""

from dataclasses import replace

import pandas as pd

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read.pairs import find_nodes
from pyg_gcn.data.read.source import Shape
from pyg_gcn.data.signatures import feature_hashes
from pyg_gcn.data.split.saved import SavedSplit
from pyg_gcn.data.split.split import Split
from pyg_gcn.training.fit import known_labels
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.heads.node import NodeHead
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.score import baselines, node_baselines
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.score.metrics import Scores
from pyg_gcn.training.score.partitions import MODULARITY, modularity
from pyg_gcn.training.search.candidate import RELATIONAL, Candidate, Space
from pyg_gcn.training.tasks.rows import RowTask
from pyg_gcn.training.tasks.shown_labels import shown_labels
from pyg_gcn.training.tasks.task import CLUSTER_KEYS, LINK_KEYS, Request, Served

_BLOCKS = {"residual": True, "norm": "batch", "head": True}
_EPOCHS = {"epochs": 300}
_RELATIONAL = RELATIONAL | {"normalization": "row"}
_LIGHT = _RELATIONAL | {"dropout": 0.2, "norm": "layer", "head": True}
_WITH_FEATURES = {
    "relational": Candidate(_RELATIONAL | {"input_dropout": 0.5}, _EPOCHS),
    "relational blocks": Candidate(_LIGHT, _EPOCHS),
    "plain": Candidate({"input_dropout": 0.5}, _EPOCHS),
    "bag of words": Candidate({"input_dropout": 0.6}, _EPOCHS, scale="row"),
    "residual": Candidate(_BLOCKS | {"norm": "layer", "input_dropout": 0.3}, _EPOCHS),
    "wide": Candidate(_BLOCKS | {"layers": 3, "hidden": 128, "dropout": 0.6}, _EPOCHS),
    "deep": Candidate(_BLOCKS | {"layers": 10, "dropout": 0.2}, {"epochs": 600, "weight_decay": 0}),
}
_ONE_HOP = {"layers": 1, "hidden": 128, "norm": "layer", "head": True}
_LABELS = {"known_labels": True}
_SMALL = _LABELS | {"hidden": 16, "input_dropout": 0.5}
_FAST = _EPOCHS | {"lr": 0.03}
_WITHOUT_FEATURES = {
    "relational labels": Candidate(_RELATIONAL | _SMALL, _FAST, ["structural"]),
    "relational communities": Candidate(
        _RELATIONAL | {"input_dropout": 0.3}, _EPOCHS, ["identity"]
    ),
    "relational roles": Candidate(_LIGHT, _EPOCHS, ["structural"]),
    "labels": Candidate(_SMALL, _FAST, ["structural"]),
    "labels and roles": Candidate(
        _LABELS | _BLOCKS | {"hidden": 32, "norm": "layer"}, _FAST, ["structural"]
    ),
    "communities": Candidate(
        {"hidden": 128, "input_dropout": 0.5}, _EPOCHS | {"weight_decay": 5e-5}, ["identity"]
    ),
    "neighbours": Candidate(
        _ONE_HOP | {"dropout": 0.7, "input_dropout": 0.3}, _EPOCHS, ["identity"]
    ),
    "roles": Candidate(
        _BLOCKS | {"layers": 3, "dropout": 0.2}, {"epochs": 400, "weight_decay": 0}, ["structural"]
    ),
    "mixed": Candidate(_BLOCKS | {"norm": "layer"}, _EPOCHS, ["identity", "structural"]),
}
_MIN_LABELS_PER_COLUMN = 5  # With fewer, a training node sees too few of its own class.
_SPACE: Space = {"model.head": [False, True]}


class NodeTask(RowTask):
    name = example = "node"
    shape = Shape.NODES
    head = NodeHead
    story = "nodes"
    unusable_keys = (
        "data.graphs",
        "split.scaffold",
        "model.descriptors",
        *LINK_KEYS,
        *CLUSTER_KEYS,
    )
    explainer = "neighbourhood"
    with_features = _WITH_FEATURES
    without_features = _WITHOUT_FEATURES
    space = _SPACE

    def nodes_of(self, dataset: Dataset, rows: Ints) -> tuple[Ints, Ints]:
        return rows, rows

    def baselines(
        self, encoded: Encoded, config: Config, seed: int, question: Question
    ) -> dict[str, Floats]:
        found = super().baselines(encoded, config, seed, question)
        found["features only"] = baselines.features_only(encoded, config, seed, question)
        found["label propagation"] = baselines.label_propagation(encoded, config, question)
        return found | node_baselines.tabular(encoded, encoded.graph(config), question)

    def can_read_labels(self, encoded: Encoded) -> bool:
        width = encoded.objective.width
        are_enough = len(encoded.train) >= _MIN_LABELS_PER_COLUMN * max(width, 3)
        return are_enough and known_labels.is_affordable(encoded.dataset, width)

    def informed(self, served: Served, hidden: Ints | None = None) -> Served:
        if served.model.known is None:
            return served
        labels, parts = self.labels_and_parts(served)
        known = shown_labels(served, labels, parts, hidden)
        return replace(served, model=replace(served.model, known=known))

    def details(
        self, config: Config, dataset: Dataset, model: Model, table: pd.DataFrame
    ) -> Scores:
        if not config.data.communities:
            return {}
        columns = {MODULARITY: "prediction", "label_modularity": "target"}
        groups = {key: pd.factorize(table[name])[0] for key, name in columns.items()}
        return {key: modularity(dataset.undirected, own) for key, own in groups.items()}

    def saved_split(self, dataset: Dataset, split: Split, model: Model) -> SavedSplit:
        labelled = dataset.labelled_type
        return SavedSplit(labelled.nodes.hashes, split.parts, feature_hashes(labelled))

    def parts_in_training(self, served: Served) -> Ints:
        saved, dataset = served.saved_split, served.dataset.labelled_type
        parts = saved.parts_by_id(dataset.nodes.hashes)
        # A `Data`'s nodes get other numbers when it is reordered or cut.
        hashes = None if served.is_own_data else feature_hashes(dataset)
        return parts if hashes is None else saved.parts_by_features(hashes, parts)

    def requested_rows(self, dataset: Dataset, request: Request) -> Ints | None:
        super().requested_rows(dataset, request)
        if request.nodes is None:
            return None
        return find_nodes(request.nodes, dataset, range(len(dataset.entities)))
