"""The one-kernel convolution, against the dense formula in float64."""

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from pyg_gcn import GCN, Adjacency, GCNConv, ops
from pyg_gcn.ops import dense
from pyg_gcn.ops.fused import fused_convolve
from tests.graphs import large_graph, output_and_gradients

pytestmark = pytest.mark.skipif(not dense._has_wide_registers(), reason="needs AVX2")


def random_matrix(targets, sources, entries):
    edge_index = torch.stack([torch.randint(n, (entries,)) for n in (sources, targets)])
    weight = torch.rand(entries)
    return Adjacency.from_edge_index(edge_index, weight, sources, ops.AS_IT_IS, num_targets=targets)


def formula(matrix, x, weight, bias, residual):
    out = matrix.to_dense().double() @ x.double() @ weight.double().t()
    if residual is not None:
        out = out + x.double() @ residual.double().t()
    return (out if bias is None else out + bias).float()


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    sources=st.integers(1, 400),
    kind=st.sampled_from(["square", "rectangular", "residual"]),
    degree=st.sampled_from([0, 3, 40]),
    widths=st.tuples(st.integers(1, 140), st.integers(1, 140)),
    has_bias=st.booleans(),
    learns=st.tuples(*[st.booleans()] * 4).filter(lambda flags: flags[0] or flags[1]),
)
def test_outputs_and_gradients(compiled_kernels, sources, kind, degree, widths, has_bias, learns):
    torch.manual_seed(0)
    targets = sources // 2 + 1 if kind == "rectangular" else sources
    matrix = random_matrix(targets, sources, degree * sources)
    shapes = (sources, widths[0]), widths[::-1], widths[1:], widths[::-1]
    inputs = [torch.randn(s, requires_grad=flag) for s, flag in zip(shapes, learns, strict=True)]
    inputs[2] = inputs[2] if has_bias else None
    inputs[3] = inputs[3] if kind == "residual" else None
    learned = [tensor for tensor in inputs if tensor is not None and tensor.requires_grad]
    direction = torch.randn(widths[1], targets).t()
    found, expected = (
        (out, torch.autograd.grad(out, learned, direction))
        for out in (fused_convolve(matrix, *inputs), formula(matrix, *inputs))
    )
    assert_close(found, expected, atol=3e-3, rtol=1e-4)


def test_second_derivatives(compiled_kernels):
    matrix = random_matrix(20, 20, 60)
    inputs = [torch.randn(size, requires_grad=True) for size in ((20, 5), (4, 5), (4,), (4, 5))]

    def second(function):
        first = torch.autograd.grad(
            function(matrix, *inputs).sin().sum(), inputs, create_graph=True
        )
        return torch.autograd.grad(sum(gradient.square().sum() for gradient in first), inputs)

    assert_close(second(fused_convolve), second(formula), atol=1e-2, rtol=1e-3)


def test_a_large_layer_keeps_nothing_but_its_input():
    x, edge_index = large_graph()
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        out = GCNConv(64, 64)(x.requires_grad_(), edge_index)
    assert [tensor.data_ptr() for tensor in saved if len(tensor) == len(x)] == [x.data_ptr()]
    assert out.grad_fn.next_functions[0][0].variable is x  # One step of autograd, not two.


def test_the_bits_do_not_depend_on_the_threads():
    model, inputs, threads = GCN(64, 64, 2, residual=True), large_graph(), torch.get_num_threads()
    expected = output_and_gradients(model, *inputs)
    torch.set_num_threads(1)
    try:
        assert_close(output_and_gradients(model, *inputs), expected, atol=0, rtol=0)
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize("outputs", [64, 16], ids=["fused", "in steps"])
def test_a_factor_that_no_gradient_needs_may_change_as_in_pyg(outputs):
    (x, edge_index), conv = large_graph(), GCNConv(64, outputs)
    _, grad_x, *grad_parameters = output_and_gradients(conv, x, edge_index)
    out = conv(x, edge_index)
    direction = torch.linspace(-1, 1, out.numel()).view_as(out)
    with torch.no_grad():
        conv.lin.weight *= 1
    found = torch.autograd.grad(out, list(conv.parameters()), direction)
    assert_close(found, tuple(grad_parameters), atol=1e-3, rtol=1e-4)

    h = x.requires_grad_() * 1
    out = conv.requires_grad_(False)(h, edge_index)
    h.relu_()
    assert_close(torch.autograd.grad(out, x, direction)[0], grad_x)
