"""Exact outputs for every node, a layer at a time, in chunks."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.nn import GCN, LayerInput
from pyg_gcn.nn.relational import RelationalGCN
from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.buffers import empty
from pyg_gcn.training.fit.graph import EncodedGraph

CHUNK_VALUES = 1 << 24

RowsOf = Callable[[slice], Tensor | Adjacency]


class _Mapped(LayerInput):
    """Features that are already multiplied by the layer's weights, so that chunks share that."""

    def __init__(self, messages: Tensor, inputs: RowsOf, rows: slice) -> None:
        self.messages, self.inputs, self.rows = messages, inputs, rows

    def convolve(self, block: Adjacency, weight: Tensor, bias: Tensor | None) -> Tensor:
        return ops.spmm(block, self.messages, bias)

    def own_rows(self, block: Adjacency) -> Tensor | Adjacency:
        return self.inputs(self.rows)


class _Chunks:
    def __init__(self, gcn: GCN, graph: EncodedGraph, matrix: Adjacency) -> None:
        self.gcn, self.graph, self.matrix = gcn, graph, matrix
        width = max(gcn.hidden_channels, int(graph.features.values_per_node))
        self.step = max(1, CHUNK_VALUES // width)

    def joined(self, compute: Callable[[slice], Tensor]) -> Tensor:
        count = self.graph.num_nodes
        first = compute(slice(0, min(self.step, count)))
        if len(first) == count:
            return first
        shape = count, first.size(1)
        out = empty(*shape, dtype=first.dtype) if first.is_cpu else first.new_empty(shape)
        out[: self.step] = first
        del first
        for start in range(self.step, count, self.step):
            rows = slice(start, min(start + self.step, count))
            out[rows] = compute(rows)
        return out

    def features(self, rows: slice) -> Tensor | Adjacency:
        return self.graph.x(np.arange(rows.start, rows.stop))

    def messages(self, i: int, inputs: RowsOf) -> Tensor:
        return self.joined(lambda rows: ops.linear(inputs(rows), self.gcn.convs[i].lin.weight))

    def layer(self, i: int, input_for: Callable[[slice], Tensor | LayerInput]) -> Tensor:
        def compute(rows: slice) -> Tensor:
            block = self.matrix
            if rows.stop - rows.start < self.graph.num_nodes:
                block = block.select_rows(torch.arange(rows.start, rows.stop))
            return self.gcn.layer(i, input_for(rows), block.to(self.graph.device))

        return self.joined(compute)


@torch.no_grad()
def infer_in_chunks(gcn: GCN, graph: EncodedGraph, matrix: Adjacency) -> tuple[Tensor, Tensor]:
    """The last hidden layer and the output. Holds at most three matrices of nodes × width."""
    chunks = _Chunks(gcn, graph, matrix)
    inputs: RowsOf = chunks.features
    x = hidden = None
    for i in range(gcn.num_layers):
        messages = chunks.messages(i, inputs)
        if i == gcn.num_layers - 1 and gcn.jk_mode is None:
            hidden = x
        if not gcn.residuals:  # Nothing reads the layer's input again, so its memory can go.
            x, inputs = None, chunks.features
        x = chunks.layer(i, partial(_Mapped, messages, inputs))
        inputs = x.__getitem__
        del messages
    assert x is not None
    return x if hidden is None else hidden, gcn.head(x)


@torch.no_grad()
def infer_relational(
    gcn: RelationalGCN, graph: EncodedGraph, matrix: Adjacency
) -> tuple[Tensor, Tensor]:
    """The same. Each relation maps its own sums, so the chunks share the layer's input as it is."""
    chunks = _Chunks(gcn, graph, matrix)
    x = chunks.joined(lambda rows: gcn.mapped(chunks.features(rows)))
    for i in range(gcn.num_layers):
        hidden = x
        x = chunks.layer(i, lambda _, whole=hidden: whole)  # type: ignore[misc]
    return hidden if gcn.jk_mode is None else x, gcn.head(x)
