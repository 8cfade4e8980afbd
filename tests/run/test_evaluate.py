"""`evaluate` scores no row that the model learned from, unless it is asked to."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from pyg_gcn import InputError, load, train
from tests.pipeline import job, noise, people, people_files, people_tables


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    return train(job(folder / "run", data=people_files(folder)))


def test_new_edges_do_not_make_training_rows_new(run):
    rewired = people_tables(edges=people(seed=1)[0])
    assert run.evaluate(rewired)["data"] == {"scored": 24, "left_out": 96}


def test_all_rows_scores_them_too_and_says_so(run, command):
    assert run.evaluate()["all_rows"] is False
    found, table = json.loads(command("evaluate", run.path, "--all")), run.predict()
    assert found["all_rows"] is True
    assert found["data"] == {"scored": 120, "left_out": 0, "learned_from": 96}
    assert found["test"]["accuracy"] == (table["prediction"] == table["target"]).mean()


def test_with_nothing_left_to_score_it_names_the_option(run):
    nodes = people()[1].set_index("id")
    nodes.loc[run.predict().query("split == 'test'").index, "team"] = None
    with pytest.raises(InputError, match="--all"):
        run.evaluate(people_tables(nodes=nodes))


@pytest.mark.parametrize("spelling", ["{}.0", "00{}"])
def test_respelled_ids_are_the_same_nodes(tmp_path, spelling):
    def tables(name):
        ids = {f"p{i}": name.format(i) for i in range(120)}
        return people_tables(*(table.replace(ids) for table in people()))

    run = train(job(tmp_path, data={"target": "team", "features": "age"}), data=tables("{}"))
    assert run.evaluate(tables(spelling)) == run.evaluate()


def test_rows_outside_the_split_are_scored_only_in_other_data(tmp_path):
    nodes = people()[1].assign(part=["train", "val", "test", "later"] * 30)
    config = job(tmp_path, data={"target": "team", "features": "age"}, split={"column": "part"})
    run = train(config, data=people_tables(nodes=nodes))
    assert run.evaluate()["data"] == {"scored": 30, "left_out": 60}
    assert run.evaluate(people_tables(nodes=nodes))["data"] == {"scored": 60, "left_out": 60}


def test_an_identity_model_refuses_a_small_unrelated_graph(tmp_path):
    pairs = np.random.default_rng(0).integers(10_000, size=(50_000, 2))
    edges = pd.DataFrame(pairs, columns=["source", "target"])
    nodes = pd.DataFrame({"id": range(10_000), "y": np.arange(10_000) % 2})
    config = job(tmp_path, data={"target": "y"}, train={"epochs": 1})
    run = train(config, data={"source": edges, "nodes": nodes})
    with pytest.raises(InputError, match="knows nodes by their ids"):
        run.predict(nx.karate_club_graph())
    assert len(run.predict(edges[:40])) > 40


def test_a_link_model_is_scored_only_on_edges_that_it_never_learned(tmp_path):
    graph = nx.connected_caveman_graph(12, 8)
    run = train(job(tmp_path, task="link", data={"features": "structural"}), data=graph)
    tested = pd.read_csv(tmp_path / "predictions.csv").query("split == 'test' and is_edge")
    graph.remove_edges_from(tested[["source", "target"]].to_numpy().tolist())
    with pytest.raises(InputError, match="--all"):
        run.evaluate(graph)
    counts = run.evaluate(graph, all_rows=True)["data"]
    assert 2 * counts["learned_from"] == counts["scored"] > 0
    graph.add_edges_from([(0, 50), (1, 60), (2, 70)])
    assert run.evaluate(graph)["data"]["scored"] == 6


def test_a_reordered_or_cut_data_is_known_by_its_features(tmp_path):
    data = noise(torch.arange(200) % 3)
    run = train(job(tmp_path, train={"epochs": 1}), data=data)
    kept = torch.randperm(200)[:150]
    found = load(tmp_path).predict(data.subgraph(kept))["split"]
    assert found.tolist() == run.predict()["split"].iloc[kept].tolist()


@pytest.mark.parametrize("has_features", [True, False])
def test_a_list_of_data_is_known_in_any_order(tmp_path, has_features):
    graphs = [noise(torch.arange(size) % 3) for size in range(20, 40)]
    for graph in graphs:
        graph.num_nodes, graph.x = (
            len(graph.y),
            torch.rand(len(graph.y), 3) if has_features else None,
        )
    run = train(job(tmp_path, train={"epochs": 1}), data=graphs[:10])
    backwards, own = run.evaluate(graphs[9::-1]), run.evaluate()
    assert backwards["data"] == own["data"]
    assert backwards["test"]["roc_auc"] == pytest.approx(own["test"]["roc_auc"], abs=1e-3)
    assert run.evaluate(graphs[10:])["data"]["left_out"] == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [("data.target=city", "none of the model's classes"), ("data.features=salary", "train again")],
)
def test_overrides_that_would_mean_nothing_are_refused(run, change, message):
    with pytest.raises(InputError, match=message):
        run.evaluate(overrides=[change])
