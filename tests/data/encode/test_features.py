import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from pyg_gcn import InputError
from pyg_gcn.config.load import load_config
from pyg_gcn.data.dataset import pair_keys
from pyg_gcn.training.job import Job
from tests.pipeline import people

EDGES = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 7]})
NODES = pd.DataFrame(
    {"id": [0, 1, 2, 7], "y": list("abab"), "part": ["train", "Training", "test", "later"]}
)


def first_task(features, nodes=NODES, **options):
    config = load_config(
        {"data": {"target": "y", "features": features} | options, "split": {"column": "part"}}
    )
    job = Job.read(config, {"source": EDGES, "nodes": nodes})
    return job.task(0, config.recipe)


def rows_of(task):
    rows = task.features.rows()
    return (rows.toarray() if sp.issparse(rows) else rows).tolist()


def test_columns_are_fitted_on_training_rows():
    nodes = NODES.assign(
        age=[10, 30, 40, None], city=["Oslo", "Lima", "OSLO", "Pune"], ok=["Yes", "no", "", "true"]
    )
    task = first_task("all", nodes)
    assert [name.lower() for name in task.features.names()] == [
        "ok",
        "age",
        "city=lima",
        "city=oslo",
    ]
    assert rows_of(task) == [[1, -1, 0, 1], [0, 1, 1, 0], [0, 2, 0, 1], [1, 0, 0, 0]]


@pytest.mark.parametrize("name", ["Y", "part", "1"])
def test_the_target_and_the_split_are_never_features(name):
    with pytest.raises(InputError, match="give the answer away"):
        first_task(name)


def test_feature_files(tmp_path):
    (tmp_path / "f.json").write_text('{"7": [3, 3, 9], "0": [], "1": [0]}')
    assert np.argwhere(rows_of(first_task(str(tmp_path / "f.json")))).tolist() == [
        [1, 0],
        [3, 3],
        [3, 9],
    ]
    (tmp_path / "f.csv").write_text("id,y,v\n7,b,1\n2,a,0\n1,b,0\n0,a,1\n")
    assert rows_of(first_task(str(tmp_path / "f.csv"))) == [[1], [0], [0], [1]]

    np.save(tmp_path / "by_id.npy", np.arange(8.0)[:, None])
    task = first_task(str(tmp_path / "by_id.npy"), scale="none")
    assert isinstance(task.graph.files[0].values, np.memmap)
    assert rows_of(task) == [[0], [1], [2], [7]]
    sp.save_npz(tmp_path / "by_row.npz", sp.eye_array(4, 500, format="csr") * 3)
    task = first_task(str(tmp_path / "by_row.npz"), NODES[::-1], scale="row")
    assert task.features.is_sparse
    assert np.array(rows_of(task))[:, :4].tolist() == np.eye(4)[::-1].tolist()


def test_a_matrix_whose_rows_could_follow_either_order_asks(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(4.0))
    nodes = NODES.assign(id=[3, 2, 1, 0])
    config = {"data": {"target": "y", "features": str(tmp_path / "x.npy")}}
    with pytest.raises(InputError, match=r"data\.feature_rows"):
        Job.read(load_config(config), {"source": EDGES[:2], "nodes": nodes})
    job = Job.read(
        load_config(config, ["data.feature_rows=table"]), {"source": EDGES[:2], "nodes": nodes}
    )
    assert job.graph.files[0].rows.tolist() == [3, 2, 1, 0]


def people_job(*overrides):
    edges, nodes = people()
    nodes.loc[0, "team"] = "alone"
    return Job.read(
        load_config(None, ["data.target=team", *overrides]), {"source": edges, "nodes": nodes}
    )


def test_default_split_is_stratified_and_a_lone_member_trains():
    job = people_job("runs=5")
    for split in job.splits:
        assert sorted(np.concatenate(list(split.parts().values()))) == list(range(120))
        assert 0 in split.train
        for rows in (split.val, split.test):
            assert len(rows) == 24
            assert set(np.unique(job.labels.values[rows], return_counts=True)[1]) <= {7, 8, 9}
    assert not job.splits[0].same_rows(job.splits[1])


def test_folds_test_each_row_once():
    splits = people_job("split.folds=7").splits
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(120))
    assert all(
        len({*s.train, *s.val, *s.test}) == len(s.train) + len(s.val) + len(s.test) == 120
        for s in splits
    )


@pytest.mark.parametrize(
    "graph",
    [
        nx.karate_club_graph(),
        nx.MultiDiGraph(2 * list(nx.DiGraph(nx.karate_club_graph()).edges)),
        nx.gnp_random_graph(20, 0.8, 1),
    ],
)
def test_link_splits_cannot_leak(graph):
    job = Job.read(
        load_config({"task": "link", "runs": 5, "data": {"features": "structural"}}), graph
    )
    for index, split in enumerate(job.splits):
        keys, seen = pair_keys(split.pairs, len(graph)), job.task(index, job.config.recipe).graph
        assert len(set(keys)) == len(keys)
        assert [
            graph.has_edge(*pair) for pair in job.graph.keys[split.pairs].T
        ] == split.is_edge.tolist()
        assert set(pair_keys(seen.edges, len(graph))) == set(keys[split.train])
        assert np.expm1(seen.roles[:, 0]).round().sum() == 2 * len(split.train)
