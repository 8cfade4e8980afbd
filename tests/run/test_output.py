"""`predict` and `explain` replace no file unasked, and never an input."""

from pathlib import Path

import pandas as pd
import pytest

from pyg_gcn import train
from tests.pipeline import job, people, people_files


@pytest.fixture
def run(tmp_path):
    edges = people()[0].assign(score=1)  # So that it looks like a link model's predictions.
    train(job(tmp_path / "run", data=people_files(tmp_path, edges), train={"epochs": 2}))
    return tmp_path / "run"


@pytest.mark.parametrize("text", ["\nmy notes\n", "id,prediction,confidence,split,target\n"])
def test_predict_replaces_a_file_only_with_force(command, run, text):
    Path("mine.csv").write_text(text)
    assert "--force" in command("predict", run, "-o", "mine.csv", code=2)
    assert Path("mine.csv").read_text() == text
    command("predict", run, "-o", "mine.csv", "--force")
    assert len(pd.read_csv("mine.csv")) == 120


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_predict_never_replaces_an_input(command, run, force):
    edges = Path("edges.csv").read_bytes()
    Path("new.csv").write_bytes(edges)
    Path("link.csv").symlink_to("edges.csv")
    new = ["data.source=new.csv", "data.nodes=nodes.csv"]
    for name, changes in (
        ("edges.csv", []),
        ("link.csv", []),
        ("edges.csv", new),
        ("new.csv", new),
    ):
        assert "is an input" in command("predict", run, *changes, "-o", name, *force, code=2)
        assert Path(name).read_bytes() == edges


def test_explain_replaces_a_file_only_with_force(command, run):
    Path("thesis.pdf").write_text("mine")
    assert "--force" in command("explain", run, "--node", "p1", "-o", "thesis.pdf", code=2)
    assert Path("thesis.pdf").read_text() == "mine"
    command("explain", run, "--node", "p1", "-o", "thesis.pdf", "--force")
    assert Path("thesis.pdf").read_bytes().startswith(b"%PDF")


def test_explain_finds_a_free_name_by_default(command, run):
    (run / "explain-p1.png").write_text("mine")
    assert "explain-p1 (2).png" in command("explain", run, "--node", "p1")
    assert (run / "explain-p1.png").read_text() == "mine"
