"""Estimates a run's memory before it starts. docs/scaling.md explains the formula."""

import contextlib
import math
import os
from pathlib import Path
from typing import Any

import psutil
import torch

from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Graph
from pyg_gcn.data.encode.features import Features
from pyg_gcn.errors import InputError
from pyg_gcn.training.score.inference import CHUNK_VALUES

_BUILD_BYTES_PER_ENTRY = 36
_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_FILES = [
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
]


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


def _batch_bytes(
    config: Config, graph: Graph, features: Features, entries: int, outputs: int
) -> float:
    model, train, nodes = config.model, config.train, graph.num_nodes
    seeds = config.batch_size or math.inf
    sizes: list[Any]
    if graph.graph_ids is not None:
        sizes = [min(nodes, seeds * nodes / len(graph.graph_ids))] * (model.layers + 1)
    else:
        sizes = [min(nodes, seeds * (4 if config.task == "link" else 1))]
        for fanout in train.neighbors or [-1] * model.layers:
            growth = entries / nodes if fanout < 0 else min(fanout + 1, entries / nodes)
            sizes.append(min(nodes, sizes[-1] * growth))
    kept_per_layer = 1 + (model.norm is not None) + (model.norm == "layer") * 2
    hidden = model.hidden * (
        kept_per_layer * sum(sizes[1:-1]) + sizes[0] * model.head + 3 * sizes[-2]
    )
    pairs = (
        min(seeds, entries / 2) * 8 * model.hidden
        if config.task == "link" and model.decoder == "mlp"
        else 0
    )
    fanouts = [entries / nodes if k < 0 else k for k in train.neighbors or [-1]]
    blocks = 0 if sizes[0] == nodes else 4 * sum(sizes[:-1]) * min(entries / nodes, max(fanouts))
    inputs = sizes[-1] * features.values_per_node * (6 if features.is_sparse else 2)
    return 4 * (hidden + pairs + inputs + blocks + 4 * sizes[0] * outputs)


def estimate(config: Config, graph: Graph, features: Features, outputs: int) -> float:
    """The bytes that a run will add to what reading took."""
    model, nodes = config.model, graph.num_nodes
    entries = graph.edges.shape[1] * (1 if graph.directed else 2) + nodes
    weights = (
        (features.width + model.layers * model.hidden + outputs)
        * model.hidden
        * (1 + model.residual)
    )
    inference = 4 * nodes * ((2 + model.residual) * model.hidden + 2 * outputs) + 8 * min(
        CHUNK_VALUES, nodes * model.hidden
    )
    working = max(_batch_bytes(config, graph, features, entries, outputs), inference)
    return max(_BUILD_BYTES_PER_ENTRY * entries, 8 * entries + 24 * weights + working)


def check_fits(
    config: Config, graph: Graph, features: Features, outputs: int, device: torch.device
) -> None:
    """Raises, with settings that would fit, rather than let the run be killed."""
    needed, free = estimate(config, graph, features, outputs), available(device)
    if needed <= free:
        return
    problem = (
        f"This run needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free"
    )
    hidden = config.model.hidden
    while hidden >= 1:
        for batch_size, fanout in ((1024, 15), (256, 10), (32, 5)):
            neighbors = None if config.task == "graph" else [fanout] * config.model.layers
            train = config.train.but(batch_size=batch_size, neighbors=neighbors)
            smaller = config.but(train=train, model=config.model.but(hidden=hidden))
            if estimate(smaller, graph, features, outputs) <= free:
                settings = [f"train.batch_size={batch_size}"]
                settings += [f"'train.neighbors={neighbors}'".replace(" ", "")] if neighbors else []
                settings += [f"model.layers={config.model.layers}", f"model.hidden={hidden}"]
                raise InputError(f"{problem}. It would fit with {' '.join(settings)}")
        hidden //= 2
    raise InputError(
        f"{problem}. The graph itself does not fit: use a larger machine, or a part of the graph"
    )
