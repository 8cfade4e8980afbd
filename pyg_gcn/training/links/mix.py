"""A link model's output: its network's, and what the graph itself says of the pair."""

from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor

from pyg_gcn.data.arrays import Ints
from pyg_gcn.training.links.filters import Filter, FilterScorer
from pyg_gcn.training.links.paths import PathModel, PathScorer
from pyg_gcn.training.links.scorer import LinkGraph, Popularity, Scorer, Sum


@dataclass(frozen=True)
class Mix:
    """The weights of a sum. Its fields are saved as JSON."""

    network: float
    bias: float = 0
    source_degree: float = 0
    target_degree: float = 0
    structure: float = 1  # Of the path model or the filter.
    paths: PathModel | None = None
    filter: Filter | None = None

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        kinds = {"paths": PathModel, "filter": Filter}
        parts = {name: kind(**record[name]) for name, kind in kinds.items() if record[name]}
        return cls(**record | parts)

    @property
    def is_for_unordered_pairs(self) -> bool:
        return self.paths is not None and not self.paths.is_directed

    def _of_graph(self, graph: LinkGraph) -> Scorer:
        terms: list[tuple[float, Scorer]] = []
        if self.paths is not None:
            terms.append((self.structure, PathScorer(self.paths, graph)))
        if self.filter is not None:
            terms.append((self.structure, FilterScorer(self.filter, graph)))
        if self.paths is None:
            terms.append((1, Popularity(graph, self.source_degree, self.target_degree)))
        return Sum(terms, self.bias)

    def scorer(self, network: Scorer) -> Scorer:
        return Sum([(self.network, network), (1, self._of_graph(network.graph))])

    def outputs(self, of_network: Tensor, graph: LinkGraph, pairs: Ints) -> Tensor:
        """Both have a row for each pair."""
        if not len(pairs):
            return of_network
        rest = self._of_graph(graph).of_pairs(pairs)
        return self.network * of_network + rest[:, None].to(of_network)

    def describe(self) -> str:
        if self.filter is not None:
            return f"a graph filter of order {len(self.filter.weights)}"
        return "popularity" if self.paths is None else "path counts"
