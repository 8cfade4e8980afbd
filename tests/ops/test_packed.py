"""Sparse activations give what dense ones do, mask for mask."""

import pytest
import torch
from torch.testing import assert_close

from pyg_gcn import GCN, ops
from pyg_gcn.ops import dense, packed
from tests.graphs import large_graph, output_and_gradients

pytestmark = pytest.mark.skipif(not dense._has_wide_registers(), reason="needs AVX2")


def unpacked(x, weight, p):
    return ops.relu_dropout_(x, p) @ weight.t()


def seeded(function, x, weight, p=0.5):
    torch.manual_seed(1)
    return function(x * 1, weight, p)


@pytest.mark.parametrize("shape", [(1, 1, 1), (97, 256, 256), (300, 100, 33), (500, 7, 130)])
@pytest.mark.parametrize("p", [0.5, 1.0])
def test_outputs_and_gradients(compiled_kernels, shape, p):
    rows, width, outputs = shape
    inputs = [torch.randn(size, width, requires_grad=True) for size in (rows, outputs)]
    direction = torch.randn(rows, outputs)
    found, expected = (
        (out, torch.autograd.grad(out, inputs, direction.clone()))
        for out in (seeded(f, *inputs, p) for f in (ops.relu_dropout_linear_, unpacked))
    )
    assert_close(found, expected, atol=1e-3, rtol=1e-4)


def test_second_derivatives(compiled_kernels):
    inputs = [torch.randn(size, 8, requires_grad=True) for size in (20, 8)]

    def second(function):
        first = torch.autograd.grad(
            seeded(function, *inputs).sin().sum(), inputs, create_graph=True
        )
        return torch.autograd.grad(sum(gradient.square().sum() for gradient in first), inputs)

    assert_close(second(ops.relu_dropout_linear_), second(unpacked), atol=1e-2, rtol=1e-3)


def test_nan_stays_in_its_row(compiled_kernels):
    x = torch.randn(50, 8)
    x[3, 2] = torch.nan
    is_nan = seeded(ops.relu_dropout_linear_, x, torch.randn(4, 8)).isnan()
    assert is_nan.any(1).nonzero().tolist() == [[3]]


def test_a_wide_model_packs_and_keeps_half_the_memory(monkeypatch):
    model, (x, edge_index) = GCN(64, 128, 3, 40, dropout=0.5), large_graph()

    def step():
        sizes = {}

        def note(tensor):
            sizes[tensor.data_ptr()] = tensor.nbytes
            return tensor

        torch.manual_seed(1)
        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            return output_and_gradients(model, x, edge_index), sum(sizes.values())

    found, kept = step()
    monkeypatch.setattr(packed, "_MIN_DROPOUT", 2)
    expected, kept_dense = step()
    assert_close(found, expected, atol=2e-2, rtol=1e-3)
    assert kept < 0.5 * kept_dense
