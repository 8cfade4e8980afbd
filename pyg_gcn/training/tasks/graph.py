"""A prediction for each whole graph."""

from collections.abc import Sequence

import numpy as np

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.encode.relations import RelationEncoder
from pyg_gcn.data.encode.structure import StructureEncoder
from pyg_gcn.data.ids import IdHashes
from pyg_gcn.data.read.source import Shape
from pyg_gcn.data.signatures import graph_hashes, signatures
from pyg_gcn.data.split.saved import SavedSplit
from pyg_gcn.data.split.split import Split
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.heads.graph import GraphHead
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.search.candidate import RELATIONAL, Candidate, Space
from pyg_gcn.training.tasks.rows import RowTask
from pyg_gcn.training.tasks.task import LINK_KEYS, Request, Served

_TRAIN = {"epochs": 100, "lr": 0.003, "weight_decay": 0, "schedule": "cosine", "patience": None}
_SUMS = {"normalization": "none", "norm": "batch", "residual": True}
_COUNTING = _SUMS | {"layers": 4, "dropout": 0.1}
_WITH_FEATURES = {
    "relational": Candidate(_COUNTING | RELATIONAL, _TRAIN),
    "counting": Candidate(_COUNTING, _TRAIN),
    "plain": Candidate({"layers": 3, "dropout": 0, "residual": True}, _TRAIN),
}
_WITHOUT_FEATURES = {
    name: candidate._replace(features=["structural"]) for name, candidate in _WITH_FEATURES.items()
}
_OF_SHAPES = StructureEncoder, RelationEncoder
_SPACE: Space = {"model.readout": ["sum", "mean", "max"]}


def _hashes(dataset: Dataset, encoders: Sequence[Encoder]) -> IdHashes:
    columns = [column for encoder in encoders for column in encoder.columns]
    nodes = np.arange(dataset.num_nodes)
    of_edges = (e.bind(dataset)(nodes) for e in encoders if e.reads_edges and e.width)
    return graph_hashes(signatures(dataset, columns, of_edges), dataset.entities.ids)


class GraphTask(RowTask):
    name = example = "graph"
    shape = Shape.GRAPHS
    head = GraphHead
    picture = "gallery"
    unusable_keys = ("data.communities", "train.neighbors", *LINK_KEYS)
    with_features = _WITH_FEATURES
    without_features = _WITHOUT_FEATURES
    trial_epochs = 20
    space = _SPACE

    def nodes_of(self, dataset: Dataset, rows: Ints) -> tuple[Ints, Ints]:
        owners = dataset.nodes.graph
        assert owners is not None
        nodes = np.flatnonzero(np.isin(owners, rows))
        return nodes, owners[nodes]

    def describe(self, split: Split, features: Features) -> list[str]:
        lines, hashes = (
            super().describe(split, features),
            _hashes(features.dataset, features.encoders).loose,
        )
        if repeats := int(np.isin(hashes[split.test], hashes[split.train]).sum()):
            lines.append(
                f"{repeats:,} of {len(split.test):,} test graphs have the shape and node features "
                "of a training graph. If they are copies, remove them, or they flatter the score"
            )
        return lines

    def saved_split(self, dataset: Dataset, split: Split, model: Model) -> SavedSplit:
        return SavedSplit(_hashes(dataset, model.encoders), split.parts)

    def parts_in_training(self, served: Served) -> Ints:
        saved, hashes = served.saved_split, _hashes(served.dataset, served.model.encoders)
        parts = saved.parts_by_exact(hashes.exact)
        # Bare shapes repeat by chance, so they count only where most of the old ones are back.
        is_bare = all(isinstance(encoder, _OF_SHAPES) for encoder in served.model.encoders)
        if is_bare and np.isin(np.unique(saved.hashes.loose), hashes.loose).mean() < 0.5:
            return parts
        # Under another id, a graph is still one that the model has seen.
        is_same = np.isin(hashes.exact, saved.hashes.exact)
        return np.where(is_same, parts, saved.parts_by_loose(hashes.loose))

    def requested_rows(self, dataset: Dataset, request: Request) -> Ints | None:
        if request.nodes is not None:
            raise InputError("This model predicts for whole graphs, so it takes no nodes")
        return super().requested_rows(dataset, request)
