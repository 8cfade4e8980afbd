"""The training loop does what the `train` keys say."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from pandas.testing import assert_frame_equal
from safetensors.torch import load_file
from torch.testing import assert_close
from torch_geometric.data import Data

from pyg_gcn import train
from tests.pipeline import before_each_step, job, shapes


def noisy_graph(nodes=80):
    """Directed, with labels that its features hint at, so that training soon overfits."""
    generator = torch.Generator().manual_seed(0)
    pairs = torch.randint(nodes, (2, 4 * nodes), generator=generator).unique(dim=1)
    y = torch.arange(nodes) % 3
    x = torch.rand(nodes, 12, generator=generator) * 0.7 + F.one_hot(y, 12) * 0.3
    part = torch.arange(nodes) // 3 % 4
    masks = {"train_mask": part < 2, "val_mask": part == 2, "test_mask": part == 3}
    return Data(x, pairs[:, pairs[0] != pairs[1]], y=y, **masks)


def layer_weights(run):
    stored = load_file(run.path / "model.safetensors")
    return {
        name[name.index("convs.") :]: weights
        for name, weights in stored.items()
        if "convs." in name
    }


@pytest.mark.parametrize("schedule", ["constant", "cosine"])
@pytest.mark.parametrize("decay_layers", ["all", "first"])
def test_training_follows_a_plain_pyg_loop(tmp_path, schedule, decay_layers):
    data, epochs, lr, decay = noisy_graph(), 8, 0.02, 0.05
    config = job(
        tmp_path, data={"directed": True}, model={"layers": 3, "dropout": 0, "relations": "one_way"}
    )
    untrained = train(config, {"train": {"epochs": 1, "lr": 1e-30}}, data=data)
    plain = pyg.GCN(12, 16, 3, 3)
    plain.load_state_dict(layer_weights(untrained))

    later_decay = decay if decay_layers == "all" else 0
    groups = [
        {"params": plain.convs[0].parameters(), "weight_decay": decay},
        {"params": plain.convs[1:].parameters(), "weight_decay": later_decay},
    ]
    optimizer = torch.optim.Adam(groups)
    for epoch in range(epochs):
        factor = (1 + math.cos(math.pi * epoch / epochs)) / 2 if schedule == "cosine" else 1
        for group in optimizer.param_groups:
            group["lr"] = lr * factor
        optimizer.zero_grad()
        out = plain(data.x, data.edge_index)
        F.cross_entropy(out[data.train_mask], data.y[data.train_mask]).backward()
        optimizer.step()

    options = {"epochs": epochs, "lr": lr, "weight_decay": decay, "select": "last"}
    options |= {"schedule": schedule, "decay_layers": decay_layers}
    run = train(config, {"train": options}, data=data, force=True)
    assert_close(layer_weights(run), dict(plain.state_dict()), atol=2e-4, rtol=0)


def test_the_best_epoch_is_the_one_that_is_saved(tmp_path):
    options = {"epochs": 120, "lr": 0.05, "select": "loss", "weight_decay": 0, "patience": None}
    run = train(job(tmp_path / "long", train=options), data=noisy_graph())
    best = run.metrics["runs"][0]["epoch"]
    assert 1 < best < 100
    options |= {"epochs": best, "select": "last"}
    stopped = train(job(tmp_path / "short", train=options), data=noisy_graph())
    assert_frame_equal(run.predict(), stopped.predict(), check_exact=True)


def test_patience_stops_the_run(tmp_path):
    steps = []
    options = {"epochs": 200, "lr": 0.05, "select": "loss", "patience": 7}
    with before_each_step(lambda: steps.append(1)):
        run = train(job(tmp_path, train=options), data=noisy_graph())
    assert len(steps) == run.metrics["runs"][0]["epoch"] + 7


def test_run_i_uses_the_sets_split_i(tmp_path):
    data, tested = noisy_graph(), np.array([10, 20, 30])
    is_test = np.arange(80) < tested[:, None]
    arrays = {"edges": data.edge_index.t(), "node_features": data.x, "node_labels": data.y}
    np.savez(tmp_path / "set.npz", **arrays, train_masks=~is_test, test_masks=is_test)
    config = job(tmp_path / "run", runs=3, data={"source": str(tmp_path / "set.npz")})
    runs = train(config, ["train.epochs=1"]).metrics["runs"]
    supports = [sum(row["support"] for row in run["test"]["per_class"].values()) for run in runs]
    assert supports == tested.tolist()


def test_on_epoch_gets_the_rows_of_the_history(tmp_path):
    rows, options = [], {"epochs": 25, "select": "loss", "lr": 0.05}
    config = job(tmp_path, runs=2, model=None, train=options)  # With a search, which it is spared.
    run = train(config, data=noisy_graph(), on_epoch=rows.append)
    history = pd.read_csv(run.path / "history.csv")
    assert list(history) == ["run", "epoch", "train_loss", "val_loss", "val_score"]
    assert_frame_equal(pd.DataFrame(rows), history)
    assert history["epoch"].tolist() == [*range(1, 26)] * 2
    best = history.loc[history.groupby("run")["val_loss"].idxmin(), "epoch"]
    assert best.tolist() == [each["epoch"] for each in run.metrics["runs"]]


def test_jobs_with_other_seeds_share_no_run(tmp_path):
    found = []
    for seed in (0, 1):
        config = job(tmp_path / str(seed), seed=seed, runs=3, train={"epochs": 2})
        found += [
            run["test"]["roc_auc"] for run in train(config, data=noisy_graph()).metrics["runs"]
        ]
    assert len(set(found)) == 6


@pytest.mark.parametrize("task", ["node", "graph", "link"])
def test_a_default_type_of_float64_works(tmp_path, task):
    graphs = {"node": noisy_graph(), "graph": shapes(), "link": nx.karate_club_graph()}
    data = {"target": "size"} if task == "graph" else {}
    config = job(tmp_path, task=task, data=data, baselines=True, train={"epochs": 2})
    torch.set_default_dtype(torch.float64)
    try:
        run = train(config, data=graphs[task])
        scores = run.evaluate()["test"]
    finally:
        torch.set_default_dtype(torch.float32)
    assert scores == run.metrics["runs"][0]["test"] == run.evaluate()["test"]
