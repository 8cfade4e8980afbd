"""Readouts: one vector per graph, whatever the order of its nodes."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch_geometric.nn.resolver import activation_resolver
from torch_geometric.utils import scatter


def _maxima(h: Tensor, batch: Tensor, size: int | None) -> Tensor:
    """As PyG's ``scatter``, which on a GPU would warn that torch-scatter is missing."""
    if size is None:
        size = int(batch.max()) + 1 if len(batch) else 0
    zeros = h.new_zeros(*h.shape[:-2], size, h.size(-1))
    return zeros.scatter_reduce(-2, batch[:, None].expand_as(h), h, "amax", include_self=False)


class SumReadout(torch.nn.Module):
    r"""The readout :math:`\mathbf{z} = \tau(\sum_i \mathrm{MLP}(\mathbf{h}_i))`.

    Args:
        in_channels: Features per node.
        out_channels: Outputs per graph, ``in_channels`` by default.
        hidden_channels: The width of the two-layer MLP, ``out_channels`` by default.
        act: :math:`\tau`, as a name or a function, or ``None``.

    Shapes:
        - **input:** features :math:`(|V|, F_{in})`, and PyG's ``batch`` vector :math:`(|V|)`,
          without which all nodes form one graph
        - **output:** :math:`(|G|, F_{out})`
    """

    reduce: ClassVar[str] = "sum"

    def __init__(
        self,
        in_channels: int,
        out_channels: int | None = None,
        hidden_channels: int | None = None,
        act: str | Callable[..., Any] | None = "relu",
    ) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.out_channels = out_channels or in_channels
        hidden_channels = hidden_channels or self.out_channels
        self.hidden = torch.nn.Linear(in_channels, hidden_channels)
        self.output = torch.nn.Linear(hidden_channels, self.out_channels)
        self.act = torch.nn.Identity() if act is None else activation_resolver(act)

    def reset_parameters(self) -> None:
        self.hidden.reset_parameters()
        self.output.reset_parameters()

    def forward(self, x: Tensor, batch: Tensor | None = None, size: int | None = None) -> Tensor:
        """``size`` is the number of graphs, by default one more than the last in ``batch``."""
        if batch is None:
            batch, size = x.new_zeros(x.size(-2), dtype=torch.long), 1
        h = self.hidden(x).relu()
        if self.reduce == "max":
            return self.act(_maxima(self.output(h), batch, size))
        # The MLP's last map is linear, so it can run once per graph and not once per node.
        pooled = scatter(h, batch, -2, size, self.reduce)
        nodes = scatter(h.new_ones(len(batch), 1), batch, 0, pooled.size(-2), self.reduce)
        return self.act(pooled @ self.output.weight.t() + nodes * self.output.bias)


class MeanReadout(SumReadout):
    """:class:`SumReadout` with the mean in place of the sum."""

    reduce = "mean"


class MaxReadout(SumReadout):
    """:class:`SumReadout` with each channel's maximum in place of the sum."""

    reduce = "max"
