"""What the page says, without a browser."""

import html
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pyg_gcn import load, train
from pyg_gcn.report.stories.links import LinkStory
from tests.links import pairs_of
from tests.pipeline import job, people, people_tables, shapes

CONFIGS = Path(__file__).parents[2] / "configs"


def parts(run):
    """The title, and then each section's rows or lines of text by its heading."""
    body = re.search(r"<h1>(.*?)(<script|</body>)", run.report.read_text("utf-8"), re.S)[1]
    first, *sections = (
        [
            line
            for line in html.unescape(
                re.sub(r"<[^>]*>", "", part.replace("</td>", "|"))
            ).splitlines()
            if line
        ]
        for part in body.split("<h2>")
    )
    return first[0], {"opening": first[1:]} | {lines[0]: lines[1:] for lines in sections}


def test_two_classes_lead_with_the_likeliest_positives(tmp_path):
    nodes = people()[1]
    nodes["left"] = (nodes.team == "red").map({True: "yes", False: "no"}).mask(nodes.index % 6 == 0)
    nodes["name"] = "Person " + nodes.id
    config = job(
        tmp_path, data={"target": "left", "features": "age"}, pictures=True, baselines=True
    )
    run = train(config, data=people_tables(nodes=nodes))
    (title, sections), table = parts(run), run.predict()
    assert title == "Predicting 'left' for each node"
    opening, headings = " ".join(sections["opening"]), list(sections)
    assert "20 had no label" in opening
    assert f"{run.metrics['test']['accuracy']:.0%}"[:-1] in opening
    assert run.metrics["best_baseline"] in opening
    assert headings[1:3] == ["Likeliest to be 'left'", "Likeliest to be 'left', in the test"]
    assert headings[-1] == "How the data was read"
    best = table[table.target.isna()].p_yes.idxmax()
    assert sections[headings[1]][2].startswith(f"Person {best}|{best}|")


def test_numbers_lead_with_the_largest_errors(tmp_path):
    config = job(tmp_path, data={"target": "salary", "features": "age"}, pictures=True)
    run = train(config, data=people_tables())
    tested = run.predict().query("split == 'test'")
    worst = (tested.prediction - tested.target).abs().idxmax()
    assert parts(run)[1]["Largest errors"][2].startswith(f"{worst}|{tested.target[worst]:,.0f}|")


def test_a_tick_marks_just_the_suggestions_that_were_hidden_links(tmp_path):
    random = np.random.default_rng(0)
    users = random.integers(60, size=900)
    bought = pd.DataFrame({"user": users, "item": users // 20 * 20 + random.integers(20, size=900)})
    run = train(
        job(tmp_path, task="link", data={"between": ["user", "item"]}, pictures=True), data=bought
    )
    hidden = pd.read_csv(tmp_path / "predictions.csv").query("split == 'test' and is_edge == 1")
    title, sections = parts(run)
    assert title == "Recommending items for each user"
    marks = {
        (int(re.match(r"user (\d+)", line)[1]), int(item)): bool(tick)
        for line in sections["Sample recommendations"][2:]
        for tick, item in re.findall(r"(✓ )?item (\d+)", line)
    }
    assert len(marks) == 50
    ticked = {pair for pair, is_ticked in marks.items() if is_ticked}
    assert ticked == marks.keys() & set(zip(hidden.source, hidden.target, strict=True)) != set()


@pytest.mark.parametrize("data", [{}, {"between": ["user", "item"]}])
def test_the_picture_draws_each_hidden_link_between_its_ends(tmp_path, monkeypatch, data):
    stories, render = [], LinkStory.draw
    monkeypatch.setattr(LinkStory, "draw", lambda story: stories.append(story) or render(story))
    pairs = np.random.default_rng(0).integers(40, size=(300, 2))  # Both sides use the same ids.
    table = pd.DataFrame(pairs, columns=data.get("between", ["source", "target"]))
    train(job(tmp_path, task="link", data=data, pictures=True), data=table)
    sketch, (axes,) = stories[0].network.sketch, render(stories[0]).axes
    numbers = [int(name.split()[-1]) for name in sketch.names]
    ids = dict(zip(map(tuple, sketch.positions), numbers, strict=True))
    found, missed = (
        sorted((ids[tuple(a)], ids[tuple(b)]) for a, b in lines.get_segments())
        for lines in axes.collections[-2:]
    )
    hidden = pd.read_csv(tmp_path / "predictions.csv").query("split == 'test' and is_edge == 1")
    assert sorted(found + missed) == sorted(pairs_of(hidden))
    assert len(missed) > 2 * len(found)  # The graph is random.


def test_derived_labels_say_what_the_score_means(command):
    printed, run = command("train", CONFIGS / "karate.yaml", "out=run"), load("run")
    table, graph = run.predict(), nx.karate_club_graph()
    for key, column in (("modularity", "prediction"), ("label_modularity", "target")):
        expected = nx.community.modularity(graph, table.groupby(column).groups.values(), None)
        assert run.metrics[key] == pytest.approx(expected)
        for text in (printed, " ".join(parts(run)[1]["opening"])):
            assert "agreement with Louvain" in text
            assert f"{expected:.3f}" in text


def test_the_demo_finds_the_two_sides_and_ends_on_its_report(command):
    printed, run = command("train", CONFIGS / "demo.yaml"), load("runs/karate-1")
    assert printed.splitlines()[-1] == f"the report: {run.report}"
    assert run.metrics["test"]["accuracy"] == pytest.approx(33 / 34)
    assert parts(run)[0] == "2 clusters in karate"
    assert not (run.path / "curves.png").exists()


def test_several_numbers_each_get_their_own_error(tmp_path):
    run = train(
        job(tmp_path, data={"target": ["age", "salary"]}, pictures=True), data=people_tables()
    )
    opening = " ".join(parts(run)[1]["opening"])
    for name, scores in run.metrics["test"]["per_target"].items():
        assert f"{scores['mae']:,.4g} in {name!r}" in opening
    assert "below show 'age'" in opening


@pytest.mark.parametrize(
    ("split", "banner"),
    [({"test": 0}, "Not tested"), ({}, "Too little data to tell how good it is")],
)
def test_the_banner_claims_no_tie_without_enough_test_rows(tmp_path, split, banner):
    config = job(tmp_path, data={"target": "team"}, split=split, pictures=True, baselines=True)
    opening = parts(train(config, data=people_tables()))[1]["opening"]
    assert opening[0] == banner
    assert "either would serve" not in " ".join(opening)


def test_the_first_screen_tells_of_copies_and_of_missing_baselines(tmp_path):
    config = job(tmp_path, task="graph", data={"target": "shape"}, pictures=True)
    opening = " ".join(parts(train(config, data=shapes(200)))[1]["opening"])
    assert "40 of 40 test graphs have the shape and node features of a training" in opening
    assert "train again with baselines=true" in opening
