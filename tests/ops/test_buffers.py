"""Large outputs come from reused memory, and must behave as any tensor does."""

import numpy as np
import pytest
import torch
import torch_geometric.nn as pyg
from torch.testing import assert_close

from pyg_gcn import GCN, GCNConv, clear_cache
from pyg_gcn.ops import buffers
from tests.graphs import large_graph


def test_large_outputs_and_gradients_can_be_resized():
    x, edges = large_graph()
    for module in (GCNConv(64, 64), GCN(64, 64, 2, residual=True, norm="batch_norm")):
        out = module(x.requires_grad_(), edges)
        (grad,) = torch.autograd.grad(out.sum(), x)
        for tensor in (out.detach(), grad):
            before = tensor.clone()
            assert torch.equal(tensor.resize_(20_000, 64)[:10_000], before)
            assert tensor.untyped_storage().resize_(0).nbytes() == 0


def test_a_reversible_block_can_free_our_output():
    x, edges = large_graph(8192)
    gradients = []
    for kind in (GCNConv, pyg.GCNConv):
        torch.manual_seed(0)
        first, block = kind(64, 64), pyg.GroupAddRev(kind(32, 32), num_groups=2)
        block(first(x, edges), edges).square().mean().backward()
        gradients.append(first.lin.weight.grad)
    assert_close(*gradients)


@pytest.mark.parametrize(
    "hold",
    [
        torch.Tensor.detach,
        torch.Tensor.untyped_storage,
        torch.Tensor.numpy,
        np.from_dlpack,
        lambda tensor: tensor[5:],
    ],
)
def test_a_buffer_is_not_reused_while_something_points_into_it(hold):
    first = buffers.empty(1000, 100, dtype=torch.float32)
    address, held = first.data_ptr(), hold(first)
    del first
    assert buffers.empty(1000, 100, dtype=torch.float32).data_ptr() != address
    del held


def test_a_buffer_that_has_been_shared_or_frozen_is_not_reused():
    clear_cache()
    buffers.empty(1000, 100, dtype=torch.float32).share_memory_()
    buffers.empty(1000, 100, dtype=torch.float32).numpy()
    storage = buffers.empty(1000, 100, dtype=torch.float32).untyped_storage()
    assert storage.resizable()
    assert not storage.is_shared()


def test_a_freed_buffer_serves_a_similar_size_and_keeps_no_old_values_beyond_it():
    clear_cache()
    buffers.empty(1000, 100, dtype=torch.float32).fill_(1)
    second = buffers.empty(999, 100, dtype=torch.float32)
    assert second.all()
    assert not second.as_strided((100,), (1,), 999 * 100).any()


def test_idle_buffers_stay_within_their_limit(monkeypatch):
    monkeypatch.setattr(buffers, "MAX_IDLE_BYTES", 1_000_000)
    tensors = [buffers.empty(1000, 100, dtype=torch.float32) for _ in range(5)]
    del tensors
    assert len(buffers._idle) == 2


def test_kernels_run_where_numpy_imports_tensors_read_only(monkeypatch):
    from_dlpack = np.from_dlpack

    def read_only(tensor):
        array = from_dlpack(tensor)
        array.flags.writeable = False
        return array

    model, (x, edges) = GCN(64, 64, 2), large_graph()
    expected = model(x, edges)
    monkeypatch.setattr(np, "from_dlpack", read_only)
    assert torch.equal(model(x, edges), expected)
