"""Tables and graph files, as people really save them."""

import gzip
import itertools
import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

from pyg_gcn import InputError
from pyg_gcn.data.labels import read_labels
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.spelling import Spelling
from tests.prepared import dataset_of, edges_of

CLEAN = "source,target,weight\nann,bob,1.5\nbob,cy,2\ncy,ann,0.25\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("source,target,weight", "FROM,To,Value"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "Who knows whom\n\n" + CLEAN,
        "Contacts,,\nExported,2024-01-31,by IT\n" + CLEAN,
        "# made by hand\n% twice\n" + CLEAN.replace("bob,cy", "#bob,dan,1\nbob,cy"),
        CLEAN + "source,target,weight\n",
        "Weight,Target,Type,Id,Source\n1.5,bob,Undirected,7,ann\n2,cy,Undirected,8,bob\n.25,ann,Undirected,9,cy",
    ],
)
def test_spellings_of_one_edge_table(read, text):
    assert edges_of(read(text)) == {"ann-bob": 1.5, "bob-cy": 2, "ann-cy": 0.25}


def test_other_containers(read, tmp_path):
    expected, frame = edges_of(read(CLEAN)), pd.read_csv(tmp_path / "edges.csv")
    frame.to_excel(tmp_path / "sheet.xlsx", index=False, startrow=2, startcol=1)
    assert edges_of(read((tmp_path / "sheet.xlsx").read_bytes(), name="e.xlsx")) == expected
    assert edges_of(read(frame.to_parquet(), name="e.parquet")) == expected
    assert edges_of(read(gzip.compress(CLEAN.encode()), name="e.CSV.gz")) == expected
    assert edges_of(dataset_of(data=frame)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("source,target\n007,7\nNA,null\n", ["007-7", "NA-null"]),
        ("1 2\r2 3\r", ["1-2", "2-3"]),
        ("1 2 0,5\n2 3 1,5\n", ["1-2", "2-3"]),
        ("Jon Snow,Arya\nArya,Sam\n", ["Arya-Jon Snow", "Arya-Sam"]),
        ("u1,u2\nu3,u4\n", ["u1-u2", "u3-u4"]),
        ("user_a,user_b\nann,bob\n", ["ann-bob"]),
        (",left,right\n0,5,6\n1,6,7\n", ["5-6", "6-7"]),
        ("from,to\nC#,F#\n", ["C#-F#"]),
        ("# tags\nfrom,to\n#python,#rust\nann,#rust\n", ["#python-#rust", "#rust-ann"]),
        ('from,to\n"a\n#b",c\n', ["a\n#b-c"]),
    ],
)
def test_every_edge_is_kept(read, text, expected):
    assert sorted(edges_of(read(text))) == expected


def test_repeats_merge_in_any_order(read):
    for rows in itertools.permutations(["a,b,1", "a,b,2", "b,a,5"]):
        text = "\n".join(["source,target,weight", *rows])
        assert edges_of(read(text)) == {"a-b": 5}
        assert read(text, directed=True).edges.weight.tolist() == [3, 5]
        assert edges_of(read(text, weight=None)) == {"a-b": None}


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("", None, "is empty"),
        ("source,target\n", None, "no rows"),
        ("source,target\na,b\nc", None, "row 3, column 'target'"),
        ("source,target\na,b\nb,c\nc,d,e\nd,a", None, "row 4: found 3 cells"),
        ("Person,Friend\nann,bob\nbob,cy\n", None, "data.header"),
        (CLEAN.replace(",2", ",-2"), None, "row 3, column 'weight': found '-2'"),
        (CLEAN.replace(",2", ",NaN"), None, "row 3, column 'weight'"),
        ('source,target,weight\na,b,"1,234"\n', None, "data.decimal"),
        (CLEAN.encode("utf-16"), None, "not UTF-8"),
        ("from,to\né,b".encode("latin1"), None, "not UTF-8"),
        ("from,to\n0,1\n1,2", "id,new_id\n70,0\n80,1\n2,2", r"only 1 of its 3 ids.*data.id=new_id"),
        (CLEAN, "id,k\nann,1\nbob,2\ncy,3\nTotal,6", "row of totals"),
        (CLEAN, "id,k\nx,1\ny,2", "only 0 of its 2 ids"),
        (CLEAN, "id,k\nAnn,1\nbob,2\ncy,3", "letter case"),
        (CLEAN, "id,k\nann,1\nbob,2\nann,3", "row 4.*row 2 lists with other values"),
    ],
)
def test_bad_tables_are_named(read, edges, nodes, message):
    with pytest.raises(InputError, match=message):
        read(edges, nodes)


def test_node_table_adds_and_misses_nodes(read):
    graph = read(CLEAN, "Name;TEAM\nbob;Red\nann;red\nann;red\ndan;\neve;red\n", target="team")
    labels = read_labels(graph, [])
    assert list(graph.nodes.ids) == ["ann", "bob", "cy", "dan", "eve"]
    assert (labels.classes, labels.known.tolist()) == (["red"], [0, 1, 4])


@pytest.mark.parametrize(
    ("values", "kind", "classes"),
    [
        (["1.0", "2.0", "4.0", "1"], "class", ["1", "2", "4"]),
        (range(42), "class", [str(i) for i in range(42)]),
        (range(764), "number", []),
        (["-1", "1", "NA"], "class", ["-1", "1"]),
        (["0.5", "1"], "number", []),
    ],
)
def test_target_kinds(read, values, kind, classes):
    graph = read("0 1", "id,y\n" + "\n".join(f"{i},{v}" for i, v in enumerate(values)), target="y")
    labels = read_labels(graph, [])
    assert (labels.kind, list(labels.classes)) == (kind, classes)


def column(*cells, **options):
    return Column(pd.Series(cells), "c", "f.csv", Spelling(**options))


@pytest.mark.parametrize(
    "cells", [("1234.5", "-2"), ("1.234,5", "-2"), ("1,234.5", "−2"), ("$1 234.50", "(2)")]
)
def test_number_spellings(cells):
    np.testing.assert_array_equal(column(*cells, "n/a").numbers, [1234.5, -2, np.nan])


@pytest.mark.parametrize(
    "cells",
    [
        ("1970-01-02", "1970-01-31"),
        ("02/01/1970", "31/01/1970"),
        ("1/2/1970", "1/31/1970"),
        ("2 Jan 1970", "January 31, 1970"),
        ("1970/01/02", "31.01.1970"),
    ],
)
def test_date_spellings(cells):
    assert column(*cells).required_days().tolist() == [1, 30]


def test_unclear_cells_ask():
    with pytest.raises(InputError, match=r"data\.dayfirst"):
        column("01/02/2024").required_days()
    assert column("01/02/1970", dayfirst=True).required_days().tolist() == [31]
    with pytest.raises(InputError, match="found 'forty'"):
        column(*map(str, range(30)), "forty").required_numbers()


def test_graph_formats(read, tmp_path):
    graph = nx.relabel_nodes(nx.karate_club_graph(), str)
    expected = edges_of(dataset_of(data=graph))
    document = nx.node_link_data(graph, edges="links")
    texts = {
        f"g.{kind}": "\n".join(getattr(nx, f"generate_{kind}")(graph))
        for kind in ("gml", "graphml", "gexf")
    }
    for name, text in (texts | {"g.json": json.dumps(document)}).items():
        found = read(text, name=name)
        assert edges_of(found) == expected
        assert found.nodes.columns.column("club").text.iloc[0] == "Mr. Hi"
    scipy.io.mmwrite(tmp_path / "m.mtx", nx.to_scipy_sparse_array(graph))
    assert sorted(read((tmp_path / "m.mtx").read_bytes(), name="g.mtx").edges.weight) == sorted(
        expected.values()
    )


def test_gml_ids_and_repeated_edges(read):
    text = 'graph [ node [ id 4 label "a" ] node [ id 5 label "%s" ] '
    text += "edge [ source 4 target 5 ] edge [ source 5 target 4 ] ]"
    assert edges_of(read(text % "b", name="g.gml")) == {"a-b": None}
    assert edges_of(read(text % "a", name="g.gml")) == {"4-5": None}


def npz(tmp_path, **arrays):
    np.savez(tmp_path / "made.npz", **arrays)
    return (tmp_path / "made.npz").read_bytes()


def test_bad_graph_files_are_refused(read, tmp_path):
    cases = [
        (
            "g.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n1000000000 1000000000 1\n1 2\n",
            "claims 1,000,000,000 nodes",
        ),
        ("g.npz", npz(tmp_path, edges=[[0, 10**9]]), "claims 1,000,000,001 nodes"),
        ("g.npz", npz(tmp_path, edges=[[0, 5]], node_labels=[0, 1]), "uses node 5"),
        ("g.npz", npz(tmp_path, edges=np.array([None])), "cannot be read"),
        ("g.npz", npz(tmp_path, edges=[[0, 1]])[:99], "cannot be read"),
        ("g.json", "[" * 100_000, "nested too deeply"),
        ("g.graphml", "<graphml><graph>", "cannot be read as GRAPHML"),
        ("g.csv.gz", gzip.compress(CLEAN.encode())[:30], "cannot be read"),
        ("g.pkl", pickle.dumps(nx.Graph()), "pickle"),
    ]
    for name, content, message in cases:
        with pytest.raises(InputError, match=message):
            read(content, name=name)


def test_a_named_set_runs_no_code(tmp_path):
    raw = tmp_path / "planetoid/Cora/raw"
    raw.mkdir(parents=True)
    for field in ("tx", "allx", "y", "ty", "ally", "graph", "test.index"):
        (raw / f"ind.cora.{field}").touch()
    (raw / "ind.cora.x").write_bytes(f"cos\nmkdir\n(V{tmp_path / 'made'}\ntR.".encode())
    with pytest.raises(InputError, match=r"refers to os\.mkdir"):
        dataset_of({"data": {"source": "planetoid/Cora", "root": str(tmp_path)}})
    assert not (tmp_path / "made").exists()
