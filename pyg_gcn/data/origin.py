"""What ``from_networkx`` records beside a ``Data``'s tensors."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyg_gcn.data.arrays import Ints

Attributes = dict[Hashable, Any]


@dataclass(frozen=True)
class Origin:
    """PyG's batching and transforms leave an object like this whole, so it goes by node id."""

    directed: bool
    multigraph: bool = False
    weight: str | None = None
    graph: Attributes = field(default_factory=dict)
    nodes: dict[Hashable, Attributes] = field(default_factory=dict, repr=False)
    # Pairs of positions in `nodes`, with each one's attributes and key. Empty if there are none.
    edges: Ints = field(default_factory=lambda: np.empty((2, 0), int), repr=False)
    edge_attrs: list[Attributes] = field(default_factory=list, repr=False)
    edge_keys: list[Hashable] = field(default_factory=list, repr=False)
    target: str | None = None  # The attribute that became `y`.
    features: dict[str, range] = field(default_factory=dict)  # The columns of `x` that each made.
