"""The defaults beside a plain two-layer PyG model, on the same splits and seeds."""

import os
import time

import numpy as np
import torch
import torch.nn.functional as F

import pyg_gcn
from benchmarks.arena import Settings, header, row
from benchmarks.contenders import pyg_tuned
from benchmarks.prepared import encoded_splits
from pyg_gcn.config.load import load_config
from pyg_gcn.config.schema import Config
from pyg_gcn.data.split.split import Split
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.score.results import scores_of

RUNS = 3
SETS = {
    "Cora": {"source": "planetoid/Cora"},
    "CiteSeer": {"source": "planetoid/CiteSeer"},
    "Facebook": {
        "source": "facebook/facebook_edges.csv",
        "nodes": "facebook/facebook_target.csv",
        "target": "page_type",
        "features": "facebook/facebook.json",
    },
    "email": {
        "source": "email_eu_core/email-Eu-core.txt",
        "nodes": "email_eu_core/email-Eu-core-department-labels.txt",
        "target": "1",
    },
    "USA airports": {
        "source": "airports/usa-airports.edgelist",
        "nodes": "airports/labels-usa-airports.txt",
        "target": "label",
    },
    "chameleon": {"source": "heterophilous/chameleon_filtered.npz"},
    "squirrel": {"source": "heterophilous/squirrel_filtered.npz"},
    "minesweeper": {"source": "heterophilous/minesweeper.npz"},
}


def _headline(encoded: Encoded) -> str:
    objective = encoded.objective
    return objective.headline(objective.criterion("auto", encoded.train.y)).name


def _plain_score(split: Split, encoded: Encoded, config: Config, seed: int, is_kipf: bool) -> float:
    """The test score at the best of 200 validation epochs."""
    from torch_geometric.nn import GCNConv

    torch.manual_seed(seed)
    features, objective = encoded.graph(config).features, encoded.objective
    rows, hidden = features.rows(), 16 if is_kipf else 64
    if features.is_sparse:
        x = torch.from_numpy(rows.toarray()).to_sparse_csr()
    else:
        x = torch.from_numpy(rows)
    edge_index = torch.from_numpy(encoded.dataset.edges.both_ways().pairs).long()
    graph, _ = pyg_tuned(edge_index, len(x), torch.float32)
    first = GCNConv(x.size(1), hidden, normalize=False)
    second = GCNConv(hidden, objective.width, normalize=False)
    groups = [
        {"params": first.parameters()},
        {"params": second.parameters(), "weight_decay": 0 if is_kipf else 5e-4},
    ]
    optimizer, y = (
        torch.optim.Adam(groups, 0.01, weight_decay=5e-4),
        torch.from_numpy(encoded.train.y),
    )

    def forward(training: bool) -> torch.Tensor:
        h = x
        if is_kipf and training:
            h = torch.sparse_csr_tensor(
                x.crow_indices(), x.col_indices(), F.dropout(x.values()), x.shape
            )
        return second(F.dropout(first(h, graph).relu(), 0.5, training), graph)

    history = []
    for _ in range(200):
        optimizer.zero_grad()
        F.cross_entropy(forward(True)[split.train], y).backward()
        optimizer.step()
        with torch.no_grad():
            estimates = objective.estimates(forward(False))
        scores = [scores_of(objective, estimates[r], split, r) for r in (split.val, split.test)]
        history.append([part[_headline(encoded)] for part in scores])
    return max(history, key=lambda scores: scores[0])[1]


def defaults(settings: Settings) -> None:
    os.chdir(settings.data)
    header(
        f"Test scores over {RUNS} runs (%)", "Set", "Plain GCN", "Defaults", "Gain", "Seconds a run"
    )
    gains = []
    for name, data in SETS.items():
        config = {"data": data | {"root": "."}, "runs": RUNS, "out": str(settings.folder / name)}
        start = time.perf_counter()
        runs = pyg_gcn.train(config).metrics["runs"]
        seconds = (time.perf_counter() - start) / RUNS
        is_kipf = data["source"].startswith("planetoid")
        scaled = load_config(config, [f"data.scale={'row' if is_kipf else 'none'}"])
        splits = list(encoded_splits(scaled))
        plain = [_plain_score(*split, scaled, i, is_kipf) for i, split in enumerate(splits)]
        ours = [run["test"][_headline(splits[0][1])] for run in runs]
        plain, ours = 100 * np.array(plain), 100 * np.array(ours)
        gains.append(ours.mean() - plain.mean())
        row(
            name,
            *(f"{s.mean():.1f} ± {s.std():.1f}" for s in (plain, ours)),
            f"{gains[-1]:+.1f}",
            round(seconds),
        )
    row("mean", "", "", f"{np.mean(gains):+.1f}", "")
