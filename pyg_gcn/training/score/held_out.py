"""The scores of a model, or of a baseline, on validation and test rows."""

from dataclasses import dataclass

import numpy as np

from pyg_gcn.data.arrays import Array, Bools, Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.split.periods import View
from pyg_gcn.data.split.split import Part, Split
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.fit.network import Inference
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.links.network import scorer_of
from pyg_gcn.training.links.ranking import Ranked
from pyg_gcn.training.links.scorer import Scorer
from pyg_gcn.training.score.metrics import Scores, mean_of_samples
from pyg_gcn.training.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Answers:
    """One method's estimates for some rows, beside their labels."""

    objective: Objective
    rows: Ints
    estimates: Floats
    y: Array
    ranked: Ranked | None = None

    @classmethod
    def of(
        cls,
        objective: Objective,
        split: Split,
        rows: Ints,
        estimates: Floats,
        ranked: Ranked | None = None,
    ) -> Answers:
        return cls(objective, rows, estimates, objective.encode(split.labels.take(rows)), ranked)

    def scores(self) -> Scores:
        """Those with the headline come first."""
        own = self.objective.scores(self.estimates, self.y) if len(self.rows) else {}
        ranked = {} if self.ranked is None else self.ranked.scores
        return ranked | own if self.objective.headline("auto").name in ranked else own | ranked

    def _of_sources(self, name: str) -> Floats | None:
        return None if self.ranked is None else self.ranked.of_each.get(name)

    def units(self, name: str) -> Ints:
        """What this score is a sample of: the rows, or for a ranking the sources."""
        is_ranking = self._of_sources(name) is not None
        return self.ranked.sources if self.ranked and is_ranking else self.rows

    def num_positives(self, name: str) -> int | None:
        return self.objective.num_positives(self.y) if self._of_sources(name) is None else None

    def is_telling(self, name: str) -> Bools:
        """The units that the score hangs on, which a sample must not miss."""
        if (each := self._of_sources(name)) is not None:
            return np.zeros(len(each), bool)
        return self.objective.is_telling(self.estimates, self.y)

    def of_samples(self, name: str, used: Ints, counts: Floats) -> Floats:
        """The score for each column of ``counts``, which say how often a used unit is drawn."""
        if (each := self._of_sources(name)) is not None:
            return mean_of_samples(each[used], counts)
        return self.objective.of_samples(name, self.estimates[used], self.y[used], counts)


def baseline_answers(
    task: Task, guess: Floats | Scorer, model: Model, split: Split, visible: Dataset
) -> Answers:
    """On the test rows. A baseline's estimates are not calibrated, so it takes no threshold."""
    objective = model.objective
    if isinstance(guess, Scorer):
        rank = task.ranker(split, Part.TEST, View(visible), model)
        ranked = rank(guess) if rank else None
        guess = guess.of_pairs(split.examples[split.test]).numpy()[:, None]
    else:
        ranked = task.on_graph(visible, guess)
    return Answers.of(objective, split, split.test, np.asarray(guess), ranked)


def model_answers(
    task: Task, model: Model, graph: EncodedGraph, split: Split, estimates: Floats
) -> dict[str, Answers]:
    """For validation and test. ``estimates`` are those of :func:`infer_split`."""
    views = {"val": split.validation_view(graph.dataset), "test": View(graph.dataset)}
    found = {}
    for name, view in views.items():
        rows, ranked = split.rows_by_part[name], None
        if len(rows) and (rank := task.ranker(split, Part[name.upper()], view, model)):
            ranked = rank(scorer_of(model, graph.moved_to(view.dataset)))
        elif len(rows):
            ranked = task.on_graph(view.dataset, estimates[rows])
        found[name] = Answers.of(model.objective, split, rows, estimates[rows], ranked)
    return found


def infer_split(model: Model, graph: EncodedGraph, split: Split) -> Inference:
    """For ``split.reported`` on the visible graph, and validation rows on what they may see."""
    found, view = model.infer(graph, split.reported), split.validation_view(graph.dataset)
    if view.dataset is not graph.dataset and len(split.val):
        examples = view.of(split.examples[split.val])
        found.outputs[split.val] = model.infer(graph.moved_to(view.dataset), examples).outputs
    return found
