"""The network that every task trains: a backbone, then the task's own head."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor

from pyg_gcn.config.schema import Config, ModelConfig, TrainConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.encode.relations import channels_of
from pyg_gcn.training.fit.backbone import Backbone, Batch
from pyg_gcn.training.fit.custom_backbone import CustomBackbone, ModelFactory
from pyg_gcn.training.fit.gcn_backbone import GCNBackbone
from pyg_gcn.training.fit.graph import EncodedGraph
from pyg_gcn.training.fit.light_backbone import LightBackbone
from pyg_gcn.training.fit.relational_backbone import RelationalBackbone

if TYPE_CHECKING:
    from torch_geometric.data import Data

_SAMPLED_BATCH_SIZE = 1024


class Inference(NamedTuple):
    """On the CPU."""

    vectors: Tensor  # For every node, or every graph.
    outputs: Tensor  # For the examples that were asked for.


class Batcher(ABC):
    """Feeds a graph's examples of one kind to a network."""

    def __init__(self, network: Network, graph: EncodedGraph) -> None:
        self.network, self.backbone, self.graph = network, network.backbone, graph

    @abstractmethod
    def mini_batch(self, examples: Ints, fanouts: list[int] | None, random: Generator) -> Batch: ...

    @abstractmethod
    def full_batch(self, examples: Ints) -> Batch:
        """For training on all examples at once."""

    @abstractmethod
    def validator(self, examples: Ints, *, is_full_batch: bool) -> Callable[[], Tensor]:
        """Gives these examples' outputs after each epoch, and prepares what it can now."""

    @abstractmethod
    def infer(self, examples: Ints) -> Inference: ...

    def outputs(self, examples: Ints) -> Tensor:
        """For a few examples, with no work that they do not need."""
        return self.infer(examples).outputs


class Head(torch.nn.Module, ABC):
    """Turns the nodes' vectors into ``width`` outputs for each example."""

    batcher: ClassVar[type[Batcher]]
    example_shape: ClassVar[tuple[int, ...]] = ()  # An example is one position, by default.
    nodes_per_example: ClassVar[int] = 1
    keeps_own_share: ClassVar[bool] = False  # Whether a light backbone's hops have self loops.
    sees_one_graph: ClassVar[bool] = True  # Otherwise each batch holds other graphs.

    def __init__(self, options: ModelConfig, width: int) -> None:
        super().__init__()

    @classmethod
    @abstractmethod
    def backbone_width(cls, options: ModelConfig, width: int) -> int | None:
        """The backbone's outputs, or ``None`` for its last hidden layer."""

    @abstractmethod
    def forward(self, h: Tensor, index: Tensor | None, num_examples: int | None) -> Tensor: ...

    def of_batch(self, h: Tensor, batch: Batch) -> Tensor:
        """What the loss is taken of."""
        return self(h, batch.index, batch.num_examples)

    def of_data(self, h: Tensor, data: Data) -> Tensor:
        return self(h, *self.index_in(data))

    def fit_scales(self, dataset: Dataset, training_examples: Ints) -> None:
        """Of any inputs that reach the head past the backbone."""

    def index_in(self, data: Data) -> tuple[Tensor | None, int | None]:
        """The last two arguments of ``forward``, from a ``Data``."""
        return None, None

    @classmethod
    def batch_size(cls, options: TrainConfig) -> int | None:
        """Examples per step over all processes, or ``None`` for all at once."""
        return options.batch_size or (_SAMPLED_BATCH_SIZE if options.neighbors else None)

    @classmethod
    def nodes_per_layer(cls, dataset: Dataset, config: Config, degree: float) -> list[float]:
        """About how many nodes a step works on, from the outputs back to the features."""
        examples = cls.batch_size(config.train) or math.inf
        sizes = [min(dataset.num_nodes, examples * cls.nodes_per_example)]
        for fanout in config.train.neighbors or [-1] * config.model.layers:
            growth = degree if fanout < 0 else min(fanout + 1, degree)
            sizes.append(min(dataset.num_nodes, sizes[-1] * growth))
        return sizes

    @classmethod
    def working_values(cls, dataset: Dataset, config: Config) -> float:
        """About how many numbers the head itself holds in a step."""
        return 0


class Network(torch.nn.Module):
    def __init__(
        self,
        head: type[Head],
        options: ModelConfig,
        encoders: Sequence[Encoder],
        width: int,
        factory: ModelFactory | None = None,
    ) -> None:
        super().__init__()
        self.options = options
        features = sum(encoder.width for encoder in encoders)
        outputs = head.backbone_width(options, width)
        self.backbone: Backbone
        if factory is not None:
            self.backbone = CustomBackbone(
                factory, features, outputs or options.hidden, sees_one_graph=head.sees_one_graph
            )
        elif options.light:
            self.backbone = LightBackbone(
                options, features, outputs or options.hidden, has_loops=head.keeps_own_share
            )
        elif channels := channels_of(encoders):
            self.backbone = RelationalBackbone(options, features, outputs, len(channels))
        else:
            self.backbone = GCNBackbone(options, features, outputs)
        self.head = head(options, width)
        self.float()  # As the features are, whatever torch's default type.

    def forward(self, batch: Batch) -> Tensor:
        return self.head.of_batch(self.backbone(batch), batch)

    def batcher(self, graph: EncodedGraph) -> Batcher:
        return self.head.batcher(self, graph)
