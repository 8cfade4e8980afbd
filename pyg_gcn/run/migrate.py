"""Reads a model of format version 1, whose data settings were in config.yaml alone."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from pyg_gcn.config.load import load_config
from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.encode.categories import CategoryEncoder
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.encode.identity import IdentityEncoder
from pyg_gcn.data.encode.matrix import MatrixEncoder
from pyg_gcn.data.encode.numbers import DateEncoder, FlagEncoder, NumberEncoder
from pyg_gcn.data.encode.structure import StructureEncoder
from pyg_gcn.data.ids import IdHashes, hash_text
from pyg_gcn.data.split.saved import SavedSplit
from pyg_gcn.data.split.split import Part
from pyg_gcn.data.tables.cells import TEXT
from pyg_gcn.errors import InputError
from pyg_gcn.run import names
from pyg_gcn.run.columns import SavedColumns
from pyg_gcn.run.model_file import Member, SavedModel, check_sum, model_settings, tensor_bytes
from pyg_gcn.training.fit.objectives.classes import Classes
from pyg_gcn.training.fit.objectives.links import Links
from pyg_gcn.training.fit.objectives.numbers import Numbers
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.fit.objectives.yes_no import YesNo
from pyg_gcn.training.tensor_file import Json, Tensors, prefixed, under

_NUMBER_ENCODERS = {"flags": FlagEncoder, "numbers": NumberEncoder, "days": DateEncoder}


def from_version_1(folder: Path, tensors: Tensors, description: Json) -> SavedModel:
    digest = xxhash.xxh3_64()
    for name in sorted(tensors):
        digest.update(tensor_bytes(tensors[name]))
    check_sum(description["checksum"], digest.hexdigest())

    task = description["task"]
    ids = pd.Index(json.loads(tensors["seen.ids"].numpy().tobytes()), dtype=TEXT)
    edges, parts = tensors["seen.edges"].numpy(), tensors["seen.parts"].numpy()
    num_edges = json.loads((folder / names.METRICS).read_bytes())["data"]["edges"]
    weights = prefixed("backbone.gcn.", under("network.gcn.", tensors))
    head = "head.decoder." if task == "link" else "head."
    weights |= prefixed(head, under("network.head.", tensors))
    config = model_settings(load_config(folder / names.CONFIG).replace(task=task))
    encoders = [_encoder(record, ids, edges, num_edges) for record in description["features"]]
    return SavedModel(
        config,
        [Member(ModelConfig(**description["model"]), weights)],
        encoders,
        SavedColumns.unrecorded(encoders, description["target"]["columns"]),
        _objective(task, description["target"]),
        _split(task, ids, parts, edges),
        files_of_version_1(folder),
    )


def files_of_version_1(folder: Path) -> list[str]:
    """It kept no list, so this goes by what its config and files say."""
    files = [names.CONFIG, names.MODEL, names.METRICS, names.PREDICTIONS, names.EMBEDDINGS]
    with contextlib.suppress(InputError):
        if load_config(folder / names.CONFIG).pictures:
            files += [*names.PICTURES, names.CURVES]
    with contextlib.suppress(OSError), (folder / names.TRIALS).open("rb") as trials:
        if trials.readline().startswith(b"trial,validation,state"):
            files.append(names.TRIALS)
    return files


def _floats(values: list[float] | None) -> Floats | None:
    return None if values is None else np.array(values, np.float32)


def _encoder(record: Json, ids: pd.Index, edges: Ints, num_edges: int) -> Encoder:
    match record["kind"]:
        case "numbers":
            state = (record[key] for key in ("column", "mean", "scale", "has_gaps"))
            return _NUMBER_ENCODERS[record["reading"]](*state)
        case "categories":
            return CategoryEncoder(record["column"], record["values"])
        case "identity":
            return IdentityEncoder.of(IdHashes.of(ids), edges, num_edges)
        case "structural":
            return StructureEncoder(np.array(record["mean"]), np.array(record["scale"]))
    return MatrixEncoder(
        record["file"],
        record["width"],
        record["titles"],
        record["sums_to_one"],
        _floats(record["mean"]),
        _floats(record["scale"]),
    )


def _objective(task: str, target: Json) -> Objective:
    columns, temperature = target["columns"], target["temperature"]
    if task == "link":
        return Links(columns, temperature=temperature)
    if target["kind"] == "class":
        return Classes(columns, target["classes"], temperature=temperature)
    if target["kind"] == "number":
        return Numbers(columns, target["mean"], target["scale"])
    return YesNo(columns, temperature=temperature)


def _split(task: str, ids: pd.Index, parts: Ints, edges: Ints) -> SavedSplit:
    if task == "graph":  # Each id is a signature, a space and the graph's own id.
        signatures = ids.str.replace(r"(?s) .*", "", regex=True)
        return SavedSplit(IdHashes(hash_text(ids), hash_text(signatures)), parts)
    if task == "link":
        hashes = IdHashes.of(ids).of_pairs(edges)
        parts = np.full(len(hashes), Part.TRAIN, np.int8)
        return SavedSplit(IdHashes(hashes, hashes), parts, has_one_stream=True)
    return SavedSplit(IdHashes.of(ids), parts)
