"""The target never becomes a feature, under any name or spelling."""

import networkx as nx
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from pyg_gcn import InputError, from_networkx, inspect, train
from tests.pipeline import job, people, people_tables

NODES = people()[1][["id", "age", "city", "team", "salary", "part"]]
FIRST_TRAINED, FIRST_TESTED = (NODES.index[NODES.part == part][0] for part in ("train", "test"))


def feature_line(column, target="team", features="all"):
    config = {"data": {"target": target, "features": features}, "split": {"column": "part"}}
    summary = inspect(config, data=people_tables(nodes=NODES.assign(other=column)))
    (line,) = (line for line in summary.splitlines() if line.startswith("features:"))
    assert ("'other'" not in line) == ("'other' repeats the target" in summary)
    return line


COPIES = {
    "upper case": ("team", NODES.team.str.upper()),
    "a blank cell": ("team", NODES.team.mask(NODES.index == FIRST_TRAINED)),
    "half blank": ("team", NODES.team.mask(NODES.index % 2 == 0)),
    "other in test rows": ("team", NODES.team.mask(NODES.part == "test", "red")),
    "numbers": ("salary", NODES.salary.map("{:.3f}".format)),
}
RECODED = {
    "codes": ("team", NODES.team.map({"red": 7, "green": 1, "blue": 4})),
    "words": ("team", NODES.team.map({"red": "rot", "green": "grün", "blue": "blau"})),
    "one class": ("team", NODES.team == "green"),
    "rounded": ("salary", NODES.salary.round(-3)),
    "other units": ("salary", NODES.salary / 12),
    "turned round on a log scale": ("salary", -np.log(NODES.salary)),
}


@pytest.mark.parametrize("case", COPIES | RECODED)
def test_all_leaves_out_a_copy_and_names_it(case):
    target, column = (COPIES | RECODED)[case]
    assert "'other'" not in feature_line(column, target)


@pytest.mark.parametrize("case", COPIES)
def test_a_plain_copy_is_left_out_even_by_name(case):
    target, column = COPIES[case]
    assert "'other'" not in feature_line(column, target, ["age", "other"])


def test_a_named_recoding_is_kept():
    assert "'other'" in feature_line(RECODED["codes"][1], features=["age", "other"])


@pytest.mark.parametrize(
    "column",
    [
        NODES.team.mask(NODES.index % 10 == 0, "red"),
        NODES.team + NODES.city,
        NODES.index == FIRST_TRAINED,
    ],
    ids=["mostly right", "finer", "rare"],
)
def test_a_merely_good_column_stays(column):
    assert "'other'" in feature_line(column)


def test_a_blank_test_label_changes_no_prediction(tmp_path):
    nodes = NODES.assign(copy=NODES.team)
    blanked = nodes.assign(team=nodes.team.mask(nodes.index == FIRST_TESTED))
    config = job(tmp_path, data={"target": "team", "features": "all"}, split={"column": "part"})
    tables = [
        train(config, data=people_tables(nodes=table), force=True).predict().filter(like="p_")
        for table in (nodes, blanked)
    ]
    assert_frame_equal(*tables)


@pytest.fixture
def scored_at_random():
    graph, random = nx.gnm_random_graph(300, 300, 0), np.random.default_rng(0)
    for name in ("score", "other"):
        nx.set_node_attributes(graph, dict(enumerate(random.normal(size=300))), name)
    return graph


@pytest.mark.parametrize("target", [None, "score", "label"])
def test_a_converted_graphs_target_is_barred_by_name(tmp_path, scored_at_random, target):
    data = from_networkx(scored_at_random, target="score")
    data.y = (
        data.y.round(decimals=1) + 0.01
    )  # No longer a copy, whatever its cells are compared by.
    config = job(tmp_path, data={"features": "all", "target": target}, model={"residual": True})
    metrics = train(config, data=data).metrics
    assert metrics["data"]["features"] == 1
    assert metrics["test"]["r2"] < 0.1
    with pytest.raises(InputError, match="give the answer away"):
        inspect({"data": {"features": "score", "target": target}}, data=data)


def test_the_target_cannot_hide_in_a_converted_matrix(scored_at_random):
    with pytest.raises(InputError, match="give the answer away"):
        from_networkx(scored_at_random, target="score", features=["other", "score"])
    data = from_networkx(scored_at_random, features=["other", "score"])
    with pytest.raises(InputError, match="x was made from 'score'"):
        inspect({"data": {"target": "score"}}, data=data)
    nx.set_node_attributes(scored_at_random, dict(scored_at_random.nodes(data="score")), "copy")
    with pytest.raises(InputError, match="x was made from 'copy'"):
        inspect(data=from_networkx(scored_at_random, target="score", features=["other", "copy"]))
