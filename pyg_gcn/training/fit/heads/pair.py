"""Examples that are pairs of nodes, a row for each."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pyg_gcn.config.schema import Config, ModelConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.nn.decoders import CosineDecoder, Decoder, DirectedDecoder, DotDecoder, MLPDecoder
from pyg_gcn.training.fit.backbone import Batch
from pyg_gcn.training.fit.network import Batcher, Head, Inference

if TYPE_CHECKING:
    from torch_geometric.data import Data

_VALUES_PER_CHUNK = 1 << 22
_RIVALS = 256
_DECODERS: dict[str, Callable[[int], Decoder]] = {
    "dot": lambda _: DotDecoder(),
    "ranking": lambda _: CosineDecoder(),
    "directed": DirectedDecoder,
    "mlp": MLPDecoder,
}


def score_pairs(head: torch.nn.Module, z: Tensor, pairs: Ints) -> Tensor:
    chunks = torch.from_numpy(pairs).split(max(1, _VALUES_PER_CHUNK // z.size(1)))
    return torch.cat([head(z, chunk.t().to(z.device), None).cpu() for chunk in chunks])


class PairBatcher(Batcher):
    @property
    def _rivals(self) -> Ints | None:
        return self.graph.dataset.link_space.targets if self.network.head.is_ranking else None

    def mini_batch(self, examples: Ints, fanouts: list[int] | None, random: Generator) -> Batch:
        rivals = None if self._rivals is None else random.choice(self._rivals, _RIVALS)
        wanted = examples.ravel() if rivals is None else np.append(examples, rivals)
        nodes, places = np.unique(wanted, return_inverse=True)
        pairs, rest = np.split(places, [examples.size])
        batch = self.backbone.sampled_batch(self.graph, nodes, fanouts, random)
        return self._with_pairs(batch, pairs.reshape(-1, 2), None if rivals is None else rest)

    def _with_pairs(self, batch: Batch, pairs: Ints, rivals: Ints | None) -> Batch:
        device = self.graph.device
        index = torch.from_numpy(pairs).t().to(device)
        others = None if rivals is None else torch.from_numpy(rivals).to(device)
        return replace(batch, index=index, rivals=others)

    @cached_property
    def _whole_graph(self) -> Batch:
        return self.backbone.exact_batch(self.graph, None, training=True)

    def full_batch(self, examples: Ints) -> Batch:
        return self._with_pairs(self._whole_graph, examples, self._rivals)

    def validator(self, examples: Ints, *, is_full_batch: bool) -> Callable[[], Tensor]:
        if not is_full_batch:
            return lambda: self.infer(examples).outputs
        return lambda: score_pairs(self.network.head, self.backbone(self._whole_graph), examples)

    def infer(self, examples: Ints) -> Inference:
        _, z = self.backbone.infer(self.graph)
        return Inference(z.cpu(), score_pairs(self.network.head, z, examples))


class PairHead(Head):
    """Gives each pair one output."""

    batcher = PairBatcher
    example_shape = (2,)
    nodes_per_example = 4  # An edge's ends, and a non-edge's.

    def __init__(self, options: ModelConfig, width: int) -> None:
        super().__init__(options, width)
        self.is_ranking = options.decoder == "ranking"
        self.decoder = _DECODERS[options.decoder](options.hidden)
        self.cost = self.decoder.cost(options.hidden)

    @classmethod
    def backbone_width(cls, options: ModelConfig, width: int) -> int:
        return options.hidden

    def forward(self, h: Tensor, index: Tensor | None, num_examples: int | None) -> Tensor:
        return self.decoder(h, index)

    def of_batch(self, h: Tensor, batch: Batch) -> Tensor:
        """For a ranking loss, each link's lead over a soft maximum of random others."""
        out = super().of_batch(h, batch)
        if batch.rivals is None or batch.index is None:
            return out
        rivals = batch.rivals[torch.randint(len(batch.rivals), (_RIVALS,), device=h.device)]
        sources, places = batch.index[0].unique(return_inverse=True)
        ends = (self.decoder.prepared(h.index_select(0, nodes)) for nodes in (sources, rivals))
        return out - self.decoder.against_all(*ends).logsumexp(1)[places, None]

    def index_in(self, data: Data) -> tuple[Tensor | None, int | None]:
        return data.get("edge_label_index", data.edge_index), None

    @classmethod
    def working_values(cls, dataset: Dataset, config: Config) -> float:
        pairs = min(cls.batch_size(config.train) or math.inf, len(dataset.edges))
        if config.model.decoder == "ranking":
            return 3 * _RIVALS * min(pairs, len(dataset.link_space.sources))
        return 8 * pairs * config.model.hidden if config.model.decoder == "mlp" else 0
