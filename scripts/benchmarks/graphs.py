"""The benchmark's graphs: undirected, without repeats or loops, stored in both directions."""

import contextlib
import functools
import io
import shutil
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from torch_geometric.datasets import Planetoid, TUDataset

from benchmarks.arena import Settings

Edges = NDArray[np.int64]


def symmetric(pairs: Edges) -> Edges:
    nodes = pairs.max() + 1
    source, target = pairs[:, pairs[0] != pairs[1]]
    keys = np.unique(np.concatenate([source * nodes + target, target * nodes + source]))
    return np.stack(np.divmod(keys, nodes))


def random_pairs(nodes: int, pairs: int, skew: float = 1, seed: int = 0) -> Edges:
    """With ``skew`` above 1 the degrees follow a power law, and hubs have the lowest numbers."""
    return (np.random.default_rng(seed).random((2, pairs)) ** skew * nodes).astype(np.int64)


def shuffled(pairs: Edges) -> Edges:
    return np.random.default_rng(0).permutation(pairs.max() + 1)[pairs]


def pyg_dataset(settings: Settings, family: str, name: str) -> Any:
    """PyG writes beside the raw files, so it gets a copy."""
    root = settings.folder / family
    if not (root / name).exists():
        (root / name / "raw").mkdir(parents=True)
        for path in (settings.data / family / name / "raw").iterdir():
            shutil.copyfile(path, root / name / "raw" / path.name)
    with contextlib.redirect_stderr(io.StringIO()):  # It announces its processing.
        return {"planetoid": Planetoid, "tu": TUDataset}[family](str(root), name)


def edges_of(settings: Settings, name: str) -> Edges:
    def table(path: str, **options: Any) -> Edges:
        return pd.read_csv(settings.data / path, **options).to_numpy().T

    makers = {
        "karate": lambda: np.array(nx.karate_club_graph().edges).T,
        "Cora": lambda: pyg_dataset(settings, "planetoid", "Cora")[0].edge_index.numpy(),
        "Facebook": lambda: table("facebook/facebook_edges.csv"),
        "Slashdot": lambda: table(
            "slashdot/soc-Slashdot0902.txt.gz", sep="\t", comment="#", header=None
        ),
        "minesweeper": lambda: np.load(settings.data / "heterophilous/minesweeper.npz")["edges"].T,
        "20k nodes": functools.partial(random_pairs, 20_000, 150_000),
        "low degree": functools.partial(random_pairs, 200_000, 300_000),
        "degree 100": functools.partial(random_pairs, 10_000, 500_000),
        "degree 500": functools.partial(random_pairs, 4300, 1_150_000),
        "sorted power law": functools.partial(random_pairs, 100_000, 500_000, 3),
        "1M nodes": lambda: shuffled(random_pairs(10**6, 10**7, 2)),
        "arxiv size": lambda: shuffled(random_pairs(169_343, 1_160_000, 2)),
    }
    return symmetric(makers[name]().astype(np.int64))


def store(settings: Settings, name: str, edges: Edges, nodes: int = 0, **arrays: Any) -> str:
    path: Path = settings.folder / f"{name}.npz"
    np.savez(path, edges=np.ascontiguousarray(edges), nodes=nodes or edges.max() + 1, **arrays)
    return str(path)
