"""What model.safetensors holds, and what it does not."""

import json

import networkx as nx
import numpy as np
import pytest
import torch
import yaml
from pandas.testing import assert_frame_equal
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from pyg_gcn import InputError, load, train
from tests.pipeline import job, noise, people_files, shapes


def description(run):
    with safe_open(run.path / "model.safetensors", "pt") as file:
        return json.loads(file.metadata()["pyg_gcn"])


@pytest.mark.parametrize("task", ["node", "link"])
def test_no_id_or_edge_is_in_clear(tmp_path, task):
    graph = nx.relabel_nodes(nx.karate_club_graph(), "patient{}".format)
    nx.set_node_attributes(graph, {node: node for node in graph}, "name")
    data = {"features": ["identity", "all"]} | ({"target": "club"} if task == "node" else {})
    run = train(job(tmp_path, task=task, data=data, train={"epochs": 1}), data=graph)
    assert b"patient" not in (run.path / "model.safetensors").read_bytes()
    for name, tensor in load_file(run.path / "model.safetensors").items():
        if tensor.dtype in (torch.int32, torch.int64):
            assert not ((tensor >= 0) & (tensor < 34)).any(), f"{name} holds positions of nodes"


def test_no_graph_id_is_in_clear(tmp_path):
    (tmp_path / "graphs").mkdir()
    for i, graph in enumerate(shapes(8)):
        nx.write_gml(graph, tmp_path / f"graphs/patient{i}.gml")
    (tmp_path / "y.csv").write_text(
        "graph,y\n" + "".join(f"patient{i},{i % 2}\n" for i in range(8))
    )
    data = {"source": str(tmp_path / "graphs"), "graphs": str(tmp_path / "y.csv"), "target": "y"}
    run = train(job(tmp_path / "run", task="graph", data=data, train={"epochs": 1}))
    assert b"patient" not in (run.path / "model.safetensors").read_bytes()


def test_an_edited_config_changes_no_prediction(tmp_path):
    run = train(job(tmp_path / "run", data=people_files(tmp_path) | {"directed": True}))
    config = yaml.safe_load((run.path / "config.yaml").read_text())
    config["data"].update(directed=False, scale="row", features=["age"])
    config["model"]["normalization"] = "row"
    (run.path / "config.yaml").write_text(yaml.safe_dump(config))
    assert_frame_equal(load(run.path).predict(), run.predict())


def test_the_checksum_covers_the_description(tmp_path):
    run = train(job(tmp_path / "run", data=people_files(tmp_path), train={"epochs": 1}))
    path = run.path / "model.safetensors"
    path.write_bytes(path.read_bytes().replace(b"Oslo", b"Bern"))
    with pytest.raises(InputError, match="checksum"):
        load(run.path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    run = train(job(tmp_path, data={"source": "karate"}, train={"epochs": 1}))
    save_file(
        {"a": torch.ones(1)}, run.path / "model.safetensors", {"pyg_gcn": '{"format_version": 99}'}
    )
    with pytest.raises(InputError, match="Upgrade"):
        load(run.path)


def test_fitted_arrays_are_tensors(tmp_path):
    """The description is limited to 100 MB, so it must not grow with the features."""
    data = noise(torch.arange(10) % 2, width=20_000)
    data.x *= 5
    run = train(job(tmp_path, train={"epochs": 1}), data=data)
    assert len(json.dumps(description(run))) < 5000
    assert_frame_equal(load(run.path).predict(data), run.predict())


def test_several_members_are_averaged(tmp_path):
    from dataclasses import replace

    from pyg_gcn.run.reading import read_model

    config = job(tmp_path / "a", data=people_files(tmp_path) | {"target": "salary"})
    runs = [train(config), train(config, ["model.hidden=5", f"out={tmp_path / 'b'}"])]
    first, second = (read_model(run.path) for run in runs)
    both = replace(first, members=first.members + second.members)
    (tmp_path / "a/model.safetensors").write_bytes(both.to_bytes())
    averaged = load(tmp_path / "a")
    expected = np.mean([run.predict()["prediction"] for run in runs], axis=0)
    np.testing.assert_allclose(averaged.predict()["prediction"], expected, rtol=1e-6)
    np.testing.assert_allclose(averaged.module()(averaged.to_data()).detach()[:, 0], expected, 1e-5)
    assert averaged.explain("p0").prediction == pytest.approx(expected[0], rel=1e-5)
    assert averaged.embed().shape == (120, 16 + 5)
