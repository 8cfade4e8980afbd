"""Short real trainings of the node task, and what a saved run can do."""

import json
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal
from torch_geometric.transforms import ToSparseTensor

from pyg_gcn import InputError, from_networkx, inspect, load, train
from pyg_gcn.training.fit import memory
from tests.pipeline import job, people, people_files, people_tables


@pytest.fixture(scope="module")
def moved_run(tmp_path_factory):
    """A run whose folder has moved, and whose training files are gone."""
    folder = tmp_path_factory.mktemp("run")
    train(job(folder / "first", data=people_files(folder / "files")))
    shutil.rmtree(folder / "files")
    return load((folder / "first").rename(folder / "second"))


def test_predict_repeats_the_run_in_any_row_and_column_order(moved_run):
    written = pd.read_csv(moved_run.path / "predictions.csv", index_col="id")
    edges, nodes = (frame.sample(frac=1, random_state=0).iloc[:, ::-1] for frame in people())
    assert list(written)[:5] == ["prediction", "confidence", "split", "target", "p_blue"]
    assert_frame_equal(
        moved_run.predict(people_tables(edges, nodes)),
        written,
        check_dtype=False,
        check_index_type=False,
        atol=1e-6,
    )
    assert moved_run.evaluate(people_tables())["test"] == moved_run.metrics["runs"][0]["test"]
    assert moved_run.metrics["test"]["accuracy"] > 0.6


def test_a_grown_graph(moved_run):
    edges, nodes = people()
    edges.loc[len(edges)], edges.loc[len(edges) + 1] = ["new", "p1"], ["unlisted", "p1"]
    nodes.loc[len(nodes)] = {"id": "new", "city": "Kyiv", "team": "purple"}
    found = moved_run.predict(people_tables(edges, nodes.drop(columns="team")))
    assert found["prediction"].notna().all()
    assert {"new", "unlisted"} <= set(found.index)
    assert moved_run.evaluate(people_tables(edges, nodes))["data"] == {"scored": 25, "left_out": 96}


def test_a_model_says_why_it_cannot_serve(moved_run, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        moved_run.predict()
    with pytest.raises(InputError, match="no column 'age'"):
        moved_run.predict(people()[0])
    with pytest.raises(InputError, match="train again"):
        moved_run.predict(people_tables(), ["model.hidden=3"])
    copy = shutil.copytree(moved_run.path, tmp_path / "copy")
    content = (copy / "model.safetensors").read_bytes()
    for damaged in (content[:200], content[:-9] + b"123456789"):
        (copy / "model.safetensors").write_bytes(damaged)
        with pytest.raises(InputError, match=r"model\.safetensors"):
            load(copy)


def test_identity_features_serve_a_grown_graph_and_refuse_another(tmp_path, device):
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: (node, "x"))
    train(job(tmp_path, data={"target": "club"}, train={"device": str(device)}), data=graph)
    graph.add_edge("new", (33, "x"))
    found = load(tmp_path).predict(graph, ["train.device=cpu"])
    assert found.at["new", "prediction"] == "Officer"
    assert (0, "x") in found.index
    other = nx.relabel_nodes(nx.gnm_random_graph(34, 78, 0), lambda node: (node, "x"))
    with pytest.raises(InputError, match="has no weights"):
        load(tmp_path).predict(other)
    with pytest.raises(InputError, match="knows nodes by their ids"):
        load(tmp_path).predict(other, ["data.weight=null"])


def test_data_objects_keep_their_labels_and_masks(tmp_path):
    karate = nx.karate_club_graph()
    run = train(job(tmp_path / "a"), data=from_networkx(karate, communities="louvain"))
    assert run.predict()["split"].value_counts().to_dict() == {"test": 30, "train": 4}
    assert run.metrics["runs"][0]["epoch"] == 30
    run = train(job(tmp_path / "b"), data=from_networkx(karate, target="club"))
    assert set(run.predict()["target"]) == {"Mr. Hi", "Officer"}
    assert run.metrics["val"]


def test_numbers_are_in_the_users_units(tmp_path):
    options = {
        "data": {"target": "salary", "features": "team"},
        "baselines": True,
        "model": {"residual": True, "dropout": 0},
    }
    run = train(job(tmp_path, **options, train={"epochs": 80}), data=people_tables())
    tested = run.predict().query("split == 'test'")
    assert run.metrics["test"]["rmse"] == pytest.approx(
        np.sqrt(((tested.prediction - tested.target) ** 2).mean()), rel=1e-4
    )
    assert run.metrics["test"]["rmse"] < 2500 < run.metrics["baselines"]["mean"]["rmse"]


def test_several_yes_no_targets_with_gaps(tmp_path):
    nodes = people()[1]
    nodes = nodes.assign(
        red=nodes.team == "red",
        warm=np.where(nodes.index % 9, np.where(nodes.team != "blue", "Yes", "No"), ""),
    )
    run = train(
        job(
            tmp_path,
            data={"target": ["red", "warm"], "features": "age"},
            baselines=True,
            train={"epochs": 60},
        ),
        data=people_tables(nodes=nodes),
    )
    assert run.metrics["test"]["roc_auc"] > 0.9
    assert run.predict().loc["p1", ["prediction", "target"]].tolist() == ["red;warm"] * 2


def test_the_resolved_config_repeats_a_searched_run(tmp_path):
    config = {
        "data": people_files(tmp_path),
        "runs": 3,
        "train": {"epochs": 8},
        "pictures": False,
        "baselines": False,
    }
    state = torch.get_rng_state()
    first = train(config | {"out": str(tmp_path / "a")})
    assert torch.equal(state, torch.get_rng_state())
    second = train(first.path / "config.yaml", {"out": str(tmp_path / "b")})
    for path in first.path.iterdir():
        assert path.read_bytes() == (second.path / path.name).read_bytes(), path.name
    assert set(json.loads((first.path / "metrics.json").read_text())) >= {
        "data",
        "val",
        "test",
        "std",
        "runs",
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": {"target": "teem"}}, "Did you mean 'team'"),
        ({"data": {}}, "Set data.target"),
        ({"data": {"target": "same"}}, "one class 'x'"),
        ({"split": {"column": "city"}}, "no row of 'city' says train"),
        ({"train": {"lr": 1e30}}, "NaN or infinite"),
        ({"train": {"device": "tpu"}}, "not available"),
    ],
)
def test_bad_jobs_leave_nothing_behind(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        train(
            job(tmp_path / "run", **{"data": {"target": "team"}} | changes),
            data=people_tables(nodes=people()[1].assign(same="x")),
        )
    assert not list(tmp_path.iterdir())


def test_a_finished_run_survives(tmp_path):
    config = job(tmp_path, data={"source": "karate"})
    (tmp_path / "notes.txt").write_text("mine")
    train(config)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="--force"):
        train(config)
    with pytest.raises(InputError, match="NaN"):
        train(config, ["train.lr=1e30"], force=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    train(config, ["seed=1"], force=True)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert (tmp_path / "model.safetensors").read_bytes() != before["model.safetensors"]


def test_a_run_that_cannot_fit_names_settings_that_do(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("30000000\n")
    (tmp_path / "memory.stat").write_text("anon 1000000\nfile 5\n")
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    graph = nx.random_regular_graph(20, 5000, 0)
    nx.set_node_attributes(graph, {node: node % 2 for node in graph}, "y")
    config = job(
        tmp_path / "run",
        data={"target": "y", "features": "structural"},
        model={"hidden": 512},
        train={"epochs": 1, "device": "cpu"},
    )
    with pytest.raises(InputError, match=r"It would fit with train\.batch_size") as error:
        train(config, data=graph)
    assert train(
        config, str(error.value).split("fit with ")[1].replace("'", "").split(), data=graph
    ).metrics["test"]


def test_explain_finds_planted_motifs(tmp_path):
    from sklearn.metrics import roc_auc_score

    graph, random = nx.barabasi_albert_graph(300, 5, 0), np.random.default_rng(0)
    nx.set_node_attributes(graph, "base", "role")
    for start in range(300, 700, 5):
        house = nx.relabel_nodes(nx.house_graph(), lambda node, start=start: start + node)
        graph.add_edges_from([*house.edges, (start, int(random.integers(300)))])
        nx.set_node_attributes(
            graph,
            dict(
                zip(
                    range(start, start + 5),
                    ["floor", "floor", "eaves", "eaves", "roof"],
                    strict=True,
                )
            ),
            "role",
        )
    config = job(
        tmp_path,
        data={"target": "role", "features": "structural"},
        model={"layers": 3, "hidden": 32, "dropout": 0},
        train={"epochs": 150},
    )
    run, found = train(config, data=graph), []
    for node in range(300, 400, 3):
        edges = run.explain(node).edges
        is_motif = (edges.source // 5 == node // 5) & (edges.target // 5 == node // 5)
        found += [] if is_motif.all() else [roc_auc_score(is_motif, edges.importance.abs())]
    assert np.mean(found) >= 0.9


def test_a_converted_graph_is_served_by_id_and_never_leaks_its_label(tmp_path):
    karate, backwards = nx.karate_club_graph(), nx.Graph()
    nx.set_node_attributes(karate, {node: [node, node % 2] for node in karate}, "vector")
    backwards.add_nodes_from(reversed(list(karate.nodes(data=True))))
    backwards.add_edges_from(karate.edges(data=True))
    data = from_networkx(karate, target="club")
    run = train(job(tmp_path / "a"), data=data)
    assert_frame_equal(run.predict(from_networkx(backwards, target="club")), run.predict())
    for features in ("all", "vector"):
        assert (
            train(job(tmp_path / features, data={"features": features}), data=data).metrics["data"][
                "features"
            ]
            == 2
        )
    assert "78 edges" in inspect(data=ToSparseTensor(layout=torch.sparse_csr)(data))


def test_several_targets_are_matched_by_name(tmp_path):
    run = train(job(tmp_path, data={"target": ["age", "salary"]}), data=people_tables())
    assert run.evaluate(overrides=["data.target=[salary,age]"]) == run.evaluate()
    assert len(run.predict(people_tables(nodes=people()[1].assign(age="TBD")))) == 120
    with pytest.raises(InputError, match="the model predicts 'age', 'salary'"):
        run.evaluate(overrides=["data.target=age"])


def test_communities_of_a_changed_graph_are_not_labels(tmp_path):
    path = tmp_path / "edges.txt"
    nx.write_edgelist(nx.karate_club_graph(), path, data=False)
    run = train(job(tmp_path / "run", data={"source": str(path), "communities": "louvain"}))
    path.write_text(path.read_text() + "-1 5\n")
    assert run.predict()["target"].isna().all()
    assert len(run.predict(path)) == 35
    with pytest.raises(InputError, match="communities of its own graph"):
        run.evaluate()


def test_identity_features_serve_a_graph_of_mostly_new_edges(tmp_path, monkeypatch):
    monkeypatch.setattr("pyg_gcn.data.encode.identity._COMPARED_EDGES", 100)
    graph = nx.karate_club_graph()
    run = train(job(tmp_path, data={"target": "club", "weight": None}), data=graph)
    assert len(run.predict(nx.compose(nx.complete_graph(34), graph))) == 34


def test_identity_features_survive_the_default_decay_on_a_large_graph(tmp_path):
    random, nodes = np.random.default_rng(0), np.arange(40_000)
    source = nodes.repeat(4)
    edges = pd.DataFrame(
        {"source": source, "target": random.integers(4000, size=len(source)) * 10 + source % 10}
    )
    data = {"source": edges, "nodes": pd.DataFrame({"id": nodes, "y": nodes % 10})}
    assert train(job(tmp_path, data={"target": "y"}), data=data).metrics["test"]["accuracy"] > 0.9
