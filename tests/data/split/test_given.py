"""A split that the data gives is kept."""

import pandas as pd
import pytest
import torch

from pyg_gcn import inspect, train
from tests.pipeline import job, noise, people, people_tables

IS_TEST = torch.arange(200) >= 140


@pytest.mark.parametrize("masks", [{"train_mask": ~IS_TEST}, {}], ids=["both", "test alone"])
def test_validation_is_carved_from_the_given_training_rows(tmp_path, masks):
    data = noise(torch.arange(200) % 2, test_mask=IS_TEST, **masks)
    run = train(job(tmp_path, split={"val": 0.1}, train={"epochs": 1}), data=data)
    parts = run.predict()["split"]
    assert (parts == "test").tolist() == IS_TEST.tolist()
    assert parts.value_counts().to_dict() == {"train": 126, "val": 14, "test": 60}


def test_the_same_with_a_column(tmp_path):
    nodes = people()[1].replace({"part": {"val": "train"}})
    split = {"column": "part", "val": 0.25}
    config = job(tmp_path, data={"target": "team"}, split=split, train={"epochs": 1})
    parts = train(config, data=people_tables(nodes=nodes)).predict()["split"]
    counts = pd.crosstab(nodes.set_index("id")["part"], parts)
    assert counts.loc["test"].tolist() == [(nodes.part == "test").sum(), 0, 0]
    assert counts.at["train", "val"] == round((nodes.part == "train").sum() / 4)


def test_the_summary_says_which_split_is_not_used():
    is_val = torch.arange(200) < 30
    masks = {"train_mask": ~IS_TEST & ~is_val, "val_mask": is_val, "test_mask": IS_TEST}
    data = noise(torch.arange(200) % 2, **masks)
    summary = inspect({"split": {"val": 0.3}}, data=data)
    assert "split.val is not used" in summary
    assert "110 train, 30 val, 60 test" in summary
    assert "own split is not used" in inspect({"split": {"test": 0.3}}, data=data)
