"""Node types and relations, from one table, from several and from a HeteroData."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import HeteroData
from torch_geometric.transforms import ToUndirected

from pyg_gcn import InputError, inspect
from tests.prepared import dataset_of, notes_of
from tests.typed import payments, shop, shop_files

BETWEEN = {"data": {"between": ["user", "item"]}}


def facts(dataset):
    """Each edge as its ends' names and its relation."""
    edges, names = dataset.edges, dataset.nodes.names
    relations = [None] * len(edges) if edges.relations is None else edges.relations
    order = tuple if edges.directed else sorted
    return {
        (*order(names[pair]), kind) for pair, kind in zip(edges.pairs.T, relations, strict=True)
    }


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from("ab"), st.integers(0, 5)), min_size=1))
def test_each_type_has_its_own_ids_and_each_relation_its_own_edges(rows):
    table = pd.DataFrame(rows, columns=["user", "kind", "item"])
    dataset = dataset_of({"data": BETWEEN["data"] | {"relation": "kind"}}, table)
    assert facts(dataset) == {(f"item {i}", f"user {u}", kind) for u, kind, i in rows}
    assert dataset.num_edges == len(set(rows))
    assert dataset.entities.index.tolist() == sorted(set(table["user"]))


@pytest.mark.parametrize(
    "names",
    ["user_id item_id", "UserID MovieID", "user artist", "farm_id crop_id", "userid itemid"],
)
def test_two_kinds_with_shared_ids_stop_and_name_the_key(names):
    table = pd.DataFrame([[1, 2], [2, 7], [3, 1]], columns=names.split())
    with pytest.raises(InputError, match=r"two kinds.*data\.between=\[\w+,\w+\]"):
        dataset_of(None, table)
    assert dataset_of({"data": {"between": ["user", "user"]}}, table).num_nodes == 4
    assert dataset_of(None, table + np.array([0, 100])).num_nodes == 6


@pytest.mark.parametrize(
    "names",
    [
        *("user_id friend_id", "employee_id manager_id", "from_user_id to_user_id", "u v"),
        *("caller_id callee_id", "user1_id user2_id", "paper_id cited_paper_id", "von nach"),
    ],
)
def test_two_roles_are_one_kind(names):
    assert dataset_of(None, pd.DataFrame([[1, 2], [2, 7]], columns=names.split())).num_nodes == 3


@pytest.mark.parametrize(
    "columns", [["item_id", "user_id"], ["stars", "item_id", "user_id"], ["user_id", "item_id"]]
)
def test_the_names_of_the_columns_say_which_type_is_which(columns):
    dataset = dataset_of(BETWEEN, shop()["bought"][columns])
    assert [own.num_nodes for own in dataset.types.values()] == [150, 60]


def test_a_directed_graph_counts_each_direction():
    edges = pd.DataFrame({"source": list("abbc"), "target": list("bacc"), "y": 0})
    nodes = pd.DataFrame({"id": list("abc"), "team": list("xyx")})
    config, data = {"data": {"target": "team"}}, {"source": edges, "nodes": nodes}
    assert "3 nodes, 2 edges (undirected" in inspect(config, data=data)
    assert "3 nodes, 3 edges (directed" in inspect(config, ["data.directed=true"], data=data)


def test_a_named_relation_is_no_end():
    table = pd.DataFrame({"a": [1, 2, 3], "b": [0, 1, 0], "c": [2, 3, 1]})
    found = facts(dataset_of({"data": {"relation": "b", "directed": True}}, table))
    assert found == {("1", "2", "0"), ("2", "3", "1"), ("3", "1", "0")}


def test_several_tables_each_have_their_own_keys(tmp_path):
    data = shop_files(tmp_path)
    shop()["knows"].to_csv(tmp_path / "knows.csv", sep=";", header=False, index=False)
    data["relations"]["knows"] |= {"header": False, "directed": True}
    data["relations"]["bought"] |= {"weight": "stars"}
    dataset = dataset_of({"data": data})
    knows = {(f"user {a}", f"user {b}", "knows") for a, b in shop()["knows"].to_numpy()}
    bought = {(f"user {a}", f"item {b}", "bought") for a, b, _ in shop()["bought"].to_numpy()}
    assert facts(dataset) == knows | bought
    assert dataset.edges.weight.sum() == shop()["bought"]["stars"].sum() + len(knows)
    assert dataset.types["item"].nodes.columns.names == ["id", "genre", "price"]
    assert list(dataset.types) == ["user", "item"]


def as_hetero_data():
    tables, data = shop(), HeteroData()
    data["item"].x = torch.tensor(tables["items"][["price"]].to_numpy(), dtype=torch.float32)
    data["user"].y = torch.arange(150) % 3
    data["user", "bought", "item"].edge_index = torch.tensor(tables["bought"].to_numpy()[:, :2].T)
    data["user", "knows", "user"].edge_index = torch.tensor(tables["knows"].to_numpy().T)
    return data


@pytest.mark.filterwarnings("ignore:Unable to accurately infer")
@pytest.mark.parametrize("transform", [lambda data: data, ToUndirected()])
def test_a_hetero_data_is_its_tables(tmp_path, transform):
    dataset = dataset_of(None, transform(as_hetero_data()))
    assert facts(dataset) == facts(dataset_of({"data": shop_files(tmp_path)}))
    assert dataset.entities.columns.column("label").numbers.tolist() == [0, 1, 2] * 50
    assert dataset.types["item"].nodes.matrix.values.shape == (60, 1)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [("users", "user"), ("items", "item")],
    ids=["by its key", "by its file's name"],
)
def test_a_node_table_shows_its_type(tmp_path, nodes, expected):
    shop_files(tmp_path)
    files = {"source": str(tmp_path / "bought.csv"), "nodes": str(tmp_path / f"{nodes}.csv")}
    assert next(iter(dataset_of({"data": BETWEEN["data"] | files}).types)) == expected


def test_a_node_table_that_fits_both_types_asks():
    data = {"source": shop()["bought"], "nodes": shop()["items"]}
    with pytest.raises(InputError, match=r"data\.node_type"):
        dataset_of(BETWEEN, data)
    assert len(dataset_of({"data": BETWEEN["data"] | {"node_type": "Item"}}, data).entities) == 60


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("data.types.usr.features=identity", "Did you mean 'user'"),
        ("data.types.item.target=genre", "one type of node"),
        ("data.types.item.weight=price", "does not belong there"),
        ("data.types.item.featurs=price", "Did you mean 'features'"),
        ("data.relations.knows.between=null", r"knows\.between is not set"),
        ("data.relations.knows.between=user", "two ends"),
        ("data.relations.knows.source=null", r"knows\.source is not set"),
        ("data.relations.bought.relation=star", "Did you mean 'stars'"),
        ("data.source=karate", "cannot be combined"),
        ("task=graph", "task=node"),
    ],
)
def test_mistakes_are_named(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        inspect({"data": shop_files(tmp_path)}, [overrides])


def test_an_undirected_graph_cannot_say_which_end_is_which():
    with pytest.raises(InputError, match="undirected"):
        dataset_of(BETWEEN, nx.path_graph(3))


def test_a_gap_among_relations_and_too_many_of_them_are_refused(monkeypatch):
    edges, config = payments()[0], {"data": {"relation": "kind"}}
    with pytest.raises(InputError, match="row 4, column 'kind'"):
        dataset_of(config, edges.assign(kind=edges["kind"].mask(edges.index == 3)))
    monkeypatch.setattr("pyg_gcn.data.read.edge_columns.MAX_RELATIONS", 1)
    with pytest.raises(InputError, match="the limit is 1"):
        dataset_of(config, edges)


def test_bond_types_are_relations():
    pytest.importorskip("rdkit")
    table = pd.DataFrame({"smiles": ["C=CC#N", "c1ccccc1"]})
    relations = dataset_of({"task": "graph"}, table).edges.relations
    assert relations.value_counts().to_dict() == {
        "aromatic": 6,
        "double": 1,
        "single": 1,
        "triple": 1,
    }


def test_ends_and_types_in_opposite_orders_are_refused():
    table = pd.DataFrame({"user": [1, 2, 3], "item": [1, 1, 2]})
    ends = {"endpoints": ["item", "user"]}
    with pytest.raises(InputError, match="same order"):
        dataset_of({"data": BETWEEN["data"] | ends}, table)
    turned = dataset_of({"data": {"between": ["item", "user"]} | ends}, table)
    assert {name: own.num_nodes for name, own in turned.types.items()} == {"item": 2, "user": 3}


def test_tu_edge_labels_are_relations_and_attributes_are_columns(tmp_path):
    files = {
        "A": "1, 2\n2, 1\n3, 4\n4, 3",
        "graph_indicator": "1\n1\n2\n2",
        "edge_labels": "0\n0\n5\n5",
        "edge_attributes": "1.5\n1.5\n-2\n-2",
    }
    for name, content in files.items():
        (tmp_path / f"T_{name}.txt").write_text(content)
    config = {"task": "graph", "data": {"source": str(tmp_path)}}
    assert "unused edge columns: 'edge_attr'" in notes_of(config)
    dataset = dataset_of(config | {"data": config["data"] | {"edge_features": "edge_attr"}})
    assert list(dataset.edges.relations) == ["type 0", "type 5"]
    assert dataset.edge_tables[0].columns.table.frame.iloc[:, 0].tolist() == [1.5, 1.5, -2, -2]
