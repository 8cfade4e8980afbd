"""model.safetensors: all that changes a prediction, under one checksum, and no id in clear."""

import json
from dataclasses import asdict, dataclass, fields
from typing import NamedTuple

import numpy as np
import torch
import xxhash

from pyg_gcn.config.features import without_files
from pyg_gcn.config.schema import TABLE_KEYS, Config, ModelConfig
from pyg_gcn.data.arrays import Array
from pyg_gcn.data.encode import registry
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.ids import IdHashes
from pyg_gcn.data.split.saved import SavedSplit
from pyg_gcn.errors import InputError
from pyg_gcn.run.columns import SavedColumns
from pyg_gcn.training import tensor_file
from pyg_gcn.training.fit.known_labels import KnownLabels
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.fit.objectives.registry import OBJECTIVES
from pyg_gcn.training.links.mix import Mix
from pyg_gcn.training.tensor_file import Json, Tensors, prefixed, under

FORMAT_VERSION = 2
# The keys that say where the training files were and how they were laid out.
FILE_KEYS = (
    *("source", "nodes", "graphs", "encoding", "layout", "delimiter", "header", "sheet"),
    *("nodes_delimiter", "nodes_header", "nodes_sheet"),
)


class Member(NamedTuple):
    options: ModelConfig
    weights: Tensors
    custom_layers: str | None = None  # Those of a user's own module, which needs its factory.


@dataclass(frozen=True, eq=False)
class SavedModel:
    config: Config  # As `model_settings` leaves it.
    members: list[Member]
    encoders: list[Encoder]
    columns: SavedColumns
    objective: Objective
    split: SavedSplit
    files: list[str]  # The files of the run folder that belong to this run.
    mix: Mix | None = None
    known: KnownLabels | None = None

    def to_bytes(self) -> bytes:
        tensors = {
            "split.hashes": _as_tensor(self.split.hashes.as_rows()),
            "split.parts": _as_tensor(self.split.parts),
        }
        if self.split.features is not None:
            tensors["split.features"] = _as_tensor(self.split.features)
        members, encoders = [], []
        for i, member in enumerate(self.members):
            members.append(
                {"model": member.options.model_dump(), "custom_layers": member.custom_layers}
            )
            tensors |= prefixed(f"members.{i}.", member.weights)
        for i, encoder in enumerate(self.encoders):
            record, arrays = _encoder_state(encoder)
            encoders.append(record)
            tensors |= prefixed(f"encoders.{i}.", arrays)
        known = None
        if self.known is not None:
            known, arrays = _state(self.known)
            tensors |= prefixed("known.", arrays)
        description = {
            "format_version": FORMAT_VERSION,
            "config": self.config.model_dump(include={"task", "seed", "data", "split"}),
            "members": members,
            "encoders": encoders,
            "columns": asdict(self.columns),
            "objective": {"kind": self.objective.kind, **asdict(self.objective)},
            "files": self.files,
            "mix": self.mix and asdict(self.mix),
            "known": known,
        }
        return tensor_file.to_bytes(
            tensors, description | {"checksum": _checksum(tensors, description)}
        )

    @classmethod
    def from_contents(cls, tensors: Tensors, description: Json) -> SavedModel:
        description = dict(description)
        check_sum(description.pop("checksum"), _checksum(tensors, description))
        members = [
            Member(
                ModelConfig(**record["model"]),
                under(f"members.{i}.", tensors),
                record["custom_layers"],
            )
            for i, record in enumerate(description["members"])
        ]
        encoders = [
            _encoder(record, tensors, f"encoders.{i}.")
            for i, record in enumerate(description["encoders"])
        ]
        state = dict(description["objective"])
        objective = OBJECTIVES[state.pop("kind")](**state)
        saved = {name: tensor.numpy() for name, tensor in under("split.", tensors).items()}
        features = saved["features"].view(np.uint64) if "features" in saved else None
        hashes = IdHashes.from_rows(saved["hashes"].view(np.uint64))
        split = SavedSplit(hashes, saved["parts"], features)
        config = Config(**description["config"])
        if "columns" in description:
            columns = SavedColumns.from_json(description["columns"])
        else:
            columns = SavedColumns.unrecorded(encoders, objective.columns)
        mix = Mix.from_json(description["mix"]) if description.get("mix") else None
        known = None
        if description.get("known"):
            known = KnownLabels(**_fields(description["known"], tensors, "known."))
        files = description["files"]
        return cls(config, members, encoders, columns, objective, split, files, mix, known)


def model_settings(config: Config) -> Config:
    """The keys that serving needs, without paths."""
    tree = config.model_dump(include={"task", "seed", "split", "data"})
    return Config.model_validate(tree | {"data": _without_files(tree["data"])})


def _without_files(data: Json) -> Json:
    kept = {
        key: value for key, value in data.items() if key not in (*FILE_KEYS, "root", "text_model")
    }
    if "features" in data:
        kept["features"] = without_files(data["features"])
    for section in TABLE_KEYS:
        if data.get(section):
            kept[section] = {name: _without_files(own) for name, own in data[section].items()}
    return kept


def check_sum(recorded: str, found: str) -> None:
    if recorded != found:
        raise ValueError("it is damaged, as its contents do not match their checksum")


def tensor_bytes(tensor: torch.Tensor) -> memoryview:
    return tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data


def _checksum(tensors: Tensors, description: Json) -> str:
    digest = xxhash.xxh3_64(json.dumps(description, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor_bytes(tensor))
    return digest.hexdigest()


def _as_tensor(array: Array) -> torch.Tensor:
    # Older releases of safetensors have no unsigned 64-bit type.
    return torch.from_numpy(np.array(array.view(np.int64) if array.dtype == np.uint64 else array))


def _encoder_state(encoder: Encoder) -> tuple[Json, Tensors]:
    record, tensors = _state(encoder)
    return {"kind": encoder.kind, **record}, tensors


def _state(fitted: Encoder | KnownLabels) -> tuple[Json, Tensors]:
    """Arrays become tensors, because the description is limited to 100 MB."""
    record: Json = {"values": {}, "arrays": {}, "texts": {}}
    tensors: Tensors = {}
    for field in fields(fitted):
        value = getattr(fitted, field.name)
        if isinstance(value, Encoder):
            record.setdefault("encoders", {})[field.name], inner = _encoder_state(value)
            tensors |= prefixed(f"{field.name}.", inner)
        elif not isinstance(value, np.ndarray):
            record["values"][field.name] = value
        elif value.dtype.kind in "biuf":
            record["arrays"][field.name], tensors[field.name] = value.dtype.name, _as_tensor(value)
        else:
            record["texts"][field.name] = value.tolist()
    return record, tensors


def _encoder(record: Json, tensors: Tensors, prefix: str) -> Encoder:
    kind = registry.encoder_kinds().get(record["kind"])
    if kind is None:
        raise InputError(f"The model needs the encoder {record['kind']!r}, which is not installed")
    return kind(**_fields(record, tensors, prefix))


def _fields(record: Json, tensors: Tensors, prefix: str) -> Json:
    arrays = {
        name: tensors[prefix + name].numpy().view(dtype) for name, dtype in record["arrays"].items()
    }
    texts = {name: np.array(values, object) for name, values in record["texts"].items()}
    inner = {
        name: _encoder(own, tensors, f"{prefix}{name}.")
        for name, own in record.get("encoders", {}).items()
    }
    return record["values"] | arrays | texts | inner
