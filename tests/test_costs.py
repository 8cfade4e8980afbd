"""Work that must not grow faster than the job, counted and never timed."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

from pyg_gcn import InputError, from_networkx, train
from pyg_gcn.ops.paths import PathCounter
from tests.pipeline import job, noise, people_files


def test_each_column_is_parsed_once(tmp_path, monkeypatch):
    parsed, to_datetime = [], pd.to_datetime
    data = people_files(tmp_path)
    monkeypatch.setattr(pd, "to_datetime", lambda *a, **k: parsed.append(1) or to_datetime(*a, **k))
    train(job(tmp_path / "run", data=data, model=None, runs=2, baselines=True, train={"epochs": 1}))
    assert len(parsed) == 1


def test_greedy_modularity_refuses_a_large_graph(monkeypatch):
    monkeypatch.delattr(nx.community, "greedy_modularity_communities")
    with pytest.raises(InputError, match=r"at most 20,000 edges.*Use louvain"):
        from_networkx(nx.cycle_graph(50_000), communities="greedy_modularity")


def test_too_many_top_links_are_refused(tmp_path, monkeypatch):
    nodes = np.arange(50_000)
    ring = pd.DataFrame({"source": nodes, "target": np.roll(nodes, 1)})
    config = job(tmp_path, task="link", data={"features": "structural"}, train={"epochs": 1})
    run = train(config, data=ring)
    monkeypatch.delattr("pyg_gcn.training.links.top.scorer_of")  # It must not start scoring.
    with pytest.raises(InputError, match="at most 1,000"):
        run.predict(top=100_000)


def test_paths_are_counted_from_a_hub_and_never_through_it(monkeypatch):
    star = nx.to_scipy_sparse_array(nx.star_graph(4000))
    counter, asked = PathCounter(sp.csr_array(star)), []
    grouped, leaves = counter.grouped, np.arange(1, 4001)
    monkeypatch.setattr(counter, "grouped", lambda *ends: asked.extend(ends[0]) or grouped(*ends))
    assert counter(leaves, np.zeros_like(leaves)).has_edge.all()
    assert set(asked) == {0}
    assert counter.share[0] == 0


def test_many_classes_list_the_likeliest_few(tmp_path):
    config = job(tmp_path, data={"target_type": "class"}, train={"epochs": 20})
    run = train(config, data=noise(torch.arange(900) % 300))
    table = pd.read_csv(run.path / "predictions.csv")
    assert table.shape == (900, 5 + 2 * 4)
    expected = run.module()(run.to_data()).detach().topk(5).values
    np.testing.assert_allclose(table.filter(like="confidence"), expected, rtol=1e-4)
    assert (table.filter(like="prediction").nunique(axis=1) == 5).all()
