import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal
from sklearn.metrics import normalized_mutual_info_score

from pyg_gcn import InputError, inspect, load, train, tune
from tests.pipeline import people, people_files, people_tables


def clustered(out, data, overrides=(), **keys):
    config = {"task": "cluster", "pictures": False, "out": str(out)} | keys
    return train(config, overrides, data=data)


def groups(table):
    return {frozenset(members) for members in table.groupby("prediction").groups.values()}


def planted(count, seed, size=30):
    graph = nx.planted_partition_graph(count, size, 0.4, 0.01, seed=seed)
    return graph, set(map(frozenset, graph.graph.pop("partition")))


@pytest.mark.parametrize(("count", "seed"), [(2, 0), (3, 1), (5, 2), (12, 3)])
def test_it_finds_planted_groups_and_their_number(tmp_path, count, seed):
    graph, planted_groups = planted(count, seed)
    run = clustered(tmp_path, graph, seed=seed)
    assert groups(run.predict()) == planted_groups
    expected = nx.community.modularity(graph, planted_groups)
    assert run.metrics["modularity"] == run.metrics["test"]["modularity"] == pytest.approx(expected)
    assert (run.metrics["headline"], run.metrics["best_baseline"]) == ("modularity", "Louvain")


def test_features_tell_apart_what_the_edges_cannot(tmp_path):
    """Two teams that mix almost freely."""
    graph, random = (
        nx.planted_partition_graph(2, 300, 0.009, 0.004, seed=0),
        np.random.default_rng(0),
    )
    for node, own in graph.nodes.items():
        own.update(team=f"t{node // 300}", word=f"w{node // 300 * 5 + random.integers(5)}")
    keys = {"clusters": 2, "baselines": False}
    bare = clustered(tmp_path / "a", graph, ["data.target=team"], **keys)
    run = clustered(tmp_path / "b", graph, ["data.target=team", "data.features=word"], **keys)
    assert run.metrics["test"]["accuracy"] > bare.metrics["test"]["accuracy"] + 0.15


def test_features_that_are_noise_do_not_spoil_it(tmp_path):
    graph, planted_groups = planted(4, 0)
    for own, values in zip(
        graph.nodes.values(), np.random.default_rng(0).normal(size=(120, 3)), strict=True
    ):
        own["noise"] = values
    run = clustered(tmp_path, graph, ["data.features=noise"], clusters=4)
    assert groups(run.predict()) == planted_groups


def test_a_target_only_scores(tmp_path):
    nodes, overrides = people()[1], ["data.features=age", "data.target=team"]
    shuffled = nodes.assign(team=np.random.default_rng(0).permutation(nodes.team))
    first = clustered(tmp_path / "a", people_tables(), overrides)
    second = clustered(tmp_path / "b", people_tables(nodes=shuffled), overrides)
    without = clustered(tmp_path / "c", people_tables(), overrides[:1])
    for run in (first, second):
        table = run.predict()
        assert_frame_equal(table.drop(columns="target"), without.predict())
        expected = normalized_mutual_info_score(table.target, table.prediction)
        assert run.metrics["test"]["nmi"] == pytest.approx(expected)
    assert first.metrics["test"]["nmi"] > 0.8 > 0.1 > second.metrics["test"]["nmi"]


def test_the_range_of_a_gap_lies_around_it_whatever_the_numbers_of_clusters(tmp_path):
    graph = nx.gnm_random_graph(600, 1800, seed=0)
    nx.set_node_attributes(graph, {node: node % 8 for node in graph}, "noise")
    metrics = clustered(tmp_path, graph, ["data.target=noise"], clusters=100).metrics
    gap = metrics["test"]["nmi"] - metrics["baselines"]["Louvain"]["nmi"]
    assert np.mean(metrics["interval"]) == pytest.approx(gap, abs=0.005)


def test_each_cluster_is_described(tmp_path):
    edges, nodes = people()
    nodes["name"] = "Person " + nodes.id
    nodes.loc[nodes.team == "red", "city"] = "Kyiv"
    overrides = ["data.features=[salary,city]", "data.target=team"]
    run = clustered(tmp_path, people_tables(edges, nodes), overrides, clusters=3)
    profiles, table = {own["label"]: own for own in run.metrics["clusters"]}, run.predict()
    assert set(profiles["red"]["features"]) == {"city=Kyiv", "low salary"}
    assert profiles["blue"]["features"] == ["high salary"]
    graph = nx.from_pandas_edgelist(edges)
    graph.add_nodes_from(nodes.id)
    for own in profiles.values():
        inside = dict(graph.subgraph(table.index[table.prediction == own["cluster"]]).degree)
        assert own["size"] == len(inside)
        assert [inside[node] for node in own["central"]] == sorted(inside.values())[:-6:-1]
        assert own["central_names"] == [f"Person {node}" for node in own["central"]]
    sizes = [own["size"] for own in run.metrics["clusters"]]
    assert sizes == sorted(sizes, reverse=True)


def test_a_saved_model_serves_a_grown_graph(tmp_path):
    graph, _ = planted(3, 0)
    before = clustered(tmp_path, graph).predict()
    graph.add_edges_from([("new", 0), ("new", 1), ("newer", "new"), ("other", 89)])
    graph.add_node("alone")
    run = load(tmp_path)
    after, vectors = run.predict(graph), run.embed(graph)
    assert after.prediction[before.index].tolist() == before.prediction.tolist()
    assert (
        after.prediction[["new", "newer", "other"]].tolist()
        == before.prediction[[0, 0, 89]].tolist()
    )
    assert pd.isna(after.prediction["alone"])
    assert vectors.loc["new"] @ vectors.loc[0] > 0.9 > vectors.loc["new"] @ vectors.loc[89]
    assert_frame_equal(
        run.predict(graph, nodes=["newer"]), after.loc[["newer"]], check_index_type=False
    )


def test_the_folder_the_module_and_the_config_give_the_same_clusters(tmp_path):
    data = people_files(tmp_path)
    run = train({"task": "cluster", "data": data, "out": str(tmp_path / "a"), "pictures": False})
    saved, table = pd.read_csv(run.path / "predictions.csv", index_col="id"), run.predict()
    assert saved.prediction.tolist() == table.prediction.astype(int).tolist()
    with torch.no_grad():
        confidence, cluster = run.module()(run.to_data()).max(1)
    assert cluster.tolist() == saved.prediction.tolist()
    np.testing.assert_allclose(confidence, table.confidence, atol=1e-4)
    assert load(run.path).evaluate()["test"] == pytest.approx(run.metrics["test"])
    again = train(run.path / "config.yaml", {"out": str(tmp_path / "b")})
    assert_frame_equal(again.predict(), table)
    assert json.loads((run.path / "metrics.json").read_text()) == run.metrics
    assert "split:" not in inspect(run.path / "config.yaml")


def test_stray_pieces_get_no_cluster(tmp_path):
    graph, planted_groups = planted(3, 0)
    graph.add_edges_from([(100, 101), (102, 103)])
    graph.add_node(104)
    run = clustered(tmp_path, graph, clusters=3)
    assert groups(run.predict()) == planted_groups
    assert run.metrics["unclustered"] == 5


def test_a_large_piece_without_groups_is_a_cluster_of_its_own(tmp_path):
    graph, _ = planted(4, 0)
    nx.add_path(graph, range(1000, 1300))
    run = clustered(tmp_path, graph, clusters=3)
    assert frozenset(range(1000, 1300)) in groups(run.predict())
    assert run.metrics["unclustered"] == 0


def test_a_node_of_which_nothing_is_known_gets_no_cluster(tmp_path):
    edges = people()[0]
    run = clustered(tmp_path, people_tables(), ["data.features=[salary,team]"], clusters=3)
    edges.loc[len(edges)] = ["stranger", "other"]
    predicted = run.predict(people_tables(edges)).prediction
    assert set(predicted.index[predicted.isna()]) == {"stranger", "other"}


@pytest.mark.parametrize("seed", range(3))
def test_on_two_sides_noise_is_dropped_and_a_real_feature_kept(tmp_path, seed):
    random = np.random.default_rng(seed)
    users = random.integers(150, size=1200)
    bought = pd.DataFrame(
        {"user": users, "item": users // 50 * 30 + random.integers(30, size=1200)}
    )
    items = pd.DataFrame({"id": range(90), "genre": np.repeat(list("abc"), 30)})
    items["colour"] = random.choice(list("rgb"), 90)
    data, widths = {"source": bought, "nodes": items}, {}
    for name in ("colour", "genre"):
        keys = ["data.between=[user,item]", "data.node_type=item", f"data.features={name}"]
        run = clustered(tmp_path / name, data, keys, clusters=3)
        assert run.metrics["modularity"] > 0.65
        widths[name] = run.embed().shape[1]
    assert widths["genre"] > widths["colour"]


def test_users_and_items_are_clustered_together(tmp_path):
    random = np.random.default_rng(0)
    users = random.integers(60, size=600)
    bought = pd.DataFrame({"user": users, "item": users // 20 * 10 + random.integers(10, size=600)})
    table = clustered(tmp_path, bought, ["data.between=[user,item]"], clusters=3).predict()
    taste = np.where(table.type == "user", table.index // 20, table.index // 10)
    assert normalized_mutual_info_score(taste, table.prediction) == pytest.approx(1)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["clusters=500"], "500 is too many for 120 nodes"),
        (["clusters=1"], "clusters"),
        (["train.epochs=5"], "train.epochs does not apply"),
        (["split.test=0.5"], "split.test does not apply"),
        (["model.hidden=8"], "model.hidden does not apply"),
        (["model.normalization=sym"], "model.normalization does not apply"),
        (["data.target=salary"], "holds a number"),
        (["data.target=team", "data.features=team"], "would give the answer away"),
        (["task=node", "clusters=3"], "clusters does not apply to task=node"),
    ],
)
def test_what_does_not_apply_is_refused(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        clustered(tmp_path, people_tables(), overrides)


def test_there_is_nothing_to_tune_and_nothing_without_edges(tmp_path):
    with pytest.raises(InputError, match="closed form"):
        tune({"task": "cluster", "out": str(tmp_path)}, data=people_tables())
    with pytest.raises(InputError, match="no edges"):
        clustered(tmp_path, nx.empty_graph(5))


@pytest.mark.parametrize(
    "graph",
    [nx.path_graph(2), nx.complete_graph(6), nx.star_graph(9), nx.gnm_random_graph(40, 20, 0)],
)
def test_graphs_without_groups_still_get_a_true_account(tmp_path, graph):
    run = clustered(tmp_path, graph, pictures=True)
    found = groups(run.predict())
    alone = [{node} for node in set(graph).difference(*found)]
    expected = nx.community.modularity(graph, [*found, *alone])
    assert run.metrics["modularity"] == pytest.approx(expected, abs=1e-9)
    assert run.report is not None
