"""Several processes."""

import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from safetensors.torch import load_file
from torch.testing import assert_close

from pyg_gcn import train
from tests.pipeline import long_job

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


def write_job(tmp_path):
    # 72 training nodes in steps of 7 or 6, so the ranks' shares are uneven.
    options = {"epochs": 4, "batch_size": 7, "checkpoint_seconds": 0, "select": "last"}
    options["device"] = "cpu"
    config = long_job(tmp_path, "one", runs=1, model={"dropout": 0}, train=options)
    (tmp_path / "job.yaml").write_text(json.dumps(config))
    return config


def run_two_ranks(tmp_path, step):
    """Over a file store and the loopback interface, so that nothing listens to the network."""
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "tests.training.ranks", str(tmp_path), step]
    workers = [
        subprocess.Popen([*command, str(rank)], env=environment, stderr=subprocess.PIPE, text=True)
        for rank in (0, 1)
    ]
    try:
        return [(worker.communicate(timeout=120)[1], worker.returncode) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()


def test_two_ranks_match_one_process_and_survive_a_lost_worker(tmp_path):
    single = train(write_job(tmp_path))
    first, second = run_two_ranks(tmp_path, "crash")
    assert second[1] == -9, second[0]
    assert first[1] != 0
    assert not (tmp_path / "two/metrics.json").exists()
    for errors, code in run_two_ranks(tmp_path, "resume"):
        assert code == 0, errors
    assert_close(
        load_file(tmp_path / "two/model.safetensors"),
        load_file(single.path / "model.safetensors"),
        atol=1e-4,
        rtol=1e-3,
    )


def test_torchrun_restarts_after_a_lost_worker(tmp_path):
    """In a network namespace of its own, since torchrun listens on every interface."""
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs a network namespace")
    write_job(tmp_path)
    command = [*isolated, sys.executable, "-m", "tests.training.restarted", str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stderr[-3000:]
    assert (tmp_path / "killed").exists()
    assert pd.read_csv(tmp_path / "two/predictions.csv")["prediction"].count() == 120
