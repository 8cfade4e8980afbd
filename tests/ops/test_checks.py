"""Whatever reaches a kernel as a pointer has had its strides, shape and indices checked."""

import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

from pyg_gcn import GCN, Adjacency, GCNConv
from pyg_gcn.ops import Normalization, batch_norm_relu_dropout, dropout, linear, spmm
from pyg_gcn.ops.adjacency import AS_IT_IS
from tests.graphs import large_graph, random_graph

X, EDGES = large_graph()


@pytest.fixture(scope="module")
def adjacency():
    return Adjacency.from_edge_index(EDGES, None, len(X))


def test_strided_values_give_the_same_product(adjacency):
    columns = torch.rand(adjacency.nnz, 3)
    for value in (columns[:, 0], columns[0, :1].expand(adjacency.nnz)):
        expected = spmm(adjacency.with_value(value.clone()), X)
        assert torch.equal(spmm(adjacency.with_value(value), X), expected)


def test_values_of_the_wrong_shape_are_refused(adjacency):
    for shape in ((adjacency.nnz - 1,), (adjacency.nnz, 2)):
        with pytest.raises(ValueError, match="a value per entry"):
            adjacency.with_value(torch.ones(shape))


def test_a_residual_on_a_rectangular_matrix_is_refused():
    block = Adjacency.from_edge_index(EDGES % 9990, None, 10_000, AS_IT_IS, num_targets=9990)
    for rectangle in (block, block.select_rows(torch.arange(9000))):
        with pytest.raises(ValueError, match="own features"):
            GCN(64, 64, 1, residual=True)(X, rectangle)


def test_rows_of_a_block_keep_their_own_nodes():
    whole = Adjacency.from_edge_index(*random_graph(0), 12)
    model, x = GCN(3, 4, 1, residual=True), torch.randn(12, 3)
    block = whole.select_rows(torch.tensor([7, 2, 9])).select_rows(torch.tensor([2, 0]))
    assert_close(model(x, block), model(x, whole)[[9, 7]])


def test_a_bias_is_broadcast_or_refused_as_by_torch(adjacency):
    weight, bias = torch.randn(64, 64), torch.ones(64)[:1]
    assert_close(spmm(adjacency, X, bias * 2), spmm(adjacency, X) + 2)
    assert_close(linear(X, weight, bias * 2), X @ weight.t() + 2, atol=1e-4, rtol=1e-4)
    with pytest.raises(RuntimeError, match="size"):
        spmm(adjacency, X, torch.ones(63))
    with pytest.raises(RuntimeError, match="size"):
        linear(X, weight, X[:-1])


def test_a_batch_norm_of_another_width_is_refused():
    with pytest.raises(RuntimeError, match="running_mean"):
        batch_norm_relu_dropout(X.view(-1, 1), torch.nn.BatchNorm1d(64), 0.0)


def test_a_dropout_probability_out_of_range_is_refused():
    with pytest.raises(ValueError, match="probability"):
        dropout(X, 1.5)


@pytest.mark.parametrize(
    ("rows", "error"),
    [([-2], IndexError), ([10_000], IndexError), ([True], ValueError), ([[0]], ValueError)],
)
def test_bad_rows_are_named(adjacency, rows, error):
    with pytest.raises(error, match=r"the row|row numbers"):
        adjacency.select_rows(torch.tensor(rows))


@pytest.mark.parametrize("rule", [Normalization("symmetric"), Normalization(loops="all")])
def test_a_mistyped_rule_is_refused(rule):
    with pytest.raises(ValueError, match="Expected the"):
        Adjacency.from_edge_index(EDGES, None, len(X), rule)


def test_a_rectangular_matrix_can_take_the_mean():
    edges, rule = torch.tensor([[0, 1, 1], [4, 4, 0]]), Normalization("row", "none")
    matrix = Adjacency.from_edge_index(edges, None, 2, rule, num_targets=5).to_dense()
    assert matrix[[0, 4]].tolist() == [[0, 1], [0.5, 0.5]]


def test_indices_past_the_end_raise_and_do_not_crash():
    program = """
import pytest, torch
from pyg_gcn.ops import Adjacency, pair_dot
with pytest.raises(ValueError, match="square"):
    Adjacency.from_edge_index(torch.tensor([[5], [1]]), None, 200_000, num_targets=2)
for pair in ([[2_000_000_000], [0]], [[0], [-1]]):
    with pytest.raises(IndexError, match="4 nodes"):
        pair_dot(torch.ones(4, 2), torch.tensor(pair))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def default_float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def test_float64_as_the_default_type(default_float64):
    x, edges = torch.randn(12, 3), random_graph(0)[0]
    prepared = Adjacency.from_edge_index(edges, None, 12)
    conv = GCNConv(3, 4)
    assert torch.equal(conv(x, prepared), conv(x, edges))

    model = GCN(3, 4, 2, dropout=0.5, input_dropout=0.5, norm="batch_norm", residual=True)
    for dtype in (torch.float64, torch.float32):
        for features in (x, x.to_sparse()):
            out = model.to(dtype)(features.to(dtype), prepared)
            out.sum().backward()
            assert out.dtype == dtype
