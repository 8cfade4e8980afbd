"""A prediction for each whole graph."""

from collections.abc import Mapping, Sequence

import numpy as np

from pyg_gcn.config.schema import Config
from pyg_gcn.data import molecules
from pyg_gcn.data.arrays import Array, Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.encode.registry import OF_SHAPES
from pyg_gcn.data.ids import IdHashes
from pyg_gcn.data.read.source import Shape
from pyg_gcn.data.signatures import graph_hashes, signatures
from pyg_gcn.data.split.saved import SavedSplit
from pyg_gcn.data.split.split import Split
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.heads.graph import GraphHead
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.score import graph_baselines
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.score.verdict import Doubt
from pyg_gcn.training.search.candidate import RELATIONAL, Candidate, Space
from pyg_gcn.training.tasks.rows import RowTask
from pyg_gcn.training.tasks.task import CLUSTER_KEYS, LINK_KEYS, Request, Served

_TRAIN = {"epochs": 50, "batch_size": 64, "schedule": "one_cycle", "patience": None}
_TRAIN |= {"lr": 0.01, "weight_decay": 0}
_FEW_GRAPHS = 2500
_MORE_STEPS = {"epochs": 40, "batch_size": 32}
_SUMS = {"layers": 4, "normalization": "none", "residual": True, "readout": "scaled_sum"}
_BATCH_NORM = _SUMS | {"norm": "batch", "dropout": 0.1}
_LAYER_NORM = Candidate(_SUMS | {"norm": "layer", "dropout": 0}, _TRAIN | {"lr": 0.005})
_WITH_FEATURES = {
    "relational": Candidate(_BATCH_NORM | RELATIONAL, _TRAIN),
    "layer norm": _LAYER_NORM,
    "batch norm": Candidate(_BATCH_NORM, _TRAIN),
}
# Atoms' own features already tell most of their bonds' types.
_MOLECULES = _WITH_FEATURES | {"relational": _WITH_FEATURES["relational"]._replace(is_last=True)}
# Where labels are few, descriptors can tell more than bond types do.
_FEW_MOLECULES = {
    "layer norm": _LAYER_NORM,
    "batch norm": _WITH_FEATURES["batch norm"],
    "descriptors": _LAYER_NORM._replace(model={**_LAYER_NORM.model, "descriptors": True}),
}
_WITHOUT_FEATURES = {
    name: candidate._replace(features=["structural"]) for name, candidate in _WITH_FEATURES.items()
}
_SPACE: Space = {"model.readout": ["sum", "scaled_sum", "mean", "max"]}


def _hashes(dataset: Dataset, encoders: Sequence[Encoder]) -> IdHashes:
    columns = [column for encoder in encoders for column in encoder.columns]
    nodes = np.arange(dataset.num_nodes)
    of_edges = (e.bind(dataset)(nodes) for e in encoders if e.reads_edges and e.width)
    return graph_hashes(signatures(dataset, columns, of_edges), dataset.entities.ids)


class GraphTask(RowTask):
    name = example = "graph"
    shape = Shape.GRAPHS
    head = GraphHead
    story = "graphs"
    unusable_keys = (
        "data.communities",
        "train.neighbors",
        "model.known_labels",
        *LINK_KEYS,
        *CLUSTER_KEYS,
    )
    explainer = "parts"
    with_features = _WITH_FEATURES
    without_features = _WITHOUT_FEATURES
    trial_epochs = 12
    space = _SPACE

    def recipes(self, dataset: Dataset, *, has_features: bool) -> Mapping[str, Candidate]:
        usual = super().recipes(dataset, has_features=has_features)
        if len(dataset.entities) >= _FEW_GRAPHS:
            return _MOLECULES if dataset.smiles else usual
        own = _FEW_MOLECULES if dataset.smiles else usual
        return {name: c._replace(train={**c.train, **_MORE_STEPS}) for name, c in own.items()}

    def nodes_of(self, dataset: Dataset, rows: Ints) -> tuple[Ints, Ints]:
        owners = dataset.nodes.graph
        assert owners is not None
        nodes = np.flatnonzero(np.isin(owners, rows))
        return nodes, owners[nodes]

    def baselines(
        self, encoded: Encoded, config: Config, seed: int, question: Question
    ) -> dict[str, Floats]:
        found = super().baselines(encoded, config, seed, question)
        return found | graph_baselines.forest(encoded, question)

    def describe(self, split: Split, features: Features) -> list[str]:
        lines, hashes = (
            super().describe(split, features),
            _hashes(features.dataset, features.encoders).loose,
        )
        if repeats := int(np.isin(hashes[split.test], hashes[split.train]).sum()):
            doubt = Doubt(
                f"{repeats:,} of {len(split.test):,} test graphs have the shape and node features "
                "of a training graph. If they are copies, remove them, or they flatter the score"
            )
            lines.append(doubt)
        return lines

    def saved_split(self, dataset: Dataset, split: Split, model: Model) -> SavedSplit:
        return SavedSplit(_hashes(dataset, model.encoders), split.parts)

    def parts_in_training(self, served: Served) -> Ints:
        saved, hashes = served.saved_split, _hashes(served.dataset, served.model.encoders)
        parts = saved.parts_by_exact(hashes.exact)
        # Bare shapes repeat by chance, so they count only where most of the old ones are back.
        is_bare = all(isinstance(encoder, OF_SHAPES) for encoder in served.model.encoders)
        if is_bare and np.isin(np.unique(saved.hashes.loose), hashes.loose).mean() < 0.5:
            return parts
        # Under another id, a graph is still one that the model has seen.
        is_same = np.isin(hashes.exact, saved.hashes.exact)
        return np.where(is_same, parts, saved.parts_by_loose(hashes.loose))

    def data_fields(self, served: Served) -> dict[str, Array]:
        fields = super().data_fields(served)
        if any(member.options.descriptors for member in served.model.members):
            fields["descriptors"] = molecules.descriptors(served.dataset.smiles_strings)
        return fields

    def requested_rows(self, dataset: Dataset, request: Request) -> Ints | None:
        if request.nodes is not None:
            raise InputError("This model predicts for whole graphs, so it takes no nodes")
        return super().requested_rows(dataset, request)
