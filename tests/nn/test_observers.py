"""Tools that watch modules or operators see the same work as in PyG."""

import pytest
import torch
import torch_geometric.nn as pyg
from torch.nn.modules.module import register_module_forward_hook
from torch.utils.flop_counter import FlopCounterMode

import pyg_gcn
from tests.graphs import large_graph

X, EDGES = large_graph()
both_kinds = pytest.mark.parametrize(
    "build",
    [lambda library: library.GCNConv(64, 64), lambda library: library.GCN(64, 64, 2)],
    ids=["layer", "model"],
)


def flops(work):
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


@both_kinds
def test_flops_are_counted_as_for_pyg(build):
    ours, theirs = build(pyg_gcn), build(pyg)
    expected = flops(lambda: theirs(X, EDGES).sum().backward())
    assert flops(lambda: ours(X, EDGES).sum().backward()) == expected > 0


def test_flops_are_counted_in_a_backward_pass_alone():
    loss = pyg_gcn.GCNConv(64, 64)(X, EDGES).sum()
    assert flops(loss.backward) == 2 * len(X) * 64 * 64


@both_kinds
def test_a_global_hook_sees_every_module(build):
    def modules_called(module):
        names = []
        with register_module_forward_hook(lambda called, *_: names.append(type(called).__name__)):
            module(X, EDGES)
        return names

    assert modules_called(build(pyg_gcn)) == modules_called(build(pyg))


def test_a_hook_on_the_aggregation_is_honoured():
    conv = pyg_gcn.GCNConv(64, 4)
    conv.aggr_module.register_forward_hook(lambda _, __, out: torch.zeros_like(out))
    assert not conv(X, EDGES).any()
