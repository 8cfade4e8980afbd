"""How a task states its recipes and its search space."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# Marks the recipes for graphs with relations or directions. The others ignore both.
RELATIONAL: dict[str, Any] = {"relations": "separate"}


class Candidate(NamedTuple):
    """The keys in which a recipe differs from the defaults."""

    model: Mapping[str, Any]
    train: Mapping[str, Any]
    features: list[str] | None = None
    scale: str | None = None
    adds_identity: bool = False  # To the graph's own features.
    is_last: bool = False  # For a relational one, which otherwise comes before the rest.

    @property
    def uses_ids(self) -> bool:
        return "identity" in (self.features or [])


class LogRange(NamedTuple):
    low: float
    high: float


Space = Mapping[str, list[Any] | LogRange]  # By config key.
