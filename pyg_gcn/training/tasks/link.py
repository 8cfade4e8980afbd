"""A score for each pair of nodes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoding import Encoding
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.link_space import Side
from pyg_gcn.data.read.pairs import find_nodes, find_pairs
from pyg_gcn.data.read.source import Shape
from pyg_gcn.data.split import links
from pyg_gcn.data.split.link_split import LinkSplit
from pyg_gcn.data.split.links_by_time import split_links_by_time
from pyg_gcn.data.split.periods import View
from pyg_gcn.data.split.saved import SavedSplit, was_learned_from
from pyg_gcn.data.split.split import Part, Split, part_names
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.encoded import Encoded, Examples
from pyg_gcn.training.fit.fitted import Fitted
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.heads.pair import PairHead
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.fit.objectives.links import Links, Recommendations
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.links import fitting
from pyg_gcn.training.links.examples import TrainingPairs
from pyg_gcn.training.links.filters import ItemNeighbours, affordable_order
from pyg_gcn.training.links.network import NetworkScorer, scorer_of
from pyg_gcn.training.links.paths import PathScorer
from pyg_gcn.training.links.ranking import RECALL, Ranked, Ranking
from pyg_gcn.training.links.scorer import LinkGraph, Popularity, Scorer
from pyg_gcn.training.links.top import likeliest_missing
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.search.candidate import Candidate, Space
from pyg_gcn.training.tasks import link_history, link_recipes
from pyg_gcn.training.tasks.task import CLUSTER_KEYS, Request, Served, Task

DEFAULT_TOP = 10
# How many pairs a ranking may score. Past that it takes a sample of the sources.
_PAIRS_FOR_TEST, _PAIRS_FOR_VALIDATION, _PAIRS_PER_EPOCH = 2e9, 1e8, 2e7
_PAIRS_ON_ONE_SIDE = 4e6
_USUAL_COST = 128  # Multiplications per pair. A costlier decoder gets fewer pairs.


def _recall(ranking: Ranking, network: Network, encoded: EncodedGraph) -> float:
    scorer = NetworkScorer(network, encoded, ranking.graph)
    sources = ranking.sample(_PAIRS_PER_EPOCH * min(1, _USUAL_COST / scorer.cost))
    return ranking.scores(scorer, sources)[RECALL]


def _pair_table(dataset: Dataset, pairs: Ints, estimates: Floats) -> pd.DataFrame:
    table = pd.DataFrame(dataset.end_columns(pairs))
    table.insert(2, "score", estimates[:, 0])
    return table


class LinkTask(Task):
    name = "link"
    example = "pair"
    shape = Shape.EDGES
    head = PairHead
    story = "links"
    num_members = 1  # The network is already one part of a mix.
    unusable_keys = (
        *("data.graphs", "data.communities", "model.known_labels", "train.threshold"),
        *("split.per_class", "split.folds", "split.scaffold", "model.descriptors", *CLUSTER_KEYS),
    )

    def check(self, config: Config) -> None:
        super().check(config)
        if len(config.data.target or []) > 1:
            raise InputError("data.target: for task=link, name one yes/no column of the edges")

    def recipes(self, dataset: Dataset, *, has_features: bool) -> Mapping[str, Candidate]:
        return link_recipes.recipes_for(dataset, has_features=has_features)

    def space_for(self, dataset: Dataset) -> Space:
        return link_recipes.space_for(dataset)

    def splits(self, dataset: Dataset, config: Config, notes: list[str]) -> list[LinkSplit]:
        if config.split.by:
            return split_links_by_time(dataset, config, notes)
        return links.split_links(dataset, config, notes)

    def encode(self, visible: Dataset, config: Config, split: Split) -> Encoded:
        assert isinstance(split, LinkSplit)
        view = split.training_view(visible)
        known, space = view.dataset, view.dataset.link_space
        if config.model.decoder == "directed" and not (space.is_directed or space.has_two_sides):
            raise InputError("model.decoder=directed needs directed links. Set data.directed=true")
        has_non_links = not split.is_edge[split.train].all()
        if known.non_links is not None and not has_non_links:  # The recipes go by this.
            known = replace(known, non_links=None)
        is_ranked = space.has_two_sides and not has_non_links
        objective = (Recommendations if is_ranked else Links)(split.labels.columns)
        pairs, y, judges = split.examples, objective.encode(split.labels), {}
        if is_ranked and len(wanted := split.links(split.val)):
            judges[RECALL] = partial(_recall, Ranking.of(LinkGraph.of(known), view.of(wanted)))
        return Encoded(
            Encoding(known, np.arange(known.num_nodes), None, config),
            known,
            self.head,
            objective,
            TrainingPairs(view.of(pairs[split.train]), y[split.train], known),
            Examples(view.of(pairs[split.val]), y[split.val]),
            judges=judges,
        )

    def completed(self, fitted: Fitted) -> Model:
        model, encoded, is_wanted = fitted.model, fitted.encoded, fitted.config.train.mix
        if is_wanted is False or (is_wanted is None and model.members[0].backbone.custom_layers):
            return model
        network = scorer_of(model, fitted.graph)
        if not network.graph.space.has_two_sides:
            return replace(model, mix=fitting.mix_with_paths(network, encoded.train, encoded.val))
        fit = (
            fitting.mix_to_rank
            if isinstance(model.objective, Recommendations)
            else fitting.mix_to_answer
        )
        return replace(model, mix=fit(network, encoded.val))

    def baselines(
        self, encoded: Encoded, config: Config, seed: int, question: Question
    ) -> Mapping[str, Scorer]:
        graph = LinkGraph.of(question.graph.dataset)
        if not graph.space.has_two_sides:
            paths = fitting.path_model(LinkGraph.of(encoded.dataset), encoded.train)
            return {"path counts": PathScorer(paths, graph)}
        found: dict[str, Scorer] = {"popularity": Popularity(graph)}
        return found | ({"item kNN": ItemNeighbours(graph)} if affordable_order(graph) else {})

    def ranker(
        self, split: Split, part: Part, view: View, model: Model
    ) -> Callable[[Scorer], Ranked]:
        assert isinstance(split, LinkSplit)
        graph, validated = LinkGraph.of(view.dataset), view.of(split.links(split.val))
        if part == Part.VAL:
            ranking, limit = Ranking.of(graph, validated), _PAIRS_FOR_VALIDATION
        else:
            periods = split.periods
            is_absent = None if periods is None else periods.timeline.nodes >= periods.starts.test
            ranking = Ranking.of(graph, split.links(split.test), validated, is_absent)
            limit = _PAIRS_FOR_TEST
        cost = sum(cast(PairHead, member.head).cost for member in model.members)
        limit *= min(1, _USUAL_COST / cost)
        sources = ranking.sample(limit if graph.space.has_two_sides else _PAIRS_ON_ONE_SIDE)
        return partial(ranking.ranked, sources=sources)

    def describe(self, split: Split, features: Features) -> list[str]:
        assert isinstance(split, LinkSplit)
        counts = (f"{len(split.links(rows)):,} {name}" for name, rows in split.rows_by_part.items())
        return [f"links: {', '.join(counts)} (the split also counts non-links)"]

    def table(
        self, dataset: Dataset, split: Split, objective: Objective, estimates: Floats
    ) -> pd.DataFrame:
        assert isinstance(split, LinkSplit)
        held_out = slice(len(estimates))
        return _pair_table(dataset, split.reported, estimates).assign(
            split=part_names(split.parts[held_out]),
            is_edge=split.is_edge[held_out].astype(int),
        )

    def saved_split(self, dataset: Dataset, split: Split, model: Model) -> SavedSplit:
        assert isinstance(split, LinkSplit)
        return link_history.learned_pairs(dataset, split)

    def predict(self, served: Served, request: Request) -> pd.DataFrame:
        model, dataset, (nodes, pairs, top) = served.model, served.dataset, request
        link_history.check(served)
        if pairs is not None:
            if top is not None or nodes is not None:
                raise InputError("Give either pairs, or top and nodes")
            given = find_pairs(pairs, dataset, served.config.data)
            oriented = dataset.link_space.oriented(given.T).T
            return _pair_table(dataset, given, model.predict(dataset, oriented))
        if top is not None and top < 1:
            raise InputError(f"Expected top to be a number from 1 up, found {top}")
        sources = dataset.link_space.sources
        if nodes is not None and dataset.sides is not None:  # One without a link yet may ask too.
            sources = np.flatnonzero(dataset.sides != Side.TARGET)
        if nodes is not None:
            sources = find_nodes(nodes, dataset, sources)
        best, outputs = likeliest_missing(model, dataset, sources, top or DEFAULT_TOP)
        return _pair_table(dataset, best, model.objective.estimates(outputs))

    def split_to_score(self, served: Served, *, all_rows: bool) -> tuple[Split, Ints]:
        dataset, config = served.dataset, served.config.replace(runs=1)
        parts_of = partial(link_history.parts_of, served)
        link_history.check(served)
        if served.saved_split.has_one_stream:
            (split,) = links.split_links(dataset, config, [], has_one_stream=True)
        else:
            (split,) = self.splits(dataset, config, [])
        if not all_rows:
            is_learned = was_learned_from(parts_of(split.examples))
            split = links.with_unlearned_tests(split, is_learned, dataset, config.seed)
        return split, parts_of(split.examples[split.test])
