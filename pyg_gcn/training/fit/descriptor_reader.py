"""A term of the outputs from descriptors of the whole molecule."""

import torch
from torch import Tensor, nn

from pyg_gcn.data.arrays import Floats
from pyg_gcn.data.encode.encoder import moments
from pyg_gcn.data.molecules import DESCRIPTORS

_HIDDEN = 64
_MAX_DEVIATIONS = 5


def _signed_log(values: Tensor) -> Tensor:
    return values.sign() * values.abs().log1p()


class DescriptorReader(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(DESCRIPTORS)))
        self.register_buffer("scale", torch.ones(len(DESCRIPTORS)))
        self.layers = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(len(DESCRIPTORS), _HIDDEN),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(_HIDDEN, width),
        )

    def fit_scales(self, of_training: Floats) -> None:
        mean, scale = moments(_signed_log(torch.from_numpy(of_training)).numpy())
        self.mean.copy_(torch.from_numpy(mean))
        self.scale.copy_(torch.from_numpy(scale))

    def standardised(self, values: Tensor) -> Tensor:
        scaled = (_signed_log(values) - self.mean) / self.scale
        return scaled.clamp(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)

    def forward(self, values: Tensor) -> Tensor:
        return self.layers(self.standardised(values))
