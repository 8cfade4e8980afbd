"""Exact outputs for every node, a layer at a time, in chunks."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.data.encode.features import Features
from pyg_gcn.nn import GCN
from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.buffers import empty
from pyg_gcn.training.fit.network import as_tensor

CHUNK_VALUES = 1 << 24


def _in_chunks(
    count: int, step: int, compute: Callable[[slice], Tensor], out: Tensor | None = None
) -> Tensor:
    for start in range(0, count, step):
        rows = slice(start, min(start + step, count))
        piece = compute(rows)
        if step >= count:
            return piece
        if out is None:
            shape = count, piece.size(1)
            out = empty(*shape, dtype=piece.dtype) if piece.is_cpu else piece.new_empty(shape)
        out[rows] = piece
    assert out is not None
    return out


@torch.no_grad()
def infer(
    gcn: GCN, features: Features, adjacency: Adjacency, device: torch.device
) -> tuple[Tensor, Tensor]:
    """The last hidden layer and the output. Holds at most three matrices of nodes × width."""
    gcn.eval()
    count = features.count
    step = max(1, CHUNK_VALUES // max(gcn.hidden_channels, int(features.values_per_node)))
    x: Tensor | None = None
    hidden = None

    def inputs(rows: slice) -> Tensor | Adjacency:
        return (
            as_tensor(features.rows(np.arange(rows.start, rows.stop)), device)
            if x is None
            else x[rows]
        )

    def mapped(weight: Tensor) -> Tensor:
        return _in_chunks(count, step, lambda rows: ops.linear(inputs(rows), weight))

    def layer(i: int, messages: Tensor, own: Tensor | None) -> Tensor:
        def compute(rows: slice) -> Tensor:
            block = (
                adjacency
                if step >= count
                else adjacency.select_rows(torch.arange(rows.start, rows.stop))
            )
            h = ops.spmm(block.to(device), messages, gcn.convs[i].bias)
            return gcn.activate(i, h if own is None else h.add_(own[rows]))

        return _in_chunks(count, step, compute, own)

    for i, conv in enumerate(gcn.convs):
        messages, own = (
            mapped(conv.lin.weight),
            mapped(gcn.residuals[i].weight) if gcn.residuals else None,
        )
        if i == gcn.num_layers - 1 and gcn.jk_mode is None:
            hidden = x
        x = None
        x = layer(i, messages, own)
        del messages, own
    assert x is not None
    return x if hidden is None else hidden, gcn.head(x)
