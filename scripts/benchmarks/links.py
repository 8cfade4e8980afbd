"""Link prediction and recommendation with defaults, beside the baselines and PyG's LightGCN."""

import json
import os
import subprocess
import sys
import time
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import psutil

from benchmarks.arena import SCRIPTS, TUNED_ALLOCATOR, Settings, header, row
from pyg_gcn import train

ONE_SIDE = {
    "email": "email_eu_core/email-Eu-core.txt",
    "USA airports": "airports/usa-airports.edgelist",
    "Cora's citations": "cora_linqs/cora.cites",
}
_PEER_TIME = 10  # In multiples of ours.


def _metrics(settings: Settings, keys: dict[str, Any], data: Any = None) -> dict[str, Any]:
    config = {"task": "link", "out": str(settings.folder / "run"), "pictures": False}
    return train(config | keys, data=data, force=True).metrics


def _cells(metrics: dict[str, Any], name: str) -> list[str]:
    own = f"{metrics['test'][name]:.4f} ± {metrics['std']['test'][name]:.4f}"
    return [own, *(f"{scores[name]:.4f}" for scores in metrics["baselines"].values())]


def accuracy(settings: Settings) -> None:
    header("One side, 3 runs (ROC AUC)", "Graph", "Defaults", "Path counts")
    sources = {name: {"source": str(settings.data / path)} for name, path in ONE_SIDE.items()}
    sources["Cora, with its words"] = {"source": "planetoid/Cora", "root": str(settings.data)}
    for name, data in sources.items():
        row(name, *_cells(_metrics(settings, {"data": data, "runs": 3}), "roc_auc"))
    noise = nx.gnm_random_graph(2000, 20_000, seed=0)
    row("random", *_cells(_metrics(settings, {"runs": 3}, noise), "roc_auc"))

    header("Two sides, 3 runs", "Graph", "Score", "Defaults", "Popularity", "Item kNN")
    data = {"source": str(settings.data / "lastfm_artists/listens.csv")}
    keys = {"data": data | {"between": ["user", "artist"]}, "split": {"column": "split"}}
    row("Last.fm", "recall@20", *_cells(_metrics(settings, keys | {"runs": 3}), "recall@20"))
    pairs = np.random.default_rng(0).integers([2000, 1000], size=(20_000, 2))
    table = pd.DataFrame(pairs + np.array([0, 2000]), columns=["source", "target"])
    row("random", "ROC AUC", *_cells(_metrics(settings, {"runs": 3}, table), "roc_auc"))


def _seconds_and_peak(*arguments: str) -> tuple[float, float]:
    """Of a whole command. The peak is in MB."""
    start = time.perf_counter()
    process = psutil.Popen([sys.executable, "-m", "pyg_gcn", *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"pyg-gcn {' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def gowalla(settings: Settings) -> None:
    source, out = settings.data / "gowalla/checkins.csv.gz", settings.folder / "gowalla"
    keys = f"data.source={source}", "data.between=[user,place]", "split.column=split", f"out={out}"
    header("Gowalla", "Method", "recall@20", "ndcg@20", "Seconds", "Peak memory (MB)")
    seconds, peak = _seconds_and_peak("train", "task=link", *keys)
    metrics = json.loads((out / "metrics.json").read_text())

    def scores(found: dict[str, float]) -> list[str]:
        return [f"{found[name]:.4f}" for name in ("recall@20", "ndcg@20")]

    row("defaults: the whole `train` command", *scores(metrics["test"]), seconds, peak)
    listed = _seconds_and_peak("predict", str(out), "--top", "20", "--output", f"{out}.parquet")
    row("`predict --top 20` for every user", "", "", *listed)
    for name, found in metrics["baselines"].items():
        row(name, *scores(found), "", "")

    table, arrays = pd.read_csv(source), settings.folder / "gowalla.npz"
    np.savez(arrays, **{name: own[["user", "place"]].T for name, own in table.groupby("split")})
    python = settings.pythons.get("torch-sparse", sys.executable)
    stops = [str(seconds * multiple) for multiple in (1, 3, _PEER_TIME)]
    command = [python, str(SCRIPTS / "benchmarks/plain_lightgcn.py"), str(arrays), *stops]
    printed = subprocess.check_output(command, env=os.environ | TUNED_ALLOCATOR, text=True)
    for found in map(json.loads, printed.splitlines()):
        name = f"PyG's `LightGCN`, after {found['epochs']:.0f} epochs"
        row(name, *scores(found), found["seconds"], found["peak"])
