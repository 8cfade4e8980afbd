"""What a saved model remembers of its training data's columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.drift import Profile, profiles_of
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.read.relations import WEIGHTS
from pyg_gcn.data.tables.spelling import Reading, Readings, scoped
from pyg_gcn.training.tensor_file import Json


@dataclass(frozen=True)
class SavedColumns:
    readings: Readings
    profiles: dict[str, Profile]

    @classmethod
    def of(cls, encoders: Sequence[Encoder], dataset: Dataset, labels: Labels) -> Self:
        readings = {
            name: r for encoder in encoders for name, r in encoder.readings(dataset).items()
        }
        table = dataset.entities.columns
        if not labels.classes:  # Those are only ever text.
            for name in filter(table.find, dataset.labels.names):
                key = scoped(next(iter(dataset.types)), name) if dataset.types else name
                readings[key] = table.column(name).reading
        for edges in dataset.edge_tables:
            if edges.weight_reading is not None:
                readings[scoped(WEIGHTS, edges.name)] = edges.weight_reading
        ends = {edges.name: edges.end_columns_read for edges in dataset.edge_tables}
        ends = ends if dataset.types else {"": dataset.end_columns_read}
        return cls(Readings(readings, dataset.weight_reading, ends), profiles_of(encoders, dataset))

    @classmethod
    def unrecorded(cls, encoders: Sequence[Encoder], targets: Sequence[str]) -> Self:
        """For a model saved without them, when 20% was 20 and NULL could be a category."""
        reading = Reading(percent=1, has_gap_words=False)
        names = [*targets, *(name for encoder in encoders for name in encoder.columns)]
        return cls(Readings(dict.fromkeys(names, reading), reading), profiles={})

    @classmethod
    def from_json(cls, record: Json) -> Self:
        columns = {name: Reading(**state) for name, state in record["readings"]["columns"].items()}
        profiles = {name: Profile(**state) for name, state in record["profiles"].items()}
        weight, ends = Reading(**record["readings"]["weight"]), record["readings"].get("ends", {})
        return cls(Readings(columns, weight, ends), profiles)
