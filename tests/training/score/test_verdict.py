"""The baselines, the bootstrap and the verdict."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from pyg_gcn import train
from pyg_gcn.training.fit.objectives.classes import Classes
from pyg_gcn.training.score import bootstrap, metrics
from pyg_gcn.training.score.held_out import Answers
from pyg_gcn.training.score.metrics import Metric
from pyg_gcn.training.score.verdict import OWN, Evidence, verdict
from tests.pipeline import job, people, people_files, shapes


@pytest.mark.parametrize(
    ("name", "measure"),
    [("roc_auc", roc_auc_score), ("average_precision", average_precision_score)],
)
@given(seed=st.integers(0, 1000))
def test_scores_of_samples_are_scikit_learns(name, measure, seed):
    random = np.random.default_rng(seed)
    score, truth = random.integers(6, size=(40, 2)) / 5, random.integers(2, size=(40, 2)) * 1.0
    truth[:5, 0], counts = np.nan, random.poisson(1, (40, 3)) * 1.0
    drawn = [np.repeat(np.arange(40), own.astype(int)) for own in counts.T]
    expected = [
        metrics.mean_over_columns(lambda s, t: measure(t, s), score[r], truth[r]) for r in drawn
    ]
    assert metrics.ranking_of_samples(name, score, truth, counts) == pytest.approx(expected)


def samples_of(is_right, rows):
    estimates = np.column_stack([is_right, ~is_right, np.zeros(len(rows))])
    answers = Answers(Classes(["y"], list("abc")), rows, estimates, np.zeros(len(rows), int))
    return bootstrap.resampled({OWN: answers}, {OWN: answers.scores()}, "accuracy")[OWN]


@pytest.mark.parametrize("count", [300, 80_000])
def test_the_spread_is_the_standard_error(count):
    is_right = np.random.default_rng(0).random(count) < 0.8
    found = samples_of(is_right, np.arange(count))
    error = np.sqrt(is_right.var() / count)
    assert found.std() == pytest.approx(error, rel=0.12)
    assert found.mean() == pytest.approx(is_right.mean(), abs=error / 4)


def test_a_large_test_set_keeps_its_few_positives():
    random, y = np.random.default_rng(0), (np.arange(200_000) < 40).astype(int)
    chance = random.normal(size=len(y)) + y
    objective = Classes(["y"], ["no", "yes"], rates=[0.001])
    answers = Answers(objective, np.arange(len(y)), np.column_stack([-chance, chance]), y)
    found = bootstrap.resampled({OWN: answers}, {OWN: answers.scores()}, "roc_auc")[OWN]
    ranks = pd.Series(chance).rank(pct=True)[:40]
    assert found.std() == pytest.approx(ranks.sem(), rel=0.15)


def test_runs_on_the_same_rows_are_no_more_evidence_than_one():
    is_right, rows = np.arange(300) % 3 > 0, np.arange(300)
    one, same, other = (samples_of(is_right, r) for r in (rows, rows, rows + 300))
    assert (one + same).std() / 2 == one.std()
    assert (one + other).std() / 2 == pytest.approx(one.std() / np.sqrt(2), rel=0.12)


def judged(own, metric=Metric("m"), rows=200, positives=None, val=None):  # noqa: B008
    shared, apart = np.random.default_rng(0).normal(size=(2, 400))
    rivals = {"low": 0.5, "high": 0.8}
    samples = {name: value + 0.03 * shared for name, value in rivals.items()}
    samples[OWN] = own + 0.03 * shared + 0.01 * apart
    scores = {"test": {"m": own}, "val": {"m": val or own}}
    scores["baselines"] = {name: {"m": value} for name, value in rivals.items()}
    return verdict("GCN", metric, scores, [Evidence(samples, rows, positives, 200, False)])


@pytest.mark.parametrize(
    ("own", "is_higher_better", "outcome", "rival"),
    [
        (0.83, True, "better", "high"),
        (0.81, True, "tie", "high"),
        (0.77, True, "worse", "high"),
        (0.47, False, "better", "low"),
        (0.53, False, "worse", "low"),
    ],
)
def test_only_a_gap_beyond_the_paired_noise_counts(own, is_higher_better, outcome, rival):
    found = judged(own, Metric("m", is_higher_better))
    assert (found.outcome, found.best_baseline) == (outcome, rival)
    assert found.interval[1] - found.interval[0] == pytest.approx(0.04, abs=0.006)
    assert found.is_good == (outcome == "better")


@pytest.mark.parametrize(
    ("keys", "outcome", "caution"),
    [
        ({"rows": 29}, "tie", "too few test rows"),
        ({"positives": 9}, "tie", "too few positives"),
        ({"val": 0.6}, "better", "disagree widely"),
    ],
)
def test_it_says_when_it_cannot_be_believed(keys, outcome, caution):
    found = judged(0.9, **keys)
    assert (found.outcome, found.is_good) == (outcome, False)
    assert caution in found.cautions[0]


@pytest.mark.parametrize("target", ["team", "salary"])
def test_an_untrained_model_is_worse(tmp_path, caplog, target):
    data = people_files(tmp_path, *people(300)) | {"target": target}
    config = job(tmp_path / "run", data=data, baselines=True, train={"epochs": 1, "lr": 1e-9})
    found = train(config).metrics
    assert (found["verdict"], found["best_baseline"] in caplog.text) == ("worse", True)
    name = found["headline"]
    gap = found["test"][name] - found["baselines"][found["best_baseline"]][name]
    assert found["interval"][0] < gap < found["interval"][1]


def signals(count=900):
    """Labels that each follow from one thing that the baselines are given."""
    random, graph = np.random.default_rng(0), nx.random_regular_graph(3, count, seed=0)
    x = random.normal(size=(2, count))
    nodes = pd.DataFrame({"id": range(count), "a": x[0], "b": x[1], "own": x[0] * x[1] > 0})
    nodes["around"] = nx.to_scipy_sparse_array(graph, range(count)) @ x[0] > 0
    words = random.integers(150, size=(count, 3))
    nodes["bio"] = [" ".join(f"w{word}" for word in row) for row in words]
    nodes["words"] = (words % 2).sum(axis=1) > 1
    return {"source": nx.to_pandas_edgelist(graph), "nodes": nodes}


@pytest.mark.parametrize(
    ("target", "features", "baseline"),
    [
        ("own", ["a", "b"], "boosted trees"),
        ("around", ["a", "b"], "boosted trees"),
        ("words", ["bio"], "linear model"),
    ],
)
def test_the_baselines_find_what_a_practitioner_would(tmp_path, target, features, baseline):
    data = {"target": target, "features": features}
    run = train(job(tmp_path, data=data, baselines=True, train={"epochs": 1}), data=signals())
    assert run.metrics["baselines"][baseline]["accuracy"] > 0.85


def test_trees_see_the_neighbours_labels(tmp_path):
    data = people_files(tmp_path, *people(300)) | {"features": "remote"}
    run = train(job(tmp_path / "run", data=data, baselines=True, train={"epochs": 1}))
    assert run.metrics["baselines"]["boosted trees"]["accuracy"] > 0.75


def test_a_forest_on_whole_graphs(tmp_path):
    config = job(tmp_path, task="graph", data={"target": "shape"}, baselines=True)
    found = train(config, ["train.epochs=1"], data=shapes()).metrics
    assert found["baselines"]["forest"]["accuracy"] == 1
    assert (found["verdict"], "too few test rows" in found["cautions"][0]) == ("tie", True)
