"""Sparse activations give what dense ones do, mask for mask."""

import pytest
import torch
from torch.testing import assert_close

from pyg_gcn import GCN, Adjacency, ops
from pyg_gcn.ops import buffers, dense, packed
from tests.graphs import large_graph, output_and_gradients

pytestmark = pytest.mark.skipif(not dense._has_wide_registers(), reason="needs AVX2")


@pytest.fixture
def small_chunks(compiled_kernels, monkeypatch):
    monkeypatch.setattr(packed, "_CHUNK_ROWS", 4096)


def dense_stack(matrix, x, first, second, last, bias, p):
    h = ops.relu_dropout_(x @ first.t() + bias, p)
    h = ops.relu_dropout_(ops.spmm(matrix, h @ second.t()), p)
    return h @ last.t()


def packed_stack(matrix, x, first, second, last, bias, p):
    h = ops.packed_convolve(matrix, ops.packed_linear(x, first, bias, p), second, None, p)
    return ops.linear_of_packed(h, last)


def whole_numbers(rows, widths):
    """Their sums are exact, so that rounding cannot move a value across ReLU's edge."""
    edge_index = torch.randint(rows, (2, 3 * rows))
    edge_index[1] //= 2
    matrix = Adjacency.from_edge_index(
        edge_index, None, rows, ops.AS_IT_IS, num_targets=rows // 2 + 1
    )
    shapes = [(rows, widths[0]), *zip(widths[1:], widths, strict=False), (widths[1],)]
    return matrix, [torch.randint(-2, 3, shape).float().requires_grad_() for shape in shapes]


def assert_alike(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert_close(one, other, atol=1e-5 * float(other.detach().abs().max()), rtol=0)


@pytest.mark.parametrize(
    ("rows", "widths"),
    [(1, (1, 1, 1, 1)), (97, (9, 256, 256, 70)), (300, (100, 33, 7, 130)), (9000, (5, 20, 33, 3))],
)
@pytest.mark.parametrize("p", [0.5, 1.0])
@pytest.mark.parametrize("huge", [False, True])
def test_outputs_and_gradients(small_chunks, monkeypatch, rows, widths, p, huge):
    if huge:
        monkeypatch.setattr(packed, "_MIN_HUGE_VALUES", 0)
    matrix, inputs = whole_numbers(rows, widths)
    inputs[0].data[: rows // 2] = 0  # Later chunks then outgrow the room that the first foresaw.
    direction, results = torch.randn(rows // 2 + 1, widths[-1]), []
    for stack in (packed_stack, dense_stack):
        torch.manual_seed(1)
        out = stack(matrix, *inputs, p)
        results.append([out, *torch.autograd.grad(out, inputs, direction.clone())])
    assert_alike(*results)


@pytest.mark.parametrize("huge", [False, True])
def test_second_derivatives(small_chunks, monkeypatch, huge):
    if huge:
        monkeypatch.setattr(packed, "_MIN_HUGE_VALUES", 0)
    matrix, inputs = whole_numbers(20, (4, 8, 6, 3))

    def second(stack):
        torch.manual_seed(1)
        loss = stack(matrix, *inputs, 0.5).square().sum()
        first = torch.autograd.grad(loss, inputs, create_graph=True)
        return torch.autograd.grad(sum(gradient.square().sum() for gradient in first), inputs)

    assert_alike(second(packed_stack), second(dense_stack))


def test_nan_stays_in_its_row(compiled_kernels):
    x = torch.randn(50, 8)
    x[3, 2] = torch.nan
    is_nan = ops.linear_of_packed(ops.pack_(x, 0.5), torch.randn(4, 8)).isnan()
    assert is_nan.any(1).nonzero().tolist() == [[3]]


def test_a_huge_model_never_holds_a_hidden_layer_in_dense_form(monkeypatch):
    monkeypatch.setattr(packed, "_MIN_HUGE_VALUES", 0)
    model, (x, edge_index) = GCN(64, 128, 3, 40, dropout=0.5), large_graph()
    sizes, take = [], buffers._take
    monkeypatch.setattr(buffers, "_take", lambda size: sizes.append(size) or take(size))
    found = seeded_step(model, x, edge_index)
    assert max(sizes) < len(x) * 128 * 4
    monkeypatch.setattr(packed, "_MIN_DROPOUT", 2)
    assert_close(found, seeded_step(model, x, edge_index), atol=2e-2, rtol=1e-3)
    assert max(sizes) >= len(x) * 128 * 4


def seeded_step(model, x, edge_index):
    torch.manual_seed(1)
    return output_and_gradients(model, x, edge_index)


def test_a_wide_model_packs_and_keeps_half_the_memory(monkeypatch):
    model, (x, edge_index) = GCN(64, 128, 3, 40, dropout=0.5), large_graph()

    def step():
        sizes = {}

        def note(tensor):
            sizes[tensor.data_ptr()] = tensor.nbytes
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            return seeded_step(model, x, edge_index), sum(sizes.values())

    found, kept = step()
    monkeypatch.setattr(packed, "_MIN_DROPOUT", 2)
    expected, kept_dense = step()
    assert_close(found, expected, atol=2e-2, rtol=1e-3)
    assert kept < 0.5 * kept_dense
