"""Links between two sides, directed links, and what the graph adds to the network."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal

from pyg_gcn import InputError, load, train, tune
from pyg_gcn.training.links import filters, ranking, top
from pyg_gcn.training.tasks import link
from tests.links import group_of, listens, pairs_of, reports
from tests.pipeline import job


def defaults(folder, **keys):
    return {"task": "link", "out": str(folder), "pictures": False, "train": {"epochs": 20}} | keys


@pytest.fixture(scope="module")
def run(tmp_path_factory, device):
    config = defaults(tmp_path_factory.mktemp("two sides"), pictures=True)
    return train(config, [f"train.device={device}"], data=listens())


def test_recall_leads_and_is_repeated_from_the_saved_model(run):
    test, baselines = run.metrics["test"], run.metrics["baselines"]
    assert list(test)[:3] == ["recall@20", "ndcg@20", "mrr"]
    assert list(baselines) == ["popularity", "item kNN"]
    assert test["recall@20"] > 0.95 > 0.5 > baselines["popularity"]["recall@20"]
    assert "test recall@20" in (run.path / "report.html").read_text()
    assert load(run.path).evaluate(listens())["test"] == run.metrics["runs"][0]["test"]


def test_each_user_gets_the_best_unseen_items_at_any_size(run, monkeypatch):
    monkeypatch.setattr(top, "MAX_ALL_PAIRS_WORK", 0)
    found, seen = run.predict(top=4), set(pairs_of(listens()))
    assert found.source.value_counts().to_dict() == dict.fromkeys(listens().who, 4)
    assert not seen & set(pairs_of(found))
    assert (group_of(found.source) == group_of(found.target)).mean() > 0.95
    unseen = [("u7", item) for item in set(listens().what) if ("u7", item) not in seen]
    best = run.predict(pairs=unseen).nlargest(4, "score").reset_index(drop=True)
    assert_frame_equal(run.predict(nodes=["u7"], top=4), best, rtol=1e-4)


def test_a_few_users_cost_only_their_own_rows(run, monkeypatch):
    asked, against_all = [], filters.FilterScorer.against_all
    monkeypatch.setattr(
        filters.FilterScorer, "against_all", lambda *a: asked.extend(a[1]) or against_all(*a)
    )
    assert run.predict(nodes=["u9", "u3"], top=2).source.tolist() == ["u9", "u9", "u3", "u3"]
    assert len(asked) == 2


def test_a_new_user_is_served_from_their_edges(run):
    new = pd.DataFrame({"who": "newcomer", "what": ["i2", "i8", "i14"]})
    found = load(run.path).predict(pd.concat([listens(), new]), nodes=["newcomer"], top=5)
    assert group_of(found.target).tolist() == [2] * 5
    assert not set(found.target) & set(new.what)


def test_pairs_and_graphs_must_keep_to_the_two_sides(run):
    forward, backward = (run.predict(pairs=[pair]) for pair in [("u1", "i7"), ("i7", "u1")])
    assert forward.score[0] == backward.score[0]
    with pytest.raises(InputError, match="same side"):
        run.predict(pairs=[("u1", "u2")])
    with pytest.raises(InputError, match="no source 'i7'"):
        run.predict(nodes=["i7"])
    with pytest.raises(InputError, match="'u2' is both a source and a target"):
        run.predict(pd.concat([listens(), pd.DataFrame({"who": ["u1"], "what": ["u2"]})]))


def test_new_rows_alone_and_swapped_sides_are_refused(run):
    with pytest.raises(InputError, match="add the new rows to the old ones"):
        run.predict(pd.DataFrame({"who": "newcomer", "what": ["i2", "i8", "i14"]}))
    for ask in (run.predict, run.evaluate):
        with pytest.raises(InputError, match="its sources are the targets"):
            ask(listens()[["what", "who"]].set_axis(["source", "target"], axis=1))


def test_noise_drawn_with_the_jobs_own_seed_scores_one_half(tmp_path):
    pairs = np.random.default_rng(0).integers(1000, size=(6000, 2))
    config = job(tmp_path, task="link", baselines=True, train={"epochs": 1})
    found = train(config, data=pd.DataFrame(pairs, columns=["source", "target"])).metrics
    scores = [own["roc_auc"] for own in (found["test"], found["baselines"]["path counts"])]
    assert scores == pytest.approx([0.5, 0.5], abs=0.04)


def assert_the_module_agrees(run, pairs):
    data = run.to_data()
    places = {id_: place for place, id_ in enumerate(data.node_ids)}
    index = torch.tensor([[places[end] for end in pair] for pair in pairs]).t()
    found = run.module()(data, edge_label_index=index)[:, 0]
    assert found.tolist() == pytest.approx(run.predict(pairs=pairs).score.tolist(), abs=1e-4)


def test_the_module_gives_the_same_numbers(run):
    assert_the_module_agrees(run, [("u1", "i7"), ("i3", "u1"), *pairs_of(listens()[:3])])


def test_two_sides_without_structure_score_one_half(tmp_path):
    found = train(defaults(tmp_path), data=listens(500, 300, each=12, groups=1)).metrics["test"]
    assert found["roc_auc"] == pytest.approx(0.5, abs=0.04)
    assert found["recall@20"] == pytest.approx(20 / 289, abs=0.03)


@pytest.mark.parametrize("batches", [{}, {"batch_size": 300, "neighbors": [5, 5]}])
def test_the_light_convolution_learns_by_itself(tmp_path, batches):
    config = defaults(tmp_path, train={"epochs": 15, "mix": False, **batches}, baselines=False)
    run = train(config, data=listens())
    assert run.config.model.light
    assert run.metrics["test"]["recall@20"] > 0.9
    history = pd.read_csv(run.path / "history.csv")
    assert history.val_score.max() == pytest.approx(run.metrics["val"]["recall@20"])


def test_a_large_graph_is_ranked_on_a_stated_sample_and_without_filters(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(filters, "_MAX_WORK_PER_STEP", 0)
    monkeypatch.setattr(link, "_PAIRS_FOR_TEST", 0)
    monkeypatch.setattr(ranking, "_MIN_SOURCES", 30)
    caplog.set_level("INFO")
    run = train(defaults(tmp_path), data=listens())
    assert list(run.metrics["baselines"]) == ["popularity"]
    assert run.metrics["test"]["ranked"]["sources"] == 30
    assert "of a random 30 of the" in caplog.text
    assert "mixed with popularity" in caplog.text


def test_an_item_without_links_is_offered_by_its_features(tmp_path):
    def items(count):
        return pd.DataFrame({"id": [f"i{i}" for i in range(count)]}).assign(
            genre=lambda rows: "genre " + group_of(rows.id).astype(str)
        )

    config = defaults(tmp_path, data={"between": ["user", "item"], "features": "genre"})
    run = train(config, data={"source": listens(), "nodes": items(90)})
    asked = [("u0", f"i{i}") for i in range(90, 96)]
    assert run.predict({"source": listens(), "nodes": items(96)}, pairs=asked).score.idxmax() == 0


def test_tune_on_two_sides(tmp_path):
    pytest.importorskip("optuna")
    run = tune(defaults(tmp_path, train={"epochs": 5}), data=listens(), trials=4)
    assert pd.read_csv(tmp_path / "trials.csv").validation.max() > 0.5
    assert run.config.model.decoder == "ranking"


def test_the_users_own_non_links_are_the_ones_told_apart(tmp_path):
    shown = listens(each=14)
    is_liked = (shown.who.str[1:].astype(int) // 6 + shown.what.str[1:].astype(int) // 6) % 2
    shown["liked"] = is_liked
    run = train(defaults(tmp_path, data={"target": "liked"}), data=shown)
    assert next(iter(run.metrics["test"])) == "roc_auc"
    assert run.metrics["test"]["roc_auc"] > 0.95
    scored = pd.read_csv(tmp_path / "predictions.csv").set_index(["source", "target"]).is_edge
    assert scored.tolist() == shown.set_index(["who", "what"]).liked[scored.index].tolist()
    assert load(tmp_path).evaluate(shown)["test"] == run.metrics["runs"][0]["test"]
    liked_only = shown[shown.liked == 1].drop(columns="liked")
    asked = pairs_of(shown[:30])
    assert_frame_equal(run.predict(liked_only, pairs=asked), run.predict(pairs=asked))
    assert not set(pairs_of(shown)) & set(pairs_of(run.predict(top=90)))


def test_directed_links_are_told_from_their_reverses(tmp_path):
    run = train(defaults(tmp_path, data={"directed": True}), data=reports())
    tested = pd.read_csv(tmp_path / "predictions.csv").query("is_edge == 1")
    known = reports().merge(tested[["source", "target"]], how="left", indicator=True)
    known = known.query("_merge == 'left_only'")[["source", "target"]]
    forward = pairs_of(tested)
    scores = [run.predict(known, pairs=p).score for p in (forward, [x[::-1] for x in forward])]
    assert (scores[0] > scores[1]).mean() > 0.9
    assert load(tmp_path).evaluate(reports())["test"] == run.metrics["runs"][0]["test"]
    offered = run.predict(top=200).query("source == 100")
    assert set(offered.target) == set(range(150)) - {100, *reports().query("source == 100").target}
    assert_the_module_agrees(run, [(5, 140), (140, 5), forward[0]])


def test_path_counts_find_what_node_vectors_cannot(tmp_path):
    graph = nx.convert_node_labels_to_integers(nx.triangular_lattice_graph(20, 30))
    config = job(tmp_path, task="link", data={"features": "structural"}, train={"epochs": 5})
    alone, mixed = (
        train(config, [f"train.mix={mix}"], data=graph, force=True) for mix in (False, True)
    )
    assert mixed.metrics["test"]["roc_auc"] > 0.97 > 0.8 > alone.metrics["test"]["roc_auc"]


@pytest.mark.parametrize("table", [listens(12, 18, each=2), reports(15, 30)])
@pytest.mark.parametrize("split", [{}, {"val": 0}, {"val": 0, "test": 0}])
def test_with_little_or_no_validation(tmp_path, table, split):
    run = train(defaults(tmp_path, split=split, train={"epochs": 2}), data=table)
    assert np.isfinite(run.predict(top=1).score).all()


def test_items_of_the_future_are_no_candidates_in_the_test(tmp_path, monkeypatch):
    past = listens().sample(frac=1, random_state=0, ignore_index=True)
    future = pd.DataFrame({"who": "u0", "what": [f"new{i}" for i in range(50)]})
    table = pd.concat([past, future], ignore_index=True).assign(day=lambda rows: rows.index)

    def newest_first(scorer, sources):
        is_new = scorer.graph.in_degree[scorer.graph.space.targets] == 0
        return torch.tensor(is_new).float().repeat(len(sources), 1)

    monkeypatch.setattr(link.Popularity, "against_all", newest_first)
    split = {"by": "day", "test_from": 1000}
    run = train(defaults(tmp_path, split=split, train={"epochs": 1, "mix": False}), data=table)
    assert run.metrics["baselines"]["popularity"]["recall@20"] > 0.1


def test_validation_without_a_new_link(tmp_path):
    table = listens().sample(frac=1, random_state=0, ignore_index=True)
    table = table.assign(day=table.index, liked=(table.index < 900) | (table.index >= 1000))
    split = {"by": "day", "val_from": 900, "test_from": 1000}
    run = train(defaults(tmp_path, split=split, data={"target": "liked"}), data=table)
    assert run.metrics["test"]["recall@20"] > 0.9
