"""Sampling, chunked inference, checkpoints and several processes."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close

from pyg_gcn import InputError, train, tune
from pyg_gcn.config.load import load_config, to_yaml
from pyg_gcn.data.encode import features
from pyg_gcn.training.fit.trainer import Trainer
from pyg_gcn.training.score import inference
from tests.pipeline import job, people_files
from tests.prepared import Prepared

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    "model",
    [
        {"layers": 3},
        {"residual": True, "norm": "batch", "head": True},
        {"norm": "batch"},
        {"norm": "layer", "normalization": "row"},
    ],
)
@pytest.mark.parametrize("names", ["age", ["identity", "city", "structural"]])
def test_every_shortcut_equals_the_plain_model(tmp_path, monkeypatch, model, names):
    data = people_files(tmp_path) | {"features": names}
    options = {"model": model | {"dropout": 0}, "train": {"device": "cpu"}}
    trainer = Prepared.of(job(tmp_path, data=data, split={"per_class": 2}, **options)).trainer()
    network, batcher, rows = trainer.network, trainer.batcher, trainer.encoded.train.items
    gcn, matrix = network.backbone.gcn, trainer.graph.matrix(network.backbone.rule)
    x = trainer.graph.x().to_dense()

    pruned, plain = network(batcher.full_batch(rows)), gcn(x, matrix)[rows]
    found, expected = (
        torch.autograd.grad(out.square().sum(), list(network.parameters()))
        for out in (pruned, plain)
    )
    assert_close((pruned, found), (plain, expected), atol=1e-3, rtol=1e-4)

    network.eval()
    plain = gcn(x, matrix)
    assert_close(network(batcher.mini_batch(rows, [99] * gcn.num_layers, RANDOM)), plain[rows])
    assert_close(batcher.outputs(rows), plain[rows])
    monkeypatch.setattr(inference, "CHUNK_VALUES", 500)
    assert_close(batcher.infer(np.arange(len(x))).outputs, plain)


def long_job(tmp_path, name, **options):
    train = {
        "epochs": 6,
        "batch_size": 35,
        "neighbors": [3, 3],
        "checkpoint_seconds": 0,
        "device": "cpu",
        "schedule": "cosine",
    }
    return job(
        tmp_path / name,
        **{"data": people_files(tmp_path), "runs": 2, "model": {"norm": "batch"}, "train": train}
        | options,
    )


@pytest.fixture
def sparse_features(monkeypatch):
    monkeypatch.setattr(features, "_MIN_SPARSE_WIDTH", 0)
    monkeypatch.setattr(features, "_MAX_SPARSE_DENSITY", 2)


def test_sparse_features_train_like_dense_ones(tmp_path, request):
    dense = train(long_job(tmp_path, "dense", model={"dropout": 0, "residual": True})).predict()
    request.getfixturevalue("sparse_features")
    sparse = train(long_job(tmp_path, "sparse", model={"dropout": 0, "residual": True})).predict()
    np.testing.assert_allclose(sparse["p_red"], dense["p_red"], atol=1e-4)


def interrupt_at(monkeypatch, call):
    calls, original = [], Trainer.train_epoch

    def train_epoch(self, epoch):
        calls.append(epoch)
        if len(calls) == call:
            raise KeyboardInterrupt
        return original(self, epoch)

    monkeypatch.setattr(Trainer, "train_epoch", train_epoch)
    return calls


@pytest.mark.parametrize("call", [4, 9])
def test_resume_ends_like_an_unbroken_run(tmp_path, monkeypatch, sparse_features, call):
    whole, config = train(long_job(tmp_path, "whole")), long_job(tmp_path, "broken")
    calls = interrupt_at(monkeypatch, call)
    with pytest.raises(KeyboardInterrupt):
        train(config)
    with pytest.raises(InputError, match="--resume"):
        train(config)
    with pytest.raises(InputError, match="another config"):
        train(config, ["train.lr=0.5"], resume=True)
    resumed = train(config, resume=True)
    assert len(calls) == 13
    assert resumed.metrics == whole.metrics
    assert (resumed.path / "model.safetensors").read_bytes() == (
        whole.path / "model.safetensors"
    ).read_bytes()


def test_tune_resumes(tmp_path, monkeypatch):
    options = {"runs": 1, "train": {"epochs": 3}}
    whole = tune(long_job(tmp_path, "whole", **options), trials=4)
    calls = interrupt_at(monkeypatch, 8)
    with pytest.raises(KeyboardInterrupt):
        tune(long_job(tmp_path, "broken", **options), trials=4)
    resumed = tune(long_job(tmp_path, "broken", **options), trials=4, resume=True)
    assert len(calls) == 15 + 2
    assert (resumed.path / "trials.csv").read_text() == (whole.path / "trials.csv").read_text()
    assert resumed.config.model.hidden == 16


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


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_ranks_match_one_process_and_survive_a_lost_worker(tmp_path):
    # 72 training nodes in steps of 7 or 6, so the ranks' shares are uneven.
    train_options = {
        "epochs": 4,
        "batch_size": 7,
        "checkpoint_seconds": 0,
        "device": "cpu",
        "select": "last",
    }
    config = long_job(tmp_path, "one", runs=1, model={"dropout": 0}, train=train_options)
    (tmp_path / "job.yaml").write_text(to_yaml(load_config(config)))
    single = train(config)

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
