"""Training a user's own model."""

import functools

import networkx as nx
import numpy as np
import pytest
import torch
import torch_geometric.nn as pyg
from pandas.testing import assert_frame_equal

from pyg_gcn import InputError, load, train
from tests.pipeline import interrupt, job, noise, people_files, shapes


def sage(in_channels, out_channels):
    return pyg.GraphSAGE(in_channels, 16, 2, out_channels)


def test_nodes(tmp_path):
    config = job(tmp_path / "run", data=people_files(tmp_path), model=None, baselines=True)
    run = train(config, model=sage)
    assert run.metrics["test"]["accuracy"] > 0.6 > run.metrics["baselines"]["majority"]["accuracy"]
    assert any(isinstance(layer, pyg.SAGEConv) for layer in run.module().modules())
    table = run.predict()
    assert_frame_equal(load(run.path, model=sage).predict(), table)
    assert_frame_equal(run.predict(nodes=["p5"]), table.loc[["p5"]], atol=1e-6)
    np.testing.assert_allclose(run.module()(run.to_data()).detach(), table.filter(like="p_"), 1e-4)


def test_whole_graphs_and_links(tmp_path):
    config = job(tmp_path / "graph", task="graph", data={"target": "shape"})
    assert train(config, data=shapes(), model=sage).metrics["test"]["accuracy"] == 1
    caves = nx.connected_caveman_graph(12, 8)
    run = train(job(tmp_path / "link", task="link"), data=caves, model=sage)
    assert run.metrics["test"]["roc_auc"] > 0.8


def test_a_model_that_takes_weights_gets_them(tmp_path):
    karate, seen = nx.karate_club_graph(), []

    class Weighted(pyg.GCNConv):
        def forward(self, x, edge_index, edge_weight=None):
            seen.append(dict(zip(map(tuple, edge_index.t().tolist()), edge_weight, strict=True)))
            return super().forward(x, edge_index, edge_weight)

    train(job(tmp_path, data={"source": "karate"}, train={"epochs": 1}), model=Weighted)
    assert seen[0] == {(a, b): weight for a, b, weight in karate.to_directed().edges(data="weight")}


def test_loading_needs_the_same_factory(tmp_path):
    run = train(job(tmp_path, data={"source": "karate"}, train={"epochs": 1}), model=sage)
    assert load(run.path).metrics == run.metrics
    with pytest.raises(InputError, match=r"load\(path, model=factory\)"):
        load(run.path).predict()
    with pytest.raises(InputError, match="does not fit the saved weights"):
        load(run.path, model=pyg.GCNConv).predict()
    state = torch.get_rng_state()
    load(run.path, model=sage).predict()
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("factory", "changes", "message"),
    [
        (sage, ["train.neighbors=[2,2]"], "Remove train.batch_size and train.neighbors"),
        (sage(34, 2), [], "a function that takes in_channels"),
        ("sage", [], "a function that takes in_channels"),
        (torch.nn.Linear, [], "forward to take x and edge_index"),
        (functools.partial(pyg.GATConv, heads=3), [], r"\[34, 2\], found \[34, 6\]"),
    ],
)
def test_mistakes_are_named(tmp_path, factory, changes, message):
    with pytest.raises(InputError, match=message):
        train(job(tmp_path, data={"source": "karate"}), changes, model=factory)


def test_one_module_for_every_fold_carries_no_labels_over(tmp_path):
    shared = pyg.GraphSAGE(64, 32, 2, 2)
    config = job(tmp_path, split={"folds": 5, "val": 0})
    run = train(config, data=noise(torch.arange(200) % 2, width=64), model=lambda *_: shared)
    assert run.metrics["test"]["accuracy"] < 0.6


@pytest.mark.parametrize("options", [{"norm": "graph_norm"}, {"cached": True}])
def test_a_graphs_prediction_ignores_its_batch_mates(tmp_path, options):
    def factory(in_channels, out_channels):
        return pyg.GCN(in_channels, 8, 2, out_channels, **options)

    config = job(tmp_path, task="graph", data={"target": "shape"}, train={"epochs": 3})
    run, graphs = train(config, data=shapes(), model=factory), shapes(4)
    alone = [run.predict([graph])["p_star"].item() for graph in graphs]
    assert run.predict(graphs)["p_star"].tolist() == pytest.approx(alone, abs=1e-5)


def test_another_factory_cannot_resume_and_warns_when_it_serves(tmp_path, caplog):
    relu_layers, tanh_layers = (
        lambda inputs, outputs, act=act: pyg.GraphSAGE(inputs, 16, 2, outputs, act=act)
        for act in ("relu", "tanh")
    )
    config = job(tmp_path, data={"source": "karate"}, train={"checkpoint_seconds": 0})
    interrupt(3, train, config, model=relu_layers)
    for other in (None, tanh_layers):
        with pytest.raises(InputError, match="another model"):
            train(config, model=other, resume=True)
    run = train(config, model=relu_layers, resume=True)
    load(run.path, model=tanh_layers).predict()
    assert "other layers than were trained" in caplog.text


def test_a_factory_with_another_setting_warns_and_names_it(tmp_path, caplog):
    train(job(tmp_path, data={"source": "karate"}, train={"epochs": 1}), model=pyg.GCNConv)
    load(tmp_path, model=pyg.GCNConv).predict()
    assert "other layers" not in caplog.text
    load(tmp_path, model=functools.partial(pyg.GCNConv, add_self_loops=False)).predict()
    assert "add_self_loops=False" in caplog.text


def test_a_setting_that_only_the_repr_shows_warns_too(tmp_path, caplog):
    def pooled(window):
        def factory(in_channels, out_channels):
            layers = [(pyg.GCNConv(in_channels, out_channels), "x, edge_index -> x")]
            pool = torch.nn.AvgPool1d(window, stride=1, padding=window // 2)
            return pyg.Sequential("x, edge_index", [*layers, pool])

        return factory

    train(job(tmp_path, data={"source": "karate"}, train={"epochs": 1}), model=pooled(1))
    load(tmp_path, model=pooled(3)).predict()
    assert "kernel_size=(3,)" in caplog.text


def test_a_module_may_leave_its_input_width_to_its_first_call(tmp_path):
    def lazy(_, out_channels):
        return sage(-1, out_channels)

    run = train(job(tmp_path / "run", data=people_files(tmp_path), model=None), model=lazy)
    assert run.metrics["test"]["accuracy"] > 0.6
