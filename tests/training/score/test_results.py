"""What a job reports over its runs."""

import numpy as np
import pytest

from pyg_gcn import train
from tests.pipeline import job, people_files


def test_means_and_deviations_are_those_of_the_runs(tmp_path):
    config = job(tmp_path / "run", data=people_files(tmp_path), runs=3, train={"epochs": 3})
    metrics = train(config).metrics
    for part in ("val", "test"):
        values = [run[part]["roc_auc"] for run in metrics["runs"]]
        assert metrics[part]["roc_auc"] == pytest.approx(np.mean(values))
        assert metrics["std"][part]["roc_auc"] == pytest.approx(np.std(values))
    assert metrics["std"]["roc_auc"] == metrics["std"]["test"]["roc_auc"] > 0
