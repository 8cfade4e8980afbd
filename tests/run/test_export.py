"""`predict --output` as GEXF and GraphML, and `Run.to_networkx`."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from pyg_gcn import InputError, from_networkx, train
from pyg_gcn.run import export
from pyg_gcn.run.graph_files import write_graph
from tests.pipeline import job, people, people_files, shapes

READERS = {"gexf": nx.read_gexf, "graphml": nx.read_graphml}
formats = pytest.mark.parametrize("suffix", READERS)


def written(graph, path):
    write_graph(graph, path)
    return READERS[path.suffix[1:]](path)


def position(attributes):
    own = attributes["viz"]["position"] if "viz" in attributes else attributes
    return own["x"], own["y"]


@formats
def test_every_id_and_attribute_reads_back(tmp_path, command, suffix):
    awkward = {"p0": "<b>&", "p1": "好 'x'", "p2": "007"}
    edges, nodes = (frame.replace(awkward) for frame in people())
    edges = edges.assign(weight=np.arange(len(edges)) + 0.5, note='a"b', year=2020)
    nodes = nodes.assign(
        zip="00501", phone="+4712345678", name="Person " + nodes.id, card=str(2**60 + 1), visits=3
    )
    nodes.loc[5, ["age", "visits"]] = np.nan
    run = train(job(tmp_path / "run", data=people_files(tmp_path, edges, nodes)))
    assert "120 nodes" in command("predict", run.path, "--output", f"out.{suffix}")

    graph, table = READERS[suffix](f"out.{suffix}"), run.predict()
    assert set(graph) == set(nodes.id)
    for row in nodes.set_index("id").itertuples():
        own = graph.nodes[row.Index]
        expected = {name: value for name, value in row._asdict().items() if pd.notna(value)}
        assert {name: own[name] for name in nodes if name in own} | {"Index": row.Index} == expected
        assert (own["label"], own["prediction"]) == (row.name, table.prediction[row.Index])
        assert own["confidence"] == pytest.approx(table.confidence[row.Index])
    assert graph.size() == len(edges)
    for source, target, weight, note, year in edges.itertuples(index=False):
        assert (
            graph.edges[source, target].items()
            >= {"weight": weight, "note": note, "year": year}.items()
        )
    places = pd.DataFrame([position(graph.nodes[node]) for node in nodes.id], nodes.id)
    lengths = np.linalg.norm(places.loc[edges.source].to_numpy() - places.loc[edges.target], axis=1)
    assert np.median(lengths) < np.median(pdist(places)) / 2


@formats
def test_the_users_attributes_win_over_ours_and_the_formats(tmp_path, suffix):
    graph = nx.karate_club_graph()
    for node, own in graph.nodes.items():
        own.update(prediction="mine", y=node % 2, id=f"n{node}", start="May", label=node)
    nx.set_edge_attributes(graph, "friend", "type")
    found = train(job(tmp_path / "run", data={"target": "club"}), data=graph).to_networkx()
    assert all(found.nodes[node].items() >= own.items() for node, own in graph.nodes.items())
    assert found.nodes[0]["gcn_prediction"] == "Mr. Hi"
    back, end = written(found, tmp_path / f"out.{suffix}"), "_" if suffix == "gexf" else ""
    expected = {
        "prediction": "mine",
        "y": 1,
        f"id{end}": "n7",
        f"start{end}": "May",
        f"label{end}": 7,
    }
    assert back.nodes["7"].items() >= expected.items()
    assert back.edges["0", "1"][f"type{end}"] == "friend"


@formats
def test_repeated_and_directed_rows_stay(tmp_path, suffix):
    edges = pd.concat([people()[0].assign(day=day) for day in (1, 2)])
    data = people_files(tmp_path, edges) | {"directed": True}
    graph = train(job(tmp_path / "run", data=data)).to_networkx()
    back = written(graph, tmp_path / f"out.{suffix}")
    assert back.is_directed()
    ids = re.findall(r'<edge [^>]*\bid="(\w+)"', (tmp_path / f"out.{suffix}").read_text())
    assert len(set(ids)) == len(edges)
    assert sorted(back.edges(data="day")) == sorted(edges.itertuples(index=False, name=None))


@formats
def test_a_link_model_adds_its_suggestions_between_types(tmp_path, suffix):
    pairs = np.random.default_rng(0).integers(30, size=(300, 2))
    bought = pd.DataFrame(pairs, columns=["user", "item"]).drop_duplicates()
    run = train(job(tmp_path / "run", task="link", data={"between": ["user", "item"]}), data=bought)
    back, table = written(run.to_networkx(top=2), tmp_path / f"out.{suffix}"), run.predict(top=2)
    assert back.nodes["item 3"].items() >= {"type": "item", "node_id": "3"}.items()
    assert back.size() == len(bought) + len(table)
    assert sum(is_new for *_, is_new in back.edges(data="predicted")) == len(table)
    for row in table.itertuples():
        assert back.edges[f"user {row.source}", f"item {row.target}"]["score"] == pytest.approx(
            row.score
        )


def test_names_and_weights_are_there_beside_columns_that_are_called_so(tmp_path):
    edges, nodes = people()
    nodes = nodes.assign(name="Person " + nodes.id, label=nodes.team)
    data = people_files(tmp_path, edges.assign(weight=9, amount=2), nodes) | {"weight": "amount"}
    graph = train(job(tmp_path / "run", data=data)).to_networkx()
    assert graph.nodes["p0"].items() >= {"label": "red", "gcn_label": "Person p0"}.items()
    assert graph.edges[tuple(edges.iloc[0])] == {"weight": 9, "amount": 2, "gcn_weight": 2}


def test_a_data_lists_each_edge_twice_and_the_graph_has_it_once(tmp_path):
    club = nx.karate_club_graph()
    graph = train(job(tmp_path / "run"), data=from_networkx(club, target="club")).to_networkx()
    nx.write_graphml(graph, tmp_path / "by networkx.graphml")
    assert sorted(graph.edges(data="weight")) == sorted(club.edges(data="weight"))


def test_what_cannot_be_a_graph_file_is_refused(tmp_path, monkeypatch):
    run = train(job(tmp_path / "a", task="graph", data={"target": "shape"}), data=shapes())
    with pytest.raises(InputError, match="whole graphs"):
        run.to_networkx()
    graph = nx.relabel_nodes(nx.karate_club_graph(), {0: "bell\a"})
    run = train(job(tmp_path / "b", data={"target": "club"}), data=graph)
    with pytest.raises(InputError, match="control character"):
        write_graph(run.to_networkx(), tmp_path / "out.gexf")
    monkeypatch.setattr(export, "MAX_ELEMENTS", 100)
    with pytest.raises(InputError, match="112 nodes and edges"):
        run.to_networkx()
