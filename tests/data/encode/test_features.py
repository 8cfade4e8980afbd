import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from pyg_gcn import InputError
from tests.prepared import Prepared, dataset_of

EDGES = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 7]})
NODES = pd.DataFrame(
    {"id": [0, 1, 2, 7], "y": list("abab"), "part": ["train", "Training", "test", "later"]}
)


def features_of(names, nodes=NODES, **options):
    config = {"data": {"target": "y", "features": names} | options, "split": {"column": "part"}}
    return Prepared.of(config, data={"source": EDGES, "nodes": nodes}).features()


def rows_of(features):
    rows = features.rows()
    return (rows.toarray() if sp.issparse(rows) else rows).tolist()


def test_columns_are_fitted_on_training_rows():
    nodes = NODES.assign(
        age=[10, 30, 40, None], city=["Oslo", "Lima", "OSLO", "Pune"], ok=["Yes", "no", "", "true"]
    )
    features = features_of("all", nodes)
    assert [name.lower() for name in features.names()] == [
        "ok",
        "age",
        "city=lima",
        "city=oslo",
    ]
    assert rows_of(features) == [[1, -1, 0, 1], [0, 1, 1, 0], [0, 2, 0, 1], [1, 0, 0, 0]]


@pytest.mark.parametrize("name", ["Y", "part", "1"])
def test_the_target_and_the_split_are_never_features(name):
    with pytest.raises(InputError, match="give the answer away"):
        features_of(name)


def test_feature_files(tmp_path):
    (tmp_path / "f.json").write_text('{"7": [3, 3, 9], "0": [], "1": [0]}')
    assert np.argwhere(rows_of(features_of(str(tmp_path / "f.json")))).tolist() == [
        [1, 0],
        [3, 3],
        [3, 9],
    ]
    (tmp_path / "f.csv").write_text("id,y,v\n7,b,1\n2,a,0\n1,b,0\n0,a,1\n")
    assert rows_of(features_of(str(tmp_path / "f.csv"))) == [[1], [0], [0], [1]]

    np.save(tmp_path / "by_id.npy", np.arange(8.0)[:, None])
    features = features_of(str(tmp_path / "by_id.npy"), scale="none")
    assert isinstance(features.dataset.nodes.file_matrices[0].values, np.memmap)
    assert rows_of(features) == [[0], [1], [2], [7]]
    sp.save_npz(tmp_path / "by_row.npz", sp.eye_array(4, 500, format="csr") * 3)
    features = features_of(str(tmp_path / "by_row.npz"), NODES[::-1], scale="row")
    assert features.is_sparse
    assert np.array(rows_of(features))[:, :4].tolist() == np.eye(4)[::-1].tolist()


def test_a_matrix_whose_rows_could_follow_either_order_asks(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(4.0))
    nodes = NODES.assign(id=[3, 2, 1, 0])
    config = {"data": {"target": "y", "features": str(tmp_path / "x.npy")}}
    tables = {"source": EDGES[:2], "nodes": nodes}
    with pytest.raises(InputError, match=r"data\.feature_rows"):
        dataset_of(config, tables)
    config["data"]["feature_rows"] = "table"
    assert dataset_of(config, tables).nodes.file_matrices[0].rows.tolist() == [3, 2, 1, 0]
