"""Each format's own traps."""

import io
import json

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse as sp
import torch
from rdkit import Chem
from torch_geometric.data import Data

from pyg_gcn import InputError, inspect, train
from pyg_gcn.data.labels import read_labels
from tests.pipeline import job
from tests.prepared import dataset_of, edges_of, notes_of


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def cells(dataset, name):
    return dataset.nodes.columns.column(name).text.tolist()


def test_a_heading_above_part_of_a_sheet(read):
    rows = [[None, None, "Visual Properties"], ["Vertex 1", "Vertex 2", "Color"], ["ann", "bob"]]
    for more, expected in (([], ["ann-bob"]), ([["bob", "cy", "Red"]], ["ann-bob", "bob-cy"])):
        assert sorted(edges_of(read(workbook(a=rows + more), name="e.xlsx"))) == expected


def test_a_sheets_numbers_need_no_decimal_mark(read):
    rows = [["source", "target", "weight"], ["a", "b", 1.125], ["b", "c", "2,5"]]
    assert edges_of(read(workbook(a=rows), name="e.xlsx", decimal=",")) == {
        "a-b": 1.125,
        "b-c": 2.5,
    }


def test_a_formula_without_a_saved_value_stops(read):
    with pytest.raises(InputError, match="cell C2: its formula has no saved value"):
        read(workbook(a=[["source", "target", "n"], ["a", "b", "=1+1"]]), name="e.xlsx")


def test_the_sheet_is_found_or_asked_for(read, write):
    edges, people = [["from", "to"], ["a", "b"]], [["id", "team"], ["a", "x"], ["b", "y"]]
    path = write("both.xlsx", workbook(About=[["Exported"]], People=people, Calls=edges))
    config = {"data": {"source": path, "nodes": path}}
    assert cells(dataset_of(config), "team") == ["x", "y"]
    assert "read the sheet 'Calls', and not 'About', 'People'" in notes_of(config)

    years = workbook(Old=edges, New=[["from", "to"], ["c", "d"]])
    with pytest.raises(InputError, match=r"'Old', 'New'. Set data\.sheet"):
        read(years, name="e.xlsx")
    for sheet in ("new", 1):
        assert list(edges_of(read(years, name="e.xlsx", sheet=sheet))) == ["c-d"]
    with pytest.raises(InputError, match="Did you mean 'New'"):
        read(years, name="e.xlsx", sheet="Newt")


def test_long_parquet_ids_beside_an_empty_row(read):
    big, file = 2**53, io.BytesIO()
    table = pa.table({"source": [big, None, big + 1], "target": [big + 1, None, big + 2]})
    pyarrow.parquet.write_table(table, file)
    assert read(file.getvalue(), name="e.parquet").nodes.index.tolist() == [big, big + 1, big + 2]


@pytest.mark.parametrize("index", [[3, 1, 2], pd.Index([3, 1, 2], name="who")])
def test_ids_in_the_index(write, index):
    people = pd.DataFrame({"rank": [1, 2, 9], "team": ["c", "a", "b"]}, index)
    files = {
        "source": write("e.csv", "1,2\n2,3\n"),
        "nodes": write("n.parquet", people.to_parquet()),
    }
    assert cells(dataset_of({"data": files}), "team") == ["a", "b", "c"]


def test_a_default_index_is_the_key_only_where_no_column_is():
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2]})
    people = pd.DataFrame({"team": ["a", "a", "b"]})
    assert cells(dataset_of(data={"source": edges, "nodes": people}), "team") == ["a", "a", "b"]
    people.insert(0, "who", [2, 1, 0])
    assert cells(dataset_of(data={"source": edges, "nodes": people}), "team") == ["b", "a", "a"]


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_folder_of_parts_is_one_table(write, tmp_path, suffix):
    for i in range(2):
        part = pd.DataFrame({"source": [i], "target": [i + 1]})
        write(f"out/part-0000{i}-c000.{suffix}", getattr(part, f"to_{suffix}")(index=False))
    write("out/_SUCCESS", "")
    dataset = dataset_of({"data": {"source": str(tmp_path / "out")}})
    assert sorted(edges_of(dataset)) == ["0-1", "1-2"]


@pytest.mark.parametrize("stem", ["part", "n="])
def test_graph_files_are_not_taken_for_parts(write, tmp_path, stem):
    for i in range(2):
        write(f"set/{stem}{i}.csv", "0,1\n1,2\n")
    assert len(dataset_of({"task": "graph", "data": {"source": str(tmp_path / "set")}}).graphs) == 2


def test_integer_ids_keep_their_type(tmp_path):
    edges = pd.DataFrame({"source": range(30), "target": range(1, 31)})
    people = pd.DataFrame({"id": range(33), "team": list("abc") * 11})
    config = job(tmp_path, data={"target": "team"}, train={"epochs": 1})
    run = train(config, data={"source": edges, "nodes": people})
    assert len(people.merge(run.predict(), on="id")) == 33


def test_our_own_escaped_ids_are_read_back(tmp_path, command):
    names = ["@bob", "=1+1", *(f"n{i}" for i in range(20))]
    nx.to_pandas_edgelist(nx.cycle_graph(names)).to_csv("e.csv", index=False)
    command(
        "train",
        "task=link",
        "data.source=e.csv",
        "out=r",
        "model.hidden=4",
        "pictures=false",
        "train.epochs=1",
    )
    command("predict", "r", "--top", 1, "-o", "top.csv")
    command("predict", "r", "--pairs", "top.csv", "-o", "again.csv")
    top, again = pd.read_csv("top.csv"), pd.read_csv("again.csv")
    assert "'@bob" in set(top.source)
    pd.testing.assert_frame_equal(top, again, atol=1e-5)


def test_every_graph_of_a_folder(write, tmp_path):
    for i in range(4):
        write(f"set/{i}.csv", "u,v\n0,1\n1,2\n2,3\n")
    write("set/labels.csv", "graph,y\n0,a\n1,b\n2,a\n3,b\n")
    write("set/plot.png", "")
    config = {"task": "graph", "data": {"source": str(tmp_path / "set")}}
    assert dataset_of(config).graphs.ids.tolist() == ["0", "1", "2", "3"]
    assert "unused files: 'labels.csv', 'plot.png'" in notes_of(config)


def test_gml_exponents(read):
    text = (
        'graph [ node [ id 0 note "a 1e5" ] node [ id 1 ] edge [ source 0 target 1 weight 2e-05 ] ]'
    )
    dataset = read(text, name="g.gml")
    assert edges_of(dataset) == {"0-1": pytest.approx(2e-5)}
    assert cells(dataset, "note") == ["a 1e5", ""]


def graphml(body):
    return f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{body}</graphml>'


@pytest.mark.parametrize("kind", ["", 'yfiles.foldertype="folder"', 'yfiles.foldertype="group"'])
def test_nested_graphml(read, kind):
    deepest = '<node id="c"><graph><node id="d"/></graph></node>'
    inner = f'<graph><node id="b"/>{deepest}<edge source="b" target="d"/></graph>'
    outer = '<node id="a"/><edge source="a" target="b"/>'
    body = f'<graph><node id="g" {kind}>{inner}</node>{outer}</graph>'
    dataset = read(graphml(body), name="g.graphml")
    assert (list(dataset.nodes.ids), sorted(edges_of(dataset))) == ([*"abcdg"], ["a-b", "b-d"])


def test_graphml_defaults_for_all_and_several_graphs(read):
    key = '<key id="k" for="all" attr.name="weight" attr.type="int"><default>3</default></key>'
    nodes = '<node id="a"/><node id="b"><data key="k">5</data></node>'
    graph = f'<graph>{nodes}<edge source="a" target="b"/></graph>'
    dataset = read(graphml(key + graph), name="g.graphml")
    assert (cells(dataset, "weight"), edges_of(dataset)) == (["3", "5"], {"a-b": 3})
    with pytest.raises(InputError, match="holds 2 graphs"):
        read(graphml(key + graph + graph), name="g.graphml")


GEXF = """<gexf xmlns="http://www.gexf.net/1.3" version="1.3"><graph defaultedgetype="undirected">
<attributes class="node">
  <attribute id="0" title="label" type="string"><default>plain</default></attribute>
  <attribute id="1" title="born" type="date"/><attribute id="2" title="likes" type="liststring"/>
  <attribute id="3" title="marks" type="listinteger"/>
</attributes>
<nodes>
  <node id="a" label="Ann"><attvalues><attvalue for="0" value="star"/><attvalue for="1"
    value="1990-01-31"/><attvalue for="2" value="[art, golf]"/><attvalue for="3" value="[1, 2]"/>
  </attvalues></node><node id="b" label="Bob"/><node id="c" label="Cy"/>
</nodes>
<edges><edge id="0" source="a" target="b"/>
  <edge id="1" source="b" target="c" type="directed"/></edges>
</graph></gexf>"""


def test_gexf_from_gephi(read):
    dataset = read(GEXF, name="g.gexf", directed=True)
    assert dataset.edges.pairs.T.tolist() == [[0, 1], [1, 0], [1, 2]]
    assert cells(dataset, "label") == ["star", "plain", "plain"]
    assert cells(dataset, "display_label") == ["Ann", "Bob", "Cy"]
    types = [dataset.nodes.columns.column(name).type for name in ("born", "likes", "marks")]
    assert types == ["date", "tags", "vector"]


def test_cytoscape_json(read):
    nodes = [{"data": {"id": str(i), "SUID": i, "name": name}} for i, name in enumerate("ab")]
    edges = [{"data": {"source": "0", "target": "1", "weight": 2}}]
    for elements in ({"nodes": nodes, "edges": edges}, nodes + edges):
        assert edges_of(read(json.dumps({"elements": elements}), name="g.cyjs")) == {"a-b": 2}


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("g.sif", "ann pp bob C#\nlone\n", {}),
        ("g.sif", "ann\tbinds to\tbob\nann\tpp\tC#\nlone\n", {}),
        ("g.adjlist", "# by networkx\nann bob C#\nbob\nlone\n", {}),
        ("g.csv", "ann,bob,C#\nlone,,\n", {"layout": "adjacency_list"}),
        ("g.csv", 'a,b\nann,"[bob, C#]"\nlone,[]\n', {"layout": "adjacency_list", "header": True}),
        ("g.txt", "ann: bob, C#\nlone:\n", {"layout": "adjacency_list"}),
    ],
)
def test_lines_of_neighbours(read, name, text, options):
    dataset = read(text, name=name, **options)
    assert (dataset.num_nodes, sorted(edges_of(dataset))) == (4, ["C#-ann", "ann-bob"])


def test_accents_are_composed_in_lines_too(read):
    assert read("Jos\u00e9 pp ann\nbob pp Jose\u0301\n", name="g.sif").num_nodes == 3


def test_an_adjacency_lists_header_is_asked_about(read):
    with pytest.raises(InputError, match=r"data\.header"):
        read("name,friends\na,b,c\nb,a\n", layout="adjacency_list")


def test_json_with_from_and_to(read):
    document = {"nodes": [{"id": 1}, {"id": 2}], "edges": [{"from": 1, "to": 2}]}
    assert list(edges_of(read(json.dumps(document), name="g.json"))) == ["1-2"]


def test_the_edge_list_that_networkx_writes(read):
    text = "a b {'weight': 2, 'kind': 'old friend'}\nb c {}\n"
    assert edges_of(read(text, name="g.edgelist")) == {"a-b": 2, "b-c": 1}


PATH = sp.csr_array(nx.to_scipy_sparse_array(nx.path_graph(3)).astype(float))


def test_an_npz_of_csr_arrays(tmp_path):
    stored = {"labels": [1, 0, 1], "node_names": ["c", "b", "a"], "class_names": ["no", "yes"]}
    for name, matrix in (("adj", PATH), ("attr", sp.csr_array(np.eye(3, 5)))):
        stored |= {
            f"{name}_{p}": getattr(matrix, p) for p in ("data", "indices", "indptr", "shape")
        }
    np.savez(tmp_path / "g.npz", **stored, metadata=np.array([{}]))
    config = {"data": {"source": str(tmp_path / "g.npz")}}
    dataset = dataset_of(config)
    assert (sorted(edges_of(dataset)), cells(dataset, "label")) == (
        ["a-b", "b-c"],
        ["yes", "no", "yes"],
    )
    assert dataset.nodes.matrix.rows.tolist() == [2, 1, 0]
    assert "unused arrays: 'metadata'" in notes_of(config)


def test_a_matlab_file(tmp_path):
    config = {"data": {"source": str(tmp_path / "g.mat")}}
    groups = sp.csc_array([[1.0, 1], [0, 1], [1, 0]])
    scipy.io.savemat(tmp_path / "g.mat", {"network": PATH, "group": groups, "year": [1, 2, 3]})
    dataset = dataset_of(config)
    assert sorted(edges_of(dataset)) == ["1-2", "2-3"]
    assert read_labels(dataset, []).values.tolist() == groups.toarray().tolist()
    assert "unused variables: 'year'" in notes_of(config)
    scipy.io.savemat(tmp_path / "g.mat", {"cites": PATH, "shares": PATH})
    with pytest.raises(InputError, match="which of 'cites', 'shares'"):
        dataset_of(config)


@pytest.mark.parametrize(
    ("name", "options"), [("mol", {}), ("canonical_smiles", {}), ("what", {"smiles": "what"})]
)
def test_the_column_of_smiles(write, name, options):
    source = write("m.csv", f"y,{name}\n1.5,CCO\n2.5,c1ccccc1\n0.5,CC\n")
    config = {"task": "graph", "data": {"source": source, "target": "y"} | options}
    assert "3 graphs, 11 nodes" in inspect(config, ["split.scaffold=true"])


def test_two_columns_of_smiles_ask(write):
    source = write("m.csv", "y,raw_smiles,clean_smiles\n1.5,CCO,CCO\n")
    with pytest.raises(InputError, match=r"data\.smiles"):
        dataset_of({"task": "graph", "data": {"source": source}})


def test_sdf(write):
    records = []
    for i, text in enumerate(["CCO", "CC", "CCCC"]):
        block = Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(text)))
        records.append(f"{block}> <ID>\nm{i}\n\n> <SOL>\n{i}.5\n\n$$$$\n")
    records[1] = records[1].replace(" C ", " ? ")
    config = {
        "task": "graph",
        "data": {"source": write("m.sdf", "".join(records)), "target": "SOL"},
    }
    dataset = dataset_of(config)
    assert np.diff(dataset.graph_starts).tolist() == [3, 0, 4]
    assert dataset.graphs.ids.tolist() == ["m0", "record 2", "m2"]
    np.testing.assert_array_equal(read_labels(dataset, []).values[:, 0], [0.5, np.nan, 2.5])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.ttl", "<a> <b> <c> .\n"),
        ("g.txt", '<?xml version="1.0"?>\n<rdf:RDF a="b">\n'),
        ("g.json", '{"a": ["b"]}'),
        ("ogb/raw/num-node-list.csv.gz", ""),
        ("empty/notes.pdf", ""),
    ],
)
def test_anything_else_is_told_what_we_read(write, tmp_path, name, content):
    write(name, content)
    with pytest.raises(InputError, match=r"We read edge tables.*GraphML"):
        dataset_of({"data": {"source": str(tmp_path / name.split("/")[0])}})


def test_nothing_is_dropped_in_silence(write, tmp_path):
    data = Data(edge_index=torch.tensor([[0], [1]]), edge_attr=torch.ones(1, 2), num_nodes=2)
    assert "unused fields of the Data: 'edge_attr'" in notes_of(data=data)
    assert "unused fields of the Data: 'edge_attr'" in notes_of({"task": "graph"}, [data, data])
    assert "unused edge columns: 'since'" in notes_of(data=nx.Graph([(0, 1, {"since": 1})]))

    fields = {"A": "1,2\n3,4", "graph_indicator": "1\n1\n2\n2", "graph_labels": "0\n1"}
    for field, text in (fields | {"edge_labels": "0\n1", "graph_attributes": "0.5\n1"}).items():
        write(f"tu/T_{field}.txt", text)
    summary = inspect({"task": "graph", "data": {"source": str(tmp_path / "tu")}})
    assert "2 relations: 'type 0', 'type 1'" in summary
    assert "unused columns: 'graph_attribute'" in summary


def test_a_matrix_that_could_count_from_0_or_1_asks(read, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(5.0))
    edges, features = "1,2\n2,3\n3,4\n", str(tmp_path / "x.npy")
    with pytest.raises(InputError, match=r"data\.feature_rows"):
        read(edges, features=features)
    for choice, rows in (("id", [1, 2, 3, 4]), ("id_from_1", [0, 1, 2, 3])):
        dataset = read(edges, features=features, feature_rows=choice)
        assert dataset.nodes.file_matrices[0].rows.tolist() == rows
