"""PyG's ``HeteroData``, taken apart into a ``Data`` for each node type and edge type."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read import pyg_data
from pyg_gcn.data.read.source import Source
from pyg_gcn.errors import InputError

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData

ORIGIN = "the HeteroData object"

EdgeType = tuple[str, str, str]


def node_types(data: HeteroData, source: Source) -> dict[str, Dataset]:
    from torch_geometric.data import Data

    types, counts = {}, _node_counts(data)
    nodes_only = replace(source, options=source.options.replace(weight=None))
    for name, count in counts.items():
        fields = data[name].to_dict() if name in data.node_types else {}
        own = Data(**fields | {"num_nodes": count})
        pyg_data.note_unused_fields([own], source)
        types[name.lower()] = pyg_data.from_data(own, nodes_only, f"type {name!r} of {ORIGIN}")
    if len(types) < len(counts):
        raise InputError(f"{ORIGIN} has node types that differ only in letter case. Rename one")
    return types


def _node_counts(data: HeteroData) -> dict[str, int]:
    """A type that says nothing of its size has as many nodes as its edges use."""
    stated = {
        name: store.num_nodes for name, store in data.node_items() if {"x", "num_nodes"} & {*store}
    }
    counts = {name: len(store["y"]) if "y" in store else 0 for name, store in data.node_items()}
    for (source, _, target), store in data.edge_items():
        for name, side in zip((source, target), store.get("edge_index", []), strict=False):
            counts[name] = max(counts.get(name, 0), int(side.max()) + 1 if len(side) else 0)
    return counts | stated


def edge_types(data: HeteroData, notes: list[str]) -> dict[str, tuple[EdgeType, Data]]:
    """By the relation's name, or where two share one, by ``source__relation__target``."""
    from torch_geometric.data import Data

    kept = [kind for kind in data.edge_types if not _is_mirror(data, kind)]
    if len(kept) < len(data.edge_types):
        notes.append("the rev_ edge types are left out, as every edge is used in both directions")
    uses = Counter(relation.lower() for _, relation, _ in kept)
    found = {}
    for kind in kept:
        if "edge_index" not in data[kind]:
            raise InputError(f"{ORIGIN}: the edge type {kind} has no edge_index")
        name = kind[1] if uses[kind[1].lower()] == 1 else "__".join(kind)
        found[name.lower()] = kind, Data(**data[kind].to_dict())
    return found


def _is_mirror(data: HeteroData, kind: EdgeType) -> bool:
    """As ``ToUndirected`` adds them."""
    source, relation, target = kind
    original = target, relation.removeprefix("rev_"), source
    if original[1] == relation or original not in data.edge_types:
        return False
    pairs, others = (data[key].get("edge_index") for key in (kind, original))
    return (
        pairs is not None
        and others is not None
        and np.array_equal(pairs.cpu(), others.flip(0).cpu())
    )
