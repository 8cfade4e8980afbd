"""The layer against the dense formula, PyG's layer and known answers."""

import inspect

import numpy as np
import pytest
import torch
import torch_geometric.nn as pyg
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric import EdgeIndex

from pyg_gcn import Adjacency, GCNConv
from scripts import dense_gcn
from tests.graphs import on_path, output_and_gradients, random_graph

both_paths = pytest.mark.parametrize("path", ["fused", "messages"])
graphs = {"seed": st.integers(0, 999), "nodes": st.integers(1, 15), "edges": st.integers(0, 60)}

P = [[0, 1, 1, 2], [1, 0, 2, 1]]
LOOP = [[0, 1, 1, 2, 0], [1, 0, 2, 1, 0]]
X = torch.tensor([[1.0], [2.0], [3.0]])
B = [1.3165, 2.2997, 2.3165]
IMPROVED = [1.244, 2.1547, 2.5774]


def unit_layer(path="fused", **options):
    conv = GCNConv(1, 1, bias=False, **options)
    torch.nn.init.ones_(conv.lin.weight)
    return on_path(conv, path)


def matrix(edges, weight=None, size=3):
    edges = torch.as_tensor(edges)
    weight = torch.ones(edges.size(1)) if weight is None else weight
    return torch.sparse_coo_tensor(edges.flip(0), weight, (size, size)).coalesce()


def pair(path, *sizes, **options):
    theirs = pyg.GCNConv(*sizes, **options).double()
    ours = GCNConv(*sizes, **options).double()
    if theirs.bias is not None:
        torch.nn.init.normal_(theirs.bias)
    ours.load_state_dict(theirs.state_dict())
    return on_path(ours, path), theirs


def is_about(out, expected):
    return out.view(-1).tolist() == pytest.approx(expected, abs=1e-4)


@both_paths
@pytest.mark.parametrize("normalization", [None, "none", "row", "sym"])
@given(**graphs)
def test_matches_the_dense_formula(device, path, normalization, seed, nodes, edges):
    edge_index, weight = random_graph(seed, nodes, edges)
    options = {"normalization": normalization}
    if normalization is None:
        options, distinct = {"normalize": False}, edge_index[0] != edge_index[1]
        edge_index, weight = edge_index[:, distinct], weight[distinct]
    conv = on_path(GCNConv(3, 4, bias=False, **options).double(), path)
    x, w = torch.randn(nodes, 3).double(), conv.lin.weight.detach().numpy().T.copy()
    inputs = (tensor.to(device) for tensor in (x, edge_index, weight))
    out, grad_x, grad_w, _ = (
        t.detach().cpu() for t in output_and_gradients(conv.to(device), *inputs)
    )

    a = dense_gcn.adjacency_matrix(edge_index.numpy(), weight.numpy(), nodes)
    direction = np.linspace(-1, 1, nodes * 4).reshape(nodes, 4)
    back = dense_gcn.propagation(a, normalization).T @ direction
    np.testing.assert_allclose(out, dense_gcn.layer(a, x.numpy(), w, normalization), atol=1e-9)
    np.testing.assert_allclose(grad_x, back @ w.T, atol=1e-5)
    np.testing.assert_allclose(grad_w, back.T @ x.numpy(), atol=1e-5)


@both_paths
@pytest.mark.parametrize(
    "options", [{}, {"normalize": False}, {"flow": "target_to_source"}, {"bias": False}]
)
@given(**graphs, weighted=st.booleans(), width=st.sampled_from([2, 7]))
def test_matches_pyg(device, path, options, seed, nodes, edges, weighted, width):
    edge_index, weight = (t.to(device) for t in random_graph(seed, nodes, edges))
    inputs = torch.randn(nodes, 4).double().to(device), edge_index, weight if weighted else None
    ours, theirs = (conv.to(device) for conv in pair(path, 4, width, **options))
    # PyG's choice among a node's repeated loops is only defined on a CPU.
    expected = output_and_gradients(theirs.cpu(), *(t if t is None else t.cpu() for t in inputs))
    assert_close(output_and_gradients(ours, *inputs), expected, check_device=False)


@pytest.mark.parametrize("width", [1, 7, 12, 16, 40, 64, 125])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_every_kernel_matches_pyg(each_kernel, width, dtype):
    edge_index, weight = random_graph(width, 301, 2000, dtype)
    ours, theirs = (conv.to(dtype) for conv in pair("fused", 19, width))
    inputs = torch.randn(19, 301, dtype=dtype).t(), edge_index, weight
    tolerance = 1e-4 if dtype == torch.float32 else 1e-10
    found, expected = (output_and_gradients(conv, *inputs) for conv in (ours, theirs))
    assert_close(found, expected, atol=tolerance, rtol=tolerance)


@both_paths
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
@pytest.mark.parametrize(
    "options", [{}, {"normalize": False}, {"improved": True}, {"aggr": "mean"}]
)
def test_sparse_adjacency_matches_pyg(path, layout, options):
    graph = matrix(*random_graph(1), size=12).to_sparse(layout=layout)
    x = torch.randn(12, 3).double()
    ours, theirs = pair(path, 3, 4, **options)
    assert_close(output_and_gradients(ours, x, graph), output_and_gradients(theirs, x, graph))


@both_paths
def test_sparse_adjacency_values_get_gradients(path):
    edge_index, weight = random_graph(2)
    conv, x = pair(path, 3, 2)[0], torch.randn(12, 3).double()
    assert torch.autograd.gradcheck(
        lambda w: conv(x, matrix(edge_index, w, 12)), weight.requires_grad_()
    )


@both_paths
@pytest.mark.parametrize("options", [{}, {"improved": True}, {"normalize": False}])
def test_torch_sparse_matches_pyg(path, options):
    torch_sparse = pytest.importorskip("torch_sparse")
    coo = matrix(*random_graph(3), size=12)
    graph = torch_sparse.SparseTensor.from_torch_sparse_coo_tensor(coo)
    ours, theirs = pair(path, 3, 4, **options)
    x = torch.randn(12, 3).double()
    assert_close(output_and_gradients(ours, x, graph), output_and_gradients(theirs, x, graph))


@both_paths
def test_edge_index_class_batched_and_sparse_features(path):
    edge_index, weight = random_graph(4)
    ours, theirs = pair(path, 3, 4)
    x = torch.randn(2, 5, 12, 3).double()
    found = output_and_gradients(ours, x, EdgeIndex(edge_index), weight)
    assert_close(found, output_and_gradients(theirs, x, edge_index, weight))
    features = x[0, 0].relu()
    for sparse in (features.to_sparse(), features.to_sparse_csr()):
        assert_close(ours(sparse, edge_index), theirs(features, edge_index))


@both_paths
def test_rectangular_graphs_are_used_as_they_are(path):
    ours, theirs = pair(path, 3, 4, normalize=False)
    x = torch.randn(5, 3).double()
    edges = EdgeIndex([[0, 4, 3], [1, 0, 1]], sparse_size=(5, 2))
    for graph in (torch.rand(2, 5).double().to_sparse_csr(), edges):
        assert_close(ours(x, graph), theirs(x, graph))


@pytest.mark.parametrize("aggr", ["mean", "max", "min", "mul", "std", ["sum", "max"]])
def test_other_aggregations_match_pyg(aggr):
    inputs = torch.randn(12, 3).double(), *random_graph(5)
    ours, theirs = pair("fused", 3, 4, aggr=aggr, bias=False)
    assert_close(output_and_gradients(ours, *inputs), output_and_gradients(theirs, *inputs))


@both_paths
@pytest.mark.parametrize(
    ("edges", "weights", "options", "expected"),
    [
        (P, None, {}, B),
        (LOOP, None, {}, B),
        (LOOP, [1, 1, 1, 1, 5], {}, [1.3047, 2.1271, 2.3165]),
        ([[*P[0], 0, 0], [*P[1], 0, 0]], [1, 1, 1, 1, 2, 5], {}, [1.3047, 2.1271, 2.3165]),
        (matrix(LOOP), None, {}, [1.3333, 2.2247, 2.3165]),
        (P, [-1, -1, 1, 1], {}, [0, 4.1213, 2.9142]),
        ([[*P[0], 0, 1], [*P[1], 1, 0]], None, {}, [1.488, 2.138, 2.2071]),
        (P, [2, 2, 1, 1], {}, [1.488, 2.138, 2.2071]),
        ([[0, 0, 1], [1, 2, 2]], None, {}, [1, 1.7071, 2.3938]),
        (matrix([[0, 0, 1], [1, 2, 2]]), None, {}, [1, 1.7071, 2.3938]),
        ([[0, 1], [1, 0]], None, {}, [1.5, 1.5, 3]),
        (torch.zeros(2, 0).long(), None, {}, [1, 2, 3]),
        (P, [-0.5, -0.5, 1, 1], {}, [0.8453, 2.488, 2.6547]),
        (P, torch.ones(4, 1), {}, B),
        (torch.tensor(P).int(), None, {}, B),
        (P, torch.ones(4).double(), {}, B),
        (P, [1, 1, 1, 1], {"improved": True}, IMPROVED),
        (matrix(P), None, {"improved": True}, IMPROVED),
        (P, None, {"normalization": "none"}, [3, 6, 5]),
        (P, None, {"normalization": "row"}, [1.5, 2, 2.5]),
        (P, None, {"self_loop_weight": 2}, IMPROVED),
        (Adjacency.from_edge_index(torch.tensor(P), None, 3), None, {}, B),
    ],
)
def test_known_answers(path, edges, weights, options, expected):
    graph = torch.tensor(edges) if isinstance(edges, list) else edges
    out = unit_layer(path, **options)(
        X, graph, None if weights is None else torch.as_tensor(weights)
    )
    assert out.dtype == torch.float32
    assert is_about(out, expected)


def test_improved_without_weights_warns_once():
    conv = unit_layer(improved=True)
    with pytest.warns(UserWarning, match="self_loop_weight=2"):
        assert is_about(conv(X, torch.tensor(P)), B)
    assert is_about(conv(X, torch.tensor(P)), B)


def test_cached_is_never_stale():
    conv, edges = unit_layer(cached=True), torch.tensor(P)
    assert is_about(conv(X, edges), B)
    with pytest.warns(UserWarning, match="cached=True"):
        assert is_about(conv(X, torch.tensor([[0, 2], [2, 0]])), [2, 2, 2])
    assert is_about(conv(X, edges, torch.tensor([5.0, 5, 1, 1])), [1.7097, 1.859, 2.0345])
    weight = torch.ones(4, requires_grad=True)
    first, second = (torch.autograd.grad(conv(X, edges, weight).sum(), weight) for _ in range(2))
    assert_close(first, second)


@both_paths
@pytest.mark.parametrize(
    ("graph", "weight", "error", "message"),
    [
        (torch.tensor(P), torch.tensor([-2.0, -2, 1, 1]), ValueError, "Node 0 has the negative"),
        (matrix(P), torch.ones(4), ValueError, "beside an adjacency matrix"),
        (matrix(P, size=4), None, ValueError, r"shape \[3, 3\], found \[4, 4\]"),
        (torch.tensor(P), torch.ones(4, 2), ValueError, r"found \[4, 2\]"),
        (torch.tensor([[0], [3]]), None, IndexError, "index 3"),
        (torch.tensor([[-1], [0]]), None, IndexError, "index -1"),
        (torch.tensor(P).t(), None, ValueError, r"found \[4, 2\]"),
        (torch.tensor(P).float(), None, ValueError, "integer type"),
    ],
)
def test_bad_graphs_are_named(path, graph, weight, error, message):
    with pytest.raises(error, match=message):
        unit_layer(path)(X, graph, weight)


@pytest.mark.parametrize(
    "options",
    [
        {"normalize": False, "add_self_loops": True},
        {"normalize": False, "normalization": "row"},
        {"normalization": "left"},
        {"add_self_loops": False, "self_loop_weight": 2},
        {"improved": True, "self_loop_weight": 3},
    ],
)
def test_contradicting_arguments_raise(options):
    with pytest.raises(ValueError, match=r"normaliz|self_loop_weight"):
        GCNConv(1, 1, **options)


def test_self_loops_without_normalising_raise_in_pygs_words():
    with pytest.raises(ValueError, match="does not support adding self-loops"):
        GCNConv(16, 32, normalize=False, add_self_loops=True)


@both_paths
def test_zero_degree_has_a_finite_gradient(path):
    weight = torch.tensor([0.0, 0, 1, 1], requires_grad=True)
    unit_layer(path, add_self_loops=False)(X, torch.tensor(P), weight).sum().backward()
    assert weight.grad.isfinite().all()


@both_paths
def test_half_precision_sums_a_hub_in_float32(device, path):
    edges = torch.stack([torch.arange(1, 70_001), torch.zeros(70_000).long()]).to(device)
    x = torch.ones(70_001, 1).half().to(device)
    out = unit_layer(path).half().to(device)(x, edges)
    assert out.dtype == torch.float16
    assert out[0].item() == pytest.approx(264.57, abs=0.3)


@both_paths
def test_bfloat16_with_csr(path):
    out = unit_layer(path).bfloat16()(X.bfloat16(), matrix(P).to_sparse_csr().bfloat16())
    assert_close(out.view(-1), torch.tensor(B).bfloat16())


@both_paths
@pytest.mark.parametrize("options", [{}, {"normalize": False, "bias": False}])
def test_autocast_matches_pyg(device, path, options):
    ours, theirs = (conv.float().to(device) for conv in pair(path, 3, 4, **options))
    inputs = torch.randn(12, 3, device=device), random_graph(6)[0].to(device)
    with torch.autocast(device.type, torch.bfloat16):
        found, expected = (output_and_gradients(conv, *inputs) for conv in (ours, theirs))
    assert_close(found, expected, atol=0.1, rtol=0.05)


@pytest.mark.parametrize("in_channels", [3, -1])
def test_looks_and_starts_like_pyg(in_channels):
    results = []
    for kind in (GCNConv, pyg.GCNConv):
        torch.manual_seed(1)
        conv = kind(in_channels, 4)
        results.append((repr(conv), conv(torch.ones(3, 3), torch.tensor(P)), conv.state_dict()))
    assert results[0][0] == results[1][0]
    assert_close(results[0][1:], results[1][1:])
    ours, theirs = (list(inspect.signature(k).parameters) for k in (GCNConv, pyg.GCNConv))
    assert ours[:7] == theirs[:7]


def test_attributes_changed_after_construction():
    inputs = torch.randn(12, 3).double(), *random_graph(7)
    ours, theirs = pair("fused", 3, 4)
    changes = {
        "improved": True,
        "flow": "target_to_source",
        "add_self_loops": False,
        "normalize": False,
    }
    for name, value in changes.items():
        setattr(ours, name, value)
        setattr(theirs, name, value)
        assert_close(ours(*inputs), theirs(*inputs))


def test_no_nodes():
    assert GCNConv(3, 4)(torch.zeros(0, 3), torch.zeros(2, 0).long()).shape == (0, 4)
