"""Link decoders. Only the directed one tells a pair from its reverse."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from pyg_gcn import ops

_TEMPERATURE = 0.1


class Decoder(torch.nn.Module, ABC):
    def prepared(self, z: Tensor) -> Tensor:
        """The vectors as :meth:`against_all` takes them."""
        return z

    @abstractmethod
    def against_all(self, rows: Tensor, z: Tensor) -> Tensor: ...

    def cost(self, width: int) -> int:
        """Multiplications per pair."""
        return width


class DotDecoder(Decoder):
    def __init__(self) -> None:
        super().__init__()
        # Without an offset, unrelated nodes could only score one half, or point apart.
        self.bias = torch.nn.Parameter(torch.zeros(1))

    def forward(self, z: Tensor, pairs: Tensor) -> Tensor:
        return ops.pair_dot(z, pairs).unsqueeze(1) + self.bias

    def against_all(self, rows: Tensor, z: Tensor) -> Tensor:
        return (rows @ z.t()).add_(self.bias)


class CosineDecoder(DotDecoder):
    """Blind to a vector's length, and so to a node's popularity."""

    def prepared(self, z: Tensor) -> Tensor:
        return torch.nn.functional.normalize(z) * _TEMPERATURE**-0.5

    def forward(self, z: Tensor, pairs: Tensor) -> Tensor:
        return super().forward(self.prepared(z), pairs)


class DirectedDecoder(DotDecoder):
    """A dot product after a linear map of the source, which starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shift = torch.nn.Parameter(torch.zeros(width, width))

    def _as_source(self, z: Tensor) -> Tensor:
        return torch.addmm(z, z, self.shift)

    def forward(self, z: Tensor, pairs: Tensor) -> Tensor:
        both = torch.cat([self._as_source(z), z])
        return super().forward(both, torch.stack([pairs[0], pairs[1] + len(z)]))

    def against_all(self, rows: Tensor, z: Tensor) -> Tensor:
        return super().against_all(self._as_source(rows), z)


class MLPDecoder(Decoder):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = torch.nn.Sequential(
            torch.nn.Linear(width, width), torch.nn.ReLU(), torch.nn.Linear(width, 1)
        )

    def forward(self, z: Tensor, pairs: Tensor) -> Tensor:
        return self.mlp(z.index_select(0, pairs[0]) * z.index_select(0, pairs[1]))

    def against_all(self, rows: Tensor, z: Tensor) -> Tensor:
        return torch.stack([self.mlp(row * z)[:, 0] for row in rows])

    def cost(self, width: int) -> int:
        return width * width
