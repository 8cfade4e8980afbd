"""`pyg_gcn.dropout`, and `accelerate(model, fuse=True)`."""

import copy
import inspect
import pickle
import threading

import pytest
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import pyg_gcn
from pyg_gcn import accelerate, dropout
from tests.graphs import output_and_gradients, random_graph


def seeded(function, *arguments):
    torch.manual_seed(0)
    return function(*arguments)


@pytest.mark.parametrize("inplace", [False, True])
def test_it_drops_and_scales_as_torchs_does(each_kernel, inplace):
    assert (
        inspect.signature(dropout).parameters.keys()
        == inspect.signature(F.dropout).parameters.keys()
    )
    leaf = torch.ones(40, 25, 10, requires_grad=True)
    x = leaf * 3
    out = dropout(x, 0.25, inplace=inplace)
    assert (out is x) == inplace
    assert set(out.unique().tolist()) == {0, 4}
    assert (out == 0).float().mean() == pytest.approx(0.25, abs=0.02)
    assert_close(torch.autograd.grad(out.sum(), leaf)[0], out)


def test_its_edge_cases_are_torchs():
    x = torch.randn(5, 3)
    assert dropout(x, training=False) is x
    assert dropout(x, 0).equal(x)
    assert not dropout(x, 1).any()
    assert dropout(torch.nested.nested_tensor([x, x[:2]], layout=torch.jagged)).is_nested
    assert dropout(x.t()).shape == (3, 5)
    with pytest.raises(ValueError, match="between 0 and 1"):
        dropout(x, 1.5)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_sparse_input_stays_sparse(layout):
    out = dropout(torch.eye(400).to_sparse(layout=layout))
    assert out.layout == layout
    assert set(out.to_dense().diagonal().tolist()) == {0, 2}


class Example(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.dropout = pyg.GCNConv(8, 8), torch.nn.Dropout(0.3)

    def forward(self, x, edge_index, inside=lambda: None):
        inside()
        return self.dropout(self.conv(F.dropout(x, p=0.5, training=self.training), edge_index))


def test_fuse_reaches_both_kinds_of_dropout():
    x, edge_index = torch.randn(12, 8), random_graph(0)[0]
    model = accelerate(Example(), fuse=True)
    expected = seeded(lambda: dropout(model.conv(dropout(x), edge_index), 0.3))
    for each in (
        accelerate(model, fuse=True),
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
    ):
        assert_close(seeded(each, x, edge_index), expected)
    assert_close(model.eval()(x, edge_index), model.conv(x, edge_index))
    assert "edge_index" in inspect.signature(model.forward).parameters


def test_without_fuse_the_masks_are_torchs():
    x, edge_index, theirs = torch.randn(12, 8), random_graph(0)[0], Example()
    ours = accelerate(copy.deepcopy(theirs))
    assert_close(seeded(ours, x, edge_index), seeded(theirs, x, edge_index))


def test_nothing_outside_the_model_is_patched():
    x, edge_index = torch.randn(12, 8), random_graph(0)[0]
    torchs, model, found = seeded(F.dropout, x), accelerate(Example(), fuse=True), []

    def interrupt_after_another_thread():
        thread = threading.Thread(target=lambda: found.append(seeded(F.dropout, x)))
        thread.start()
        thread.join()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model(x, edge_index, interrupt_after_another_thread)
    assert_close([*found, seeded(F.dropout, x)], [torchs, torchs])


@pytest.mark.parametrize("options", [{}, {"norm": "batch_norm", "jk": "last"}, {"jk": "cat"}])
def test_fuse_makes_pygs_gcn_ours(options):
    theirs = pyg.GCN(8, 6, 3, 2, **options).double()
    ours = accelerate(copy.deepcopy(theirs), fuse=True)
    assert isinstance(ours, pyg.GCN)
    assert isinstance(ours, pyg_gcn.GCN)
    assert_close(ours.state_dict(), theirs.state_dict())
    x, (edge_index, _) = torch.randn(12, 8, dtype=torch.float64), random_graph(0)
    assert_close(*(output_and_gradients(model, x, edge_index) for model in (ours, theirs)))
    assert ours._can_fuse(x) == (options.get("jk") != "cat")


@pytest.mark.parametrize("is_reentrant", [False, True])
@pytest.mark.parametrize("is_inside", [False, True])
def test_a_checkpoint_draws_the_same_masks_twice(is_reentrant, is_inside):
    def checkpointed(function, x):
        return checkpoint(function, x, use_reentrant=is_reentrant)

    class Model(Example):
        def forward(self, x):
            return checkpointed(self.dropout, x) if is_inside else self.dropout(x)

    x, model = torch.ones(200, requires_grad=True), accelerate(Model(), fuse=True)
    out = model(x) if is_inside else checkpointed(model, x)
    out.sum().backward()
    assert_close(x.grad, out)


def test_fuse_sends_a_layers_bare_products_through_our_kernel(compiled_kernels, monkeypatch):
    edge_index, _ = random_graph(0, 30, 90)
    x, kinds = torch.randn(30, 5, requires_grad=True), edge_index.sum(0) % 3
    theirs = pyg.RGCNConv(5, 4, 3)
    ours = accelerate(copy.deepcopy(theirs), fuse=True)
    products, linear = [], pyg_gcn.ops.linear
    monkeypatch.setattr(pyg_gcn.ops, "linear", lambda *both: products.append(1) or linear(*both))
    found, expected = (
        (out, *torch.autograd.grad(out.square().sum(), [x, *layer.parameters()]))
        for layer, out in ((layer, layer(x, edge_index, kinds)) for layer in (ours, theirs))
    )
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    if pyg_gcn.ops.dense.has_dense_kernels(theirs.root):
        assert len(products) == 4  # One for each relation, and the root's.
