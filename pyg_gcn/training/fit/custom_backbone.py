"""A user's own module as a backbone. It always sees whole graphs, as PyG holds them."""

import copy
import inspect
import re
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import torch
from numpy.random import Generator
from torch import Tensor
from torch_geometric.data import Data

from pyg_gcn import ops
from pyg_gcn.data.arrays import Ints
from pyg_gcn.errors import InputError
from pyg_gcn.ops import Adjacency
from pyg_gcn.training.fit.backbone import Backbone, Batch
from pyg_gcn.training.fit.fingerprint import MEMORY_ADDRESS
from pyg_gcn.training.fit.graph import EncodedGraph

# Takes `in_channels` and `out_channels`, and gives a module that takes `x` and `edge_index`.
ModelFactory = Callable[[int, int], torch.nn.Module]

MAX_DENSE_VALUES = 1 << 28
_OPTIONAL = {"edge_weight", "batch"}  # Given to a module whose `forward` names them.

# A layer that caches its graph knows it again only if it gets the same tensors.
_edge_indices: WeakKeyDictionary[Adjacency, Tensor] = WeakKeyDictionary()


def _settings_of(layer: torch.nn.Module) -> str:
    """Such as `normalize=False`, which changes the numbers and no weight."""
    return ", ".join(
        f"{name}={value!r}"
        for name, value in sorted(vars(layer).items())
        if isinstance(value, (int, float, str)) and not name.startswith("_") and name != "training"
    )


def _layers_of(module: torch.nn.Module) -> str:
    """PyG's models leave their layers out of their `repr`."""
    lines = (
        f"{name}: {type(layer).__name__}({layer.extra_repr()}) {_settings_of(layer)}"
        for name, layer in module.named_modules()
    )
    return re.sub(MEMORY_ADDRESS, "", "\n".join(lines))


def _check_forward(module: torch.nn.Module) -> None:
    signature = inspect.signature(module.forward)
    try:
        signature.bind_partial("x", "edge_index")
    except TypeError:
        raise InputError(
            f"Expected the model's forward to take x and edge_index, found forward{signature}"
        ) from None


class CustomBackbone(Backbone):
    rule = ops.AS_IT_IS
    num_blocks = 1

    def __init__(
        self, factory: ModelFactory, features: int, outputs: int, *, sees_one_graph: bool
    ) -> None:
        super().__init__()
        is_function = callable(factory) and not isinstance(factory, torch.nn.Module)
        module = factory(features, outputs) if is_function else None
        if not isinstance(module, torch.nn.Module):
            raise InputError(
                "Expected model to be a function that takes in_channels and out_channels, and "
                "returns a torch module"
            )
        _check_forward(module)
        # A factory may return one module each time, which would carry labels from fold to fold.
        self.module, self.outputs = copy.deepcopy(module), outputs
        self.custom_layers = _layers_of(module)
        self._arguments = inspect.signature(module.forward).parameters.keys() & _OPTIONAL
        if not sees_one_graph:  # PyG's layers would use the first batch's edges for all others.
            for layer in self.module.modules():
                if getattr(layer, "cached", False) is True:
                    vars(layer)["cached"] = False

    def on_blocks(self, batch: Batch) -> Tensor:
        (block,) = batch.blocks
        if block not in _edge_indices:
            _edge_indices[block] = block.edge_index()
        assert isinstance(batch.x, Tensor)
        return self._on_edges(batch.x, _edge_indices[block], block.value, batch.owners)

    def on_data(self, data: Data) -> Tensor:
        return self._on_edges(data.x, data.edge_index, data.edge_weight, data.batch)

    def _on_edges(
        self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None, owners: Tensor | None
    ) -> Tensor:
        if edge_weight is None:
            edge_weight = x.new_ones(edge_index.size(1))
        offered = {"edge_weight": edge_weight, "batch": owners}
        out = self.module(x, edge_index, **{name: offered[name] for name in self._arguments})
        expected = [x.size(0), self.outputs]
        found = list(out.shape) if isinstance(out, Tensor) else type(out).__name__
        if found != expected:
            raise InputError(
                f"Expected the model to return out_channels values per node, {expected}, found "
                f"{found}"
            )
        return out

    def inputs(self, graph: EncodedGraph, nodes: Ints | None) -> Tensor:
        x = graph.x(nodes)
        if isinstance(x, Tensor):
            return x
        if x.shape[0] * x.shape[1] > MAX_DENSE_VALUES:
            raise InputError(
                f"Your own model gets dense features, and {list(x.shape)} is past the limit of "
                f"{MAX_DENSE_VALUES:,} values. Name narrower ones in data.features"
            )
        return x.to_dense()

    def exact_batch(self, graph: EncodedGraph, nodes: Ints | None, *, training: bool) -> Batch:
        rows = None if nodes is None else torch.from_numpy(nodes).to(graph.device)
        return Batch(self.inputs(graph, None), [self.matrix(graph).to(graph.device)], rows)

    def sampled_batch(
        self, graph: EncodedGraph, nodes: Ints, fanouts: Sequence[int] | None, random: Generator
    ) -> Batch:
        raise InputError(
            "Your own model trains on whole graphs. Remove train.batch_size and train.neighbors"
        )

    def infer(self, graph: EncodedGraph) -> tuple[Tensor, Tensor]:
        out = self(self.exact_batch(graph, None, training=False))
        return out, out

    def first_parameters(self) -> list[Tensor]:
        raise InputError("train.decay_layers=first cannot tell your model's first layer. Use all")
