"""`tune` survives what a long search meets."""

import errno
import os

import networkx as nx
import pandas as pd
import pytest

from pyg_gcn import InputError, train, tune
from pyg_gcn.training.fit import memory
from tests.pipeline import interrupt, job, people_files


@pytest.fixture
def config(tmp_path):
    return job(tmp_path / "run", data=people_files(tmp_path), train={"epochs": 3})


def ring(count):
    graph = nx.cycle_graph(count)
    nx.set_node_attributes(graph, {node: 2 * node // count for node in graph}, "y")
    return graph


@pytest.mark.parametrize("torn", [b"", b'{"op_code": 4, "wor'])
def test_it_resumes_as_if_unbroken(config, tmp_path, torn):
    whole = tune(config, [f"out={tmp_path / 'whole'}"], trials=4)
    interrupt(8, tune, config, trials=4)
    (journal,) = (tmp_path / "run/.unfinished").glob("*.jsonl")
    journal.write_bytes(journal.read_bytes() + torn)
    interrupt(2 * 3 + 1, tune, config, trials=4, resume=True)  # The other two trials are done.
    assert len(journal.read_bytes().splitlines()) == 4
    resumed = tune(config, trials=4, resume=True)
    assert (resumed.path / "trials.csv").read_text() == (whole.path / "trials.csv").read_text()
    assert resumed.config.model.hidden == 16


def test_a_full_disk_gives_a_message_and_loses_no_trial(config, monkeypatch, caplog):
    sync, calls = os.fsync, []

    def sync_until_full(descriptor):
        calls.append(sync(descriptor))
        if len(calls) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(os, "fsync", sync_until_full)
        tune(config, trials=4)
    caplog.set_level("INFO")
    caplog.clear()
    run = tune(config, trials=4, resume=True)
    printed = [line[:7] for line in caplog.messages if line.startswith("trial")]
    assert printed == ["trial 2", "trial 3"]
    assert pd.read_csv(run.path / "trials.csv")["trial"].tolist() == [0, 1, 2, 3]


def test_identity_features_on_a_large_graph(tmp_path):
    config = job(tmp_path, data={"target": "y"}, model=None, train={"epochs": 1})
    run = tune(config, ["model.known_labels=false"], data=ring(4000), trials=1)
    assert run.config.train.weight_decay == pytest.approx(5e-5 / 2)


@pytest.fixture
def tight_job(tmp_path, monkeypatch):
    """Its first recipe fits in memory, and the wider and deeper ones do not."""
    monkeypatch.setattr(memory, "available", lambda device: 3_000_000)
    data = {"target": "y", "features": "structural"}
    return job(tmp_path, data=data, model=None, train={"epochs": 2, "device": "cpu"})


def test_a_trial_that_does_not_fit_is_skipped(tight_job):
    run = tune(tight_job, data=ring(1500), trials=4)
    states = pd.read_csv(run.path / "trials.csv")["state"].tolist()
    assert (states[0], states[-1]) == ("complete", "too large")


def test_the_default_search_skips_it_too(tight_job, caplog):
    caplog.set_level("INFO")
    assert train(tight_job, data=ring(1500)).config.model.layers == 2
    assert "recipe deep is skipped" in caplog.text


def test_it_is_the_weak_trials_that_are_pruned(config):
    run = tune(config, ["data.target=salary", "train.epochs=31"], trials=8)
    scores = pd.read_csv(run.path / "trials.csv").groupby("state")["validation"]
    assert scores.max()["pruned"] < scores.median()["complete"]
