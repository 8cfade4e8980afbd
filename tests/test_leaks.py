"""Change only the test labels, or only the held-out edges: nothing that was fitted may change."""

import functools
import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from safetensors import safe_open

from pyg_gcn import train, tune
from pyg_gcn.data.split import links
from pyg_gcn.data.split.link_split import LinkSplit
from pyg_gcn.training.score.held_out import Answers
from tests.links import listens, reports
from tests.pipeline import job, people
from tests.typed import growing

SEARCH = {"train": {"epochs": 6}, "pictures": False}
each_search = pytest.mark.parametrize(
    "fit", [train, functools.partial(tune, trials=3)], ids=["defaults", "tune"]
)


@pytest.fixture
def guesses(monkeypatch):
    """Every estimate that gets a score: the model's and the baselines'."""
    found, answers_of = [], Answers.of

    def spy(objective, split, rows, estimates, ranked):
        is_changed = np.zeros(len(rows), bool)
        if isinstance(split, LinkSplit) and rows is split.test:
            is_changed = split.is_edge[rows]
        found.append(np.array(estimates[~is_changed]))
        return answers_of(objective, split, rows, estimates, ranked)

    monkeypatch.setattr(Answers, "of", spy)
    return found


def calibration(run):
    with safe_open(run.path / "model.safetensors", "pt") as file:
        objective = json.loads(file.metadata()["pyg_gcn"])["objective"]
    fitted = ("temperature", "slopes", "shifts", "thresholds", "margins")
    return {name: objective[name] for name in fitted if objective.get(name) not in (None, 1)}


def assert_same_fit(first, second, guesses):
    assert first.config.model_dump(exclude={"out"}) == second.config.model_dump(exclude={"out"})
    assert first.metrics["runs"][0]["epoch"] == second.metrics["runs"][0]["epoch"]
    assert first.metrics["val"] == second.metrics["val"]
    assert calibration(first) == calibration(second) != {}
    assert len(guesses) >= 6
    half = len(guesses) // 2
    for one, other in zip(guesses[:half], guesses[half:], strict=True):
        np.testing.assert_array_equal(one, other)
    assert first.metrics["test"] != second.metrics["test"]


def labelled_nodes():
    edges, nodes = people(240)
    return {"source": edges, "nodes": nodes}, "nodes", {"features": ["age", "city", "structural"]}


def labelled_graphs():
    rows = people(240)[1]
    sizes = (rows["age"] // 6).astype(int)
    edges = [
        (name, i, i + 1) for name, size in zip(rows["id"], sizes, strict=True) for i in range(size)
    ]
    source = pd.DataFrame(edges, columns=["graph", "source", "target"])
    return {"source": source, "graphs": rows.rename(columns={"id": "graph"})}, "graphs", {}


@pytest.mark.parametrize(
    ("task", "target", "fit"),
    [
        *((task, t, train) for task in ("node", "graph") for t in ("team", "salary", "red blue")),
        ("node", "team", functools.partial(tune, trials=3)),
        ("graph", "salary", functools.partial(tune, trials=3)),
    ],
)
def test_test_labels_choose_nothing(tmp_path, guesses, task, target, fit):
    data, table, options = labelled_nodes() if task == "node" else labelled_graphs()
    rows = data[table].assign(red=lambda t: t.team == "red", blue=lambda t: t.team == "blue")
    assert (rows.part == "val").sum() >= 50
    changed = rows.copy()
    changed.loc[rows.part == "test", ["team", "salary", "red", "blue"]] = ["red", 9e5, True, True]
    changed.loc[rows.index[rows.part == "test"][0], "team"] = "another"
    config = SEARCH | {"task": task, "split": {"column": "part"}}
    config |= {"data": options | {"target": target.split()}}
    first, second = (
        fit(config, {"out": str(tmp_path / name)}, data=data | {table: labels})
        for name, labels in (("first", rows), ("second", changed))
    )
    assert_same_fit(first, second, guesses)
    predictions = (run.predict().drop(columns="target") for run in (first, second))
    assert_frame_equal(*predictions, check_exact=True)


@each_search
def test_held_out_edges_choose_nothing(tmp_path, monkeypatch, guesses, fit):
    graph, made = nx.planted_partition_graph(6, 30, 0.3, 0.01, seed=0), []
    make = links.split_links
    monkeypatch.setattr(links, "split_links", lambda *a: made.extend(make(*a)) or made)
    config = SEARCH | {"task": "link"}
    first = fit(config, {"out": str(tmp_path / "first")}, data=graph)

    (split,) = made
    tested, pairs = split.test[split.is_edge[split.test]], split.examples.copy()
    used = set(map(tuple, pairs))
    spare = [pair for pair in sorted(nx.non_edges(graph)) if pair not in used][: len(tested)]
    other = graph.copy()
    other.remove_edges_from(pairs[tested].tolist())
    other.add_edges_from(spare)
    pairs[tested] = spare
    monkeypatch.setattr(links, "split_links", lambda *_: [replace(split, examples=pairs)])
    second = fit(config, {"out": str(tmp_path / "second")}, data=other)

    assert_same_fit(first, second, guesses)
    assert_frame_equal(first.predict(graph), second.predict(graph), check_exact=True)


def weights(run):
    with safe_open(run.path / "model.safetensors", "np") as file:
        names = [name for name in file.keys() if not name.startswith("split.")]  # noqa: SIM118
        return {name: file.get_tensor(name).tobytes() for name in names}


@pytest.mark.parametrize(
    ("task", "by", "keys"),
    [
        ("link", "day", {"edge_features": ["amount", "day"], "relation": "kind"}),
        ("node", "day", {"edge_features": "amount", "target": "team", "directed": True}),
        ("node", "joined", {"features": ["age", "city", "structural"], "target": "team"}),
    ],
)
def test_nothing_in_the_test_period_changes_a_weight(tmp_path, task, by, keys):
    edges, nodes = growing()
    edges["kind"] = np.where(edges.index % 3, "gift", "loan")
    config = SEARCH | {"task": task, "data": keys, "baselines": False}
    config |= {"split": {"by": by, "val_from": 90, "test_from": 125}}
    first = train(config, {"out": str(tmp_path / "first")}, data={"source": edges, "nodes": nodes})

    is_late = edges[["source", "target"]].max(axis=1) >= 125 if by == "joined" else edges.day >= 125
    late = edges[is_late].assign(amount=1e6, kind="theft", day=300)
    late["source"] = np.maximum(late["source"], late["target"])
    late["target"] = late["target"] // 2
    stranger = late[:1].assign(source="a stranger", target=159)
    changed = pd.concat([late, edges[~is_late], stranger])
    nodes.loc[125:, ["team", "city", "age"]] = ["green", "Pune", 900.0]
    nodes.loc[130, "team"] = "red"
    second = train(
        config, {"out": str(tmp_path / "second")}, data={"source": changed, "nodes": nodes}
    )
    assert weights(first) == weights(second)
    assert (first.metrics["val"], calibration(first)) == (
        second.metrics["val"],
        calibration(second),
    )
    assert first.metrics["test"] != second.metrics["test"]


@pytest.mark.parametrize(
    ("name", "columns", "day"),
    [
        ("bitcoin_otc/soc-sign-bitcoinotc.csv", ["source", "target", "rating", "time"], 1.38e9),
        ("collegemsg/CollegeMsg.txt", None, 1.087e9),
    ],
)
def test_nor_does_it_on_real_graphs(tmp_path, real_data, name, columns, day):
    edges = pd.read_csv(real_data / name, sep="," if columns else " ", names=columns)
    source, target, *features = edges.columns
    config = job(tmp_path / "first", task="link", data={"edge_features": features})
    config["split"] = {"by": "time", "val_from": int(day - 2e6), "test_from": int(day)}
    first = train(config, data=edges)

    late = edges[edges.time >= day].iloc[::2].copy()
    late[target] = np.roll(late[target], 7)
    late[features] *= 2
    late.loc[late.index[:50], source] += 10**6
    second = train(
        config, [f"out={tmp_path}/second"], data=pd.concat([late, edges[edges.time < day]])
    )
    assert weights(first) == weights(second)
    assert first.metrics["val"] == second.metrics["val"]
    assert first.metrics["test"] != second.metrics["test"]


@pytest.mark.parametrize("table", [listens(), reports()], ids=["two sides", "one side"])
def test_the_users_own_test_links_choose_nothing(tmp_path, table):
    table = table.assign(part=np.where(table.index % 5, "train", "test"))
    changed, is_test, end = table.copy(), table.part == "test", table.columns[1]
    changed.loc[is_test, end] = np.roll(table.loc[is_test, end], 9)
    config = SEARCH | {"task": "link", "split": {"column": "part"}, "baselines": False}
    first, second = (
        train(config, {"out": str(tmp_path / name)}, data=rows)
        for name, rows in (("first", table), ("second", changed))
    )
    assert weights(first) == weights(second)
    assert first.metrics["val"] == second.metrics["val"]
    assert_frame_equal(first.predict(table), second.predict(table), check_exact=True)
