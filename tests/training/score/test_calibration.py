"""Rare classes, and intervals for numbers."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score

from pyg_gcn import InputError, load, train
from pyg_gcn.training.score import calibration, metrics
from tests.pipeline import job


@given(st.integers(0, 1000))
def test_the_threshold_has_the_best_f1(seed):
    random = np.random.default_rng(seed)
    score = random.integers(1, 12, size=60) / 12
    truth = np.append(random.random(59) < score[1:] / 2, True)
    best = max(f1_score(truth, score >= level) for level in np.unique(score))
    assert f1_score(truth, score > metrics.best_threshold(score, truth)) == pytest.approx(best)


def test_precision_at_k_counts_ties_in_proportion():
    score, truth = np.repeat([0.9, 0.5], [5, 55]), np.repeat([True, False], [16, 44])
    assert metrics.precision_at(score, truth) == pytest.approx(
        {"precision@10": 0.6, "precision@50": 0.28}
    )


def test_calibration_moves_the_base_rate_and_keeps_the_order():
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, 20_000)
    is_yes = random.random(len(logits)) < expit(logits / 2 - 3)
    assert calibration.slope_and_shift(logits, is_yes) == pytest.approx((0.5, -3), rel=0.06)
    slope, shift = calibration.slope_and_shift(-logits, is_yes)
    assert slope > 0
    assert expit(shift - slope * logits).mean() == pytest.approx(is_yes.mean(), rel=0.02)


def test_a_margin_takes_nine_errors():
    assert calibration.margin(np.append(np.arange(8.0), np.nan)) is None
    assert calibration.margin(-np.arange(1.0, 20)) == 18


def accounts(count=3000):
    """Even the riskiest are more often fine than not."""
    random = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(count), "risk": random.normal(size=count)})
    nodes["bad"] = random.random(count) < 0.3 * expit(3 * nodes.risk - 4)
    nodes["status"], nodes["old"] = np.where(nodes.bad, "fraud", "ok"), nodes.risk > 0
    nodes["loss"] = 100 * nodes.risk + random.normal(0, 20, count)
    nodes["fee"] = nodes.risk + random.normal(size=count)
    return {"source": nx.to_pandas_edgelist(nx.cycle_graph(count)), "nodes": nodes}


def trained(out, target, *overrides):
    config = job(out, data={"target": target, "features": "risk"}, model={"residual": True})
    return load(train(config, overrides, data=accounts()).path)


@pytest.mark.parametrize(("target", "rare"), [("status", "fraud"), ("bad", "True")])
def test_a_rare_class_is_found_whichever_comes_first(tmp_path, target, rare):
    run = trained(tmp_path, target)
    table, found = run.predict(accounts()), run.metrics["test"]
    test = table[table.split == "test"]
    chance, is_rare = test[f"p_{rare}"], test.target == rare
    assert run.metrics["headline"] == "average_precision"
    assert found["average_precision"] == pytest.approx(average_precision_score(is_rare, chance))
    assert found["precision@50"] == pytest.approx(is_rare[chance.nlargest(50).index].mean())
    assert found["per_class"][rare]["recall"] > 0.1

    flagged = table[table.prediction == rare]
    assert flagged.confidence.min() < 0.5
    assert run.explain(flagged.confidence.idxmin(), accounts()).prediction == rare
    val = table[table.split == "val"]
    assert val[f"p_{rare}"].mean() == pytest.approx((val.target == rare).mean(), abs=0.004)


def test_validation_rows_without_a_positive(tmp_path):
    data = accounts(600)
    nodes = data["nodes"].assign(bad=lambda t: t.risk > 1.6, part=["train", "val", "test"] * 200)
    nodes.loc[nodes.bad & (nodes.part == "val"), "part"] = "train"
    config = job(tmp_path, data={"target": "bad", "features": "risk"}, model=None)
    run = train(config, ["split.column=part"], data=data | {"nodes": nodes})
    assert run.metrics["test"]["per_class"]["True"]["recall"] > 0.8


def test_each_yes_no_column_has_its_own_threshold(tmp_path):
    table = trained(tmp_path, ["bad", "old"]).predict(accounts())
    assert table.prediction.str.contains("old").equals(table.p_old > 0.5)
    assert table.p_bad[table.prediction.str.contains("bad")].min() < 0.4


def test_the_users_own_threshold(tmp_path):
    table = trained(tmp_path / "run", "status", "train.threshold=0.02").predict(accounts())
    assert (table.prediction == "fraud").tolist() == (table.p_fraud > 0.02).tolist()
    balanced = trained(tmp_path / "old", "old", "train.threshold=0.02")
    assert balanced.metrics["headline"] == "roc_auc"
    with pytest.raises(InputError, match="needs two classes"):
        trained(tmp_path / "other", "loss", "train.threshold=0.5")


def test_intervals_cover_nine_in_ten(tmp_path):
    run = trained(tmp_path, ["loss", "fee"])
    test = run.predict(accounts()).query("split == 'test'")
    assert list(test)[:5] == ["prediction", "lower", "upper", "split", "target"]
    for name in ("loss", "fee"):
        inside = test[f"target_{name}"].between(test[f"lower_{name}"], test[f"upper_{name}"]).mean()
        assert 0.85 < inside < 0.95
        assert run.metrics["test"]["per_target"][name]["coverage"] == pytest.approx(inside)
