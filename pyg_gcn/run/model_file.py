"""model.safetensors: weights, with all that is needed to use them. Nothing in it is code."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors
import safetensors.torch
import torch
import xxhash
from torch import Tensor

from pyg_gcn.config.schema import Config
from pyg_gcn.data.encode.encoder import KINDS, Encoder, Identity
from pyg_gcn.data.labels import Target
from pyg_gcn.data.split.seen import Seen
from pyg_gcn.errors import InputError, reading

FORMAT_VERSION = 1
_KEY = "pyg_gcn"  # One key, because safetensors writes several in a random order.
_WEIGHTS = "network."


def to_bytes(tensors: dict[str, Tensor], description: dict[str, Any]) -> bytes:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(
        tensors, {_KEY: json.dumps({"format_version": FORMAT_VERSION} | description)}
    )


def read_file(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with safetensors.safe_open(path, "pt") as file:
        description = json.loads(file.metadata()[_KEY])
        if description["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {description['format_version']}, and this release "
                f"reads up to {FORMAT_VERSION}. Upgrade pyg-gcn"
            )
        return {name: file.get_tensor(name).clone() for name in file.keys()}, description  # noqa: SIM118


def _checksum(tensors: dict[str, Tensor]) -> str:
    digest = xxhash.xxh3_64()
    for name in sorted(tensors):
        digest.update(tensors[name].detach().cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()


@dataclass
class SavedModel:
    config: Config  # Only its task, model and graph settings count. config.yaml has the paths.
    weights: dict[str, Tensor]
    encoders: list[Encoder]
    target: Target
    seen: Seen

    def to_bytes(self) -> bytes:
        # Ids go into a tensor, because the header is limited to 100 MB.
        ids = bytearray(json.dumps(self.seen.ids.tolist()).encode())
        tensors = {_WEIGHTS + name: tensor for name, tensor in self.weights.items()} | {
            "seen.ids": torch.frombuffer(ids, dtype=torch.uint8),
            "seen.parts": torch.from_numpy(self.seen.parts),
            "seen.edges": torch.from_numpy(np.ascontiguousarray(self.seen.edges)),
        }
        description = {
            "task": self.config.task,
            "model": self.config.model.model_dump(),
            "target": asdict(self.target),
            "features": [
                {"kind": e.kind} | ({} if isinstance(e, Identity) else asdict(e))
                for e in self.encoders
            ],
            "checksum": _checksum(tensors),
        }
        return to_bytes(tensors, description)

    @classmethod
    def read(cls, path: Path, config: Config) -> "SavedModel":
        with reading(path, "a saved model"):
            tensors, description = read_file(path)
            if _checksum(tensors) != description["checksum"]:
                raise InputError(
                    f"{path} is damaged: its weights do not match their checksum. Copy or train "
                    "it again"
                )
            ids = pd.Index(json.loads(tensors["seen.ids"].numpy().tobytes()), dtype="str")
            encoders = [
                Identity(ids)
                if (kind := fields.pop("kind")) == Identity.kind
                else KINDS[kind](**fields)
                for fields in description["features"]
            ]
            own = Config(task=description["task"], model=description["model"])
            return cls(
                config.but(task=own.task, model=own.model),
                {
                    name.removeprefix(_WEIGHTS): t
                    for name, t in tensors.items()
                    if name.startswith(_WEIGHTS)
                },
                encoders,
                Target(**description["target"]),
                Seen(ids, tensors["seen.parts"].numpy(), tensors["seen.edges"].numpy()),
            )
