"""Run folders saved by each release, with what that release predicted and scored from them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pyg_gcn import load

RELEASED = Path(__file__).parent / "released"
FOLDERS = sorted(path for path in RELEASED.glob("format_*/*") if path.is_dir())
PAIR_IDS = {"source": str, "target": str}
each_folder = pytest.mark.parametrize(
    "folder", FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}"
)


@each_folder
def test_it_predicts_the_same_numbers(folder):
    run = load(folder)
    is_link = run.config.task == "link"
    found = run.predict(top=2) if is_link else run.predict().reset_index()
    expected = pd.read_csv(
        folder.with_suffix(".predicted.csv"), dtype=PAIR_IDS if is_link else None
    )
    if run.config.task == "cluster":  # Their names are numbers as text.
        expected = expected.astype({"prediction": str})
    numbers = expected.select_dtypes("number").columns
    assert list(found) == list(expected)
    assert_frame_equal(found[numbers], expected[numbers], check_dtype=False, rtol=1e-5, atol=1e-5)
    for name in expected.columns.difference(numbers):
        assert found[name].fillna("").tolist() == expected[name].fillna("").tolist()


@each_folder
def test_it_scores_the_same_rows(folder):
    found = load(folder).evaluate()
    expected = json.loads(folder.with_suffix(".evaluated.json").read_text())
    assert found["data"] == expected["data"]
    assert {name: found["test"][name] for name in expected["test"]} == pytest.approx(
        expected["test"], rel=1e-4
    )


def test_a_version_1_model_still_reads_20_percent_as_20():
    run = load(RELEASED / "format_1/node_classes")
    nodes = pd.read_csv(RELEASED / "inputs/nodes.csv")
    with_signs = nodes.assign(age=nodes.age.map("{}%".format, na_action="ignore"))
    assert_frame_equal(run.predict({"nodes": with_signs}), run.predict())


def test_a_version_1_model_still_takes_na_and_null_for_classes():
    run = load(RELEASED / "format_1/node_classes")
    nodes = pd.read_csv(RELEASED / "inputs/nodes.csv")
    nodes.loc[:1, run.config.data.target[0]] = ["NA", "NULL"]
    assert run.predict({"nodes": nodes}).loc[nodes.id[:2], "target"].tolist() == ["NA", "NULL"]
