"""Nothing in a run folder is lost: not a user's file, another job's work, or the old run."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from pyg_gcn import InputError, load, train, tune
from tests.pipeline import at_step, contents, job, people, people_files

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def config(tmp_path):
    return job(tmp_path / "run", data=people_files(tmp_path), train={"epochs": 3})


@pytest.fixture
def out(tmp_path):
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


def test_an_input_with_the_name_of_a_runs_file_stays(config, out):
    people()[1].to_csv(out / "trials.csv", index=False)
    mine, nodes = (out / "trials.csv").read_bytes(), [f"data.nodes={out / 'trials.csv'}"]
    for _ in range(2):
        train(config, nodes, force=True)
    with pytest.raises(InputError, match=r"trials\.csv is an input"):
        tune(config, nodes, trials=1, force=True)
    assert (out / "trials.csv").read_bytes() == mine


def test_a_runs_own_file_stays_while_it_is_an_input(config, out):
    train(config)
    before = contents(out)
    nodes = {"nodes": str(out / "predictions.csv"), "target": "target", "features": "confidence"}
    with pytest.raises(InputError, match=r"predictions\.csv is an input"):
        train(config, {"data": nodes}, force=True)
    assert contents(out) == before


@pytest.mark.parametrize("name", ["config.yaml", "report.html", "model.safetensors"])
def test_a_users_file_is_never_replaced(config, out, name):
    (out / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}, which no run recorded"):
        train(config, ["pictures=true"], force=True)
    assert contents(out) == {name: b"mine"}


def test_a_file_added_to_a_run_is_not_the_runs(config, out):
    train(config)
    (out / "report.html").write_text("mine")
    train(config, force=True)
    assert (out / "report.html").read_text() == "mine"


def test_the_old_runs_files_all_go(config, out):
    tune(config, trials=1)
    train(config, force=True)
    assert not (out / "trials.csv").exists()
    assert not (out / ".unfinished").exists()


def test_a_released_run_can_be_replaced(config, out):
    shutil.copytree(RELEASED / "format_1/node_numbers", out, dirs_exist_ok=True)
    (out / "trials.csv").write_text("my,own\n")
    train(config, force=True)
    assert "accuracy" in load(out).metrics["test"]
    assert (out / "trials.csv").read_text() == "my,own\n"


@pytest.mark.parametrize("options", [{}, {"force": True}, {"resume": True}])
def test_a_second_job_is_refused_while_the_first_runs(config, out, options):
    def second_job():
        with pytest.raises(InputError, match="Another job is writing"):
            train(config, ["seed=1"], **options)

    with at_step(2, second_job):
        first = train(config)
    assert load(out).metrics == first.metrics


def test_a_dead_jobs_lock_does_not_block(config, out):
    (out / ".unfinished").mkdir()
    program = "import filelock, os, sys; lock = filelock.FileLock(sys.argv[1]); lock.acquire()"
    subprocess.run([sys.executable, "-c", program + "; os._exit(0)", out / ".unfinished/lock"])
    assert (out / ".unfinished/lock").exists()
    assert train(config).metrics == load(out).metrics


def visible(folder):
    return {name: content for name, content in contents(folder).items() if name[0] != "."}


def test_a_kill_at_any_move_leaves_one_whole_run(config, out, tmp_path, monkeypatch):
    train(config)
    old, killed, replace = contents(out), [], os.replace

    def copy_then_replace(source, destination):
        killed.append(shutil.copytree(out, tmp_path / f"killed-{len(killed)}"))
        replace(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copy_then_replace)
        train(config, ["seed=1"], force=True)
    assert len(killed) >= 5
    for folder in killed:
        metrics = load(folder).metrics
        assert visible(folder) in (old, contents(out))
        assert metrics == json.loads((folder / "metrics.json").read_text())


def test_a_locked_file_at_any_move_leaves_the_old_run(config, out, monkeypatch):
    train(config)
    old, replace = contents(out), os.replace
    for failing in (2, 5, 8, 13):
        calls = itertools.count(1)

        def replace_unless_locked(source, destination, calls=calls, failing=failing):
            if next(calls) == failing:
                raise PermissionError(13, "In use by another program")
            replace(source, destination)

        monkeypatch.setattr(os, "replace", replace_unless_locked)
        with pytest.raises(InputError, match="In use by another program"):
            train(config, ["seed=1"], force=True)
        assert contents(out) == old


def test_the_model_is_saved_before_anything_is_drawn(config, out, monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("no fonts")

    monkeypatch.setattr(Figure, "savefig", fail)
    run = train(config, ["pictures=true"])
    assert "no fonts" in caplog.text
    assert load(out).evaluate()["test"] == run.metrics["runs"][0]["test"]


def test_a_failed_job_removes_only_the_folders_that_it_made(config, out):
    for path in (out, out / "a/b"):
        with pytest.raises(InputError, match="no column"):
            train(config, ["data.target=none", f"out={path}"])
        assert list(out.iterdir()) == []


def test_the_config_is_an_input_too(config, out, command):
    train(config)
    before = contents(out)
    assert "is an input" in command("train", out / "config.yaml", f"out={out}", "--force", code=2)
    assert contents(out) == before
