"""A stack of convolutions with weights for each relation."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.typing import OptTensor

from pyg_gcn import ops
from pyg_gcn.nn.gcn import GCN
from pyg_gcn.nn.layer_input import LayerInput
from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.dense import as_operand


class RelationalGCN(GCN):
    """After Schlichtkrull et al. 2018, on matrices from ``ops.relational_adjacency``.

    A linear map of the features comes first, so that wide ones need no weights per relation. Each
    relation's weights are the layer's plus an offset that starts at zero, so a rare relation does
    as the others do until its own edges teach it better. A node is its own neighbour by a relation
    of its own, which makes a residual needless.
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        *sizes: Any,
        num_relations: int,
        **options: Any,
    ) -> None:
        options["residual"] = False
        super().__init__(hidden_channels, hidden_channels, *sizes, **options)
        self.first = torch.nn.Linear(in_channels, hidden_channels, bias=False)
        torch.nn.init.xavier_uniform_(self.first.weight)
        self.offsets = torch.nn.ParameterList(
            torch.zeros(num_relations + 1, *conv.lin.weight.shape) for conv in self.convs
        )

    def forward(self, x: Tensor, matrix: Adjacency) -> Tensor:  # type: ignore[override]
        return self.forward_blocks(x, [matrix] * self.num_layers)

    def mapped(self, x: Tensor | Adjacency) -> Tensor:
        """What layer 0 takes."""
        p = self.input_dropout.p if self.input_dropout.training else 0.0
        return ops.linear(ops.dropout(as_operand(x), p), self.first.weight)

    def forward_blocks(
        self,
        x: Tensor | Adjacency | LayerInput,
        blocks: Sequence[Adjacency],
        batch: OptTensor = None,
        batch_size: int | None = None,
    ) -> Tensor:
        assert not isinstance(x, LayerInput)
        return super().forward_blocks(self.mapped(x), blocks, batch, batch_size)

    def _packs(self, i: int, block: Adjacency) -> bool:
        return False

    def _convolve(self, i: int, x: Tensor | Adjacency | LayerInput, block: Adjacency) -> Tensor:
        assert isinstance(x, Tensor)
        weights = self.convs[i].lin.weight + self.offsets[i]
        return ops.relational_convolve(block, x, weights, self.convs[i].bias)

    def first_weights(self) -> list[Tensor]:
        return [self.first.weight]
