"""Slices and samples of an ``Adjacency``, against dense matrices."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from pyg_gcn.ops import ALL_NEIGHBOURS, AS_IT_IS, Adjacency, Normalization, neighbourhood, spmm
from tests.graphs import random_graph

graphs = {"seed": st.integers(0, 999), "nodes": st.integers(1, 40), "edges": st.integers(0, 90)}
both_rules = pytest.mark.parametrize("rule", [Normalization(), AS_IT_IS], ids=["loops", "as_it_is"])


def build(seed, nodes, edges, rule):
    edge_index, weight = random_graph(seed, nodes, edges)
    adjacency = Adjacency.from_edge_index(
        edge_index, weight, nodes, rule, torch.float64, keep_edges=True
    )
    return adjacency, edge_index, np.random.default_rng(seed)


def some_rows(random, nodes):
    return torch.from_numpy(random.integers(nodes, size=random.integers(6)))


def assert_knows_its_edges(block, edge_index, column_nodes, row_nodes):
    col, row = block.edge_index()
    pairs, is_given = torch.stack([column_nodes[col], row_nodes[row]]), block.edge_ids >= 0
    assert torch.equal(pairs[:, is_given], edge_index[:, block.edge_ids[is_given]])
    assert torch.equal(*pairs[:, ~is_given])


def test_a_sample_uses_the_whole_graphs_degrees():
    adjacency = Adjacency.from_edge_index(torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), None, 3)
    nodes, (block,) = neighbourhood(adjacency, torch.tensor([0]), [5], np.random.default_rng(0))
    out = spmm(block, torch.tensor([[1.0], [2.0], [3.0]])[nodes])
    assert out.item() == pytest.approx(1.3165, abs=1e-4)


@both_rules
def test_sampled_rows_are_unbiased(rule):
    adjacency, _, random = build(0, 12, 70, rule)
    block = adjacency.sample_rows(torch.arange(12).repeat(4000), 3, random)
    assert block.pattern.rowptr.diff().max() == 4
    mean, expected = block.to_dense().view(4000, 12, 12).mean(0), adjacency.to_dense()
    assert_close(mean, expected, atol=0.03 * expected.max(), rtol=0)


@both_rules
@given(**graphs, fanout=st.integers(0, 5))
def test_a_sample_keeps_each_loop_and_no_neighbour_twice(rule, seed, nodes, edges, fanout):
    adjacency, edge_index, random = build(seed, nodes, edges, rule)
    rows = some_rows(random, nodes)
    sample, whole = adjacency.sample_rows(rows, fanout, random), adjacency.select_rows(rows)
    assert_knows_its_edges(sample, edge_index, torch.arange(nodes), rows)
    assert torch.equal(sample.targets, rows)

    def entries(block, row):
        col, owner = block.edge_index()
        ids, own = block.edge_ids[owner == row], col[owner == row] == rows[row]
        return dict(zip(ids.tolist(), block.value[owner == row].tolist(), strict=True)), ids[own]

    for row in range(len(rows)):
        (found, _), (expected, loops) = entries(sample, row), entries(whole, row)
        assert len(found) == sample.pattern.rowptr.diff()[row]
        if len(loops) > 0:
            assert found.pop(int(loops[-1])) == expected.pop(int(loops[-1]))
        assert len(found) == min(fanout, len(expected))
        for edge, value in found.items():
            assert value == pytest.approx(expected[edge] * len(expected) / len(found))


@pytest.mark.parametrize(
    ("loops", "expected"),
    [("missing", [1, 3, 2, -1]), ("replace", [1, -1, 2, -1]), ("none", [0, 1, 3, 2])],
)
def test_a_given_loop_keeps_its_edge(loops, expected):
    edge_index, rule = torch.tensor([[0, 1, 0, 0], [0, 0, 1, 0]]), Normalization("none", loops)
    assert Adjacency.from_edge_index(edge_index, None, 2, rule).edge_ids is None
    adjacency = Adjacency.from_edge_index(edge_index, None, 2, rule, keep_edges=True)
    assert adjacency.edge_ids.tolist() == expected
    assert adjacency.to("meta").edge_ids.is_meta


@both_rules
@given(**graphs)
def test_rows_and_transposes_match_dense_ones(rule, seed, nodes, edges):
    adjacency, edge_index, random = build(seed, nodes, edges, rule)
    rows, everyone = some_rows(random, nodes), torch.arange(nodes)
    block = adjacency.with_value(2 * adjacency.value).select_rows(rows)
    assert_close(block.to_dense(), 2 * adjacency.to_dense()[rows])
    assert_close(block.t().to_dense(), block.to_dense().t())
    assert_knows_its_edges(block, edge_index, everyone, rows)
    assert_knows_its_edges(block.t(), edge_index.flip(0), rows, everyone)


def test_a_symmetric_matrix_builds_its_transpose_only_for_the_edges():
    edge_index, everyone = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), torch.arange(3)
    plain = Adjacency.from_edge_index(edge_index, None, 3, symmetric=True)
    assert plain.t() is plain
    assert plain.diagonal_blocks(np.array([0]), np.array([2]))[0].symmetric

    kept = Adjacency.from_edge_index(edge_index, None, 3, symmetric=True, keep_edges=True)
    spmm(kept, torch.ones(3, 1, requires_grad=True)).sum().backward()
    assert kept._transposed is None
    assert_knows_its_edges(kept.t(), edge_index.flip(0), everyone, everyone)
    with pytest.raises(ValueError, match="cannot be symmetric"):
        Adjacency.from_edge_index(edge_index, None, 4, AS_IT_IS, num_targets=3, symmetric=True)


@both_rules
@given(**graphs, count=st.integers(0, 4))
def test_diagonal_blocks_match_dense_ones(rule, seed, nodes, edges, count):
    adjacency, edge_index, random = build(seed, nodes, edges, rule)
    starts, stops = np.sort(random.integers(nodes + 1, size=(2, count)), axis=0)
    block, found = adjacency.diagonal_blocks(starts, stops)
    ranges, dense = list(zip(starts, stops, strict=True)), adjacency.to_dense()
    assert found.tolist() == [node for start, stop in ranges for node in range(start, stop)]
    pieces = [dense[start:stop, start:stop] for start, stop in ranges]
    assert_close(block.to_dense(), torch.block_diag(dense[:0, :0], *pieces))
    assert_knows_its_edges(block, edge_index, torch.from_numpy(found), torch.from_numpy(found))


@both_rules
@given(**graphs, fanouts=st.lists(st.sampled_from([ALL_NEIGHBOURS, 100]), max_size=3))
def test_a_whole_neighbourhood_gives_exact_outputs(rule, seed, nodes, edges, fanouts):
    adjacency, edge_index, random = build(seed, nodes, edges, rule)
    rows, x = some_rows(random, nodes), torch.randn(nodes, 2, dtype=torch.float64)
    needed, blocks = neighbourhood(adjacency, rows, fanouts, random if 100 in fanouts else None)
    ids = torch.arange(nodes) if needed is None else needed
    found, expected = x[ids], x
    for block in blocks:
        own = slice(None) if block.targets is None else block.targets
        assert_knows_its_edges(block, edge_index, ids, ids[own])
        found, ids = spmm(block, found) + found[own], ids[own]
        expected = adjacency.to_dense() @ expected + expected
    assert_close(found, expected[rows])


def test_bad_requests_are_named():
    adjacency, _, random = build(0, 12, 40, AS_IT_IS)
    rows = torch.tensor([0, 1])
    for start, stop in ((-1, 2), (3, 2), (0, 13)):
        with pytest.raises(IndexError, match=f"from {start} to {stop}"):
            adjacency.diagonal_blocks(np.array([start]), np.array([stop]))
    with pytest.raises(ValueError, match="one length"):
        adjacency.diagonal_blocks(np.array([0]), np.array([1, 2]))
    with pytest.raises(IndexError, match="row -1"):
        adjacency.sample_rows(rows - 1, 2, random)
    with pytest.raises(ValueError, match="number of neighbours"):
        neighbourhood(adjacency, rows, [-2], random)
    with pytest.raises(ValueError, match="generator"):
        neighbourhood(adjacency, rows, [2], None)
    with pytest.raises(ValueError, match="whole graph"):
        neighbourhood(adjacency.select_rows(rows), rows, [ALL_NEIGHBOURS], None)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, bool])
@given(seed=st.integers(0, 999), rows=st.integers(0, 6), columns=st.integers(1, 6))
def test_a_scipy_matrix_is_taken_as_it_is(dtype, seed, rows, columns):
    dense = np.random.default_rng(seed).integers(3, size=(rows, columns)).astype(dtype)
    matrix = sp.csr_array(dense)
    matrix.indptr = matrix.indptr.astype(np.int64)
    matrix.data.flags.writeable = False
    found = Adjacency.from_scipy(matrix).to_dense()
    assert found.dtype == (torch.float64 if dtype is np.float64 else torch.float32)
    np.testing.assert_array_equal(found, dense)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("indptr", [0, 2_000_000_000, 2, 3]),
        ("indptr", [1, 1, 2, 3]),
        ("indptr", [0, 1, 2, 4]),
        ("indptr", [0, 1, 3]),
        ("indptr", [0.0, 1.0, 2.0, 3.0]),
        ("indices", [0, 1, 3]),
        ("indices", [0, -1, 2]),
        ("indices", [0, 1, 2**32]),
        ("data", [1.0, 1.0]),
    ],
)
def test_a_damaged_scipy_matrix_is_refused(name, content):
    matrix = sp.csr_array(np.eye(3))
    setattr(matrix, name, np.array(content))
    with pytest.raises(ValueError, match=r"damaged|a value per entry"):
        Adjacency.from_scipy(matrix)


def test_only_csr_is_taken():
    with pytest.raises(ValueError, match="csc_array"):
        Adjacency.from_scipy(sp.csc_array(np.eye(3)))
