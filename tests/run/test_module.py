"""Getting the model, the data and the vectors out of a run."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.loader import DataLoader

from pyg_gcn import InputError, load, train
from pyg_gcn.data.encode.features import Features
from tests.pipeline import job, people, people_tables, shapes

MODELS = [
    {},
    {"layers": 3, "residual": True, "norm": "batch", "head": True, "normalization": "row"},
    {"norm": "layer", "normalization": "none", "input_dropout": 0.2},
]


def numbers(table):
    return table.filter(regex="^(p_|prediction_|score)").to_numpy()


def people_run(out, target="team", model=(), **data):
    edges = people()[0]
    edges = pd.concat([edges, edges[:1].assign(target=edges.source[0])])  # With a self loop.
    edges["weight"] = np.random.default_rng(0).uniform(0.5, 2, len(edges))
    nodes = people()[1].assign(red=lambda t: t.team == "red", old=lambda t: t.age > 40)
    data |= {"target": target, "features": ["city", "joined", "identity", "structural"]}
    config = job(out, data=data, model=dict(model), train={"epochs": 8})
    return train(config, data=people_tables(edges, nodes))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("directed", [False, True])
def test_the_module_gives_predicts_numbers(tmp_path, model, directed):
    run = people_run(tmp_path, model=model, directed=directed)
    data, table = run.to_data(), run.predict()
    np.testing.assert_allclose(run.module()(data).detach(), numbers(table), atol=1e-5)
    assert data.node_ids == table.index.tolist()
    assert data.test_mask.tolist() == (table["split"] == "test").tolist()
    assert np.array(["blue", "green", "red"])[data.y].tolist() == table["target"].tolist()


@pytest.mark.parametrize("target", [["age", "salary"], ["red", "old"]])
def test_the_module_for_other_targets(tmp_path, target):
    run = people_run(tmp_path, target)
    data = run.to_data()
    out = run.module()(data.x, data.edge_index, data.edge_weight)
    np.testing.assert_allclose(out.detach(), numbers(run.predict()), rtol=1e-4)
    assert data.y.shape == out.shape


def test_the_module_for_whole_graphs(tmp_path):
    run = train(job(tmp_path, task="graph", data={"target": "shape"}), data=shapes(20))
    others = [nx.wheel_graph(5), nx.path_graph(3), nx.star_graph(9)]
    found = run.module()(run.to_data(others)).detach()
    np.testing.assert_allclose(found, numbers(run.predict(others)), atol=1e-5)
    batches = [run.module()(batch).detach() for batch in DataLoader(run.to_data(others), 2)]
    np.testing.assert_allclose(torch.cat(batches), found, atol=1e-5)
    assert run.to_data().y.tolist() == [0, 1] * 10
    assert run.embed(others).shape == (3, 16)


def test_the_module_for_links(tmp_path):
    run = train(job(tmp_path, task="link", model={"decoder": "mlp"}), data=nx.karate_club_graph())
    data, pairs = run.to_data(), [(0, 33), (5, 6), (9, 1)]
    found = run.module()(data, edge_label_index=torch.tensor(pairs).t()).detach()
    expected = numbers(run.predict(pairs=pairs))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert run.embed().shape == (34, 16)


def test_training_the_module_leaves_the_run_as_it_is(tmp_path):
    run = people_run(tmp_path)
    before, module, data = run.predict(), run.module(), run.to_data()
    module(data)[:, 0].sum().backward()
    torch.optim.SGD(module.parameters(), 1).step()
    assert not np.allclose(module(data).detach(), numbers(before), atol=1e-3)
    assert_frame_equal(run.predict(), before)


def test_pygs_explainer_takes_the_module(tmp_path):
    run = people_run(tmp_path)
    data = run.to_data()
    kind = {"mode": "multiclass_classification", "task_level": "node", "return_type": "probs"}
    explainer = Explainer(run.module(), GNNExplainer(3), "model", kind, edge_mask_type="object")
    mask = explainer(data.x, data.edge_index, index=0, edge_weight=data.edge_weight).edge_mask
    source, target = data.edge_index
    assert mask[(target == 0) & (source != 0)].min() > 0
    assert (mask == 0).any()


def test_embed_serves_any_graph_that_predict_does(tmp_path):
    graph = nx.karate_club_graph()
    run = train(job(tmp_path, data={"target": "club"}), data=graph)
    written = pd.read_parquet(tmp_path / "embeddings.parquet").set_index("id")
    np.testing.assert_array_equal(run.embed(), written)
    graph.add_edge("new", 33)
    vectors = load(tmp_path).embed(graph)
    assert list(vectors) == list(written)
    assert vectors.loc["new"].abs().sum() > 0


@pytest.mark.parametrize("model", MODELS)
def test_predicting_some_nodes_gives_their_rows(tmp_path, model):
    run, nodes = people_run(tmp_path, model=model), ["p77", "p3", "p77", "p10"]
    assert_frame_equal(run.predict(nodes=nodes), run.predict().loc[nodes], atol=1e-5)
    with pytest.raises(InputError, match="no node 'p999'"):
        run.predict(nodes=["p999"])


def test_predicting_some_nodes_encodes_only_their_neighbourhood(tmp_path, monkeypatch):
    ring = nx.cycle_graph(500)
    nx.set_node_attributes(ring, {node: node // 250 for node in ring}, "half")
    run = train(job(tmp_path, data={"target": "half"}, train={"epochs": 2}), data=ring)
    asked, rows = [], Features.rows
    monkeypatch.setattr(Features, "rows", lambda self, n=None: asked.append(n) or rows(self, n))
    assert run.predict(nodes=[100]).index.tolist() == [100]
    assert [nodes.tolist() for nodes in asked] == [[98, 99, 100, 101, 102]]


def test_the_top_links_of_some_nodes(tmp_path):
    run = train(job(tmp_path, task="link"), data=nx.karate_club_graph())
    expected = run.predict(top=3).query("source == 7").reset_index(drop=True)
    assert_frame_equal(run.predict(nodes=[7], top=3), expected, atol=1e-6)


def test_encoded_data_is_not_encoded_again_and_a_mask_is_no_list_of_ids(tmp_path):
    run = people_run(tmp_path / "first")
    data = run.to_data()
    with pytest.raises(InputError, match="encoded twice"):
        run.predict(data.clone())
    with pytest.raises(InputError, match="found a mask"):
        run.predict(nodes=data.test_mask)
    second = train(job(tmp_path / "second", train={"epochs": 1}), data=data)
    assert_frame_equal(second.predict(data), second.predict())


def test_a_graph_in_place_of_the_config_or_overrides_is_named():
    for arguments in ([nx.path_graph(3)], [{}, nx.path_graph(3)]):
        with pytest.raises(InputError, match=r"found Graph\. Pass a graph as data="):
            train(*arguments)
