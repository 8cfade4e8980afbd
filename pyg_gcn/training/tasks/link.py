"""A score for each pair of nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.random import Generator

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edges import key_pairs, pair_keys
from pyg_gcn.data.encode.encoding import Encoding
from pyg_gcn.data.ids import IdHashes
from pyg_gcn.data.read.pairs import find_nodes, find_pairs
from pyg_gcn.data.read.source import Shape
from pyg_gcn.data.split import links
from pyg_gcn.data.split.links_by_time import split_links_by_time
from pyg_gcn.data.split.non_edges import Sides, sample_non_edges
from pyg_gcn.data.split.saved import SavedSplit, was_learned_from
from pyg_gcn.data.split.split import Split, part_names
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.encoded import Encoded, Examples
from pyg_gcn.training.fit.heads.pair import PairHead
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.objectives.links import Links
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.score import baselines, ranking
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.search.candidate import RELATIONAL, Candidate, Space
from pyg_gcn.training.tasks.task import Colouring, Request, Served, Task

DEFAULT_TOP = 10

_TRAIN = {"epochs": 400, "weight_decay": 0, "patience": 50}
_MLP = {"dropout": 0.2, "residual": True, "decoder": "mlp"}
_RELATIONAL = RELATIONAL | {"dropout": 0.2, "decoder": "mlp"}
_WITH_FEATURES = {
    "relational": Candidate(_RELATIONAL, _TRAIN),
    "one hop": Candidate({"layers": 1, "hidden": 128, "dropout": 0, "input_dropout": 0.5}, _TRAIN),
    "two hops": Candidate({"dropout": 0.2, "input_dropout": 0.2}, _TRAIN),
    "mlp": Candidate(_MLP, _TRAIN),
}
_WITHOUT_FEATURES = {
    "relational": Candidate(_RELATIONAL, _TRAIN, ["identity", "structural"]),
    "communities": Candidate({"dropout": 0.2, "input_dropout": 0.5}, _TRAIN, ["identity"]),
    "mixed": Candidate(_MLP, _TRAIN, ["identity", "structural"]),
}
_SPACE: Space = {"model.decoder": ["dot", "mlp"]}


@dataclass(frozen=True, eq=False)
class _TrainingEdges(Examples):
    """Each epoch gets them all, and as many fresh pairs that are not one."""

    is_fixed = False
    num_nodes: int
    sides: Sides

    @cached_property
    def _keys(self) -> Ints:
        return pair_keys(self.items.T, self.num_nodes)

    def for_epoch(self, random: Generator) -> Examples:
        absent = sample_non_edges(len(self), self._keys, self.num_nodes, self.sides, random)
        pairs = key_pairs(np.append(self._keys, absent), self.num_nodes).T
        return Examples(pairs, np.append(self.y, np.zeros((len(absent), 1), np.float32), axis=0))


def _pair_table(dataset: Dataset, pairs: Ints, estimates: Floats) -> pd.DataFrame:
    table = pd.DataFrame(dataset.end_columns(pairs))
    table.insert(2, "score", estimates[:, 0])
    return table


class LinkTask(Task):
    name = "link"
    example = "pair"
    shape = Shape.EDGES
    head = PairHead
    picture = "links"
    unusable_keys = (
        *("data.graphs", "data.communities", "data.directed", "data.target"),
        *("split.column", "split.per_class", "split.folds", "split.scaffold"),
    )
    with_features = _WITH_FEATURES
    without_features = _WITHOUT_FEATURES
    space = _SPACE

    def splits(self, dataset: Dataset, config: Config, notes: list[str]) -> list[links.LinkSplit]:
        if config.split.by:
            return split_links_by_time(dataset, config, notes)
        return links.split_links(dataset, config)

    def encode(self, visible: Dataset, config: Config, split: Split) -> Encoded:
        objective = Links(split.labels.columns)
        pairs, y = split.examples, objective.encode(split.labels)
        view = split.training_view(visible)
        known = view.dataset
        return Encoded(
            Encoding(known, np.arange(known.num_nodes), None, None),
            known,
            self.head,
            objective,
            _TrainingEdges(
                view.of(pairs[split.train]), y[split.train], known.num_nodes, known.sides
            ),
            Examples(view.of(pairs[split.val]), y[split.val]),
        )

    def baselines(
        self, encoded: Encoded, config: Config, seed: int, question: Question
    ) -> dict[str, Floats]:
        dataset, pairs = question.graph.dataset, question.examples
        if dataset.sides[0] != dataset.sides[1]:  # Two types' nodes need share no neighbours.
            return {"popularity": baselines.popularity(dataset.neighbours, pairs)}
        return {"Adamic-Adar": baselines.adamic_adar(dataset.neighbours, pairs)}

    def table(
        self, dataset: Dataset, split: Split, objective: Objective, estimates: Floats
    ) -> pd.DataFrame:
        assert isinstance(split, links.LinkSplit)
        held_out = slice(len(estimates))
        return _pair_table(dataset, split.reported, estimates).assign(
            split=part_names(split.parts[held_out]),
            is_edge=split.is_edge[held_out].astype(int),
        )

    def saved_split(self, dataset: Dataset, split: Split, model: Model) -> SavedSplit:
        assert isinstance(split, links.LinkSplit)
        parts = split.parts
        is_kept = was_learned_from(parts) & split.is_edge
        hashes = dataset.nodes.hashes.of_pairs(split.examples[is_kept].T)
        return SavedSplit(IdHashes(hashes, hashes), parts[is_kept])

    def answers(self, table: pd.DataFrame) -> pd.DataFrame:
        words, score = np.array(["no link", "link"]), table["score"]
        return pd.DataFrame(
            {
                "name": table["source"].astype(str) + " – " + table["target"].astype(str),
                "target": words[table["is_edge"]],
                "prediction": words[(score > 0.5).astype(int)],
                "confidence": np.maximum(score, 1 - score),
            }
        )

    def colouring(self, dataset: Dataset, table: pd.DataFrame) -> Colouring:
        return Colouring("degree", pd.Series(np.diff(dataset.neighbours.indptr).astype(float)))

    def predict(self, served: Served, request: Request) -> pd.DataFrame:
        model, dataset, (nodes, pairs, top) = served.model, served.dataset, request
        if pairs is not None:
            if top is not None or nodes is not None:
                raise InputError("Give either pairs, or top and nodes")
            given = find_pairs(pairs, dataset, served.config.data)
            return _pair_table(dataset, given, model.predict(dataset, given))
        if top is not None and top < 1:
            raise InputError(f"Expected top to be a number from 1 up, found {top}")
        side = dataset.sides[0]
        sources = (
            np.arange(side.start, side.stop) if nodes is None else find_nodes(nodes, dataset, side)
        )
        best, outputs = ranking.likeliest_missing(model, dataset, sources, top or DEFAULT_TOP)
        return _pair_table(dataset, best, model.objective.estimates(outputs))

    def split_to_score(self, served: Served, *, all_rows: bool) -> tuple[Split, Ints]:
        dataset, config = served.dataset, served.config.replace(runs=1)

        def parts_of(pairs: Ints) -> Ints:
            return served.saved_split.parts_by_exact(dataset.nodes.hashes.of_pairs(pairs.T))

        (split,) = self.splits(dataset, config, [])
        if not all_rows:
            is_learned = was_learned_from(parts_of(split.examples))
            split = links.with_unlearned_tests(split, is_learned, dataset, config.seed)
        return split, parts_of(split.examples[split.test])
