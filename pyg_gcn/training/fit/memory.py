"""Estimates a run's memory before it starts. docs/scaling.md explains the formula."""

import contextlib
import os
from pathlib import Path

import psutil
import torch

from pyg_gcn.config.schema import Config
from pyg_gcn.data.encode.relations import channels_of
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.score.inference import CHUNK_VALUES

_BUILD_BYTES_PER_ENTRY = 36
_RELATIONAL_BYTES_PER_ENTRY = 48
_MAPS_PER_NODE = 8
_KEPT_PER_LAYER = {None: 1, "batch": 2, "layer": 4}  # Matrices, by `model.norm`.
_SMALLER_BATCHES = ((1024, 15), (256, 10), (32, 5))  # Batch size and fan-out.
_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_FILES = [
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
]


class DoesNotFit(InputError):
    """These settings need more memory than there is, which others need not."""


def available(device: torch.device) -> int:
    """Free bytes on the device, or this process's share of the machine or container."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device)
    free = psutil.virtual_memory().available
    for limit, stat, field in _CGROUP_FILES:
        with contextlib.suppress(OSError, ValueError, KeyError):  # No such file, or no limit.
            used = dict(line.split() for line in (_CGROUP / stat).read_text().splitlines())[field]
            free = min(free, int((_CGROUP / limit).read_text()) - int(used))
    return free // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def _num_entries(encoded: Encoded, config: Config) -> int:
    edges = encoded.dataset.edges
    is_one_way = edges.directed and config.model.relations == "one_way"
    return len(edges) * (1 if is_one_way else 2) + encoded.dataset.num_nodes


def _num_channels(encoded: Encoded, config: Config) -> int:
    return len(channels_of(encoded.graph(config).features.encoders))


def _step_bytes(encoded: Encoded, config: Config) -> float:
    model, dataset, features = config.model, encoded.dataset, encoded.graph(config).features
    degree = _num_entries(encoded, config) / dataset.num_nodes
    sizes = encoded.head.nodes_per_layer(dataset, config, degree)
    kept_rows = _KEPT_PER_LAYER[model.norm] * sum(sizes[1:-1]) + (sizes[0] if model.head else 0)
    hidden = model.hidden * (kept_rows + 3 * sizes[-2])
    if channels := _num_channels(encoded, config):
        # The layer at work holds a few maps or sums of each node, and their gradient.
        hidden += 2 * (min(channels + 1, _MAPS_PER_NODE) * sizes[-2] + sizes[-1]) * model.hidden
    blocks = 0.0
    if sizes[0] < dataset.num_nodes:
        fanout = max(degree if k < 0 else k for k in config.train.neighbors or [-1])
        blocks = 4 * sum(sizes[:-1]) * min(degree, fanout)
    inputs = sizes[-1] * features.values_per_node * (6 if features.is_sparse else 2)
    outputs = 4 * sizes[0] * encoded.objective.width
    return 4 * (hidden + encoded.head.working_values(dataset, config) + inputs + blocks + outputs)


def training_bytes(encoded: Encoded, config: Config) -> float:
    """What a run holds on its device, once the matrix is built."""
    model, nodes, outputs = config.model, encoded.dataset.num_nodes, encoded.objective.width
    copies = 2 if model.residual else 1
    width = encoded.graph(config).features.width
    weights = (width + model.layers * model.hidden + outputs) * model.hidden * copies
    per_entry = 8
    if channels := _num_channels(encoded, config):
        weights += (channels + 1) * model.layers * model.hidden**2
        per_entry = _RELATIONAL_BYTES_PER_ENTRY
    inference = 4 * nodes * ((1 + copies) * model.hidden + 2 * outputs)
    inference += 8 * min(CHUNK_VALUES, nodes * model.hidden)
    fixed = per_entry * _num_entries(encoded, config) + 24 * weights
    return fixed + max(_step_bytes(encoded, config), inference)


def _problem(needed: float, free: int) -> str:
    return f"This run needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free"


def check_fits(encoded: Encoded, config: Config) -> None:
    """Raises, with settings that would fit, rather than let the run be killed."""
    too_large = "The graph itself does not fit: use a larger machine, or a part of the graph"
    # The matrix is built on the CPU, whatever trains on it.
    per_entry = _BUILD_BYTES_PER_ENTRY * (3 if _num_channels(encoded, config) else 1)
    building, free = per_entry * _num_entries(encoded, config), available(torch.device("cpu"))
    if building > free:
        raise DoesNotFit(f"{_problem(building, free)}. {too_large}")
    needed, free = training_bytes(encoded, config), available(encoded.graph(config).device)
    if needed > free:
        settings = _settings_within(free, encoded, config)
        advice = f"It would fit with {settings}" if settings else too_large
        raise DoesNotFit(f"{_problem(needed, free)}. {advice}")


def _settings_within(free: int, encoded: Encoded, config: Config) -> str | None:
    layers, hidden = config.model.layers, config.model.hidden
    while hidden >= 1:
        for batch_size, fanout in _SMALLER_BATCHES:
            neighbors = [fanout] * layers if encoded.head.sees_one_graph else None
            smaller = config.replace(
                train=config.train.replace(batch_size=batch_size, neighbors=neighbors),
                model=config.model.replace(hidden=hidden),
            )
            if training_bytes(encoded, smaller) <= free:
                settings = [f"train.batch_size={batch_size}"]
                if neighbors:
                    settings.append(f"'train.neighbors={neighbors}'".replace(" ", ""))
                return " ".join([*settings, f"model.layers={layers}", f"model.hidden={hidden}"])
        hidden //= 2
    return None
