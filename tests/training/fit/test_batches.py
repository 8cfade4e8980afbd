"""Pruned, sampled, chunked and sparse passes give what the plain model does."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from pyg_gcn import train
from pyg_gcn.training.score import inference
from tests.pipeline import job, long_job, people_files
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
@pytest.mark.parametrize("directed", [False, True])
def test_every_shortcut_equals_the_plain_model(tmp_path, monkeypatch, model, names, directed):
    data = people_files(tmp_path) | {"features": names, "directed": directed}
    options = {"model": model | {"dropout": 0}, "train": {"device": "cpu"}}
    trainer = Prepared.of(job(tmp_path, data=data, split={"per_class": 2}, **options)).trainer()
    network, batcher, rows = trainer.network, trainer.batcher, trainer.encoded.train.items
    gcn, matrix = network.backbone.gcn, network.backbone.matrix(trainer.graph)
    x = trainer.graph.x().to_dense()
    for offsets in getattr(gcn, "offsets", []):
        torch.nn.init.normal_(offsets, std=0.1)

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


def test_sparse_features_train_like_dense_ones(tmp_path, request):
    dense = train(long_job(tmp_path, "dense", model={"dropout": 0, "residual": True})).predict()
    request.getfixturevalue("sparse_features")
    sparse = train(long_job(tmp_path, "sparse", model={"dropout": 0, "residual": True})).predict()
    np.testing.assert_allclose(sparse["p_red"], dense["p_red"], atol=1e-4)
