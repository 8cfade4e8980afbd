import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pyg_gcn import InputError, NetworkXDataset, inspect, load, train
from pyg_gcn.training.links import top as top_links
from tests.pipeline import job, people, shapes


def graph_job(out, **changes):
    return job(
        out,
        **{"task": "graph", "data": {"target": "shape"}, "train": {"epochs": 15, "batch_size": 16}}
        | changes,
    )


@pytest.mark.parametrize("readout", ["sum", "mean", "max"])
def test_predictions_ignore_node_order_and_batch_mates(tmp_path, device, readout):
    options = {
        "model": {"readout": readout, "norm": "batch"},
        "train": {"epochs": 15, "batch_size": 16, "device": str(device)},
    }
    run = train(graph_job(tmp_path, **options), data=shapes())
    assert run.metrics["test"]["accuracy"] == 1
    graphs = [nx.lollipop_graph(4, 3), nx.empty_graph(1), nx.empty_graph(4), nx.wheel_graph(9)]
    together = run.predict(graphs)["p_star"].tolist()
    for graph, expected in zip(graphs, together, strict=True):
        reordered = nx.Graph()
        reordered.add_nodes_from(reversed(list(graph)))
        reordered.add_edges_from(graph.edges)
        assert run.predict([reordered])["p_star"].item() == pytest.approx(expected, abs=1e-5)


def test_all_sources_give_the_same_model(tmp_path):
    graphs = shapes(24)
    labels = pd.DataFrame({"graph": range(24), "shape": [g.graph["shape"] for g in graphs]})
    edges = pd.DataFrame(
        [(i, *edge) for i, g in enumerate(graphs) for edge in g.edges],
        columns=["graph", "from", "to"],
    )
    for name in ("files", "tu"):
        (tmp_path / name).mkdir()
    for i, graph in enumerate(graphs):
        nx.write_graphml(graph, tmp_path / f"files/{i:02}.graphml")
    union = nx.disjoint_union_all(graphs)
    np.savetxt(tmp_path / "tu/S_A.txt", np.array(union.edges) + 1, "%d", ", ")
    np.savetxt(
        tmp_path / "tu/S_graph_indicator.txt",
        np.repeat(range(1, 25), [len(g) for g in graphs]),
        "%d",
    )
    np.savetxt(tmp_path / "tu/S_graph_labels.txt", np.arange(24) % 2, "%d")
    files = labels.assign(graph=[f"{i:02}.graphml" for i in range(24)])
    sources = [
        (graphs, {"target": "shape"}),
        (NetworkXDataset(graphs, "shape"), {"features": "structural"}),
        (
            {"source": edges[::-1], "graphs": labels[::-1].rename(columns={"graph": "number"})},
            {"target": "shape"},
        ),
        ({"graphs": files}, {"source": str(tmp_path / "files"), "target": "shape"}),
        (None, {"source": str(tmp_path / "tu")}),
    ]
    runs = [
        train(graph_job(tmp_path / str(i), data=options, model={"dropout": 0}), data=data)
        for i, (data, options) in enumerate(sources)
    ]
    for run in runs:
        np.testing.assert_allclose(
            run.predict()["confidence"], runs[0].predict()["confidence"], atol=1e-3
        )
        assert run.evaluate()["test"] == run.metrics["runs"][0]["test"]


def test_known_graphs_are_left_out_in_any_order(tmp_path):
    graphs = [nx.gnm_random_graph(9, 14, seed) for seed in range(30)]
    for i, graph in enumerate(graphs):
        graph.graph["shape"] = i % 2
    run = train(graph_job(tmp_path), data=graphs)
    assert run.evaluate(graphs[::-1])["data"] == {"scored": 6, "left_out": 24}


def test_the_summary_counts_test_graphs_that_repeat_training_ones():
    config = {"task": "graph", "data": {"target": "shape"}}
    assert "test graphs have" not in inspect(config, data=shapes(14))
    assert "28 of 28 test graphs have" in inspect(config, data=shapes(140))


def test_folds_predict_each_graph_out_of_fold(tmp_path):
    run = train(
        graph_job(tmp_path, data={"target": ["size", "edges"]}, split={"folds": 3}), data=shapes()
    )
    table = pd.read_csv(tmp_path / "predictions.csv")
    assert (table["split"] == "test").all()
    assert table["fold"].value_counts().tolist() == [20, 20, 20]
    errors = (table["prediction_edges"] - table["target_edges"]).abs()
    assert errors.mean() == pytest.approx(
        run.metrics["test"]["per_target"]["edges"]["mae"], rel=1e-4
    )


def test_smiles_keep_their_rows(tmp_path, caplog):
    pytest.importorskip("rdkit")
    rings = ["c1ccccc1", "C1CC1", "C1CCC1", "c1ccncc1", "C1CCOC1", "C1CCCCC1", "c1ccsc1", "C1CCNC1"]
    smiles = ["N#Cc1ccccc1", "not one", *("C" * n + ring for ring in rings for n in range(3)), "O"]
    pd.DataFrame({"SMILES": smiles, "y": [len(s) / 4 for s in smiles]}).to_csv(
        tmp_path / "m.csv", index=False
    )
    caplog.set_level("INFO")
    split = {"scaffold": True, "val": 0.2, "test": 0.2}
    run = train(
        graph_job(
            tmp_path / "run", data={"source": str(tmp_path / "m.csv"), "target": "y"}, split=split
        )
    )
    table = run.predict()
    assert "do not parse and get no prediction, in rows 3" in caplog.text
    assert table["prediction"].isna().tolist() == [i == 1 for i in range(27)]
    assert (
        table["split"].to_numpy()[2:26].reshape(8, 3) == table["split"].to_numpy()[2:26:3, None]
    ).all()
    renumbered = pd.DataFrame({"smiles": smiles[::-1], "y": 1.5})
    assert run.evaluate(renumbered)["data"]["scored"] == (table["split"] == "test").sum()


@pytest.fixture(scope="module", params=["dot", "mlp"])
def link_run(request, tmp_path_factory, device):
    graph = nx.connected_caveman_graph(12, 8)
    options = {
        "model": {"decoder": request.param},
        "train": {"epochs": 60, "weight_decay": 0, "device": str(device)},
    }
    return graph, train(
        job(tmp_path_factory.mktemp("link"), task="link", baselines=True, **options), data=graph
    )


def test_links_are_learned_and_scored_again(link_run):
    graph, run = link_run
    assert (
        min(run.metrics["test"]["roc_auc"], run.metrics["baselines"]["path counts"]["roc_auc"])
        > 0.9
    )
    assert load(run.path).evaluate(graph)["test"] == run.metrics["runs"][0]["test"]
    grown = nx.Graph([*graph.edges, (0, 50), (1, "new")])
    assert 0 < run.evaluate(grown)["data"]["scored"] <= 2 * 36
    assert list(pd.read_csv(run.path / "predictions.csv"))[:3] == ["source", "target", "score"]


def test_top_links_are_the_best_missing_pairs(link_run, monkeypatch, caplog):
    graph, run = link_run
    top, missing = run.predict(top=3), [(5, other) for other in nx.non_neighbors(graph, 5)]
    scores = run.predict(pairs=missing)["score"]
    assert len(top) == 3 * len(graph)
    assert top.query("source == 5")["score"].tolist() == pytest.approx(
        scores.nlargest(3).tolist(), abs=1e-5
    )
    assert run.predict(pairs=[pair[::-1] for pair in missing])["score"].tolist() == pytest.approx(
        scores.tolist()
    )
    with pytest.raises(InputError, match="'nobody', which is not a node"):
        run.predict(pairs=[(5, "nobody")])

    monkeypatch.setattr(top_links, "MAX_ALL_PAIRS_WORK", 0)
    nearby = run.predict(top=2)
    assert "nearby candidates" in caplog.text
    assert nearby["source"].value_counts().max() == 2
    assert {
        nx.shortest_path_length(graph, a, b)
        for a, b in zip(nearby.source, nearby.target, strict=True)
    } == {2}


def test_a_graph_without_structure_scores_one_half(tmp_path):
    config = job(tmp_path, task="link", runs=3, data={"features": ["identity", "structural"]})
    assert train(config, data=nx.gnm_random_graph(500, 4000, 0)).metrics["test"][
        "roc_auc"
    ] == pytest.approx(0.5, abs=0.04)


def test_links_in_sampled_batches(tmp_path):
    config = job(
        tmp_path,
        task="link",
        train={"epochs": 20, "batch_size": 64, "neighbors": [3, 3], "weight_decay": 0},
    )
    assert train(config, data=nx.connected_caveman_graph(12, 8)).metrics["test"]["roc_auc"] > 0.9


def test_the_wrong_task_is_named(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'link'"):
        train(job(tmp_path, task="links"), data=shapes(4))
    with pytest.raises(InputError, match=r"split\.folds does not apply to task=link"):
        train(job(tmp_path, task="link", split={"folds": 3}), data=shapes(4))
    with pytest.raises(InputError, match="task=graph"):
        train(job(tmp_path), data=shapes(4))
    with pytest.raises(InputError, match="no column 'graph'"):
        train(graph_job(tmp_path), data=people()[0])
