"""Types, relations, direction and edge features, from training to serving."""

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from pandas.testing import assert_frame_equal

from pyg_gcn import InputError, load, train, tune
from tests.pipeline import job
from tests.typed import growing, payments, shop, shop_files

MODEL = {"norm": "layer", "head": True, "normalization": "row", "dropout": 0.1}


@pytest.mark.parametrize(
    ("target", "key"),
    [
        ("by_direction", {"directed": True}),
        ("by_relation", {"relation": "kind"}),
        ("by_amount", {"edge_features": "amount"}),
    ],
)
def test_a_label_is_learned_with_its_key_and_not_without(tmp_path, target, key):
    edges, nodes = payments(600, 4800)

    def accuracy(name, keys):
        data = {"target": target, "features": "age", **keys}
        model = MODEL | {"layers": 1, "residual": True}
        config = job(tmp_path / name, data=data, model=model, train={"epochs": 80})
        return train(config, data={"source": edges, "nodes": nodes}).metrics["test"]["accuracy"]

    assert accuracy("with", key) > 0.88
    assert accuracy("without", {}) < 0.65


@pytest.mark.parametrize("key", [{"relation": "kind"}, {"directed": True}])
def test_each_relation_and_direction_weighs_its_neighbours_apart(tmp_path, key):
    """All nodes have the same edges, so no count of them tells the label."""
    ids, age = np.arange(600), np.random.default_rng(0).normal(size=600)
    steps = {"gift": 1, "loan": 7} if "relation" in key else {"gift": 1}
    edges = pd.concat(
        pd.DataFrame({"source": ids, "target": np.roll(ids, -step), "kind": kind})
        for kind, step in steps.items()
    )
    first, second = ([1, -1], [7, -7]) if "relation" in key else ([1], [-1])
    ahead, behind = (sum(np.roll(age, step) for step in own) for own in (first, second))
    nodes = pd.DataFrame({"id": ids, "age": age, "y": ahead > behind})
    data = {"target": "y", "features": "age", **key}
    config = job(tmp_path, data=data, model=MODEL | {"layers": 1}, train={"epochs": 80})
    run = train(config, data={"source": edges, "nodes": nodes})
    assert run.metrics["test"]["accuracy"] > 0.88


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    data = shop_files(folder)
    data["relations"]["bought"]["edge_features"] = "stars"
    config = job(folder / "run", data=data, model=MODEL, pictures=True, baselines=True)
    return load(train(config).path)


def test_a_type_without_features_is_predicted_under_its_own_ids(run):
    assert run.metrics["test"]["accuracy"] > 0.85
    found = run.predict()
    assert found.index.tolist() == [str(i) for i in range(150)]
    saved = pd.read_csv(run.path / "predictions.csv")
    np.testing.assert_allclose(found["p_jazz"], saved["p_jazz"], atol=1e-5)
    assert run.evaluate()["test"] == run.metrics["runs"][0]["test"]
    assert_frame_equal(run.predict(nodes=[7, 3]), found.loc[["7", "3"]], atol=1e-5)
    assert (run.path / "report.html").exists()


def test_vectors_span_the_types(run):
    vectors = run.embed()
    assert vectors["type"].value_counts().to_dict() == {"user": 150, "item": 60}
    saved = pd.read_parquet(run.path / "embeddings.parquet")
    assert saved["type"].tolist() == vectors["type"].tolist()


def test_the_module_gives_predicts_numbers(run):
    data, expected = run.to_data(), run.predict().filter(like="p_")
    np.testing.assert_allclose(run.module()(data).detach()[:150], expected, atol=1e-5)
    assert data.y[148:152].tolist() == [2, 0, -1, -1]
    assert data.type_names[data.node_type[-1]] == "item"
    with pytest.raises(ValueError, match="edge_type"):
        run.module()(data.x, data.edge_index)


def test_chunked_inference_is_exact(run, monkeypatch):
    expected = run.predict()
    monkeypatch.setattr("pyg_gcn.training.score.inference.CHUNK_VALUES", 900)
    assert_frame_equal(run.predict(), expected, atol=1e-5)


def test_one_grown_table_keeps_the_other_files(run):
    newcomer = pd.DataFrame({"user_id": 999, "item_id": [1, 4, 7, 10], "stars": 3})
    grown = pd.concat([shop()["bought"], newcomer])
    assert run.predict({"relations": {"bought": grown}}).at["999", "prediction"] == "rock"


def test_all_new_edges_need_their_node_tables_again(run):
    tables = shop(seed=1)
    edges = {"relations": {name: tables[name] for name in ("bought", "knows")}}
    with pytest.raises(InputError, match=r"genre|price"):
        run.predict(edges)
    found = run.predict(edges | {"types": {"item": tables["items"]}})
    assert (found["prediction"] == tables["users"]["taste"]).mean() > 0.85


def test_drift_in_a_type_or_on_the_edges_stops(run):
    items, bought = shop()["items"], shop()["bought"]
    with pytest.raises(InputError, match="item: price"):
        run.predict({"types": {"item": items.assign(price=items["price"] * 1000)}})
    with pytest.raises(InputError, match="bought edges: stars"):
        run.predict({"relations": {"bought": bought.assign(stars=bought["stars"] * 100)}})


def test_an_explanation_names_types_and_relations(run):
    found = run.explain(4)
    own = found.edges.query("source == '4' and source_type == 'user' and relation == 'bought'")
    assert set(own["target"].astype(int)) == set(shop()["bought"].query("user_id == 4")["item_id"])
    assert own["importance"].sum() > 0
    assert "item: genre=rock" in found.features["feature"].head(5).tolist()
    assert "user 4 – item" in str(found)


def test_the_saved_config_repeats_the_run(run, tmp_path):
    again = train(run.path / "config.yaml", {"out": str(tmp_path), "pictures": False})
    assert again.metrics["test"] == run.metrics["test"]


def test_the_commands_take_a_typed_config(command, tmp_path):
    data = shop_files(tmp_path)
    data["relations"]["bought"]["source"] = "bought.csv"
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job("run", data=data)))
    assert "node types: 150 of 'user', 60 of 'item'" in command("train", "job.yaml")
    shop(seed=1)["bought"].to_csv("later.csv", index=False, sep=";")
    command("predict", "run", "data.relations.bought.source=later.csv", "--output", "out.csv")
    assert len(pd.read_csv("out.csv")) == 150
    assert "is an input" in command("predict", "run", "--output", "items.csv", "--force", code=2)
    assert "(bought)" in command("explain", "run", "--node", "4")


def test_a_directed_edge_is_explained_once_and_as_it_runs(tmp_path):
    edges, nodes = payments(60, 200)
    config = job(tmp_path, data={"target": "by_direction", "directed": True}, model={"layers": 1})
    found = train(config, data={"source": edges, "nodes": nodes}).explain(5)
    expected = edges.query("source == 5 or target == 5")[["source", "target"]]
    assert sorted(found.edges.iloc[:, :2].to_numpy().tolist()) == sorted(
        expected.to_numpy().tolist()
    )


def test_relations_are_known_by_name_and_unseen_ones_left_out(tmp_path):
    edges, nodes = payments(60, 200)
    config = job(tmp_path, data={"target": "by_relation", "relation": "kind", "features": "age"})
    run = train(config, data={"source": edges, "nodes": nodes})
    extra = pd.DataFrame({"source": [0], "target": [1], "kind": "Aid"})
    changed = pd.concat([extra, edges.assign(kind=edges["kind"].str.upper())])
    assert_frame_equal(run.predict({"source": changed, "nodes": nodes}), run.predict())
    with pytest.raises(InputError, match="never saw"):
        run.predict({"source": edges.assign(kind="other"), "nodes": nodes})


def test_merged_relations_give_the_untyped_model(tmp_path):
    edges, nodes = payments(60, 200)
    keys, data = {"target": "by_relation"}, {"source": edges, "nodes": nodes}
    plain = train(job(tmp_path / "plain", data=keys | {"features": "age"}), data=data)
    typed = keys | {"features": "age", "relation": "kind", "directed": True}
    merged = train(job(tmp_path / "merged", data=typed, model={"relations": "merged"}), data=data)
    assert_frame_equal(merged.predict(), plain.predict())


def test_the_default_search_and_tune_try_both_kinds_of_model(tmp_path, caplog):
    config = job(tmp_path / "run", data=shop_files(tmp_path), model=None, train={"epochs": 2})
    with caplog.at_level("INFO"):
        train(config)
    assert "(relational 0." in caplog.text
    assert ", plain 0." in caplog.text
    tuned = tune(config, {"out": str(tmp_path / "tuned")}, trials=3)
    tried = pd.read_csv(tuned.path / "trials.csv")["model.relations"]
    assert tried.tolist() == ["separate", "separate", "merged"]


def test_sampled_batches_learn(tmp_path):
    sampled = {"neighbors": [3, 3], "batch_size": 32, "epochs": 12}
    config = job(tmp_path / "run", data=shop_files(tmp_path), model=MODEL, train=sampled)
    assert train(config).metrics["test"]["accuracy"] > 0.85


def test_links_between_two_types_are_scored_and_offered_between_them(tmp_path):
    data = shop_files(tmp_path)
    data["types"] = {"item": data["types"]["item"]}
    data |= {"node_type": "item", "features": "identity"}
    run = train(job(tmp_path / "run", task="link", data=data, pictures=True, baselines=True))
    assert list(run.metrics["baselines"]) == ["popularity", "item kNN"]
    for table in (pd.read_csv(run.path / "predictions.csv"), top := run.predict(top=3)):
        assert set(zip(table["source_type"], table["target_type"], strict=True)) == {
            ("user", "item")
        }
    assert top.groupby("source").size().to_dict() == dict.fromkeys(map(str, range(150)), 3)
    bought = shop()["bought"].astype(str)
    assert bought.merge(top, left_on=["user_id", "item_id"], right_on=["source", "target"]).empty
    pairs = top[:5].rename(columns={"source": "user", "target": "item"})[["item", "user"]]
    np.testing.assert_allclose(run.predict(pairs=pairs)["score"], top["score"][:5], atol=1e-5)
    assert (run.path / "graph.png").exists()


def test_whole_graphs_learn_from_their_relations(tmp_path):
    kinds = np.random.default_rng(0).choice(["single", "double"], (120, 3))
    edges = pd.DataFrame(
        [(graph, i, i + 1, kind) for graph, own in enumerate(kinds) for i, kind in enumerate(own)],
        columns=["graph", "source", "target", "kind"],
    )
    graphs = pd.DataFrame({"graph": range(120), "middle": kinds[:, 1]})
    data = {"target": "middle", "relation": "kind"}
    config = job(tmp_path, task="graph", data=data, model={"dropout": 0}, train={"epochs": 60})
    run = train(config, data={"source": edges, "graphs": graphs})
    assert run.metrics["test"]["accuracy"] == 1
    with torch.no_grad():
        found = run.module()(run.to_data())
    np.testing.assert_allclose(found, run.predict().filter(like="p_"), atol=1e-5)


@pytest.mark.parametrize("task", ["node", "link"])
def test_a_time_split_repeats_its_scores_and_serves_a_grown_graph(tmp_path, task):
    edges, nodes = growing()
    keys = {"edge_features": ["amount", "day"]} | ({"target": "team"} if task == "node" else {})
    config = job(tmp_path, task=task, data=keys, split={"by": "day"}, baselines=True, pictures=True)
    run = train(config, data={"source": edges, "nodes": nodes})
    scores = run.evaluate()
    for part in ("val", "test"):
        assert scores[part]["roc_auc"] == pytest.approx(run.metrics[part]["roc_auc"])
    assert len(run.embed(growing(200)[0])) == 200
    assert (run.path / "report.html").exists()


@pytest.mark.parametrize("keys", [{"directed": True}, {"between": ["user", "shop"]}])
def test_a_later_file_may_hold_its_ends_in_another_order(tmp_path, keys):
    edges, nodes = growing()
    edges = edges[["source", "target"]].set_axis(["payer", "payee"], axis=1)
    keys = keys | {"target": "team", "node_type": keys.get("between", [None])[0]}
    train(job(tmp_path, data=keys), data={"source": edges, "nodes": nodes})
    found = [
        load(tmp_path).predict({"source": edges[order], "nodes": nodes})
        for order in (["payer", "payee"], ["payee", "payer"])
    ]
    assert_frame_equal(*found)


def test_one_mistyped_date_makes_no_other_edge_older(tmp_path):
    edges, nodes = growing()
    edges["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(edges.day, "D")
    config = job(tmp_path, data={"target": "team", "edge_features": "day"})
    run = train(config, data={"source": edges, "nodes": nodes})
    mistyped = edges.copy()
    mistyped.loc[0, "day"] = pd.Timestamp("2202-01-01")
    before, after = (run.to_data({"source": e, "nodes": nodes}).x for e in (edges, mistyped))
    assert (before != after).any(dim=1).sum() == 2
