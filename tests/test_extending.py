"""A new reader, encoder or task is one small class. docs/development.md points here."""

import json
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from pyg_gcn import inspect, load, train
from pyg_gcn.data.encode import registry as encoders
from pyg_gcn.data.encode.encoder import ColumnEncoder
from pyg_gcn.data.labels import NumberLabels
from pyg_gcn.data.read import registry as readers
from pyg_gcn.data.read.arrays import from_pairs, with_labels
from pyg_gcn.data.read.source import Reader
from pyg_gcn.training.tasks.node import NodeTask
from pyg_gcn.training.tasks.registry import TASKS
from tests.pipeline import job, people, people_tables


class RingsReader(Reader):
    """A file of ring sizes. Each node is labelled with its ring."""

    def matches(self, source):
        return source.suffix == ".rings"

    def read(self, source, options):
        sizes = json.loads(source.path.read_text())
        rings = nx.disjoint_union_all(map(nx.cycle_graph, sizes))
        dataset = from_pairs(source.value, list(rings), np.array(rings.edges).T)
        return with_labels(dataset, np.repeat(np.arange(len(sizes)), sizes))


@dataclass(frozen=True, eq=False)
class ColourEncoder(ColumnEncoder):
    """Cells such as #ff8000, as three numbers around their training mean."""

    kind = "colour"
    width = 3
    mean: np.ndarray

    @classmethod
    def matches(cls, column):
        return column.text.str.fullmatch("#[0-9a-f]{6}").all()

    @classmethod
    def fit(cls, column, train):
        return cls(column.name, cls(column.name, np.zeros(3)).encode(column)[train].mean(axis=0))

    def encode(self, column):
        channels = np.array([list(bytes.fromhex(cell[1:])) for cell in column.text])
        return (channels / 255 - self.mean).astype(np.float32)

    def names(self, dataset):
        return [f"{self.column}: {channel}" for channel in ("red", "green", "blue")]


class DegreeTask(NodeTask):
    """Needs no labels: it learns each node's number of neighbours."""

    name = "degree"

    def labels(self, dataset, notes, kind=None):
        return NumberLabels(["degree"], np.diff(dataset.neighbours.indptr)[:, None].astype(float))


def test_a_toy_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "FILE_READERS", [*readers.FILE_READERS, RingsReader()])
    (tmp_path / "toy.rings").write_text("[20, 30]")
    run = train(job(tmp_path / "run", data={"source": str(tmp_path / "toy.rings")}))
    assert (run.metrics["data"]["edges"], run.metrics["test"]["accuracy"]) == (50, 1)


def test_a_toy_encoder(tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "COLUMN_ENCODERS", [ColourEncoder, *encoders.COLUMN_ENCODERS])
    nodes, shades = people()[1], {"red": "#{}0000", "green": "#00{}00", "blue": "#0000{}"}
    nodes["shirt"] = [shades[team].format(f"{128 + i:x}") for i, team in enumerate(nodes.team)]
    data = people_tables(nodes=nodes)
    run = train(job(tmp_path, data={"target": "team", "features": "shirt"}), data=data)
    assert (run.metrics["data"]["features"], run.metrics["test"]["accuracy"]) == (3, 1)
    assert_frame_equal(load(tmp_path).predict(data), run.predict())
    assert "shirt: red" in set(run.explain("p0").features["feature"])


@pytest.mark.parametrize("state", [{1: 0.5}, np.float32(2), (1, 2)])
def test_state_that_would_not_survive_saving_is_refused(tmp_path, monkeypatch, state):
    class Forgetful(ColourEncoder):
        matches = classmethod(lambda cls, column: True)
        fit = classmethod(lambda cls, column, train: cls(column.name, state))

    monkeypatch.setattr(encoders, "COLUMN_ENCODERS", [Forgetful])
    with pytest.raises(TypeError, match=r"Forgetful\.mean cannot be saved"):
        train(job(tmp_path, data={"target": "team", "features": "city"}), data=people_tables())


def test_a_toy_task(tmp_path, monkeypatch):
    monkeypatch.setitem(TASKS, "degree", DegreeTask())
    data, model = people_tables(), {"normalization": "none", "layers": 1}
    data["nodes"]["one"] = 1
    config = job(tmp_path, task="degree", data={"features": "one"}, model=model, pictures=True)
    run = train(config, ["train.epochs=400", "train.lr=0.1"], data=data)
    assert "target: 'degree', a number" in inspect(config, data=data)
    assert run.metrics["test"]["r2"] > 0.99
    assert (tmp_path / "report.html").exists()
    star = nx.star_graph(6)
    nx.set_node_attributes(star, 1, "one")
    assert load(tmp_path).predict(star).at[0, "prediction"] == pytest.approx(6, abs=0.3)
