"""The relational convolution, against the dense formula and PyG's RGCNConv."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.nn import RGCNConv

from pyg_gcn.ops import neighbourhood, relational, relational_adjacency, relational_convolve
from tests.graphs import random_graph


def typed_graph(seed, nodes=12, edges=40, relations=3):
    edge_index, weight = random_graph(seed, nodes, edges)
    kinds = torch.randint(relations, (edges,), generator=torch.Generator().manual_seed(seed))
    return edge_index, weight, kinds


def dense_formula(edge_index, weight, kinds, scaling, x, weights, bias):
    out = x @ weights[0].T + bias
    for kind, own in enumerate(weights[1:]):
        source, target = edge_index[:, kinds == kind]
        matrix = x.new_zeros(len(x), len(x)).index_put(
            (target, source), weight[kinds == kind], True
        )
        received, sent = (matrix.sum(side, keepdim=True).clamp(min=1e-9) for side in (1, 0))
        divisor = {"none": 1, "row": received, "sym": (received * sent).sqrt()}[scaling]
        out = out + matrix / divisor @ x @ own.T
    return out


def with_gradients(out, *inputs):
    return out, *torch.autograd.grad(out.sin().sum(), inputs, materialize_grads=True)


@given(
    seed=st.integers(0, 1000),
    edges=st.integers(0, 60),
    relations=st.integers(1, 9),
    scaling=st.sampled_from(["sym", "row", "none"]),
    path=st.sampled_from(["all at once", "one group", "many groups"]),
)
def test_it_is_the_dense_formula(seed, edges, relations, scaling, path):
    graph = typed_graph(seed, 12, edges, relations)
    inputs = [
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in ((12, 5), (relations + 1, 4, 5), (4,))
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(relational, "_MAX_MAPS_PER_ROW", 99 if path == "all at once" else 0)
        if path == "many groups":
            patch.setattr(relational, "_MIN_SUMS_PER_GROUP", 1)
            patch.setattr(relational, "_SUMS_PER_NODE", 1)
        found = relational_convolve(
            relational_adjacency(*graph, 12, scaling, torch.float64), *inputs
        )
        expected = dense_formula(*graph, scaling, *inputs)
        assert_close(with_gradients(found, *inputs), with_gradients(expected, *inputs))


@pytest.mark.parametrize("relations", [2, 20])
def test_it_is_pygs_rgcn_conv(each_kernel, device, relations):
    edge_index, _, kinds = (tensor.to(device) for tensor in typed_graph(0, 30, 200, relations))
    theirs, x = (
        RGCNConv(6, 4, relations).to(device),
        torch.randn(30, 6, device=device, requires_grad=True),
    )
    weights = torch.cat([theirs.root[None], theirs.weight]).transpose(1, 2)
    matrix = relational_adjacency(edge_index, None, kinds, 30, "row")
    found, expected = (
        with_gradients(out, x, *theirs.parameters())
        for out in (
            relational_convolve(matrix, x, weights, theirs.bias),
            theirs(x, edge_index, kinds),
        )
    )
    assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_a_neighbourhood_is_exact_and_a_sample_unbiased():
    matrix = relational_adjacency(*typed_graph(1, 200, 2400), 200, "row")
    x, weights, rows = torch.randn(200, 3), torch.randn(4, 2, 3), torch.tensor([7, 2])

    def output(fanout, random=None):
        nodes, (block,) = neighbourhood(matrix, rows, [fanout], random)
        return relational_convolve(block, x[nodes], weights, None)

    expected, random = relational_convolve(matrix, x, weights, None)[rows], np.random.default_rng(0)
    assert_close(output(-1), expected)
    samples = torch.stack([output(3, random) for _ in range(300)])
    assert samples.std(0).min() > 0
    assert ((samples.mean(0) - expected).abs() < 4 * samples.std(0) / 300**0.5).all()


def test_what_the_backward_pass_keeps_does_not_grow_with_relations_or_edges(monkeypatch):
    monkeypatch.setattr(relational, "_MIN_SUMS_PER_GROUP", 1)
    edge_index, _, kinds = typed_graph(0, 200, 8000, 50)
    matrix = relational_adjacency(edge_index, None, kinds, 200, "row")
    x, weights = torch.randn(200, 8, requires_grad=True), torch.randn(51, 8, 8, requires_grad=True)
    kept = {}

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        out = relational_convolve(matrix, x, weights, None)
    assert out.requires_grad
    assert sum(kept.values()) <= x.nbytes + weights.nbytes
    assert max(group.sums.shape[0] for group in relational._in_groups(matrix)) <= 4 * 200


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ([0], "for each of 2 edges"),
        ([0.0, 1.0], "an integer"),
        ([0, -1], "from 0"),
        ([0, 2], "below 2"),
    ],
)
def test_wrong_edge_types_are_refused(kinds, message):
    def convolve():
        matrix = relational_adjacency(
            torch.tensor([[0, 1], [1, 0]]), None, torch.tensor(kinds), 2, "row"
        )
        relational_convolve(matrix, torch.ones(2, 1), torch.ones(3, 1, 1), None)

    with pytest.raises(ValueError, match=message):
        convolve()
