"""Known labels as an input."""

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal
from torch.testing import assert_close

from pyg_gcn import InputError, load, train
from tests.pipeline import job, people

OTHER = {"red": "green", "green": "blue", "blue": "red"}


def tables(seed=0):
    edges, nodes = people(240, seed)
    return {"source": edges, "nodes": nodes}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = job(tmp_path_factory.mktemp("run"), data={"target": "team"}, model=None)
    return load(train(config, ["split.column=part"], data=tables()).path)


def chances(run, data):
    return run.predict(data).filter(like="p_")


def another_graph(share):
    """With the same ids and other teams, of which this share is labelled."""
    data = tables(seed=1)
    truth = data["nodes"].set_index("id").team.map(OTHER)
    is_given = np.random.default_rng(0).random(len(truth)) < share
    data["nodes"] = truth.where(is_given).reset_index()
    return data, truth[~is_given]


def test_without_features_it_serves_another_graph_and_more_labels_help(run):
    def accuracy(share):
        data, truth = another_graph(share)
        return (run.predict(data).prediction[truth.index] == truth).mean()

    assert accuracy(0.02) + 0.1 < accuracy(0.4) > 0.85


def test_a_node_never_sees_its_own_label(run):
    data, _ = another_graph(0.5)
    before = chances(run, data)
    for row in data["nodes"].dropna().index[:4]:
        nodes = data["nodes"].copy()
        nodes.loc[row, "team"] = OTHER[nodes.team[row]]
        change = (chances(run, data | {"nodes": nodes}) - before).abs().sum(axis=1)
        assert change[nodes.id[row]] == 0 < change.max()


def test_held_out_labels_are_never_shown(run):
    data = tables()
    nodes = data["nodes"]
    changed = nodes.assign(team=nodes.team.where(nodes.part == "train", "red"))
    for table in (changed, changed.drop(columns="part")):
        assert_frame_equal(chances(run, data | {"nodes": table}), chances(run, data))
    saved = pd.read_csv(run.path / "predictions.csv", index_col="id").filter(like="p_")
    np.testing.assert_allclose(chances(run, data), saved, atol=1e-5)
    assert run.evaluate(data)["test"]["roc_auc"] == pytest.approx(run.metrics["test"]["roc_auc"])


@pytest.mark.parametrize("step", [1000, 4])
def test_nor_are_they_with_next_months_edges(run, step):
    nodes = tables()["nodes"]
    nodes.loc[::step, "team"] = nodes.team.map(OTHER)
    changed = nodes.assign(team=nodes.team.where(nodes.part == "train", "red"))
    first, second = (tables(seed=1) | {"nodes": t.drop(columns="part")} for t in (nodes, changed))
    assert_frame_equal(chances(run, first), chances(run, second))


def test_a_class_that_the_model_lacks_erases_no_label(run, caplog):
    data = tables()
    renamed = data | {"nodes": data["nodes"].replace({"red": "crimson"})}
    assert_frame_equal(chances(run, renamed), chances(run, data))
    assert "classes that the model lacks" in caplog.text


def test_nor_are_those_that_another_graph_holds_out(run):
    data = tables(seed=1)
    nodes = data["nodes"] = data["nodes"].replace({"team": OTHER})
    changed = nodes.assign(team=nodes.team.where(nodes.part == "train", "red"))
    assert_frame_equal(chances(run, data | {"nodes": changed}), chances(run, data))


def test_nor_are_those_of_new_nodes_that_are_scored(run):
    """A ring of newcomers has no other evidence than its own labels."""
    data, names = tables(), [f"new{i}" for i in range(30)]
    ring = pd.DataFrame({"source": names * 2, "target": [*np.roll(names, 1), *np.roll(names, 7)]})
    data["source"], known = pd.concat([data["source"], ring]), data["nodes"]
    hits = 0
    for team in OTHER:
        nodes = pd.concat([known[known.part == "train"], pd.DataFrame({"id": names, "team": team})])
        hits += run.evaluate(data | {"nodes": nodes})["test"]["accuracy"]
        assert (run.predict(data | {"nodes": nodes}).prediction[names] == team).all()
    assert hits == pytest.approx(1)


def test_a_grown_graph_needs_no_labels_and_an_unrelated_one_does(run):
    edges = tables()["source"]
    found = chances(run, edges)
    assert_frame_equal(found, chances(run, tables()).loc[found.index], atol=1e-5)
    with pytest.raises(InputError, match="Label some of its nodes"):
        run.predict(tables(seed=1)["source"])


def test_the_module_and_a_few_nodes_give_the_same_numbers(run):
    data, _ = another_graph(0.5)
    expected, encoded = chances(run, data), run.to_data(data)
    assert_close(run.module()(encoded.x, encoded.edge_index), torch.tensor(expected.to_numpy()))
    few = run.predict(data, nodes=["p7", "p100"]).filter(like="p_")
    assert_frame_equal(few, expected.loc[["p7", "p100"]], atol=1e-5)


def test_explain_points_to_the_labelled_neighbour(run):
    data = tables()
    trained = data["nodes"][data["nodes"].part == "train"].groupby("team").id
    red, blue = trained.get_group("red")[:3].tolist(), trained.get_group("blue").iloc[0]
    own = pd.DataFrame({"source": "new", "target": [*red, blue]})
    grown = pd.concat([data["source"], own])
    found = run.explain("new", grown)
    assert found.prediction == "red"
    assert found.confidence == pytest.approx(run.predict(grown).confidence["new"], abs=1e-5)
    assert found.features.feature[0] == "known labels: red"
    edges = found.edges[found.edges.source == "new"].set_index("target").importance
    assert edges[blue] < 0 < edges[red].sum()


@pytest.mark.parametrize(("feature", "are_read"), [("remote", True), ("salary", False)])
def test_beside_features_they_are_read_only_where_they_help(tmp_path, caplog, feature, are_read):
    config = job(tmp_path, data={"target": "team", "features": feature}, model=None)
    run = train(config, data=tables())
    assert run.config.model.known_labels == are_read
    unlabelled = tables(seed=1)
    run.predict(unlabelled | {"nodes": unlabelled["nodes"].drop(columns="team")})
    assert ("goes by the features alone" in caplog.text) == are_read


def test_numbers_with_gaps_in_batches(tmp_path, device):
    data = tables()
    data["nodes"].loc[::3, "age"] = np.nan
    options = {"neighbors": [3, 3], "batch_size": 40, "device": str(device)}
    config = job(tmp_path, data={"target": ["salary", "age"], "features": "remote"}, train=options)
    without = train(config, data=data).metrics["test"]["r2"]
    run = train(config, ["model.known_labels=true"], data=data, force=True)
    assert run.metrics["test"]["r2"] > without + 0.3
