"""networkx graphs as a dataset, for PyG's own pipelines."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import networkx as nx
import torch
from torch_geometric.data import Data, InMemoryDataset

from pyg_gcn.errors import InputError
from pyg_gcn.interop.from_networkx import from_networkx


class NetworkXDataset(InMemoryDataset):
    """networkx graphs as a dataset. Nothing is written to disk.

    Args:
        graphs: One graph or several.
        graph_target: The key of ``G.graph`` that holds a label for the whole graph.
        transform: Applied to each graph when it is fetched.
        **options: Arguments of :func:`from_networkx`. Several graphs get structural features by
            default, and number their classes alike.
    """

    def __init__(
        self,
        graphs: nx.Graph | Iterable[nx.Graph],
        graph_target: str | None = None,
        transform: Callable[[Data], Data] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(None, transform)
        graphs = [graphs] if isinstance(graphs, nx.Graph) else list(graphs)
        if not graphs:
            raise InputError("Expected at least one graph, found none")
        options.setdefault("features", "identity" if len(graphs) == 1 else "structural")
        items = [from_networkx(graph, **options) for graph in graphs]
        if graph_target:
            for position, item in enumerate(items):
                _label_whole_graph(item, graph_target, position)
        names = {name for item in items for name in item.get("classes", [])}
        self.classes = sorted(names, key=_numbers_first)
        for item in items:
            if "classes" in item:
                item.y = torch.tensor([*map(self.classes.index, item.classes), -1])[item.y]
                item.classes = self.classes
        self.data, self.slices = self.collate(items)


def _label_whole_graph(item: Data, key: str, position: int) -> None:
    if key not in item.origin.graph:
        raise InputError(f"Graph {position} has no attribute {key!r}")
    label = item.origin.graph[key]
    item.y = torch.tensor([0 if isinstance(label, str) else label])
    item.classes = [label] if isinstance(label, str) else None
    item.origin = replace(item.origin, target=key)


def _numbers_first(name: str) -> tuple[bool, int | str]:
    return (False, int(name)) if name.isdigit() else (True, name)
