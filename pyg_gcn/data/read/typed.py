"""A graph with several kinds of node or several edge tables, put together from its parts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyg_gcn.config.schema import Config, DataConfig
from pyg_gcn.data.dataset import Dataset, Nodes
from pyg_gcn.data.edges import NO_EDGES
from pyg_gcn.data.read import hetero_data, relations
from pyg_gcn.data.read.inputs import Inputs
from pyg_gcn.data.read.node_data import reserved_names, with_node_data
from pyg_gcn.data.read.node_type import find_node_type
from pyg_gcn.data.read.pyg_data import is_hetero_data
from pyg_gcn.data.read.relations import Relation
from pyg_gcn.data.read.source import Shape, Source
from pyg_gcn.data.tables.spelling import Readings
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, suggestion


def is_typed(options: DataConfig, inputs: Inputs) -> bool:
    has_tables = options.tables() or inputs.keys() & {"relations", "types"}
    has_two_types = options.between is not None and options.between[0] != options.between[1]
    return bool(has_tables or has_two_types or is_hetero_data(inputs.get("source")))


def read_tables(config: Config, inputs: Inputs, blank: Source, notes: list[str]) -> Dataset:
    """With its edges still in their tables."""
    options, shape, known = config.data, blank.shape, blank.known
    if shape == Shape.GRAPHS:
        raise InputError("Node types and several edge tables are for task=node and task=link")
    if options.communities:
        raise InputError("data.communities is for graphs with one type of node. Set data.target")
    if is_hetero_data(data := inputs.get("source")):
        types = hetero_data.node_types(data, replace(blank, notes=notes))
        found = _edge_types(data, types, blank, notes)
    else:
        found = _edge_tables(inputs, blank, notes)
        types = _types_at_ends(found)
    for name in [*(options.types or {}), *inputs.get("types", {}), options.node_type]:
        if name is not None and name not in types:
            raise InputError(f"No edge has an end of the type {name!r}. {suggestion(name, types)}")

    first = find_node_type(types, options, inputs, needs_labels=shape == Shape.NODES)
    config = config.replace(data=options.replace(node_type=first))
    types = {
        name: _with_own_data(name, types[name], config, inputs, known or Readings(), notes)
        for name in dict.fromkeys([first, *types])
    }
    origins = dict.fromkeys(relation.origin for relation in found)
    origin = found[0].origin if len(origins) == 1 else ", ".join(Path(o).name for o in origins)
    nodes = Nodes.of_types(types, origin)
    dataset = Dataset(origin, nodes, NO_EDGES, labels=types[first].labels, types=types)
    tables = tuple(relation.among(types, dataset.spans) for relation in found)
    return replace(dataset, edge_tables=tables)


@contextmanager
def _noting(name: str, notes: list[str]) -> Iterator[list[str]]:
    """Says which table each note is about."""
    own: list[str] = []
    yield own
    notes.extend(f"{name}: {note}" if name else note for note in own)


def _edge_tables(inputs: Inputs, blank: Source, notes: list[str]) -> list[Relation]:
    options, given = blank.options, inputs.get("relations", {})
    names, source = [*(options.relations or {}), *given], inputs.get("source", options.source)
    if names and source is not None:
        raise InputError(
            "data.source and data.relations cannot be combined. Name each table under its own "
            f"relation, as in data.relations.{names[0]}.source"
        )
    values = {name: given.get(name, options.of_relation(name).source) for name in names}
    found = []
    for name, value in (values or {"": source}).items():
        own, key = options.of_relation(name), f"data.relations.{name}" if name else "data"
        if value is None:
            raise InputError(f"{key}.source is not set. Name an edge table")
        if own.between is None and _needs_types(options):
            raise InputError(f"{key}.between is not set. Name the types of its edges' two ends")
        with _noting(name, notes) as own_notes:
            own_source = replace(blank, value=value, options=own, notes=own_notes)
            found.append(relations.from_source(name, own_source))
    return found


def _needs_types(options: DataConfig) -> bool:
    named = (options.types or {}).keys() - {relations.ONLY_TYPE}
    return bool(named) or any(own.between for *_, own in options.tables())


def _edge_types(
    data: object, types: dict[str, Dataset], blank: Source, notes: list[str]
) -> list[Relation]:
    kinds, found = hetero_data.edge_types(data, notes), []
    if not kinds:
        raise InputError(f"{hetero_data.ORIGIN} has no edges")
    named = list(blank.options.relations or {})
    for name in dict.fromkeys([*named, *kinds]):
        if name not in kinds:
            raise InputError(
                f"data.relations: {hetero_data.ORIGIN} has no edge type {name!r}. "
                f"{suggestion(name, kinds)}"
            )
        with _noting(name, notes) as own_notes:
            source = replace(blank, options=blank.options.of_relation(name), notes=own_notes)
            found.append(relations.from_edge_type(name, *kinds[name], types, source))
    return found


def _types_at_ends(found: Sequence[Relation]) -> dict[str, Dataset]:
    ends: dict[str, list[Nodes]] = defaultdict(list)
    for relation in found:
        for name, nodes in zip(relation.table.between, relation.ends, strict=True):
            ends[name].append(nodes)
    types = {}
    for name, (first, *others) in ends.items():
        ids = first.ids.append([nodes.ids for nodes in others])
        is_first, keys, origin = ~ids.duplicated(), None, f"the type {name!r}"
        if all(nodes.keys is not None for nodes in ends[name]):
            keys = np.concatenate([nodes.index for nodes in ends[name]])[is_first]
        columns = Table.without_columns(int(is_first.sum()), origin)
        types[name] = Dataset(origin, Nodes(ids[is_first], columns, keys), NO_EDGES)
    return types


def _with_own_data(
    name: str, dataset: Dataset, config: Config, inputs: Inputs, known: Readings, notes: list[str]
) -> Dataset:
    options, has_labels = config.data.of_type(name), name == config.data.node_type
    own_inputs = dict(inputs) if has_labels else {}
    if name in inputs.get("types", {}):
        own_inputs["nodes"] = inputs["types"][name]
    if not dataset.num_nodes and own_inputs.get("nodes", options.nodes) is None:
        return dataset
    reserved = reserved_names(options, config.split.column if has_labels else None)
    with _noting(name, notes) as own_notes:
        saved = known.within(name).columns
        return with_node_data(dataset, options, own_inputs, reserved, saved, own_notes)
