"""Edge columns as features of their nodes."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

from pyg_gcn import InputError
from pyg_gcn.data.arrays import dense
from tests.prepared import Prepared
from tests.typed import payments


def summaries(source, *columns, **options):
    """The features, for every node of the source."""
    config = {"task": "link", "data": {"edge_features": list(columns), **options}}
    prepared = Prepared.of(config | {"split": {"val": 0, "test": 0}}, data=source)
    features = prepared.features()
    return pd.DataFrame(dense(features.rows()), prepared.dataset.nodes.ids, features.names())


@given(
    st.lists(
        st.tuples(st.integers(0, 6), st.integers(7, 12), st.integers(-50, 50) | st.none()),
        min_size=4,
    )
)
def test_summaries_rank_nodes_as_a_group_by_does(rows):
    edges = pd.DataFrame([*rows, (0, 7, 3), (0, 7, -9)], columns=["source", "target", "amount"])
    found = summaries(edges.astype({"amount": float}), "amount")
    for side, end in (("incoming", "target"), ("outgoing", "source")):
        groups = edges.astype({"amount": float}).groupby(edges[end].astype(str))["amount"]
        names = {"count": "size", "total amount": "sum", "mean amount": "mean"}
        for name, how in (names | {"lowest amount": "min", "highest amount": "max"}).items():
            expected = groups.agg(how).dropna()
            own = found.loc[expected.index, f"{name}, {side} edges"]
            assert own.rank().tolist() == expected.rank().tolist()


def test_categories_are_counted_and_dates_become_ages():
    edges = pd.DataFrame(
        {
            "source": list("aaabc"),
            "target": list("bbcdd"),
            "kind": ["gift", "Gift", "loan", "loan", "loan"],
            "day": ["2020-01-01", "2020-01-31", "2020-01-02", "2020-01-10", "2020-01-20"],
        }
    )
    found = summaries(edges, "kind", "day")
    assert np.sinh(found["total kind=Gift, incoming edges"]).round(4).tolist() == [0, 2, 0, 0]
    assert found.at["a", "mean kind=loan, outgoing edges"] == pytest.approx(1 / 3)
    assert found["lowest age by day, incoming edges"].drop("a").rank().tolist() == [1, 3, 2]
    later = edges.assign(day=pd.to_datetime(edges["day"]) + pd.Timedelta(days=400))
    pd.testing.assert_frame_equal(summaries(later, "kind", "day"), found)
    seconds = (pd.to_datetime(edges["day"]) - pd.Timestamp(0)).dt.total_seconds()
    unix = summaries(edges.assign(time=seconds), "kind", "time")
    np.testing.assert_allclose(unix.filter(like="age by"), found.filter(like="age by"), atol=1e-5)


@pytest.mark.parametrize("form", ["networkx", "graphml", "gexf", "csv", "Data"])
def test_every_source_supplies_them_as_a_table_does(tmp_path, form):
    edges = payments(30, 120)[0][["source", "target", "amount"]]
    edges = pd.concat([edges, edges[:20].assign(amount=7)], ignore_index=True)
    graph = nx.from_pandas_edgelist(edges, edge_attr=True, create_using=nx.MultiDiGraph)
    source, name = str(tmp_path / f"edges.{form}"), "amount"
    if form == "networkx":
        source = graph
    elif form == "Data":
        pairs, amounts = torch.tensor(edges.to_numpy()).split([2, 1], dim=1)
        source, name = Data(None, pairs.t(), amounts.float(), num_nodes=30), "edge_attr"
    elif form == "csv":
        edges.sample(frac=1, random_state=0).to_csv(source, sep=";", index=False, header=False)
        name = "2"
    else:
        getattr(nx, f"write_{form}")(graph, source)
    np.testing.assert_allclose(summaries(source, name), summaries(edges, "amount"), atol=1e-5)


def test_an_undirected_graph_has_one_side():
    graph = nx.Graph([(0, 1, {"amount": 1}), (1, 2, {"amount": -4}), (2, 3, {"amount": 2})])
    found = summaries(graph, "amount").filter(like=" edges")
    assert all(name.endswith(", all edges") for name in found)
    assert found["total amount, all edges"].rank().tolist() == [3, 1, 2, 4]


def test_a_weight_that_is_named_as_a_feature_may_be_negative():
    edges = payments(30, 120)[0].rename(columns={"amount": "weight"})
    assert summaries(edges, "weight")["lowest weight, incoming edges"].std() > 0.5
    with pytest.raises(InputError, match=r"data\.edge_features"):
        summaries(edges, "kind")


def test_data_columns_states_an_edge_columns_type():
    found = summaries(payments(30, 120)[0], "amount", columns={"amount": "category"})
    assert "total amount=-10, incoming edges" in found


def test_held_out_links_are_in_no_summary():
    edges = payments(30, 120)[0]
    prepared = Prepared.of({"task": "link", "data": {"edge_features": "amount"}}, data=edges)
    held_out = {frozenset(pair) for pair in prepared.splits[0].reported.tolist()}
    is_held_out = [frozenset(pair) in held_out for pair in edges[["source", "target"]].to_numpy()]
    changed = edges.assign(amount=edges["amount"].mask(is_held_out, 999))
    assert sum(is_held_out) == 18
    other = Prepared.of(prepared.config, data=changed)
    np.testing.assert_array_equal(prepared.features().rows(), other.features().rows())
