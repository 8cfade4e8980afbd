"""Work that must not grow faster than the job, counted and never timed."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

from pyg_gcn import InputError, from_networkx, train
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
    monkeypatch.delattr(torch, "addmm")  # It must not start scoring.
    with pytest.raises(InputError, match="at most 1,000"):
        run.predict(top=100_000)


def test_adamic_adar_never_walks_a_hub(tmp_path, monkeypatch):
    leaves, sliced, take = 4000, [], sp.csr_array.__getitem__

    def counted(matrix, index):
        rows = take(matrix, index)
        sliced.append(rows.nnz)
        return rows

    monkeypatch.setattr(sp.csr_array, "__getitem__", counted)
    data = {"features": "structural"}
    config = job(tmp_path, task="link", data=data, baselines=True, train={"epochs": 1})
    assert train(config, data=nx.star_graph(leaves)).metrics["baselines"]["Adamic-Adar"]
    assert 0 < sum(sliced) < 3 * leaves


def test_many_classes_list_the_likeliest_few(tmp_path):
    config = job(tmp_path, data={"target_type": "class"}, train={"epochs": 20})
    run = train(config, data=noise(torch.arange(900) % 300))
    table = pd.read_csv(run.path / "predictions.csv")
    assert table.shape == (900, 5 + 2 * 4)
    expected = run.module()(run.to_data()).detach().topk(5).values
    np.testing.assert_allclose(table.filter(like="confidence"), expected, rtol=1e-4)
    assert (table.filter(like="prediction").nunique(axis=1) == 5).all()
