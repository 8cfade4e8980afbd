import copy

import pytest
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from torch.testing import assert_close

from pyg_gcn import GCN, Adjacency, MaxReadout, MeanReadout, SumReadout
from tests.graphs import large_graph, output_and_gradients, random_graph

EDGES, WEIGHT = random_graph(0, 40, 150, torch.float32)


def unfused(model):
    clone = copy.deepcopy(model)
    clone.act.register_forward_hook(lambda *_: None)
    return clone


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"norm": "batch_norm", "jk": "last"},
        {"norm": "layer_norm"},
        {"act": "tanh", "act_first": True, "jk": "cat"},
    ],
)
def test_loss_matches_pyg_step_by_step(device, each_kernel, options):
    x, y = torch.randn(40, 6, device=device), torch.randint(3, (40,), device=device)
    histories = []
    for kind in (GCN, pyg.GCN):
        torch.manual_seed(1)
        model = kind(6, 8, 3, 3, **options).to(device)
        optimizer, losses = torch.optim.SGD(model.parameters(), 0.1), []
        for _ in range(8):
            optimizer.zero_grad()
            loss = F.cross_entropy(model(x, EDGES.to(device)), y)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        histories.append((losses, model.state_dict(), model.eval()(x, EDGES.to(device))))
    assert_close(*histories, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("norm", [None, "batch_norm"])
def test_fused_residual_blocks_match_plain_ones(each_kernel, norm):
    model, x = GCN(6, 8, 3, 3, norm=norm, jk="last", residual=True), torch.randn(40, 6) + 3
    assert model._can_fuse(x)
    assert not unfused(model)._can_fuse(x)
    found, expected = (output_and_gradients(m, x, EDGES, WEIGHT) for m in (model, unfused(model)))
    assert_close(found, expected, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("norm", [None, "batch_norm"])
def test_derivatives_through_dropout(each_kernel, norm):
    model = GCN(2, 3, 2, 2, dropout=0.3, input_dropout=0.2, norm=norm).double()

    def call(x):
        torch.manual_seed(2)
        return model(x, EDGES)

    x = torch.randn(40, 2).double().requires_grad_()
    assert torch.autograd.gradcheck(call, x, fast_mode=True)
    assert torch.autograd.gradgradcheck(call, x, fast_mode=True)


def test_a_gradient_that_the_caller_holds_is_not_overwritten():
    model, (x, edges) = GCN(64, 64, 2), large_graph()
    adjacency = Adjacency.from_edge_index(edges, None, len(x))
    skip, direction = torch.zeros_like(x, requires_grad=True), torch.ones_like(x)
    (model.layer(0, x, adjacency) + skip).backward(direction)
    assert skip.grad.eq(1).all()
    assert direction.eq(1).all()


def test_layerwise_inference_keeps_the_residual():
    model, x = GCN(6, 8, 2, 3, residual=True), torch.randn(40, 6)
    hidden = model.inference_per_layer(0, x, EDGES, 40)
    assert_close(model.inference_per_layer(1, hidden, EDGES, 40), model(x, EDGES))


def test_sparse_features_with_input_dropout():
    model, x = GCN(6, 8, 2, 3, residual=True, input_dropout=0.5), torch.randn(40, 6).relu()
    for variant in (model, unfused(model)):
        assert not torch.equal(variant(x.to_sparse(), EDGES), variant(x.to_sparse(), EDGES))
        assert_close(variant.eval()(x.to_sparse(), EDGES), variant(x, EDGES))


@pytest.mark.parametrize(
    ("kind", "reduce"),
    [(SumReadout, torch.sum), (MeanReadout, torch.mean), (MaxReadout, torch.amax)],
)
def test_readout_is_its_formula_in_any_node_order(kind, reduce):
    readout, x, batch = kind(3, 16), torch.randn(7, 3), torch.tensor([0, 0, 0, 1, 2, 2, 2])
    per_node = readout.output(readout.hidden(x).relu())
    expected = torch.stack([reduce(per_node[batch == i], 0).relu() for i in range(3)])
    order = torch.randperm(7)
    assert_close(readout(x[order], batch[order]), expected)
    assert_close(readout(x[:3]), expected[:1])
