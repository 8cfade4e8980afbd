"""Published files, as they are. Skipped without PYG_GCN_DATA."""

import pytest

from pyg_gcn import InputError, inspect, train
from tests.pipeline import job
from tests.prepared import dataset_of

EMAIL = ("email-Eu-core.txt", "email-Eu-core-department-labels.txt", "1", None, (1005, 16064, 42))


@pytest.mark.parametrize(
    ("name", "nodes", "edges"),
    [
        ("formats/football.gml", 115, 613),
        ("formats/karate.gml", 34, 78),
        ("formats/karate.graphml", 34, 78),
        ("formats/polbooks.gml", 105, 441),
        ("formats/netscience.gml", 1589, 2742),
        ("formats/LesMiserables.gexf", 77, 254),
        ("formats/miserables.json", 77, 254),
        ("formats/miserables_d3v3.json", 77, 254),
        ("formats/galFiltered.graphml", 331, 361),
        ("formats/airlines.graphml", 235, 1297),
        ("formats/soc-dolphins.mtx", 62, 159),
        ("formats/galFiltered.sif", 330, 358),
        ("formats/sz_adj.csv", 156, 267),
        ("formats/string_2016.tsv", 12, 19),
        ("formats/karate.adjlist", 34, 78),
        ("formats/out1_graph_edges.txt", 183, 277),
        ("formats/cora.npz", 2708, 5278),
        ("formats/blogcatalog.mat", 10312, 333983),
        ("bitcoin_otc/soc-sign-bitcoinotc.csv", 5881, 21492),
        ("collegemsg/CollegeMsg.txt", 1899, 13838),
        ("gephi/got-edges.csv", 107, 352),
        ("slashdot/soc-Slashdot0902.txt.gz", 82168, 504230),
    ],
)
def test_counts(real_data, name, nodes, edges):
    graph = dataset_of({"data": {"source": str(real_data / name)}})
    assert (graph.num_nodes, graph.num_edges) == (nodes, edges)


@pytest.mark.parametrize(
    ("name", "cause"), [("celegans.gexf", "obsolete"), ("dolphins.net", "Pajek")]
)
def test_refusals(real_data, name, cause):
    with pytest.raises(InputError, match=cause):
        dataset_of({"data": {"source": str(real_data / "formats" / name)}})


@pytest.mark.parametrize(
    ("folder", "source", "nodes", "target", "features", "counts"),
    [
        ("email_eu_core", *EMAIL),
        ("email_eu_core/windows_copy", *EMAIL),
        ("cora_linqs", "cora.cites", "cora.content", "-1", "all", (2708, 5278, 7)),
        (
            "facebook",
            "facebook_edges.csv",
            "facebook_target.csv",
            "page_type",
            "facebook.json",
            (22470, 170823, 4),
        ),
        (
            "wiki_chameleon",
            "chameleon_edges.csv",
            "chameleon_target.csv",
            "target",
            "chameleon.json",
            (2277, 31371, 0),
        ),
        (
            "airports",
            "brazil-airports.edgelist",
            "labels-brazil-airports.txt",
            "label",
            None,
            (131, 1003, 4),
        ),
        (
            "gephi",
            "political-books-edges.csv",
            "political-books-nodes.csv",
            "political_ideology",
            None,
            (105, 441, 3),
        ),
        ("heterophilous", "chameleon_filtered.npz", None, None, None, (890, 8854, 5)),
        (".", "planetoid/CiteSeer", None, None, None, (3327, 4552, 6)),
    ],
)
def test_node_sets_train(
    real_data, tmp_path, monkeypatch, folder, source, nodes, target, features, counts
):
    monkeypatch.chdir(real_data / folder)
    data = {"source": source, "nodes": nodes, "target": target, "features": features, "root": "."}
    found = train(job(tmp_path, data=data, train={"epochs": 2})).metrics["data"]
    assert (found["nodes"], found["edges"], found["classes"]) == counts


@pytest.mark.parametrize(
    ("name", "options", "lines"),
    [
        ("formats/cora.npz", {}, ["features: 1,433", "7 classes: 'Case_Based'"]),
        ("formats/blogcatalog.mat", {}, ["and 31 more, yes or no"]),
        ("aifb/triples.csv.gz", {"task": "link"}, ["8,285 nodes", "'subject' to 'object'"]),
        (
            "formats/string_2016.tsv",
            {"task": "link", "data": {"weight": "combined_score"}},
            ["'MAP2K3' - 'MAPK14' (0.999)"],
        ),
        (
            "formats/solubility.test.sdf",
            {"task": "graph", "data": {"target": "SOL"}, "split": {"scaffold": True}},
            ["257 graphs", "'SOL', a number"],
        ),
    ],
)
def test_summaries(real_data, name, options, lines):
    summary = inspect(options, [f"data.source={real_data / name}"])
    assert [line for line in lines if line not in summary] == []
