"""With `fuse=True`, SAGEConv, GraphConv and GINConv are one convolution each."""

import copy
import inspect
import pickle
from unittest import mock

import pytest
import torch
import torch_geometric.nn as pyg
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import BatchNorm1d, Linear, ReLU, Sequential
from torch.testing import assert_close
from torch_geometric.explain.algorithm.utils import set_masks

from pyg_gcn import accelerate
from pyg_gcn.nn import family
from tests.graphs import large_graph, random_graph, results

WIDTH = 5
FUSED = {
    "SAGEConv": lambda out: pyg.SAGEConv(WIDTH, out),
    "SAGEConv, sum": lambda out: pyg.SAGEConv(WIDTH, out, "sum", flow="target_to_source"),
    "SAGEConv, unit": lambda out: pyg.SAGEConv(WIDTH, out, normalize=True, root_weight=False),
    "GraphConv": lambda out: pyg.GraphConv(WIDTH, out, bias=False),
    "GraphConv, mean": lambda out: pyg.GraphConv(WIDTH, out, "mean"),
    "GINConv": lambda out: pyg.GINConv(Linear(WIDTH, out), eps=0.3),
    "GINConv, sequence": lambda out: pyg.GINConv(Sequential(Linear(WIDTH, out), ReLU())),
    "GINConv, MLP": lambda out: pyg.GINConv(pyg.MLP([WIDTH, out, 2], norm=None), eps=-1.0),
}
NOT_FUSED = {
    "a projection": lambda: pyg.SAGEConv(WIDTH, 3, project=True),
    "a learned eps": lambda: pyg.GINConv(Linear(WIDTH, 3), train_eps=True),
    "a mean": lambda: pyg.GINConv(Linear(WIDTH, 3), aggr="mean"),
    "a norm first": lambda: pyg.GINConv(Sequential(BatchNorm1d(WIDTH), Linear(WIDTH, 3))),
    "a function": lambda: pyg.GINConv(torch.tanh),
}


def pair(layer):
    theirs = layer.double()
    return theirs, accelerate(copy.deepcopy(theirs), fuse=True)


def no_propagate():
    return mock.patch.object(family._Propagate, "__call__", side_effect=AssertionError("unfused"))


def features(nodes=12, width=WIDTH):
    return torch.randn(nodes, width, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("name", FUSED)
@given(st.integers(0, 99), st.integers(3, 30), st.integers(0, 90), st.sampled_from([2, 5, 12]))
def test_outputs_and_gradients_are_pygs(name, device, seed, nodes, edges, width_out):
    theirs, ours = (layer.to(device) for layer in pair(FUSED[name](width_out)))
    edge_index, weight = random_graph(seed, nodes, edges)
    weights = [weight.requires_grad_(seed % 2 == 0)] * (name.startswith("Graph") and seed % 3 > 0)
    arguments = [part.to(device) for part in (features(nodes), edge_index, *weights)]
    with no_propagate():
        assert_close(results(ours, *arguments), results(theirs, *arguments))


@pytest.mark.parametrize("kind", [pyg.GraphSAGE, pyg.GIN])
@pytest.mark.parametrize("hidden", [16, 64])
def test_a_large_model_trains_as_pygs(kind, hidden):
    theirs, (x, edge_index) = kind(64, hidden, 2, 3), large_graph()
    ours = accelerate(copy.deepcopy(theirs), fuse=True)
    expected = results(theirs.double(), x.double(), edge_index)
    for _ in range(3):
        with no_propagate():
            out, gradients = results(ours, x, edge_index)
        assert_close(out.double(), expected[0], atol=1e-4, rtol=1e-4)
        for found, wanted in zip(gradients, expected[1], strict=True):
            assert (found - wanted).norm() < 1e-3 * wanted.norm()


@pytest.mark.parametrize("kind", [pyg.SAGEConv, pyg.GraphConv])
def test_two_sides(kind):
    (theirs, ours), left, right = pair(kind((WIDTH, 2), 3)), features(7), features(4, 2)
    pairs = torch.stack([torch.randint(7, (20,)), torch.randint(4, (20,))])
    for x, leaves in (((left, right), [left, right]), ((left, None), [left])):
        found = []
        for layer in (theirs, ours):
            with no_propagate():
                out = layer(x, pairs, size=(7, 4))
            found.append((out, torch.autograd.grad(out.square().sum(), leaves)))
        assert_close(found[1], found[0])


@pytest.mark.parametrize("name", NOT_FUSED)
def test_other_settings_take_pygs_forward(name):
    (theirs, ours), arguments = pair(NOT_FUSED[name]()), (features(), random_graph(0)[0])
    assert_close(results(ours, *arguments), results(theirs, *arguments))


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("SAGEConv", "lin_l"),
        ("SAGEConv", "lin_r"),
        ("SAGEConv", "aggr_module"),
        ("GINConv, sequence", "nn"),
        ("GINConv, MLP", "nn"),
        ("GINConv, MLP", "nn.lins.0"),
    ],
)
def test_a_hook_on_a_part_sees_what_it_would_in_pyg(name, part):
    arguments, seen = (features(), random_graph(0)[0]), []
    for layer in pair(FUSED[name](3)):
        layer.get_submodule(part).register_forward_hook(lambda _, x, out: seen.append((x[0], out)))
        layer(*arguments)
    assert_close(seen[1], seen[0])


@pytest.mark.parametrize("name", ["SAGEConv", "GINConv"])
def test_other_inputs_and_modes_give_pygs_result(name):
    x, edge_index = torch.randn(12, WIDTH), random_graph(0)[0]
    theirs, ours = (layer.float() for layer in pair(FUSED[name](3)))
    ones = torch.ones(edge_index.size(1))
    matrix = torch.sparse_coo_tensor(edge_index, ones, (12, 12)).coalesce().to_sparse_csr()
    for arguments in ((x, matrix), (x.expand(2, -1, -1), edge_index), ((x, 2 * x), edge_index)):
        assert_close(ours(*arguments), theirs(*arguments))
    with torch.autocast("cpu"):
        assert_close(ours(x, edge_index), theirs(x, edge_index))
    compiled = torch.compile(ours, backend="eager", fullgraph=True)
    assert_close(compiled(x, edge_index), theirs(x, edge_index))
    mask = torch.randn(edge_index.size(1))
    for layer in (theirs, ours):
        set_masks(layer, mask, edge_index)
    assert_close(ours(x, edge_index), theirs(x, edge_index))


def test_a_whole_model_compiles_as_one_graph():
    (theirs, ours), arguments = pair(pyg.GIN(WIDTH, 4, 2)), (features(), random_graph(0)[0])
    compiled = torch.compile(ours, backend="eager", fullgraph=True)
    assert_close(compiled(*arguments), theirs(*arguments))


def test_a_lazy_layer_is_fused_once_it_has_weights():
    layer, arguments = accelerate(pyg.SAGEConv(-1, 3), fuse=True), large_graph(20, WIDTH)
    first = layer(*arguments)
    with no_propagate():
        assert_close(layer(*arguments), first)


def test_copies_use_their_own_weights_and_keep_the_signature():
    theirs, ours = pair(pyg.GraphSAGE(WIDTH, 4, 2))
    arguments = features(), random_graph(0)[0]
    copies = copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))
    ours.reset_parameters()
    for model in copies:
        assert type(model.convs[0]) is pyg.SAGEConv
        assert inspect.signature(model.convs[0].forward) == inspect.signature(
            theirs.convs[0].forward
        )
        with no_propagate():
            assert_close(model(*arguments), theirs(*arguments))


@pytest.mark.parametrize(("width", "bias"), [(3, True), (1, False)])
def test_a_root_of_another_kind_is_added(width, bias):
    layer, arguments = pyg.SAGEConv(WIDTH, 3), (features(), random_graph(0)[0])
    layer.lin_r = Linear(WIDTH, width, bias)
    theirs, ours = pair(layer)
    assert_close(ours(*arguments), theirs(*arguments))


def test_a_propagate_that_is_set_afterwards_is_used():
    layers, arguments = pair(pyg.SAGEConv(WIDTH, 3)), (features(), random_graph(0)[0])
    for layer in layers:
        layer.propagate = lambda _, x, size: x[0].flip(0)
    assert_close(layers[1](*arguments), layers[0](*arguments))


@pytest.mark.parametrize("name", ["GINConv", "GINConv, MLP", "SAGEConv, unit"])
def test_the_input_may_change_before_the_backward_pass(name):
    """As in `h += conv(h, edge_index)`, which PyG allows where there is no root weight."""
    x, edge_index, found = features(), random_graph(0)[0], []
    for layer in pair(FUSED[name](2)):
        h = 2 * x
        out = layer(h, edge_index)
        h += 1
        found.append(torch.autograd.grad((out * out.flip(1)).sum(), [x, *layer.parameters()]))
    assert_close(found[1], found[0])


@pytest.mark.parametrize("make", [lambda: pyg.SAGEConv(WIDTH, 3), lambda: pyg.GIN(WIDTH, 4, 2)])
def test_it_can_be_exported(make):
    (theirs, ours), arguments = pair(make()), (features().detach(), random_graph(0)[0])
    assert_close(torch.export.export(ours, arguments).module()(*arguments), theirs(*arguments))
