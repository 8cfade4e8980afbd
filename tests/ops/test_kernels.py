import os
import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

from pyg_gcn import GCN, Adjacency, GCNConv, clear_cache
from pyg_gcn.ops import AS_IT_IS, backend, linear, pattern, sparse, spmm
from tests.conftest import needs_cuda
from tests.graphs import output_and_gradients, random_graph


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("edges", [60, 300, 2000], ids=["few", "fetched ahead", "in the cache"])
def test_the_sparse_product_at_every_width(compiled_kernels, dtype, edges):
    matrix = Adjacency.from_edge_index(*random_graph(0, 30, edges), 30, dtype=dtype)
    value = matrix.value.requires_grad_()
    for width in (*range(1, 67), 100, 128, 150):
        x, bias = torch.randn(30, width, dtype=dtype), torch.randn(width, dtype=dtype)
        found, expected = (
            (out, torch.autograd.grad(out.square().sum(), value))
            for out in (spmm(matrix, x, bias), matrix.to_dense() @ x + bias)
        )
        assert_close(found, expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("width", [1, 7, 40, 100, 256])
def test_long_rows_are_summed_in_parts(compiled_kernels, device, width):
    dense = torch.randn(200, 2100) * (torch.rand(200, 2100) < 0.5)
    dense[::9, 5:] = 0  # Some have fewer entries than parts.
    matrix = Adjacency.from_sparse(dense.to(device).to_sparse_coo(), AS_IT_IS, torch.float32)
    x, bias = torch.randn(2100, width), torch.randn(width)
    found = spmm(matrix, x.to(device), bias.to(device))
    assert_close(found.cpu(), dense @ x + bias, atol=1e-3, rtol=1e-4)


@needs_cuda
def test_a_layer_on_a_prepared_matrix_can_be_captured():
    matrix = Adjacency.from_edge_index(random_graph(0, 30, 9000)[0].cuda(), None, 30)
    conv, x, graph = GCNConv(8, 8).cuda(), torch.zeros(30, 8).cuda(), torch.cuda.CUDAGraph()
    conv(x, matrix)
    with torch.cuda.graph(graph):
        out = conv(x, matrix)
    x.normal_()
    graph.replay()
    assert_close(out, conv(x, matrix))


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 3, 17), (700, 33, 40), (130, 64, 64)])
@pytest.mark.parametrize("whole_start", [False, True])
def test_dense_product(compiled_kernels, shape, whole_start):
    rows, depth, width = shape
    sizes = (rows, depth), (width, depth), (rows, width) if whole_start else (width,)
    inputs, direction = (
        [torch.randn(size, requires_grad=True) for size in sizes],
        torch.randn(rows, width),
    )
    found, expected = (
        (out, *torch.autograd.grad(out, inputs, direction))
        for out in (linear(*inputs), torch.nn.functional.linear(*inputs))
    )
    assert_close(found, expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(
    ("capability", "choice", "is_used"),
    [
        ((9, 0), "", True),
        ((9, 0), "triton", True),
        ((9, 0), "cusparse", False),
        ((7, 5), "", False),
    ],
)
def test_triton_serves_recent_cards_unless_declined(monkeypatch, capability, choice, is_used):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setenv("PYG_GCN_CUDA_KERNEL", choice)
    assert sparse._suits_triton.__wrapped__(torch.device("cuda")) == is_used


def test_the_gpus_sort_agrees_with_the_cpus():
    row, col = random_graph(0)[0].int()
    expected, order = pattern.Pattern.from_coo(row, col, (12, 12))
    assert_close(pattern._sorted_on_device(row, col, 12), [expected.rowptr, order, expected.col])


def test_works_without_numba(compiled_kernels, monkeypatch):
    model = GCN(3, 8, 2, 2, norm="batch_norm")
    inputs = torch.randn(12, 3), *random_graph(0, dtype=torch.float32)
    expected = output_and_gradients(model, *inputs)
    for name in ("sparse", "dense", "fused", "digest", "elementwise"):
        monkeypatch.setitem(sys.modules, f"pyg_gcn.ops.kernels.{name}", None)
    backend.kernels.cache_clear()
    monkeypatch.setattr(backend, "_warned_topics", set(), raising=False)
    clear_cache()
    try:
        with pytest.warns(RuntimeWarning, match="cannot use numba") as warnings:
            assert_close(output_and_gradients(model, *inputs), expected, atol=1e-4, rtol=1e-4)
        assert len(warnings) == 1
        assert backend.kernels("sparse") is None
    finally:
        backend.kernels.cache_clear()


def test_small_graphs_load_no_kernel_and_change_nothing_global():
    program = """
import sys, torch, torch_geometric
before = set(sys.modules)  # torch 2.7 loads networkx itself.
threads, state = torch.get_num_threads(), torch.get_rng_state()
from pyg_gcn import GCN
assert torch.equal(state, torch.get_rng_state())
GCN(8, 64, 2, dropout=0.5)(torch.ones(3000, 8), torch.randint(3000, (2, 10000))).sum().backward()
heavy = ("pyg_gcn.ops.kernels", "matplotlib", "sklearn", "networkx")
print(sorted(set(heavy) & sys.modules.keys() - before), threads == torch.get_num_threads())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[] True"


def test_triton_kernels_in_the_interpreter_and_for_sm_90(tmp_path):
    pytest.importorskip("triton")
    # Triton chooses between interpreting and compiling when it is imported.
    for interpret in "10":
        environment = os.environ | {
            "TRITON_INTERPRET": interpret,
            "TRITON_CACHE_DIR": str(tmp_path),
        }
        command = [sys.executable, "-m", "tests.ops.triton_checks"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
