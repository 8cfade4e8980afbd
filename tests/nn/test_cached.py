"""``cached=True``, and the attributes in which PyG keeps its graph."""

import pickle

import pytest
import torch
import torch_geometric.nn as pyg
from torch.testing import assert_close
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_dense_adj

from pyg_gcn import GCN, GCNConv, clear_cache
from tests.graphs import on_path, random_graph

X = torch.randn(12, 3, generator=torch.Generator().manual_seed(0))
EDGES, WEIGHT = random_graph(0, dtype=torch.float32)
OTHER = random_graph(1)[0]


class OwnForward(GCNConv):
    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        assert self._cached_adj_t is None
        cache = self._cached_edge_index
        if cache is None:
            cache = gcn_norm(edge_index, None, x.size(0))
            self._cached_edge_index = cache
        # propagate_type: (x: Tensor, edge_weight: OptTensor)
        return self.propagate(cache[0], x=self.lin(x), edge_weight=cache[1], size=None)


def test_a_subclass_can_keep_its_own_cache():
    conv = OwnForward(3, 4)
    scripted, first = torch.jit.script(conv), conv(X, EDGES)
    assert_close(scripted(X, EDGES), first)
    assert_close(conv(X, OTHER), first)
    conv.reset_parameters()
    assert conv._cached_edge_index is None


@pytest.mark.parametrize("path", ["fused", "messages"])
@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
def test_the_cached_graph_is_pygs(path, flow):
    ours, theirs = (kind(3, 4, cached=True, flow=flow) for kind in (GCNConv, pyg.GCNConv))
    matrices = []
    for conv in (on_path(ours, path), theirs):
        assert conv._cached_edge_index is None
        conv(X, EDGES, WEIGHT)
        edge_index, weight = conv._cached_edge_index
        matrices.append(to_dense_adj(edge_index, edge_attr=weight))
        assert conv._cached_adj_t is None
    assert_close(*matrices)


@pytest.mark.parametrize("second", [(OTHER, None), (EDGES, WEIGHT)], ids=["edges", "weights"])
@pytest.mark.parametrize(
    "build",
    [
        lambda: GCNConv(3, 4, cached=True),
        lambda: on_path(GCNConv(3, 4, cached=True), "messages"),
        lambda: GCN(3, 4, 2, cached=True),
    ],
    ids=["fused", "messages", "model"],
)
def test_a_second_graph_warns_once(build, second):
    module = build()
    first = module(X, EDGES)
    with pytest.warns(UserWarning, match="cached=True") as warnings:
        assert not torch.equal(module(X, *second), first)
        assert torch.equal(module(X, EDGES), first)
    assert len(warnings) == 1


def test_no_warning_where_pyg_gives_the_same_numbers():
    conv, edges = GCNConv(3, 4, cached=True), EDGES[:, EDGES[0] != EDGES[1]]
    size, weight = len(pickle.dumps(conv)), torch.ones(edges.size(1), requires_grad=True)
    conv(X, edges)
    assert len(pickle.dumps(conv)) == size
    clear_cache()
    conv(X, edges.flip(1))
    conv(X, edges, weight)
    conv(X, edges, weight)
    conv.double()(X.double(), edges)
    conv._cached_edge_index = None
    conv(X.double(), OTHER)
    conv.reset_parameters()
    conv(X.double(), edges)

    unnormalised = GCNConv(3, 4, cached=True, normalize=False)
    unnormalised(X, EDGES)
    unnormalised(X, OTHER)
