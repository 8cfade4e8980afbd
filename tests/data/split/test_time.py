"""What each period sees under `split.by`."""

import numpy as np
import pandas as pd
import pytest

from pyg_gcn import InputError, inspect
from tests.prepared import Prepared, edges_of
from tests.typed import growing

EDGES = pd.DataFrame(
    [
        *[("a", "b", 1), ("b", "c", 2), ("c", "d", 3), ("a", "b", 4)],
        *[("a", "c", 10), ("e", "a", 11), ("a", "b", 12)],
        *[("b", "d", 20), ("f", "e", 21), ("e", "d", 22), ("c", "a", 23)],
    ],
    columns=["source", "target", "day"],
)
NODES = pd.DataFrame({"id": list("abcdef"), "team": list("xyxyxy")})
STARTS = {"by": "day", "val_from": 10, "test_from": 20}
TRAINING = {"a-b", "b-c", "c-d"}


def seen(prepared):
    """The edges that training, validation and the test see."""
    split = prepared.splits[0]
    visible = split.visible(prepared.dataset)
    views = split.training_view(visible).dataset, split.validation_view(visible).dataset, visible
    return [set(edges_of(view)) for view in views]


def parts(prepared):
    ids = prepared.dataset.entities.ids
    return ["".join(ids[rows]) for rows in prepared.splits[0].rows_by_part.values()]


def test_a_period_sees_the_past_and_its_new_nodes_edges():
    config = {"data": {"target": "team"}, "split": STARTS}
    prepared = Prepared.of(config, data={"source": EDGES, "nodes": NODES})
    assert parts(prepared) == ["abcd", "e", "f"]
    assert seen(prepared) == [TRAINING, TRAINING | {"a-e"}, TRAINING | {"a-e", "a-c", "e-f"}]
    assert list(prepared.encoded().dataset.nodes.ids) == list("abcd")


def test_an_edge_is_as_late_as_its_later_end():
    data = {"source": EDGES.drop(columns="day"), "nodes": NODES.assign(day=[1, 1, 15, 1, 25, 25])}
    prepared = Prepared.of({"data": {"target": "team"}, "split": STARTS}, data=data)
    assert parts(prepared) == ["abd", "c", "ef"]
    assert seen(prepared)[:2] == [{"a-b", "b-d"}, {"a-b", "b-d", "b-c", "c-d", "a-c"}]


def test_links_are_first_meetings_of_known_nodes():
    prepared = Prepared.of({"task": "link", "split": STARTS}, data=EDGES)
    split, ids = prepared.splits[0], prepared.dataset.nodes.ids
    pairs = np.array(["-".join(sorted(ids[pair])) for pair in split.examples])
    links = [set(pairs[rows][split.is_edge[rows]]) for rows in split.rows_by_part.values()]
    assert links == [TRAINING, {"a-c"}, {"b-d", "d-e"}]
    assert set(pairs[split.val]) - links[1] <= {"a-d", "b-d"}
    assert set(pairs[split.test]) - links[2] <= {"a-d", "b-e", "c-e"}
    assert seen(prepared) == [TRAINING, TRAINING, TRAINING | {"a-c", "a-e"}]


def test_a_type_without_times_is_as_old_as_its_first_edge():
    wrote = pd.DataFrame({"author": list("aabbcd"), "paper": [1, 4, 2, 3, 3, 4]})
    papers = pd.DataFrame({"id": [1, 2, 3, 4], "day": [1, 2, 15, 25]})
    config = {"between": ["author", "paper"], "types": {"author": {"target": "team"}}}
    data = {"source": wrote, "types": {"author": NODES[:4], "paper": papers}}
    prepared = Prepared.of({"data": config, "split": STARTS}, data=data)
    assert parts(prepared) == ["ab", "c", "d"]
    names = list(prepared.encoded().dataset.nodes.names)
    assert names == ["author a", "author b", "paper 1", "paper 2"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days.dt.strftime("%d.%m.%Y"),
        lambda days: (days - pd.Timestamp(0)).dt.total_seconds(),
        lambda days: (days - pd.Timestamp(0)).dt.total_seconds().astype("int64") * 1000,
        lambda days: days,
    ],
)
@pytest.mark.parametrize("start", ["2020-05", "2020-05-01", "01.05.2020"])
def test_dates_and_unix_times_take_a_date_for_a_start(spell, start):
    edges, nodes = growing()
    nodes["joined"] = spell(pd.Timestamp("2020-01-01") + pd.to_timedelta(nodes["joined"], "D"))
    config = {"data": {"target": "team"}, "split": {"by": "joined", "test_from": start}}
    found = inspect(config, data={"source": edges, "nodes": nodes})
    assert "validation from 2020-04-07, test from 2020-05-01" in found
    assert "97 train, 24 val, 39 test" in found


def test_rows_of_one_moment_stay_together():
    edges, nodes = growing()
    nodes["year"] = np.repeat([2019, 2020, 2021], [40, 40, 80])
    config = {"data": {"target": "team"}, "split": {"by": "year"}}
    assert "40 train, 40 val, 80 test" in inspect(config, data={"source": edges, "nodes": nodes})


def test_whole_graphs_go_by_a_column_of_their_own():
    edges = pd.DataFrame({"graph": list("abcdef"), "source": 0, "target": 1})
    graphs = NODES.assign(day=[30, 1, 2, 12, 3, 20])
    config = {"task": "graph", "data": {"target": "team"}, "split": STARTS}
    assert parts(Prepared.of(config, data={"source": edges, "graphs": graphs})) == [
        "bce",
        "d",
        "af",
    ]


def test_a_column_keeps_the_type_that_only_later_rows_show():
    nodes = NODES.assign(children=[0, 1, 0, 1, 1, 3])
    config = {"data": {"target": "team", "features": "children"}, "split": STARTS}
    features = Prepared.of(config, data={"source": EDGES, "nodes": nodes}).features()
    assert (features.encoders[0].kind, features.encoders[0].mean) == ("number", 0.5)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["split.by=dya"], "neither the nodes nor the edges"),
        (["split.val_from=0"], "no training rows.*from 1 to 21"),
        (["split.test_from=99"], "no test rows"),
        (["split.val_from=21"], "later than"),
        (["split.test_from=2020-01-01"], "calls for a number"),
        (["split.by=null"], r"needs split\.by"),
        (["split.folds=3"], "cannot be combined"),
        (["split.by=team"], "Times are dates"),
        (["data.target=null", "data.communities=louvain"], "the future"),
    ],
)
def test_mistakes_are_named(overrides, message):
    config = {"data": {"target": "team"}, "split": STARTS}
    with pytest.raises(InputError, match=message):
        inspect(config, overrides, data={"source": EDGES, "nodes": NODES})


def test_an_edge_without_a_time_is_named():
    with pytest.raises(InputError, match="row 3, column 'day'"):
        inspect(
            {"task": "link", "split": STARTS}, data=EDGES.assign(day=EDGES["day"].replace(3, None))
        )


def test_tables_may_call_the_time_by_different_names():
    data = {"source": EDGES, "nodes": NODES.assign(joined=[1, 1, 1, 1, 11, 21])}
    config = {"data": {"target": "team"}, "split": STARTS | {"by": ["joined", "day"]}}
    assert seen(Prepared.of(config, data=data))[0] == TRAINING
    with pytest.raises(InputError, match="have the column 'dya'"):
        inspect(config, ["split.by=[joined,dya]"], data=data)


def test_dated_edges_are_never_taken_for_undated_ones():
    edges = EDGES.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(EDGES.day, "D"))
    data = {"source": edges, "nodes": NODES.assign(joined=[1, 1, 1, 1, 11, 21])}
    config = {"data": {"target": "team", "edge_features": "day"}, "split": {"by": "joined"}}
    with pytest.raises(InputError, match=r"'split\.by=\[joined,day\]'"):
        inspect(config, data=data)


def test_an_undated_table_makes_no_node_older():
    knows = pd.DataFrame({"source": ["a", "f"], "target": ["d", "b"]})
    data = {"relations": {"paid": EDGES, "knows": knows}, "nodes": NODES}
    prepared = Prepared.of({"data": {"target": "team"}, "split": STARTS}, data=data)
    assert parts(prepared) == ["abcd", "e", "f"]
    assert seen(prepared)[0] == TRAINING | {"a-d"}
