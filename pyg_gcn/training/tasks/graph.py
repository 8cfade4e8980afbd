"""A prediction for each whole graph."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.data.dataset import Ints
from pyg_gcn.nn import MaxReadout, MeanReadout, SumReadout
from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.pattern import Pattern
from pyg_gcn.training.fit.network import Batch, Network, as_tensor, build_gcn
from pyg_gcn.training.tasks.base import Task

_READOUTS = {"sum": SumReadout, "mean": MeanReadout, "max": MaxReadout}
_NODES_PER_EVALUATION = 8000


class _Predictor(torch.nn.Module):
    def __init__(self, options: ModelConfig, outputs: int) -> None:
        super().__init__()
        self.readout = _READOUTS[options.readout](options.hidden)
        self.linear = torch.nn.Linear(options.hidden, outputs)

    def forward(self, h: Tensor, index: tuple[Tensor, int]) -> Tensor:
        return self.linear(self.readout(h, *index))


class GraphTask(Task):
    example = "graph"

    def build_network(self) -> Network:
        options = self.config.model
        return Network(
            build_gcn(options, self.features.width, None), _Predictor(options, self.target.width)
        )

    @cached_property
    def _first_node(self) -> Ints:
        assert self.graph.graph_of is not None
        return np.searchsorted(self.graph.graph_of, np.arange(len(self.graph.example_ids) + 1))

    def batch(self, examples: Ints, random: np.random.Generator | None = None) -> Batch:
        """Slices the graphs out of the matrix that holds them all, with nothing to sort."""
        whole = self.adjacency
        rowptr, col, value = (
            t.numpy() for t in (whole.pattern.rowptr, whole.pattern.col, whole.value)
        )
        first, last = self._first_node[examples], self._first_node[examples + 1]
        sizes, lengths = last - first, rowptr[last] - rowptr[first]
        node_shift, entry_shift = (
            first - sizes.cumsum() + sizes,
            rowptr[first] - lengths.cumsum() + lengths,
        )
        nodes = np.arange(sizes.sum()) + node_shift.repeat(sizes)
        entries = np.arange(lengths.sum()) + entry_shift.repeat(lengths)
        indices = (
            np.append(0, rowptr[nodes + 1] - entry_shift.repeat(sizes)),
            col[entries] - node_shift.repeat(lengths),
        )
        own_rowptr, own_col = (torch.from_numpy(index.astype(col.dtype)) for index in indices)
        pattern = Pattern(own_rowptr, own_col, len(nodes))
        block = Adjacency(pattern, torch.from_numpy(value[entries]), whole.symmetric).to(
            self.device
        )
        owner = torch.from_numpy(np.arange(len(examples)).repeat(sizes)).to(self.device)
        x = as_tensor(self.features.rows(nodes), self.device)
        return Batch(x, [block] * self.config.model.layers, index=(owner, len(examples)))

    def _in_batches(self, examples: Ints) -> list[Ints]:
        total = np.diff(self._first_node)[examples].cumsum()
        return np.split(examples, 1 + np.flatnonzero(np.diff(total // _NODES_PER_EVALUATION)))

    @cached_property
    def _val_batches(self) -> list[Batch]:
        return [self.batch(examples) for examples in self._in_batches(self.split.val)]

    def val_outputs(self, network: Network) -> Tensor:
        return torch.cat([network(batch) for batch in self._val_batches])

    @torch.no_grad()
    def infer(self, network: Network) -> tuple[Tensor, Tensor]:
        head, sizes = network.eval().head, np.diff(self._first_node)
        assert isinstance(head, _Predictor)
        vectors = torch.full((len(sizes), self.config.model.hidden), torch.nan)
        for examples in self._in_batches(np.flatnonzero(sizes)):
            batch = self.batch(examples)
            vectors[examples] = head.readout(
                network.gcn.forward_blocks(batch.x, batch.blocks), *batch.index
            ).cpu()
        return vectors, head.linear(vectors.to(self.device)).cpu()
