"""Tensors with a JSON description, in one safetensors file. Nothing in it is code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

Json = dict[str, Any]
Tensors = dict[str, Tensor]

_KEY = "pyg_gcn"  # One key, because safetensors writes several in a random order.


def to_bytes(tensors: Mapping[str, Tensor], description: Json) -> bytes:
    stored, addresses = {}, set()
    for name, tensor in tensors.items():
        tensor = tensor.detach().cpu().contiguous()
        address = tensor.untyped_storage().data_ptr()
        stored[name] = tensor.clone() if address in addresses else tensor  # It refuses tied ones.
        addresses.add(address)
    return safetensors.torch.save(stored, {_KEY: json.dumps(description)})


def read_description(path: Path) -> Json:
    with safetensors.safe_open(path, "pt") as file:
        return json.loads(file.metadata()[_KEY])


def read_tensors(path: Path) -> Tensors:
    # Copied, so that they outlive the file.
    return {name: tensor.clone() for name, tensor in safetensors.torch.load_file(path).items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The tensors whose names start with ``prefix``, without it."""
    return {
        name.removeprefix(prefix): tensor
        for name, tensor in tensors.items()
        if name.startswith(prefix)
    }


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {prefix + name: tensor for name, tensor in tensors.items()}
