"""Small jobs that several test files train."""

import itertools
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

from pyg_gcn.training.fit.adam import Adam

QUICK = {"pictures": False, "baselines": False, "model": {"hidden": 16}, "train": {"epochs": 30}}


def job(out, **changes):
    merged = {
        key: QUICK[key] | value if key in ("model", "train") and value is not None else value
        for key, value in changes.items()
    }
    return QUICK | {"out": str(out)} | merged


def people(count=120, seed=0):
    """Three teams that mostly know each other, with columns of every kind."""
    random = np.random.default_rng(seed)
    graph = nx.planted_partition_graph(3, count // 3, 12 / count, 1 / count, seed=seed)
    team = np.arange(count) // (count // 3)
    edges = pd.DataFrame([(f"p{a}", f"p{b}") for a, b in graph.edges], columns=["source", "target"])
    nodes = pd.DataFrame(
        {
            "id": [f"p{i}" for i in range(count)],
            "age": (30 + 8 * team + random.normal(0, 5, count)).round(1),
            "city": random.choice(["Oslo", "Lima", "Pune"], count),
            "joined": (
                pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, count), "D")
            ).strftime("%Y-%m-%d"),
            "remote": random.choice(["yes", "no"], count),
            "team": np.array(["red", "green", "blue"])[team],
            "salary": (50_000 + 10_000 * team + random.normal(0, 900, count)).round(2),
            "part": random.choice(["train", "val", "test"], count, p=[0.5, 0.25, 0.25]),
        }
    )
    return edges, nodes


def people_files(folder, edges=None, nodes=None):
    """The `data` section for those tables, saved as CSV."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, given, default in zip(("edges", "nodes"), (edges, nodes), people(), strict=True):
        (default if given is None else given).to_csv(folder / f"{name}.csv", index=False)
    return {
        "source": str(folder / "edges.csv"),
        "nodes": str(folder / "nodes.csv"),
        "target": "team",
        "features": ["age", "city", "joined", "remote"],
    }


def shapes(count=60):
    """Cycles and stars, labelled in `G.graph`."""
    graphs = [(nx.cycle_graph, nx.star_graph)[i % 2](4 + i % 7) for i in range(count)]
    for i, graph in enumerate(graphs):
        graph.graph.update(
            shape=("cycle", "star")[i % 2], size=len(graph) + 0.5, edges=graph.size() / 2
        )
    return graphs


def people_tables(edges=None, nodes=None):
    """The same, for `data=`."""
    defaults = people()
    return {
        "source": defaults[0] if edges is None else edges,
        "nodes": defaults[1] if nodes is None else nodes,
    }


def noise(labels, width=8, **fields):
    """A random graph with random features, on which nothing can be learned."""
    generator, count = torch.Generator().manual_seed(0), len(labels)
    pairs = torch.randint(count, (2, 3 * count), generator=generator)
    return Data(torch.rand(count, width, generator=generator), pairs, y=labels, **fields)


def contents(folder):
    """The bytes of each file in a folder, at any depth."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def before_each_step(action):
    step = Adam.step

    def acting(self, rate):
        action()
        step(self, rate)

    return mock.patch.object(Adam, "step", acting)


def at_step(number, action):
    """Calls `action` once, before that step of any optimiser."""
    steps = itertools.count(1)
    return before_each_step(lambda: action() if next(steps) == number else None)


def interrupt(step, fit, *arguments, **options):
    """Starts `fit`, and presses Ctrl-C before that step."""

    def press():
        raise KeyboardInterrupt

    with at_step(step, press), pytest.raises(KeyboardInterrupt):
        fit(*arguments, **options)


def long_job(tmp_path, name, **options):
    """In sampled batches, with a checkpoint after each epoch."""
    train = {
        "epochs": 6,
        "batch_size": 35,
        "neighbors": [3, 3],
        "checkpoint_seconds": 0,
        "device": "cpu",
        "schedule": "cosine",
    }
    return job(
        tmp_path / name,
        **{"data": people_files(tmp_path), "runs": 2, "model": {"norm": "batch"}, "train": train}
        | options,
    )
