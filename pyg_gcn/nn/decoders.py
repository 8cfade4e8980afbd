"""Link decoders. Both give a pair the same score in either order."""

import torch
from torch import Tensor

from pyg_gcn import ops


class DotDecoder(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Without an offset, unrelated nodes could only score one half, or point apart.
        self.bias = torch.nn.Parameter(torch.zeros(1))

    def forward(self, z: Tensor, pairs: Tensor) -> Tensor:
        return ops.pair_dot(z, pairs).unsqueeze(1) + self.bias

    def against_all(self, rows: Tensor, z: Tensor) -> Tensor:
        return torch.addmm(self.bias, rows, z.t())

    def cost(self, width: int) -> int:
        """Multiplications per pair."""
        return width


class MLPDecoder(torch.nn.Module):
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
