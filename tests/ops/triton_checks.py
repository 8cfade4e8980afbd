"""Run by test_kernels.py, in a process of its own."""

import os

import torch
import triton
from torch.testing import assert_close
from triton.backends.compiler import GPUTarget

from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.adjacency import AS_IT_IS
from pyg_gcn.ops.kernels import triton_sparse
from tests.graphs import random_graph


def compare_with_the_dense_formula():
    triton_sparse.MAX_RUN = 20
    edges, weight = random_graph(0, 9, 120)
    edges[1, :70] = 3
    for dtype, width in ((torch.float32, 130), (torch.float16, 5), (torch.float64, 1)):
        adjacency = Adjacency.from_edge_index(edges, weight, 9, AS_IT_IS, dtype)
        pattern, value, x = adjacency.pattern, adjacency.value, torch.randn(9, width).to(dtype)
        bias = torch.randn(width).to(dtype)
        out = triton_sparse.multiply(pattern, value, x, bias)
        assert pattern.launch_plan.num_pieces >= 4
        assert_close(out, (adjacency.to_dense().double() @ x.double() + bias).to(dtype))
        assert torch.equal(out, triton_sparse.multiply(pattern, value, x, bias))

        left, right, dots = torch.randn(9, width).to(value), x.to(value), torch.empty_like(value)
        triton_sparse.sampled_dot(pattern.rowptr, pattern.col, left, right, dots)
        assert_close(dots, (left @ right.t())[pattern.row(), pattern.col])


def compile_for_sm_90():
    sums, dots = triton_sparse.sum_runs_kernel, triton_sparse.sampled_dot_kernel
    sizes = {"PER_LOAD": 4, "RUNS": 2, "STEP": 8, "LANES": 64}
    jobs = [
        (sums, [index, "i32", index, "*fp32", kind, kind, kind, "*fp32", "i32"])
        for index, kind in (("*i32", "*fp32"), ("*i64", "*bf16"))
    ]
    jobs.append((dots, ["*i32"] * 2 + ["*fp32"] * 3 + ["i32"] * 2))
    for kernel, types in jobs:
        constants = {name: sizes[name] for name in kernel.arg_names[len(types) :]}
        signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
        source = triton.compiler.ASTSource(kernel, signature, constants)
        compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32))
        assert compiled.asm["cubin"]
        assert "atom." not in compiled.asm["ptx"]


if __name__ == "__main__":
    torch.manual_seed(0)
    if os.environ["TRITON_INTERPRET"] == "1":
        compare_with_the_dense_formula()
    else:
        compile_for_sm_90()
