"""Graphs with types, relations, direction and amounts."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.arena import TUNED_ALLOCATOR, Arena, Settings, header, row, times
from pyg_gcn import train
from pyg_gcn.config.load import load_config

CONFIGS = Path(__file__).parents[2] / "configs"
PEERS = ["RGCNConv", "HeteroConv"]


def _config(settings: Settings, name: str) -> dict[str, Any]:
    """One of the project's own, which expect their files in `data`."""
    path = settings.folder / "configs" / f"{name}.yaml"
    if not path.parent.exists():
        path.parent.mkdir()
        (settings.folder / "data").symlink_to(settings.data)
    path.write_bytes((CONFIGS / path.name).read_bytes())
    return load_config(path).model_dump(exclude_unset=True)


def step(settings: Settings) -> None:
    header("A typed training step (ms)", "Graph", "ours", *PEERS, "Lead", "Lead, tuned allocator")
    names = ["ours", *(f"{peer}, {layout}" for peer in PEERS for layout in ("COO", "CSR"))]
    for name in ("acm", "aifb"):
        found = []
        for allocator in ({}, TUNED_ALLOCATOR):
            with Arena(settings, names, **allocator) as arena:
                results = arena.race("typed_steps.step", config=_config(settings, name))
            ours, *peers = (result["ms"] for result in results.values())
            found.append([ours, min(peers[:2]), min(peers[2:])])
        row(name.upper(), *found[0], *(times(min(peers) / ours) for ours, *peers in found))


def generated(seed: int, count: int = 3000) -> dict[str, pd.DataFrame]:
    """Random edges, and labels that each follow from one thing about a node's own.

    A node whose balance is exactly zero has no label.
    """
    random, rows = np.random.default_rng(seed), 5 * count
    source, target = random.integers(count, size=(2, rows))
    is_gift, amount = random.random(rows) < 0.5, random.normal(0, 100, rows).round(2)
    kind = np.where(is_gift, "gift", "loan")
    edges = pd.DataFrame({"source": source, "target": target, "kind": kind, "amount": amount})
    balances = {
        "direction": np.bincount(target, None, count) - np.bincount(source, None, count),
        "relation": sum(np.bincount(end, 2.0 * is_gift - 1, count) for end in (source, target)),
        "amounts": np.bincount(target, amount, count),
    }
    labels = {name: np.where(b == 0, np.nan, b > 0) for name, b in balances.items()}
    return {"source": edges, "nodes": pd.DataFrame({"id": np.arange(count), **labels})}


def _accuracy(settings: Settings, config: dict[str, Any], data: Any = None) -> str:
    plain = {"out": str(settings.folder / "run"), "pictures": False, "baselines": False}
    scores = train(config | plain, data=data, force=True).metrics
    return f"{100 * scores['test']['accuracy']:.1f} ± {100 * scores['std']['accuracy']:.1f}"


def accuracy(settings: Settings) -> None:
    header("Generated graphs, 3 runs (%)", "The label follows", "With its key", "Without")
    keys = {
        "direction": {"directed": True},
        "relation": {"relation": "kind"},
        "amounts": {"edge_features": "amount"},
    }
    for name, key in keys.items():
        configs = [{"runs": 3, "data": {"target": name, **own}} for own in (key, {})]
        row(name, *(_accuracy(settings, config, generated(seed=1)) for config in configs))
    header("Real graphs, 5 runs (%)", "Config", "Score", "With `model.relations=merged`")
    for name in ("acm", "aifb"):
        config = _config(settings, name) | {"runs": 5}
        merged = config | {"model": {"relations": "merged"}}
        row(name, _accuracy(settings, config), _accuracy(settings, merged))
