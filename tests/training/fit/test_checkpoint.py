"""An interrupted job goes on where it was, and only with the same settings and data."""

import errno
from pathlib import Path

import numpy as np
import pytest

from pyg_gcn import InputError, train, tune
from tests.pipeline import contents, interrupt, job, long_job, people, people_files


@pytest.mark.parametrize(("step", "rest"), [(11, [(1, 4), (1, 5)]), (25, [(2, 3), (2, 4)])])
def test_resume_ends_like_an_unbroken_run(tmp_path, sparse_features, step, rest):
    whole, config = train(long_job(tmp_path, "whole")), long_job(tmp_path, "broken")
    interrupt(step, train, config)
    with pytest.raises(InputError, match="--resume"):
        train(config)
    with pytest.raises(InputError, match="another config"):
        train(config, ["train.lr=0.5"], resume=True)
    epochs = []
    resumed = train(config, resume=True, on_epoch=epochs.append)
    assert [(row["run"], row["epoch"]) for row in epochs[:2]] == rest
    assert contents(resumed.path) == contents(whole.path)


def test_resume_refuses_edited_features(tmp_path):
    config = long_job(tmp_path, "run")
    interrupt(8, train, config)
    people_files(tmp_path, nodes=people()[1].replace("Oslo", "Bergen"))
    with pytest.raises(InputError, match="other data"):
        train(config, resume=True)
    people_files(tmp_path)
    assert train(config, resume=True).metrics["test"]["accuracy"] > 0.5


def test_resume_refuses_an_edited_matrix(tmp_path):
    config, matrix = long_job(tmp_path, "run"), tmp_path / "x.npy"
    config["data"]["features"] = str(matrix)
    np.save(matrix, np.eye(120))
    interrupt(8, train, config)
    np.save(matrix, np.eye(120)[::-1])
    with pytest.raises(InputError, match="other data"):
        train(config, resume=True)


def test_resume_refuses_a_key_newly_set_to_its_default(tmp_path):
    """It turns the search off, so the checkpoint's recipe is no longer the job's."""
    config = job(tmp_path / "run", data=people_files(tmp_path), model=None)
    config["train"] = {"epochs": 2, "checkpoint_seconds": 0}
    interrupt(12, train, config)
    with pytest.raises(InputError, match="another config"):
        train(config, ["model.hidden=64"], resume=True)


def test_an_average_resumes_in_its_second_network(tmp_path, caplog):
    caplog.set_level("INFO")
    config = job(tmp_path / "run", data=people_files(tmp_path), model=None, split={"val": 0.1})
    config["train"] = {"epochs": 4, "checkpoint_seconds": 0, "device": "cpu"}
    interrupt(7, train, config)
    resumed, whole = train(config, resume=True), train(config, [f"out={tmp_path / 'whole'}"])
    assert "resuming run 1, network 2 after epoch 2" in caplog.text
    assert resumed.predict().equals(whole.predict())


def test_tune_does_not_resume_a_plain_training(tmp_path):
    config = long_job(tmp_path, "run")
    interrupt(8, train, config)
    with pytest.raises(InputError, match="another config"):
        tune(config, resume=True)


def test_force_keeps_checkpoints_until_it_has_newer_ones(tmp_path):
    config, work = long_job(tmp_path, "run"), tmp_path / "run/.unfinished"
    interrupt(25, train, config)
    before = contents(work)
    assert len(before) == 2
    with pytest.raises(InputError, match="no such file"):
        train(config, ["data.source=mistyped.csv"], force=True)
    assert contents(work) == before
    interrupt(5, train, config, ["seed=1"], force=True)
    assert list(contents(work)) == ["run-0-0.safetensors"]


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    config, written, original = long_job(tmp_path, "run"), [], Path.write_bytes

    def write_bytes(path, content):
        written.append(content)
        original(path, content[: None if len(written) < 3 else 50])
        if len(written) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(Path, "write_bytes", write_bytes)
        train(config)
    assert [path.read_bytes() for path in (tmp_path / "run/.unfinished").iterdir()] == [written[1]]
    assert train(config, resume=True).metrics["test"]
