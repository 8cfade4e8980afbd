"""The product with constant features, which is kept between training steps."""

import weakref

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch_geometric import nn as pyg

from pyg_gcn import GCN, Adjacency, GCNConv, clear_cache
from pyg_gcn.ops import constant_product
from tests.graphs import large_graph


@pytest.fixture(autouse=True)
def _empty_cache():
    clear_cache()


@pytest.fixture
def calls(monkeypatch):
    """The products that were made, as weak references, and the tensors that were hashed."""
    seen = {"spmm": [], "content_digest": []}
    spmm, digest = constant_product.spmm, constant_product.content_digest

    def watched_spmm(*arguments):
        seen["spmm"].append(weakref.ref(product := spmm(*arguments)))
        return product

    def watched_digest(tensor):
        seen["content_digest"].append(tensor.shape)
        return digest(tensor)

    monkeypatch.setattr(constant_product, "spmm", watched_spmm)
    monkeypatch.setattr(constant_product, "content_digest", watched_digest)
    return seen


def step(model, *inputs):
    torch.manual_seed(0)
    out = model(*inputs)
    return out.detach(), *torch.autograd.grad(out.square().mean(), list(model.parameters()))


@pytest.mark.parametrize(
    "build",
    [lambda: GCNConv(128, 64), lambda: GCN(128, 64, 3, 4, dropout=0.5)],
    ids=["layer", "packed model"],
)
def test_later_steps_make_no_product_and_give_the_same_bits(build, calls):
    model, (x, edges) = build(), large_graph(20_000, 128)
    first, *later = (step(model, x, edges) for _ in range(4))
    assert len(calls["spmm"]) == 2
    for found in later:
        assert_close(found, first, atol=0, rtol=0)


CHANGES = {
    "nothing": lambda x, edges, weight: None,
    "a feature": lambda x, edges, weight: x.numpy()[7].__iadd__(1),
    "the storage": lambda x, edges, weight: setattr(x, "data", x.flip(0)),
    "an edge": lambda x, edges, weight: edges.numpy()[0, :1].__iadd__(1),
    "a weight": lambda x, edges, weight: weight.numpy()[3:4].__iadd__(5),
}


@given(st.lists(st.sampled_from(list(CHANGES)), min_size=1, max_size=3))
def test_unannounced_writes_are_seen(changes):
    x, edges = large_graph(width=8)
    x, edges = x.repeat(1, 8), edges.clamp(max=len(x) - 9)
    inputs, ours, theirs = (
        (x, edges, torch.ones(edges.size(1))),
        GCNConv(64, 64),
        pyg.GCNConv(64, 64),
    )
    theirs.load_state_dict(ours.state_dict())
    step(ours, *inputs)
    for change in changes:
        step(ours, *inputs)
        CHANGES[change](*inputs)
    assert_close(step(ours, *inputs)[0], theirs(*inputs), atol=1e-4, rtol=1e-4)


def test_another_matrix_or_other_values_give_another_product():
    conv, (x, edges) = GCNConv(64, 64, bias=False), large_graph()
    matrix = Adjacency.from_edge_index(edges, None, len(x))
    before, _ = (step(conv, x, matrix)[0] for _ in range(2))
    matrix.value.mul_(2)
    assert_close(step(conv, x, matrix)[0], 2 * before)
    moved = matrix.pattern.col.roll(1)
    pattern = type(matrix.pattern)(matrix.pattern.rowptr, moved, len(x))
    assert not torch.allclose(step(conv, x, Adjacency(pattern, matrix.value))[0], 2 * before)


def test_features_and_weights_that_start_to_learn_get_gradients():
    conv, (x, edges) = GCNConv(64, 128), large_graph()
    matrix = Adjacency.from_edge_index(edges, None, len(x))
    for learner in (x, matrix.value):
        for _ in range(3):
            step(conv, x, matrix)
        learner.requires_grad_()
        conv(x, matrix).sum().backward()
        assert learner.grad.abs().sum() > 0
        learner.requires_grad_(False)


def test_features_that_come_once_are_not_hashed(calls):
    conv, (x, edges) = GCNConv(64, 64), large_graph()
    batches = [x + i for i in range(3)]
    for batch in batches:
        step(conv, batch, edges)
    assert len(calls["spmm"]) == 3
    assert not calls["content_digest"]
    assert all(product() is None for product in calls["spmm"])


def test_inference_keeps_nothing(calls):
    conv, (x, edges) = GCNConv(64, 128).double(), large_graph()
    x = x.double()
    with torch.no_grad():
        for _ in range(3):
            conv(x, edges)
    assert [product() for product in calls["spmm"]] == [None] * 3


@pytest.mark.parametrize("how", ["features", "clear_cache"])
def test_it_is_freed(how, calls):
    conv, (x, edges) = GCNConv(64, 64), large_graph()
    matrix = Adjacency.from_edge_index(edges, None, len(x))
    for _ in range(2):
        step(conv, x, matrix)
    assert calls["spmm"][-1]() is not None
    if how == "features":
        del x
    else:
        clear_cache()
    assert calls["spmm"][-1]() is None


def test_a_checkpoint_recomputes_the_same_step():
    conv, (x, edges) = GCNConv(64, 64), large_graph()
    expected = step(conv, x, edges)[1:]
    for _ in range(2):
        out = checkpoint(conv, x, edges, use_reentrant=False)
        assert_close(torch.autograd.grad(out.square().mean(), list(conv.parameters())), expected)
