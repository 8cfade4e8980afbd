"""What a `Data`'s labels, masks and features mean."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from pandas.testing import assert_frame_equal
from torch_geometric.data import Batch, Data

from pyg_gcn import InputError, from_networkx, inspect, train
from pyg_gcn.training.score.metrics import plain_scores
from tests.pipeline import job, noise, people_tables


def test_a_one_hot_y_is_classes(tmp_path):
    classes = torch.randint(7, (700,))
    run = train(job(tmp_path, train={"epochs": 5}), data=noise(F.one_hot(classes).float()))
    assert run.metrics["data"]["classes"] == 7
    assert run.metrics["test"]["accuracy"] == pytest.approx(1 / 7, abs=0.08)
    assert run.predict()["target"].tolist() == list(map(str, classes.tolist()))


def test_several_labels_per_node_stay_yes_or_no():
    assert "yes or no" in inspect(data=noise(torch.randint(2, (50, 3)).float()))


def test_an_integer_y_is_classes_however_many():
    assert "60 classes" in inspect(data=noise(torch.arange(600) % 60))
    caves = from_networkx(nx.caveman_graph(60, 4), communities="louvain")
    assert "60 classes" in inspect(data=caves)
    assert "a number" in inspect(data=noise(torch.arange(600) % 60 + 1950))
    assert "a number" in inspect({"data": {"target_type": "number"}}, data=caves)


def test_a_converted_target_keeps_its_type():
    graph = nx.path_graph(200)
    nx.set_node_attributes(graph, {node: node % 4 for node in graph}, "few")
    assert "a number" in inspect(data=from_networkx(graph, target="few", target_type="number"))


def labelled_stars(sizes):
    """The hub is class 1, and the leaves class 0."""
    graphs = []
    for size in sizes:
        pairs = torch.stack([torch.zeros(size - 1, dtype=torch.long), torch.arange(1, size)])
        graphs.append(Data(edge_index=pairs, y=(torch.arange(size) == 0).long(), num_nodes=size))
    return graphs


@pytest.mark.parametrize("collect", [list, iter, Batch.from_data_list])
def test_a_list_with_a_label_per_node_is_a_node_task(tmp_path, collect):
    config = job(tmp_path, model={"residual": True})
    run = train(config, data=collect(labelled_stars([4, 5, 6] * 10)))
    assert run.metrics["data"]["nodes"] == 150
    assert run.metrics["test"]["accuracy"] == 1
    unlabelled = labelled_stars([5, 4])
    for graph in unlabelled:
        del graph.y
    assert run.predict(unlabelled).query("prediction == '1'").index.tolist() == ["0/0", "1/0"]


def test_the_graph_task_refuses_a_label_per_node():
    with pytest.raises(InputError, match="set task=node"):
        inspect({"task": "graph"}, data=labelled_stars([5] * 10))


def test_links_get_structural_features_from_training_edges_alone(tmp_path):
    graph = nx.gnm_random_graph(600, 1800, 0)
    config = job(tmp_path, task="link", runs=3, model={"residual": True, "decoder": "mlp"})
    converted = train(config, data=from_networkx(graph, features="structural"))
    assert converted.metrics["test"]["roc_auc"] == pytest.approx(0.5, abs=0.04)
    direct = train(config, ["data.features=structural"], data=graph, force=True)
    scores = [plain_scores(run.metrics["test"]) for run in (converted, direct)]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)


@pytest.mark.parametrize("kind", [sp.csr_matrix, sp.coo_array, sp.lil_array, np.asarray])
def test_a_matrix_in_memory_serves_as_its_file_does(tmp_path, kind):
    matrix = (np.random.default_rng(0).random((120, 300)) < 0.03).astype(np.float32)
    np.save(tmp_path / "x.npy", matrix)
    config = job(tmp_path / "run", data={"target": "team"}, train={"epochs": 3})
    expected = train(
        config, [f"data.features={tmp_path / 'x.npy'}"], data=people_tables()
    ).predict()
    data = people_tables() | {"features": kind(matrix)}
    run = train(config, data=data, force=True)
    assert_frame_equal(run.predict(), expected)
    assert_frame_equal(run.predict(data), expected)


def test_a_damaged_sparse_matrix_is_refused(tmp_path):
    parts = {"data": np.ones(3), "indices": [0, 1, 2], "shape": [3, 3], "format": "csr"}
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2]})
    for indptr in ([0, 10**8, 2, 3], [0, 10**8, 0, 0]):
        np.savez(tmp_path / "bad.npz", **parts, indptr=indptr)
        with pytest.raises(InputError, match=r"bad\.npz"):
            inspect({"task": "link", "data": {"source": str(tmp_path / "bad.npz")}})
        with pytest.raises(InputError, match=r"bad\.npz"):
            inspect({"task": "link", "data": {"features": str(tmp_path / "bad.npz")}}, data=edges)
