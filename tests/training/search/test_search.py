"""The default search and `tune` keep what is best on validation."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from torch.testing import assert_close

from pyg_gcn import train, tune
from pyg_gcn.training.search import default
from pyg_gcn.training.tasks.node import NodeTask
from tests.pipeline import before_each_step, job, noise, people, people_files

SEARCH = {"data": {"target": "y"}, "train": {"epochs": 40}, "pictures": False, "baselines": False}


def labelled(graph, label):
    nx.set_node_attributes(graph, {node: label(node) for node in graph}, "y")
    return graph


def communities():
    """Every node has the same degree, so only its identity says where it belongs."""
    graph = nx.disjoint_union_all(nx.random_regular_graph(8, 50, seed) for seed in range(3))
    return labelled(graph, lambda node: node // 50)


def roles():
    """Many separate stars, whose leaves differ only in the size of their star."""
    graph = nx.disjoint_union_all(nx.star_graph(1 + i % 2) for i in range(90))
    return labelled(graph, lambda node: len(nx.node_connected_component(graph, node)))


@pytest.mark.parametrize(("graph", "needed"), [(communities, "identity"), (roles, "structural")])
def test_the_search_keeps_the_best_recipe(tmp_path, caplog, graph, needed):
    caplog.set_level("INFO")
    run = train(SEARCH | {"out": str(tmp_path)}, ["model.known_labels=false"], data=graph())
    chosen, trials = re.search(
        r"recipe: (\w+), the best on validation \((.*)\)", caplog.text
    ).groups()
    scores = {name: float(score) for name, score in map(str.split, trials.split(", "))}
    assert scores[chosen] == max(scores.values()) > min(scores.values()) + 0.05
    assert needed in run.config.data.features
    assert run.metrics["test"]["accuracy"] > 0.95


@pytest.mark.parametrize(("count", "layers"), [(120, 2), (6000, 10)])
def test_a_small_lead_counts_only_with_many_validation_rows(tmp_path, monkeypatch, count, layers):
    scores = {"plain": 0.8, "residual": 0.6, "deep": 0.83}
    monkeypatch.setattr(
        default, "_trial_scores", lambda *given: {n: scores[n] for n in scores if n in given[-1]}
    )
    config = job(tmp_path, model=None, train={"epochs": 1})
    run = train(config, data=noise(torch.arange(count) % 2))
    assert run.config.model.layers == layers
    assert not any(partner.model.norm == "layer" for partner in run.config.averaged_with)


def test_training_goes_on_from_the_best_trial_as_if_unbroken(tmp_path, monkeypatch):
    monkeypatch.setattr(NodeTask, "trial_epochs", 4)
    options = {"epochs": 7, "device": "cpu"}
    config = job(tmp_path / "run", data=people_files(tmp_path), model=None, train=options)
    steps, rows = [], []
    with before_each_step(lambda: steps.append(1)):
        run = train(config, on_epoch=rows.append)
        taken = len(steps)
        monkeypatch.setattr(default, "_keep_if_best", lambda *_: None)
        unbroken = train(config, [f"out={tmp_path / 'unbroken'}"])
    assert len(steps) - taken == taken + 4
    assert [row["epoch"] for row in rows] == list(range(1, 8))
    assert run.predict().equals(unbroken.predict())


def test_the_default_model_is_an_average_that_its_config_repeats(tmp_path):
    config = job(tmp_path / "run", data=people_files(tmp_path), model=None, train={"epochs": 5})
    run = train(config)
    module, data = run.module(), run.to_data()
    members = list(module.members)
    together, alone = module(data), []
    for member in members:
        module.members = torch.nn.ModuleList([member])
        alone.append(module(data))
    assert len({one.sum(0)[0].item() for one in alone}) == 3
    assert_close(together, torch.stack(alone).log().mean(0).softmax(1))
    assert_close(together, torch.tensor(run.predict().filter(like="p_").to_numpy()))

    again = train(run.path / "config.yaml", [f"out={tmp_path / 'again'}"])
    pd.testing.assert_frame_equal(again.predict(), run.predict(), atol=1e-4)
    edited = train(run.path / "config.yaml", [f"out={tmp_path / 'edited'}", "model.hidden=8"])
    given = train(config, [f"out={tmp_path / 'given'}", "model.hidden=8"])
    assert len(edited.module().members) == len(given.module().members) == 1


@pytest.mark.parametrize("target", ["team", "salary"])
def test_tune_keeps_the_best_trial(tmp_path, target):
    data = people_files(tmp_path) | {"target": target}
    run = tune(job(tmp_path / "run", data=data, train={"epochs": 8}), trials=6)
    trials = pd.read_csv(run.path / "trials.csv")
    assert trials["validation"].nunique() > 3
    best = trials.loc[trials["validation"].idxmax()]
    assert np.isclose(best["train.lr"], run.config.train.lr)
    assert (best["model.layers"], best["model.dropout"]) == (
        run.config.model.layers,
        run.config.model.dropout,
    )


def test_an_edit_to_a_saved_config_reaches_every_run(tmp_path):
    data = people_files(tmp_path, nodes=people()[1].assign(hint=lambda t: t.salary))
    data["features"] = ["remote", "hint"]
    config = job(tmp_path / "first", data=data, runs=3, model=None, train={"epochs": 4})
    path = tune(config, trials=3).path / "config.yaml"
    saved = yaml.safe_load(path.read_text())
    assert saved["later_runs"]
    saved["data"]["features"].remove("hint")
    path.write_text(yaml.safe_dump(saved))
    people_files(tmp_path)  # Without the column, so that a run that still used it would fail.
    second = train(path, [f"out={tmp_path / 'second'}"])
    assert (len(second.metrics["runs"]), second.config.later_runs) == (3, [])


def test_each_split_gets_a_search_of_its_own(tmp_path, caplog):
    caplog.set_level("INFO")
    config = job(tmp_path / "run", data=people_files(tmp_path), model=None, train={"epochs": 1})
    train(config, ["runs=2"])
    assert caplog.text.count("recipe: ") == 2
    train(config, ["runs=2", "split.column=part"], force=True)
    assert caplog.text.count("recipe: ") == 3
