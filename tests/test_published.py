"""Short real trainings hold the published scores. Skipped without PYG_GCN_DATA."""

from pathlib import Path

import pytest

from pyg_gcn import train

CONFIGS = Path(__file__).parents[1] / "configs"


@pytest.mark.parametrize(
    ("name", "runs", "metric", "least"),
    [
        ("cora", 4, "accuracy", 0.805),  # Kipf and Welling 2017 give 81.5 and 70.3.
        ("citeseer", 4, "accuracy", 0.693),
        ("cora_link", 1, "roc_auc", 0.91),  # Their graph auto-encoder's.
    ],
)
def test_a_config_reaches_its_published_score(real_data, tmp_path, name, runs, metric, least):
    changes = [f"data.root={real_data}", f"out={tmp_path}", f"runs={runs}"]
    run = train(CONFIGS / f"{name}.yaml", [*changes, "pictures=false", "baselines=false"])
    assert run.metrics["test"][metric] >= least
