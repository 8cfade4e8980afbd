"""What a task is: all that depends on what gets a prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import ClassVar, NamedTuple

import pandas as pd

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Array, Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.read.pairs import PairsLike
from pyg_gcn.data.read.source import Shape
from pyg_gcn.data.split.periods import View
from pyg_gcn.data.split.saved import SavedSplit
from pyg_gcn.data.split.split import Part, Split
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.fitted import Fitted
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.network import Head
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.links.ranking import Ranked
from pyg_gcn.training.links.scorer import Scorer
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.score.metrics import Scores
from pyg_gcn.training.search.candidate import Candidate, Space

LINK_KEYS = ("data.two_sides", "model.light", "train.mix")
CLUSTER_KEYS = ("clusters",)


@dataclass(frozen=True, eq=False)
class Served:
    """A saved model, and the data that it is asked about."""

    model: Model
    saved_split: SavedSplit
    dataset: Dataset
    config: Config
    is_own_data: bool


class Request(NamedTuple):
    """The arguments of ``Run.predict`` that narrow it."""

    nodes: Iterable[Hashable] | None = None
    pairs: PairsLike | None = None
    top: int | None = None

    def refuse_link_options(self, example: str) -> None:
        if self.pairs is not None or self.top is not None:
            raise InputError(
                f"pairs and top are for link models, and this one predicts for each {example}"
            )


class Task(ABC):
    """An example is whatever gets a prediction: a node, a graph or a pair of nodes."""

    name: ClassVar[str]
    example: ClassVar[str]
    shape: ClassVar[Shape]
    head: ClassVar[type[Head]]
    story: ClassVar[str]  # One of `report.stories.registry.STORIES`.
    unusable_keys: ClassVar[Sequence[str]] = ()
    explainer: ClassVar[str | None] = None  # One of `run.explain.registry.EXPLAINERS`.

    has_epochs: ClassVar[bool] = True  # Otherwise `solve` fits it, with no split and no search.

    # The default search tries these, and without a search the first serves.
    with_features: ClassVar[Mapping[str, Candidate]]
    without_features: ClassVar[Mapping[str, Candidate]]
    trial_epochs: ClassVar[int] = 100
    num_members: ClassVar[int] = 3  # The networks that a default model averages.
    space: ClassVar[Space] = {}  # What `tune` searches beyond the common keys.

    def check(self, config: Config) -> None:
        for key in self.unusable_keys:
            if attrgetter(key)(config):
                raise InputError(
                    f"{key} does not apply to task={self.name}. Remove it, or set task"
                )

    def settled(self, config: Config, dataset: Dataset) -> Config:
        """With the keys that the task sets for itself."""
        return config

    def recipes(self, dataset: Dataset, *, has_features: bool) -> Mapping[str, Candidate]:
        return self.with_features if has_features else self.without_features

    def can_read_labels(self, encoded: Encoded) -> bool:
        """Whether a default recipe may set ``model.known_labels``."""
        return False

    def space_for(self, dataset: Dataset) -> Space:
        return self.space

    @abstractmethod
    def splits(self, dataset: Dataset, config: Config, notes: list[str]) -> Sequence[Split]:
        """One for each run, or for each fold of each run."""

    @abstractmethod
    def encode(self, visible: Dataset, config: Config, split: Split) -> Encoded: ...

    @abstractmethod
    def baselines(
        self, encoded: Encoded, config: Config, seed: int, question: Question
    ) -> Mapping[str, Floats | Scorer]:
        """Simpler methods' estimates for the question's examples, or what can rank any pairs."""

    def solve(self, encoded: Encoded, config: Config, seed: int) -> Fitted | None:
        """The model in closed form, for a task without epochs."""
        return None

    def completed(self, fitted: Fitted) -> Model:
        """With whatever is fitted after the network."""
        return fitted.model

    def on_graph(self, dataset: Dataset, estimates: Floats) -> Ranked | None:
        """The scores of the test rows' estimates that take the graph, and no labels."""
        return None

    def ranker(
        self, split: Split, part: Part, view: View, model: Model
    ) -> Callable[[Scorer], Ranked] | None:
        """For validation or test rows, the scores that take every candidate.

        Any sample suits ``model``, and is the same for the baselines.
        """
        return None

    @abstractmethod
    def table(
        self, dataset: Dataset, split: Split, objective: Objective, estimates: Floats
    ) -> pd.DataFrame:
        """predictions.csv: a row for each of ``split.reported``."""

    @abstractmethod
    def saved_split(self, dataset: Dataset, split: Split, model: Model) -> SavedSplit: ...

    def describe(self, split: Split, features: Features) -> list[str]:
        """Lines for the summary."""
        return []

    def details(
        self, config: Config, dataset: Dataset, model: Model, table: pd.DataFrame
    ) -> Scores:
        """Further entries of metrics.json, on the saved model and its predictions."""
        return {}

    @abstractmethod
    def predict(self, served: Served, request: Request) -> pd.DataFrame: ...

    @abstractmethod
    def split_to_score(self, served: Served, *, all_rows: bool) -> tuple[Split, Ints]:
        """A split whose test rows are to be scored, and the ``Part`` that each had in training."""

    def informed(self, served: Served, hidden: Ints | None = None) -> Served:
        """With a model that knows the data's labels, but for these rows, if it reads any."""
        return served

    def data_fields(self, served: Served) -> dict[str, Array]:
        """What ``Run.to_data`` gives beside the features and edges, with a row per example."""
        return {}
