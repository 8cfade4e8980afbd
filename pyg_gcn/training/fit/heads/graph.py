"""Examples that are whole graphs."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch_geometric.nn import global_add_pool

from pyg_gcn.config.schema import Config, ModelConfig, TrainConfig
from pyg_gcn.data import molecules
from pyg_gcn.data.arrays import Ints, runs_of_cost
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.nn import MaxReadout, MeanReadout, SumReadout
from pyg_gcn.training.fit.backbone import Batch
from pyg_gcn.training.fit.descriptor_reader import DescriptorReader
from pyg_gcn.training.fit.network import Batcher, Head, Inference

if TYPE_CHECKING:
    from torch_geometric.data import Data

_BATCH_SIZE = 128
_NODES_PER_EVALUATION = 8000
_USUAL_NODES = 25


class _ScaledSum(SumReadout):
    """Its last layer has one bias per graph, where the plain sum's has one per node.

    With that alone, twice the graph would always give twice the vector.
    """

    def forward(self, x: Tensor, batch: Tensor | None = None, size: int | None = None) -> Tensor:
        return self.act(
            self.output(global_add_pool(self.hidden(x).relu(), batch, size) / _USUAL_NODES)
        )


_READOUTS = {"sum": SumReadout, "scaled_sum": _ScaledSum, "mean": MeanReadout, "max": MaxReadout}


class GraphBatcher(Batcher):
    @cached_property
    def _descriptors(self) -> Tensor | None:
        if not self.network.options.descriptors:
            return None
        values = molecules.descriptors(self.graph.dataset.smiles_strings)
        return torch.from_numpy(values).to(self.graph.device)

    def mini_batch(self, examples: Ints, fanouts: list[int] | None, random: Generator) -> Batch:
        return self.full_batch(examples)

    def full_batch(self, examples: Ints) -> Batch:
        """Slices the graphs out of the matrix that holds them all, with nothing to sort."""
        graph, backbone, starts = self.graph, self.backbone, self.graph.dataset.graph_starts
        first, last = starts[examples], starts[examples + 1]
        block, nodes = backbone.matrix(graph).diagonal_blocks(first, last)
        owners = torch.from_numpy(np.arange(len(examples)).repeat(last - first)).to(graph.device)
        return Batch(
            backbone.inputs(graph, nodes),
            [block.to(graph.device)] * backbone.num_blocks,
            index=owners,
            owners=owners,
            num_examples=len(examples),
            descriptors=None if self._descriptors is None else self._descriptors[examples],
        )

    def _in_groups(self, examples: Ints) -> list[Ints]:
        sizes = np.diff(self.graph.dataset.graph_starts)[examples]
        return [examples[run] for run in runs_of_cost(sizes, _NODES_PER_EVALUATION)]

    def validator(self, examples: Ints, *, is_full_batch: bool) -> Callable[[], Tensor]:
        batches = [self.full_batch(group) for group in self._in_groups(examples)]
        return lambda: torch.cat([self.network(batch) for batch in batches])

    def infer(self, examples: Ints) -> Inference:
        """A graph without nodes gets NaN."""
        head, sizes = self.network.head, np.diff(self.graph.dataset.graph_starts)
        assert isinstance(head, GraphHead)
        vectors = torch.full((len(sizes), head.linear.in_features), torch.nan, dtype=torch.float32)
        for group in self._in_groups(np.flatnonzero(sizes)):
            batch = self.full_batch(group)
            vectors[group] = head.readout(self.backbone(batch), batch.index, len(group)).cpu()
        out = head.with_descriptors(head.linear(vectors.to(self.graph.device)), self._descriptors)
        return Inference(vectors, out.cpu()[examples])


class GraphHead(Head):
    """A readout, then a linear predictor. A molecule's descriptors may add to its outputs."""

    batcher = GraphBatcher
    sees_one_graph = False

    def __init__(self, options: ModelConfig, width: int) -> None:
        super().__init__(options, width)
        self.readout = _READOUTS[options.readout](options.hidden)
        self.linear = torch.nn.Linear(options.hidden, width)
        self.descriptors = DescriptorReader(width) if options.descriptors else None

    @classmethod
    def backbone_width(cls, options: ModelConfig, width: int) -> None:
        return None

    def forward(self, h: Tensor, index: Tensor | None, num_examples: int | None) -> Tensor:
        return self.linear(self.readout(h, index, num_examples))

    def with_descriptors(self, out: Tensor, values: Tensor | None) -> Tensor:
        if self.descriptors is None:
            return out
        if values is None:
            raise ValueError("This model needs descriptors too. Call it with a Data from to_data")
        return out + self.descriptors(values)

    def of_batch(self, h: Tensor, batch: Batch) -> Tensor:
        return self.with_descriptors(super().of_batch(h, batch), batch.descriptors)

    def of_data(self, h: Tensor, data: Data) -> Tensor:
        out = self.with_descriptors(super().of_data(h, data), data.get("descriptors"))
        if "ptr" not in data:
            return out
        return out.masked_fill(data.ptr.diff().unsqueeze(1) == 0, torch.nan)  # As in `infer`.

    def fit_scales(self, dataset: Dataset, training_examples: Ints) -> None:
        if self.descriptors is not None:
            texts = dataset.smiles_strings.iloc[training_examples]
            self.descriptors.fit_scales(molecules.descriptors(texts))

    def index_in(self, data: Data) -> tuple[Tensor | None, int | None]:
        return data.batch, len(data.ptr) - 1 if "ptr" in data else None

    @classmethod
    def batch_size(cls, options: TrainConfig) -> int:
        return options.batch_size or _BATCH_SIZE

    @classmethod
    def nodes_per_layer(cls, dataset: Dataset, config: Config, degree: float) -> list[float]:
        share = min(1, cls.batch_size(config.train) / len(dataset.entities))
        return [share * dataset.num_nodes] * (config.model.layers + 1)
