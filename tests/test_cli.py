"""Whole commands, with their pictures and reports."""

import json
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from pyg_gcn import train
from tests.pipeline import job, people, people_files, shapes

KARATE = str(Path(__file__).parents[1] / "configs/karate.yaml")
PICTURES = {"graph.png", "embedding.png", "curves.png", "report.html"}


def test_karate_from_start_to_end(command):
    assert "34 nodes, 78 edges" in command("inspect", KARATE)
    assert "label propagation" in command("train", KARATE)
    command("train", KARATE)
    first, second = Path("runs/karate-1"), Path("runs/karate-2")
    assert {path.name for path in first.iterdir()} == PICTURES | {
        "config.yaml",
        "model.safetensors",
        "metrics.json",
        "history.csv",
        "predictions.csv",
        "embeddings.parquet",
    }
    assert all(path.read_bytes() == (second / path.name).read_bytes() for path in first.iterdir())

    accuracy = json.loads((first / "metrics.json").read_text())["test"]["accuracy"]
    assert json.loads(command("evaluate", str(first)))["test"]["accuracy"] == accuracy > 0.7
    command("predict", str(first), "--output", "again.csv")
    assert Path("again.csv").read_bytes() == (first / "predictions.csv").read_bytes()
    assert "is node" in command("explain", str(first), "--node", "5")
    assert (first / "explain-5.png").exists()
    assert "no node '99'" in command("explain", str(first), "--node", "99", code=2)
    Path("mine.csv").write_text("a,b\n")
    assert "would be lost" in command("predict", str(first), "--output", "mine.csv", code=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train"], "data.source is not set"),
        (["train", "none.yaml"], "none.yaml: no such file"),
        (["train", "data.source=none.csv"], "none.csv: no such file"),
        (["evaluate", "."], "not a finished run"),
    ],
)
def test_mistakes_exit_with_2(command, arguments, message):
    assert message in command(*arguments, code=2)


def test_users_text_stays_text(command, tmp_path):
    hostile = {
        "p0": "=1+1",
        "p1": "<script>",
        "p2": "-5",
        "p3": "$\\frac$ 好",
        "red": "@x",
        "green": "-1",
        "blue": "<b>",
    }
    data = people_files(tmp_path, *(frame.replace(hostile) for frame in people()))
    train(job(tmp_path / "run", data=data, pictures=True, train={"epochs": 2}))
    table = pd.read_csv("run/predictions.csv", dtype=str)
    assert {"'=1+1", "<script>", "-5"} <= set(table["id"])
    assert set(table["target"]) == {"'@x", "-1", "<b>"}
    page = Path("run/report.html").read_text("utf-8")
    assert "&lt;b&gt;" in page
    page = page[: page.index("</script>")]  # Only Bokeh and our own script follow.
    assert not any(text in page for text in ("<b>", "<script>", "http://", "https://"))
    command("predict", "run", "--output", "exact.parquet")
    assert "=1+1" in set(pd.read_parquet("exact.parquet")["id"])


def test_links_from_the_command_line(command):
    nx.write_edgelist(nx.karate_club_graph(), "edges.txt", data=False)
    command(
        "tune", "task=link", "data.source=edges.txt", "train.epochs=3", "out=run", "--trials", "2"
    )
    assert PICTURES | {"trials.csv"} <= {path.name for path in Path("run").iterdir()}
    Path("pairs.csv").write_text("0,33\n5,6\n")
    command("predict", "run", "--pairs", "pairs.csv", "--output", "scores.tsv")
    assert pd.read_csv("scores.tsv", sep="\t")["target"].tolist() == [33, 6]
    assert "68 rows" in command("predict", "run", "--top", "2", "--output", "top.csv")


@pytest.mark.parametrize(
    ("target", "heading"), [("shape", "Confusion matrix"), ("size", "Residuals")]
)
def test_report_for_whole_graphs(tmp_path, target, heading):
    config = {
        "task": "graph",
        "data": {"target": target},
        "train": {"epochs": 2},
        "out": str(tmp_path),
    }
    train(config, data=shapes(120))
    assert heading in (tmp_path / "report.html").read_text("utf-8")


def test_the_walkthrough_checks_itself(tmp_path):
    script = Path(__file__).parents[1] / "scripts/walkthrough.py"
    printed = subprocess.check_output(
        [sys.executable, "-X", "utf8", script, tmp_path], encoding="utf-8"
    )
    assert "After layer 2, node 0 depends on nodes [0, 1, 2]." in printed
    assert (tmp_path / "walkthrough.png").exists()


def with_awkward_names(folder):
    names = {"p1": "\x1b[2J好", "red": "\x1b]0;好\x07"}
    data = people_files(folder, *(frame.replace(names) for frame in people()))
    train(job(folder / "run", data=data, train={"epochs": 1}))
    return names["p1"]


def test_escape_codes_are_printed_as_text(command, tmp_path):
    printed = command("explain", "run", "--node", with_awkward_names(tmp_path))
    printed += command("evaluate", "run", "data.source=\x1b[2J.csv", code=2)
    assert "\\x1b[2J好" in printed
    assert not {"\x1b", "\x07"} & set(printed)


def test_output_in_an_old_windows_encoding(tmp_path):
    with_awkward_names(tmp_path)
    command = [sys.executable, "-m", "pyg_gcn", "inspect", tmp_path / "run/config.yaml"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"\\u597d" in done.stdout
