"""Everything else that users wait for: converting, reading, starting and whole commands."""

import json
import os
import statistics
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import torch_geometric.utils
from community import community_louvain

import pyg_gcn
from benchmarks import graphs
from benchmarks.arena import SCRIPTS, Settings, header, row, timed, times
from benchmarks.staged import STAGES
from pyg_gcn.data.communities import find_communities
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.tables.write import write_table

_READ = """
import sys, time, pandas as pd
from pyg_gcn.config.load import load_config
from pyg_gcn.data.read.read import read
from pyg_gcn.data.read.source import Shape
start = time.perf_counter()
if sys.argv[2] == "ours":
    read(load_config({"data": {"source": sys.argv[1]}}), {}, Shape.NODES)
else:
    pd.factorize(pd.concat([column for _, column in pd.read_csv(sys.argv[1]).items()]))
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(time.perf_counter() - start, int(peak) / 1024)
"""
_FIRST_CALL = """
import time; start = time.perf_counter()
import torch_geometric, torch; ready = time.perf_counter()
import pyg_gcn
pyg_gcn.GCNConv(4, 4)(torch.ones(3, 4), torch.tensor([[0, 1], [1, 2]])).sum().backward()
print((time.perf_counter() - ready) / (ready - start))
"""


def python(*arguments: object, check: bool = True) -> str:
    command, environment = (
        [sys.executable, *map(str, arguments)],
        os.environ | {"PYTHONPATH": str(SCRIPTS)},
    )
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=check
    ).stdout


def _edge_table(pairs: np.ndarray) -> pd.DataFrame:
    return "user" + pd.DataFrame(pairs.T, columns=["source", "target"]).astype(
        "int64[pyarrow]"
    ).astype("string[pyarrow]")


def convert(settings: Settings) -> None:
    graph = nx.Graph(graphs.edges_of(settings, "Facebook").T.tolist())
    header("Converting and reading (s)", "Job", "ours", "Peer", "Lead")
    ours, data = timed(lambda: pyg_gcn.from_networkx(graph), 5)
    theirs, expected = timed(lambda: torch_geometric.utils.from_networkx(graph), 3)
    assert data.edge_index.equal(expected.edge_index)
    row("`from_networkx` on Facebook, beside PyG's", ours, theirs, times(theirs / ours))

    ours, labels = timed(
        lambda: find_communities(Edges(data.edge_index.numpy()), data.node_ids, "louvain", 1, 0), 3
    )
    theirs, partition = timed(lambda: community_louvain.best_partition(graph, random_state=0), 3)
    found = [
        community_louvain.modularity(p, graph)
        for p in (dict(zip(data.node_ids, labels, strict=True)), partition)
    ]
    row(
        f"Louvain on it, beside python-louvain (modularity {found[0]:.3f} and {found[1]:.3f})",
        ours,
        theirs,
        times(theirs / ours),
    )

    path = settings.folder / "edges.csv"
    write_table(_edge_table(graphs.random_pairs(10**6, 10**7)), path)
    (ours, peak), (theirs, _) = (
        map(float, python("-c", _READ, path, who).split()) for who in ("ours", "pandas")
    )
    row(
        "a CSV of 10M edges with text ids, beside `read_csv` and `factorize` (our peak: "
        f"{peak:.0f} MB)",
        ours,
        theirs,
        times(theirs / ours),
    )

    random, wide = np.random.default_rng(0), settings.folder / "wide.csv"
    write_table(pd.DataFrame(graphs.random_pairs(1000, 4000).T, columns=["source", "target"]), path)
    table = pd.DataFrame(random.normal(size=(1000, 10_000)).round(4)).add_prefix("f")
    write_table(table.assign(team=random.choice(list("abc"), 1000)).rename_axis("id"), wide)
    job = {"data": {"source": path, "nodes": wide, "target": "team", "features": "all"}}
    ours, theirs = timed(lambda: pyg_gcn.inspect(job), 3)[0], timed(lambda: pd.read_csv(wide), 3)[0]
    name = "`inspect` on 1,000 rows of 10,000 feature columns, beside `read_csv` alone"
    row(name, ours, theirs, times(theirs / ours))


def commands(settings: Settings) -> None:
    header("Whole commands (s)", "Command", "Time")
    for arguments in (["--help"], ["train", "model.hiden=3"]):
        row(
            f"`pyg-gcn {' '.join(arguments)}`",
            timed(lambda a=arguments: python("-m", "pyg_gcn", *a, check=False), 5)[0],
        )
    share = statistics.median(float(python("-c", _FIRST_CALL)) for _ in range(3))
    row("`import pyg_gcn` and a first call, on top of `import torch_geometric`", f"+{share:.0%}")
    run, configs = settings.folder / "karate", SCRIPTS.parent / "configs"
    for arguments in (
        ["inspect", configs / "karate.yaml"],
        ["train", configs / "karate.yaml", f"out={run}"],
        ["predict", run, "--output", run / "new.csv"],
        ["explain", run, "--node", 0],
    ):
        row(
            f"`pyg-gcn {arguments[0]}` on karate",
            timed(lambda a=arguments: python("-m", "pyg_gcn", *a))[0],
        )
    graphs.pyg_dataset(settings, "planetoid", "Cora")
    cora = [configs / "cora.yaml", "runs=10", f"data.root={settings.folder}", f"out={run}-cora"]
    row(
        "`pyg-gcn train configs/cora.yaml runs=10`",
        timed(lambda: python("-m", "pyg_gcn", "train", *cora))[0],
    )
    row(
        "the same ten runs as a plain PyG script",
        timed(lambda: python("-m", "benchmarks.plain_cora", settings.folder / "planetoid"))[0],
    )


def _staged(settings: Settings, *overrides: str) -> dict[str, list[float]]:
    return json.loads(
        python("-m", "benchmarks.staged", f"out={settings.folder / 'staged'}", *overrides)
    )


def stages(settings: Settings) -> None:
    """Planted communities with text ids and Louvain labels, for 20 epochs."""
    header("Stages: seconds (MB above start-up)", "Edges", *STAGES)
    for edges in (1000, 200_000, 2_000_000):
        nodes, random = edges // 10, np.random.default_rng(0)
        source, target = graphs.random_pairs(nodes, edges)
        target = np.where(random.random(edges) < 0.85, target // 10 * 10 + source % 10, target)
        path = settings.folder / "planted.csv"
        write_table(_edge_table(np.stack([source, target])), path)
        found = _staged(
            settings,
            f"data.source={path}",
            "data.communities=louvain",
            "model.hidden=64",
            "train.epochs=20",
        )
        row(f"{edges:,}", *(f"{took:.2f} ({added:.0f})" for took, added, _ in found.values()))


def large(settings: Settings) -> None:
    """The size of ogbn-products: one sampled epoch on 8% of the nodes, then all predictions."""
    nodes, random = 2_400_000, np.random.default_rng(0)
    edges, features = settings.folder / "large.npz", settings.folder / "large.npy"
    np.savez(
        edges,
        edges=graphs.random_pairs(nodes, 60_000_000, 1.5).T,
        node_labels=random.integers(47, size=nodes),
    )
    np.save(features, random.standard_normal((nodes, 100), np.float32))
    job = f"data.source={edges} data.features={features} "
    job += "split.val=0.02 split.test=0.9 baselines=false"
    found = _staged(
        settings, *job.split(), "model.hidden=128", "train.epochs=1", "train.neighbors=[15,10]"
    )
    header("2.4M nodes, 60M edges, 100 features", "Stage", "Seconds", "Peak memory (MB)")
    for stage, (took, _, peak) in found.items():
        if took:
            row(stage, took, peak)
