"""Adam, as torch's fused kernel. Torch's optimiser class around it is a fifth of a small step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pyg_gcn.training.tensor_file import Tensors

_SETTINGS: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
}


class _Moments(NamedTuple):
    """The kernel assumes that they are laid out as their parameter is."""

    exp_avg: Tensor
    exp_avg_sq: Tensor
    step: Tensor

    @classmethod
    def of(cls, parameter: Tensor) -> _Moments:
        return cls(
            torch.zeros_like(parameter), torch.zeros_like(parameter), parameter.new_zeros(())
        )


class Adam:
    """``decays`` has each parameter's weight decay."""

    def __init__(self, parameters: Sequence[Tensor], decays: Sequence[float]) -> None:
        self._parameters = parameters
        self._moments: dict[int, _Moments] = {}  # By position.
        self._by_decay: dict[float, list[int]] = {}
        for position, decay in enumerate(decays):
            self._by_decay.setdefault(decay, []).append(position)

    def _moments_at(self, position: int) -> _Moments:
        """Made when first needed, as a lazy module's parameters have no shape before a call."""
        if position not in self._moments:
            self._moments[position] = _Moments.of(self._parameters[position])
        return self._moments[position]

    @torch.no_grad()
    def step(self, lr: float) -> None:
        """Also clears the gradients."""
        for decay, positions in self._by_decay.items():
            rows = []
            for position in positions:
                parameter = self._parameters[position]
                if parameter.grad is not None:
                    rows.append((parameter, parameter.grad, *self._moments_at(position)))
            if not rows:
                continue
            parameters, gradients, means, squares, steps = zip(*rows, strict=True)
            torch._foreach_add_(steps, 1)
            torch._fused_adam_(
                parameters, gradients, means, squares, (), steps,
                lr=lr, weight_decay=decay, **_SETTINGS,
            )  # fmt: skip
            for parameter in parameters:
                parameter.grad = None

    def state(self) -> Tensors:
        return {
            f"{position}/{name}": tensor
            for position, moments in self._moments.items()
            for name, tensor in moments._asdict().items()
        }

    def restore(self, state: Tensors) -> None:
        for key, saved in state.items():
            position, name = key.split("/")
            getattr(self._moments_at(int(position)), name).copy_(saved)
