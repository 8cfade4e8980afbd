"""`accelerate` keeps PyG's outputs and gradients for every layer of the family."""

import copy
import pickle
from unittest import mock

import pytest
import torch
import torch_geometric.nn as pyg
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric import EdgeIndex
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn.aggr import Aggregation

from pyg_gcn import Adjacency, accelerate
from tests.graphs import random_graph, results

WIDTH = 5


class OwnGCN(pyg.GCNConv):
    def forward(self, x, edge_index, edge_weight=None):
        return super().forward(x, edge_index, edge_weight).tanh()


# Each layer, and what it takes after `x` and `edge_index`.
LAYERS = {
    "SAGEConv": (lambda: pyg.SAGEConv(WIDTH, 3), None),
    "SAGEConv, sum": (lambda: pyg.SAGEConv(WIDTH, 3, "sum", flow="target_to_source"), None),
    "GINConv": (lambda: pyg.GINConv(torch.nn.Linear(WIDTH, 3), train_eps=True), None),
    "GraphConv": (lambda: pyg.GraphConv(WIDTH, 3), "weight"),
    "GraphConv, mean": (lambda: pyg.GraphConv(WIDTH, 3, "mean"), "weight"),
    "SGConv": (lambda: pyg.SGConv(WIDTH, 3, K=2), "weight"),
    "SSGConv": (lambda: pyg.SSGConv(WIDTH, 3, 0.1, K=2), "weight"),
    "APPNP": (lambda: pyg.APPNP(3, 0.1, dropout=0.3), "weight"),
    "GCN2Conv": (lambda: pyg.GCN2Conv(WIDTH, 0.1, 0.5, 2), "x_0"),
    "LGConv": (lambda: pyg.LGConv(), "weight"),
    "TAGConv": (lambda: pyg.TAGConv(WIDTH, 3), "weight"),
    "ChebConv": (lambda: pyg.ChebConv(WIDTH, 3, 3), "weight"),
    "ARMAConv": (lambda: pyg.ARMAConv(WIDTH, 3, 2, 2), "weight"),
    "MixHopConv": (lambda: pyg.MixHopConv(WIDTH, 3), "weight"),
    "SimpleConv": (lambda: pyg.SimpleConv("mean", "cat"), "weight"),
    "RGCNConv": (lambda: pyg.RGCNConv(WIDTH, 3, 3, num_bases=2), "type"),
    "GATConv": (lambda: pyg.GATConv(WIDTH, 3, heads=2, dropout=0.3), None),
    "GATv2Conv": (lambda: pyg.GATv2Conv(WIDTH, 3, heads=2), None),
    "a subclass": (lambda: OwnGCN(WIDTH, 3), "weight"),
}
each_layer = pytest.mark.parametrize("name", LAYERS)


def pair(make):
    theirs = make().double()
    return theirs, accelerate(copy.deepcopy(theirs))


def no_single_messages():
    """Makes PyG's own path fail."""
    return mock.patch.object(Aggregation, "reduce", side_effect=AssertionError("took PyG's path"))


def arguments_of(name, seed=0, nodes=12, edges=40, *, is_weighted=True):
    edge_index, weight = random_graph(seed, nodes, edges)
    x = torch.randn(nodes, WIDTH, dtype=torch.float64, requires_grad=True)
    extra = LAYERS[name][1]
    if extra == "x_0":
        return x, x.detach().flip(0), edge_index, weight.requires_grad_()
    if extra == "type":
        return x, edge_index, torch.arange(edges) % 3
    return (x, edge_index, weight.requires_grad_()) if extra and is_weighted else (x, edge_index)


@each_layer
@given(st.integers(0, 99), st.integers(3, 30), st.integers(1, 90), st.booleans())
def test_outputs_and_gradients_are_pygs(name, seed, nodes, edges, is_weighted):
    theirs, ours = pair(LAYERS[name][0])
    arguments = arguments_of(name, seed, nodes, edges, is_weighted=is_weighted)
    expected = results(theirs, *arguments)
    with no_single_messages():
        assert_close(results(ours, *arguments), expected, equal_nan=True)


@each_layer
def test_the_layer_stays_what_it_was(name, device):
    theirs, ours = (layer.to(device) for layer in pair(LAYERS[name][0]))
    assert type(ours) is type(theirs)
    assert_close(ours.state_dict(), theirs.state_dict())
    arguments = [argument.to(device) for argument in arguments_of(name)]
    expected = results(theirs, *arguments)
    for layer in (accelerate(ours), copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        with no_single_messages():
            assert_close(results(layer, *arguments), expected)


@pytest.mark.parametrize("name", ["SAGEConv", "GraphConv, mean", "GATConv", "APPNP"])
def test_an_explainers_mask_is_a_product_too(name):
    x, edge_index = arguments_of(name, is_weighted=False)
    mask = torch.randn(edge_index.size(1), dtype=torch.float64, requires_grad=True)
    theirs, ours = pair(LAYERS[name][0])
    for layer in (theirs, ours):
        set_masks(layer, mask, edge_index)
    expected = results(theirs, x, edge_index, leaves=[mask])
    with no_single_messages():
        assert_close(results(ours, x, edge_index, leaves=[mask]), expected)
        for layer in (theirs, ours):
            clear_masks(layer)
        found = results(ours, x, edge_index)
    assert_close(found, results(theirs, x, edge_index))


def test_a_subclass_treats_a_mask_as_pyg_does():
    (x, edge_index, _), layers = arguments_of("a subclass"), pair(LAYERS["a subclass"][0])
    mask = torch.randn(edge_index.size(1), dtype=torch.float64)
    for layer in layers:
        set_masks(layer, mask, edge_index)
    assert_close(layers[1](x, edge_index), layers[0](x, edge_index))


def test_two_sides():
    theirs, ours = pair(lambda: pyg.GraphConv(WIDTH, 3))
    left, right = (torch.randn(n, WIDTH, dtype=torch.float64) for n in (7, 4))
    pairs = torch.stack([torch.randint(7, (20,)), torch.randint(4, (20,))])
    for graph, x, size in (
        (pairs, (left, right), None),
        (EdgeIndex(pairs, sparse_size=(7, 4)), (left, right), None),
        (pairs, (left, None), (7, 4)),
    ):
        expected = theirs.propagate(graph, x=x, edge_weight=None, size=size)
        with no_single_messages():
            assert_close(ours.propagate(graph, x=x, edge_weight=None, size=size), expected)
    with pytest.raises(ValueError, match="expected size 9"):
        ours.propagate(pairs, x=(left, right), edge_weight=None, size=(9, 9))


def test_two_sides_against_the_flow():
    theirs, ours = pair(LAYERS["SAGEConv, sum"][0])
    x, edge_index = arguments_of("SAGEConv")
    assert_close(ours((x, x.flip(0)), edge_index), theirs((x, x.flip(0)), edge_index))


def test_typed_graphs():
    kinds = [("user", "likes", "item"), ("item", "liked_by", "user")]
    x = {"user": torch.randn(7, WIDTH), "item": torch.randn(4, WIDTH)}
    pairs = torch.stack([torch.randint(7, (20,)), torch.randint(4, (20,))])
    edges = dict(zip(kinds, (pairs, pairs.flip(0)), strict=True))
    hetero = pyg.HeteroConv({kind: pyg.SAGEConv(WIDTH, 3) for kind in kinds})
    converted = pyg.to_hetero(pyg.GraphSAGE(WIDTH, 4, 2), (list(x), kinds))
    for model in (hetero, converted):
        expected = model(x, edges)
        with no_single_messages():
            assert_close(accelerate(model)(x, edges), expected)
    with no_single_messages():
        later = pyg.to_hetero(accelerate(pyg.GraphSAGE(WIDTH, 4, 2)), (list(x), kinds))
        assert later(x, edges)["item"].shape == (4, 4)


class Squared(pyg.SAGEConv):
    def message(self, x_j):
        return x_j.square()


class Shifted(pyg.SAGEConv):
    def update(self, inputs):
        return inputs + 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: Squared(WIDTH, 3),
        lambda: Shifted(WIDTH, 3),
        lambda: pyg.SAGEConv(WIDTH, 3, "max"),
        lambda: pyg.SAGEConv(WIDTH, 3, ["sum", "mean"]),
        lambda: pyg.EdgeConv(torch.nn.Linear(2 * WIDTH, 3), "sum"),
    ],
)
def test_what_is_no_product_is_left_alone_with_a_warning(make):
    with pytest.warns(UserWarning, match="changed none"):
        theirs, ours = pair(make)
    arguments = arguments_of("SAGEConv")
    assert_close(results(ours, *arguments), results(theirs, *arguments), rtol=0, atol=0)


@pytest.mark.parametrize("step", ["propagate", "message", "aggregate"])
def test_hooks_still_see_and_change_each_step(step):
    layers, arguments = pair(LAYERS["SAGEConv"][0]), arguments_of("SAGEConv")
    plain = layers[0](*arguments)
    for layer in layers:
        getattr(layer, f"register_{step}_forward_hook")(lambda _, __, out: 2 * out)
    assert_close(layers[1](*arguments), layers[0](*arguments))
    assert not torch.allclose(layers[1](*arguments), plain)


def test_other_inputs_take_pygs_path():
    theirs, ours = pair(LAYERS["GraphConv"][0])
    x, edge_index, weight = (argument.detach() for argument in arguments_of("GraphConv"))
    matrix = (
        torch.sparse_coo_tensor(edge_index.flip(0), weight, (12, 12)).coalesce().to_sparse_csr()
    )
    for arguments in (
        (x, matrix),
        (x, edge_index, weight.float()),
        (x.expand(2, -1, -1), edge_index),
    ):
        assert_close(ours(*arguments), theirs(*arguments))


def test_it_can_still_be_scripted_and_compiled():
    theirs, (x, edge_index) = pyg.GraphSAGE(WIDTH, 4, 2).double(), arguments_of("SAGEConv")
    ours, expected = accelerate(copy.deepcopy(theirs)), theirs(x, edge_index)
    assert_close(torch.compile(ours, backend="eager", fullgraph=True)(x, edge_index), expected)
    assert_close(torch.jit.script(ours)(x, edge_index), expected)
    assert_close(ours(x, edge_index), expected)


@each_layer
def test_the_compiled_kernels_agree_too(name, compiled_kernels):
    theirs, ours = (layer.float() for layer in pair(LAYERS[name][0]))
    arguments = [a.float() if a.is_floating_point() else a for a in arguments_of(name)]
    assert_close(results(ours, *arguments), results(theirs, *arguments), atol=1e-4, rtol=1e-4)


def test_a_replica_uses_its_own_weights(compiled_kernels):
    """As `DataParallel` makes them."""
    ours, (x, edge_index) = accelerate(pyg.SAGEConv(WIDTH, 3, bias=False)), arguments_of("SAGEConv")
    replica = copy.copy(ours)
    replica._modules = {name: copy.copy(part) for name, part in ours._modules.items()}
    for linear in (replica.lin_l, replica.lin_r):
        linear._parameters = linear._parameters | {"weight": torch.nn.Parameter(2 * linear.weight)}
    assert_close(replica(x.float(), edge_index), 2 * ours(x.float(), edge_index))


@pytest.mark.parametrize(("kind", "name"), [(pyg.GCNConv, "lin"), (pyg.SAGEConv, "lin_l")])
def test_a_forward_set_on_a_linear_map_is_kept(kind, name):
    conv, (x, edge_index) = kind(WIDTH, 3).double(), arguments_of("SAGEConv")
    getattr(conv, name).forward = lambda x: x[:, :3].square()
    expected = conv(x, edge_index)
    assert_close(accelerate(conv)(x, edge_index), expected)


def test_constant_weights_are_gathered_once_and_an_edit_is_seen():
    theirs, ours = pair(LAYERS["GraphConv, mean"][0])
    x, edge_index, weight = arguments_of("GraphConv")
    weight = weight.detach()
    with torch.inference_mode():
        ours(x, edge_index, weight)
    with mock.patch.object(Adjacency, "with_value", side_effect=AssertionError("gathered again")):
        found = results(ours, x, edge_index, weight.clone())
    assert_close(found, results(theirs, x, edge_index, weight))
    weight.numpy()[3] = 7
    assert_close(results(ours, x, edge_index, weight), results(theirs, x, edge_index, weight))


@pytest.mark.parametrize("fuse", [False, True])
@pytest.mark.parametrize("make", [lambda: pyg.SAGEConv(32, 3), lambda: pyg.GIN(32, 3, 1)])
def test_small_graphs_are_left_to_pyg(make, fuse, monkeypatch):
    monkeypatch.undo()
    layer, x = accelerate(make(), fuse=fuse), torch.randn(50, 32)
    edge_index = torch.randint(50, (2, 4096))
    with no_single_messages():
        layer(x, edge_index)
        layer(x, edge_index[:, 1:].int())
        with pytest.raises(AssertionError, match="PyG's path"):
            layer(x, edge_index[:, 1:])
