"""Fits the few weights of a path model, a filter or a mix."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

_STEPS = 100


def minimise(loss: Callable[[], Tensor], *weights: Tensor) -> None:
    """Changes ``weights`` in place."""
    weights = tuple(weight.requires_grad_() for weight in weights if weight.numel())
    optimizer = torch.optim.LBFGS(weights, max_iter=_STEPS, line_search_fn="strong_wolfe")

    def with_gradients() -> Tensor:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        return value

    optimizer.step(with_gradients)
    for weight in weights:
        weight.requires_grad_(False)


def _fitted(x: Tensor, prior: Sequence[float], total_loss: Callable[[Tensor], Tensor]) -> Tensor:
    """Weights for the last dimension of ``x``. With little evidence they stay near ``prior``."""
    spread = x.flatten(0, -2).double().std(0, correction=0)
    spread = torch.where(spread > 1e-6, spread, 1)
    x, start = x.double() / spread, torch.tensor(prior, dtype=torch.float64) * spread
    weights = start.clone()

    def loss() -> Tensor:
        # A few extreme scores make a term's spread large, and must not tie its weight down.
        distance = ((weights - start) / spread.clamp_min(1)).square().sum()
        return (total_loss(x @ weights) + distance) / len(x)

    minimise(loss, weights)
    return weights / spread


def logistic(x: Tensor, is_link: Tensor, prior: Sequence[float]) -> tuple[list[float], float]:
    """The weights and the bias for a row of ``x`` per pair."""

    def total_loss(logits: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(logits, is_link.double(), reduction="sum")

    *weights, bias = _fitted(F.pad(x, (0, 1), value=1), [*prior, 0], total_loss).tolist()
    return weights, bias


def softmax(x: Tensor, wanted: Tensor, is_candidate: Tensor, prior: Sequence[float]) -> list[float]:
    """The weights that rank each row's ``wanted`` first. ``x`` is [sources, candidates, terms]."""

    def total_loss(scores: Tensor) -> Tensor:
        return -(scores.masked_fill(~is_candidate, -1e9).log_softmax(1) * wanted).sum()

    return _fitted(x, prior, total_loss).tolist()
