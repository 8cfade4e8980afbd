"""What the tasks share whose examples are the rows of a table: nodes, or whole graphs."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import Config
from pyg_gcn.data.arrays import Array, Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoding import Encoding
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.labels import Labels, read_labels
from pyg_gcn.data.molecules import SMILES
from pyg_gcn.data.split.rows import split_rows
from pyg_gcn.data.split.saved import rows_to_score
from pyg_gcn.data.split.split import PART_NAMES, Part, Split, part_names
from pyg_gcn.errors import InputError, listing
from pyg_gcn.training.fit.encoded import Encoded, Examples
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.fit.objectives.registry import OBJECTIVES
from pyg_gcn.training.score import baselines
from pyg_gcn.training.score.baselines import Question
from pyg_gcn.training.tasks.task import Request, Served, Task


def _table(
    dataset: Dataset,
    rows: Ints,
    objective: Objective,
    estimates: Floats,
    labels: Labels | None,
    parts: Ints,
) -> pd.DataFrame:
    """``estimates`` are those of ``rows``. ``labels`` and ``parts`` are those of all."""
    table = objective.table(estimates, None if labels is None else labels.take(rows))
    table.insert(table.columns.get_loc("target"), "split", part_names(parts[rows]))
    table.loc[np.isnan(estimates[:, 0]), "prediction"] = None
    if dataset.smiles is not None:
        table[SMILES] = dataset.smiles_strings.array[rows]
    return table.set_axis(dataset.entities.index[rows])


class RowTask(Task):
    def labels(self, dataset: Dataset, notes: list[str], kind: str | None = None) -> Labels:
        """``kind`` is that of a saved model's labels."""
        return read_labels(dataset, notes, kind)

    @abstractmethod
    def nodes_of(self, dataset: Dataset, rows: Ints) -> tuple[Ints, Ints]:
        """The nodes of these rows, and the row of each."""

    @abstractmethod
    def parts_in_training(self, served: Served) -> Ints:
        """The ``Part`` that each row had."""

    def requested_rows(self, dataset: Dataset, request: Request) -> Ints | None:
        request.refuse_link_options(self.example)
        return None

    def splits(self, dataset: Dataset, config: Config, notes: list[str]) -> list[Split]:
        return split_rows(dataset, self.labels(dataset, notes), config, notes)

    def encode(self, visible: Dataset, config: Config, split: Split) -> Encoded:
        train, val = split.labels.take(split.train), split.labels.take(split.val)
        objective = OBJECTIVES[split.labels.kind].fit(train, val)
        training, validation = split.training_view(visible), split.validation_view(visible)
        nodes, rows = self.nodes_of(visible, split.train)
        labels = split.labels.take(rows)
        return Encoded(
            Encoding(training.dataset, training.of(nodes), labels, config),
            validation.dataset,
            self.head,
            objective,
            Examples(training.of(split.train), objective.encode(train)),
            Examples(validation.of(split.val), objective.encode(val)),
        )

    def baselines(
        self, encoded: Encoded, config: Config, seed: int, question: Question
    ) -> dict[str, Floats]:
        return {encoded.objective.constant_name: baselines.constant(encoded, question.examples)}

    def table(
        self, dataset: Dataset, split: Split, objective: Objective, estimates: Floats
    ) -> pd.DataFrame:
        return _table(dataset, split.examples, objective, estimates, split.labels, split.parts)

    def describe(self, split: Split, features: Features) -> list[str]:
        labels = split.labels
        lines = [f"target: {listing(labels.columns)}, {labels.describe()}"]
        if unlabelled := len(labels.values) - len(labels.known):
            lines.append(f"{unlabelled:,} {self.example}s have no label, and are not scored")
        return lines

    def _served_labels(self, served: Served) -> Labels:
        objective = served.model.objective
        return self.labels(served.dataset, [], objective.labels_kind).in_order_of(objective.columns)

    def labels_and_parts(self, served: Served) -> tuple[Labels | None, Ints]:
        """A prediction shows labels where it can, and needs none."""
        parts = self.parts_in_training(served)
        try:
            labels = self._served_labels(served)
        except InputError:
            return None, parts
        return labels, np.where(np.isin(np.arange(len(parts)), labels.known), parts, Part.NEW)

    def predict(self, served: Served, request: Request) -> pd.DataFrame:
        model, dataset = served.model, served.dataset
        rows = self.requested_rows(dataset, request)
        if rows is None:
            rows = np.arange(len(dataset.entities))
            estimates = model.predict(dataset, rows)
        else:
            estimates = model.predict_few(dataset, rows)
        return _table(dataset, rows, model.objective, estimates, *self.labels_and_parts(served))

    def split_to_score(self, served: Served, *, all_rows: bool) -> tuple[Split, Ints]:
        labels, parts = self._served_labels(served), self.parts_in_training(served)
        served.model.objective.check(labels)
        known = labels.known
        if all_rows:
            train, val, test = known[:0], known[:0], known
        else:
            train, val = known[parts[known] == Part.TRAIN], known[parts[known] == Part.VAL]
            test = rows_to_score(parts, known, is_own_data=served.is_own_data)
        split = Split(np.arange(len(parts)), labels, train, val, test)
        if served.config.split.by and served.is_own_data and not all_rows:
            # Each period sees what it saw in training, unless the files have changed since.
            drawn = split_rows(served.dataset, labels, served.config, [])[0]
            if np.array_equal(np.sort(drawn.val), val):
                split = replace(split, periods=drawn.periods)
        return split, parts[test]

    def data_fields(self, served: Served) -> dict[str, Array]:
        labels, parts = self.labels_and_parts(served)
        fields = {f"{name}_mask": parts == Part[name.upper()] for name in PART_NAMES}
        return fields if labels is None else fields | {"y": served.model.objective.as_y(labels)}
