import numpy as np
import pytest
import torch
from sklearn import metrics as reference

from pyg_gcn.training.fit.objectives.classes import Classes
from pyg_gcn.training.fit.objectives.numbers import Numbers
from pyg_gcn.training.score import metrics


@pytest.mark.parametrize("classes", [2, 4])
def test_class_scores_match_scikit_learn(classes):
    random = np.random.default_rng(0)
    values, y = (
        random.integers(1, 5, (200, classes)).astype(float),
        random.integers(classes, size=200),
    )
    values /= values.sum(axis=1, keepdims=True)
    found = Classes(["y"], list("abcd")[:classes]).scores(values, y)
    assert found["accuracy"] == reference.accuracy_score(y, values.argmax(1))
    assert found["macro_f1"] == pytest.approx(
        reference.f1_score(y, values.argmax(1), average="macro")
    )
    assert found["per_class"]["a"]["recall"] == reference.recall_score(
        y == 0, values.argmax(1) == 0
    )
    assert found["roc_auc"] == pytest.approx(
        reference.roc_auc_score(y, values[:, 1] if classes == 2 else values, multi_class="ovr")
    )
    assert metrics.average_precision(values[:, 1], y == 1) == pytest.approx(
        reference.average_precision_score(y == 1, values[:, 1])
    )


def test_number_scores_match_scikit_learn():
    guess, y = np.random.default_rng(0).normal(size=(2, 50, 1))
    found = Numbers(["y"], mean=[3], scale=[2]).scores(guess, y)
    measures = {
        "rmse": reference.root_mean_squared_error,
        "mae": reference.mean_absolute_error,
        "r2": reference.r2_score,
    }
    assert found == pytest.approx(
        {name: measure(3 + 2 * y, guess) for name, measure in measures.items()}
    )


def test_hits_count_edges_above_the_kth_non_edge():
    score = np.array([*range(20), 10, 10.5, 30, -1])
    assert metrics.link_scores(score, np.arange(24) >= 20)["hits@10"] == 0.5


def test_calibration_undoes_overconfidence_given_enough_rows():
    objective, out = Classes(["y"], list("abc")), torch.randn(5000, 3)
    y = torch.multinomial(out.softmax(1), 1)[:, 0]
    assert objective.calibrated(3 * out, y).temperature == pytest.approx(3, rel=0.1)
    assert objective.calibrated(3 * out[:10], y[:10]).temperature == 1
