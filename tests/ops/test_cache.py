import pytest
import torch
from torch.testing import assert_close

from pyg_gcn import GCN, GCNConv, clear_cache
from pyg_gcn.ops import cache
from tests.graphs import on_path, random_graph


@pytest.fixture(autouse=True)
def _empty_cache():
    clear_cache()


def test_layers_and_equal_tensors_share_one_entry(device):
    x, edges = torch.randn(12, 3, device=device), random_graph(0)[0].to(device)
    first = GCNConv(3, 4).adjacency(x, edges)
    GCN(3, 4, 3).to(device)(x, edges)
    assert GCNConv(3, 5).adjacency(x, edges.clone()) is first
    assert len(cache._entries) == 1


def test_writes_through_numpy_are_seen():
    conv, x = GCNConv(3, 4), torch.randn(12, 3)
    edges, weight = random_graph(0)
    before = conv(x, edges, weight)
    edges.numpy()[0, 5] = 11
    moved = conv(x, edges, weight)
    weight.numpy()[5] = 9
    after = conv(x, edges, weight)
    assert not torch.equal(before, moved)
    assert not torch.equal(moved, after)
    assert_close(after, on_path(conv, "messages")(x, edges, weight))


def test_comparison_on_the_device_finds_the_equal_copy():
    entries = [cache._Entry(None, [torch.tensor([i, 1])], i, 0, None) for i in range(3)]
    assert cache._same_content(entries, [torch.tensor([1, 1])]) is entries[1]
    assert cache._same_content(entries, [torch.tensor([1, 2])]) is None


def test_stays_bounded_over_many_graphs():
    conv, x = GCNConv(1, 1), torch.ones(100, 1)
    kept = [torch.tensor([[i // 100], [i % 100]]) for i in range(10_000)]
    for edges in kept:
        conv.adjacency(x, edges)
    assert len(cache._entries) == cache.MAX_ENTRIES
    del kept, edges
    conv.adjacency(x, torch.tensor([[0, 1], [1, 0]]))
    assert len(cache._entries) == 1


def test_respects_the_byte_limit(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 10)
    graphs = [random_graph(seed)[0] for seed in range(5)]
    for edges in graphs:
        GCNConv(1, 1)(torch.ones(12, 1), edges)
    assert len(cache._entries) == 2
