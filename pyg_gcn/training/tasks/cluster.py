"""A cluster for each node, found without labels."""

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import Config, ModelConfig, Section, SplitConfig, TrainConfig
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoding import Encoding, with_identity
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.labels import ClassLabels, Labels, read_labels
from pyg_gcn.data.read.pairs import find_nodes
from pyg_gcn.data.read.source import Shape
from pyg_gcn.data.split.saved import SavedSplit
from pyg_gcn.data.split.split import Part, Split
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.errors import InputError, listing
from pyg_gcn.training.clusters import baselines
from pyg_gcn.training.clusters.embedding import described
from pyg_gcn.training.clusters.profiles import profiles
from pyg_gcn.training.clusters.solve import solve
from pyg_gcn.training.fit.encoded import Encoded, Examples
from pyg_gcn.training.fit.fitted import Fitted
from pyg_gcn.training.fit.heads.cluster import ClusterHead
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.objectives.clusters import Clusters
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.links.ranking import Ranked
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.score.metrics import Scores
from pyg_gcn.training.score.partitions import MODULARITY, modularity, modularity_by_node
from pyg_gcn.training.tasks.task import Request, Served, Task

_MODEL = ModelConfig(layers=8, light=True, normalization="row", relations="merged")
_FREE_KEYS = {"layers", "device"}
_NONE = np.empty(0, np.int64)


def _labels(dataset: Dataset, notes: list[str], *, are_named: bool) -> Labels:
    """A row for each node of any type. They only score the clusters."""
    values = np.full((dataset.num_nodes, 1), np.nan)
    labels = read_labels(dataset, notes) if dataset.labels.names else None
    if isinstance(labels, ClassLabels):
        values[: len(labels.values)] = labels.values
        return ClassLabels(labels.columns, values, labels.classes)
    if labels is not None and are_named:
        raise InputError(
            f"data.target: clusters are scored against one class for each node, and "
            f"{listing(labels.columns)} holds {labels.describe()}. Remove it, or set "
            "data.target_type=class"
        )
    return ClassLabels([], values)


def _everything_tested(labels: Labels) -> Split:
    nodes = np.arange(len(labels.values))
    return Split(nodes, labels, _NONE, _NONE, nodes)


def _table(
    dataset: Dataset, nodes: Ints, objective: Objective, estimates: Floats, labels: Labels | None
) -> pd.DataFrame:
    table = objective.table(estimates, None if labels is None else labels.take(nodes))
    if dataset.nodes.types is not None:
        table.insert(0, "type", pd.array(dataset.nodes.types[nodes], TEXT))
    return table.set_axis(dataset.nodes.index[nodes])


class ClusterTask(Task):
    name, example = "cluster", "node"
    shape = Shape.NODES
    head = ClusterHead
    story = "clusters"
    unusable_keys = ("data.graphs", "data.communities", "data.two_sides")
    has_epochs = False

    def check(self, config: Config) -> None:
        super().check(config)
        usual: dict[str, Section] = {
            "split": SplitConfig(),
            "model": _MODEL,
            "train": TrainConfig(),
        }
        for section, own in usual.items():  # A run's config.yaml lists every key.
            for key, value in getattr(config, section).model_dump(exclude_unset=True).items():
                if key not in _FREE_KEYS and getattr(own, key) != value:
                    raise InputError(
                        f"{section}.{key} does not apply to task=cluster, which has no split and "
                        "no epochs. Its settings are clusters and model.layers"
                    )

    def settled(self, config: Config, dataset: Dataset) -> Config:
        model = _MODEL.replace(**config.model.model_dump(include={"layers"}, exclude_unset=True))
        data = config.data.replace(features=with_identity(dataset, config.data.features))
        return config.replace(model=model, data=data)

    def splits(self, dataset: Dataset, config: Config, notes: list[str]) -> list[Split]:
        labels = _labels(dataset, notes, are_named=bool(config.data.target))
        Clusters([], []).check(labels)
        return [_everything_tested(labels)] * config.runs

    def encode(self, visible: Dataset, config: Config, split: Split) -> Encoded:
        encoding, none = Encoding(visible, split.examples, None, config), Examples(_NONE, _NONE)
        return Encoded(encoding, visible, self.head, Clusters(split.labels.columns, []), none, none)

    def solve(self, encoded: Encoded, config: Config, seed: int) -> Fitted:
        return solve(encoded, config, seed)

    def baselines(
        self, encoded: Encoded, config: Config, seed: int, question: Question
    ) -> dict[str, Floats]:
        found = {"Louvain": baselines.louvain(encoded.dataset, seed)}
        if (features := described(question.graph.features)) is not None:
            found["features only"] = baselines.features_only(
                features, encoded.objective.width, seed
            )
        return {name: clusters[:, None].astype(float) for name, clusters in found.items()}

    def on_graph(self, dataset: Dataset, estimates: Floats) -> Ranked:
        each = modularity_by_node(dataset.undirected, estimates[:, 0].astype(np.int64))
        count = len(np.unique(estimates[estimates[:, 0] >= 0, 0]))
        scores = {MODULARITY: float(each.mean()), "clusters": count}
        return Ranked(scores, np.arange(len(each)), {MODULARITY: each})

    def table(
        self, dataset: Dataset, split: Split, objective: Objective, estimates: Floats
    ) -> pd.DataFrame:
        return _table(dataset, split.examples, objective, estimates, split.labels)

    def details(
        self, config: Config, dataset: Dataset, model: Model, table: pd.DataFrame
    ) -> Scores:
        clusters = table["prediction"].fillna("-1").astype(np.int64).to_numpy()
        features = described(Features(model.encoders, dataset))
        return {
            MODULARITY: modularity(dataset.undirected, clusters),
            "clusters": profiles(dataset, features, clusters, table.get("target")),
            "unclustered": int((clusters < 0).sum()),
        }

    def saved_split(self, dataset: Dataset, split: Split, model: Model) -> SavedSplit:
        return SavedSplit(dataset.nodes.hashes, split.parts)

    def describe(self, split: Split, features: Features) -> list[str]:
        labels = split.labels
        scored = f"target, only to score the clusters: {listing(labels.columns)}"
        return [f"{scored}, {labels.describe()}"] if labels.columns else []

    def predict(self, served: Served, request: Request) -> pd.DataFrame:
        dataset, model = served.dataset, served.model
        nodes: Ints = np.arange(dataset.num_nodes)
        request.refuse_link_options(self.example)
        if request.nodes is None:
            estimates = model.predict(dataset, nodes)
        else:
            nodes = find_nodes(request.nodes, dataset, range(len(dataset.entities)))
            estimates = model.predict_few(dataset, nodes)
        try:
            labels = _labels(dataset, [], are_named=False)
        except InputError:  # A prediction needs none.
            labels = None
        return _table(dataset, nodes, model.objective, estimates, labels)

    def split_to_score(self, served: Served, *, all_rows: bool) -> tuple[Split, Ints]:
        (split,) = self.splits(served.dataset, served.config.replace(runs=1), [])
        return split, np.full(len(split.test), Part.TEST)
