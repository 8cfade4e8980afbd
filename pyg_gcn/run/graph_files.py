"""Writes a graph from ``export.py`` as GEXF or GraphML, which Gephi opens already laid out."""

import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import networkx as nx

from pyg_gcn.errors import InputError
from pyg_gcn.run.export import POSITION, Attributes

# networkx would take attributes of these names for GEXF's own, or fail to read them back.
_OF_GEXF_NODES = (
    "id",
    "pid",
    "start",
    "end",
    "parents",
    "spells",
    "slices",
    "viz",
    "node_for_adding",
)
_OF_GEXF_EDGES = ("id", "key", "type", "start", "end", "spells", "slices", "viz", "networkx_key")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _all_nodes(graph: nx.Graph) -> list[Attributes]:
    return list(graph.nodes.values())


def _all_edges(graph: nx.Graph) -> list[Attributes]:
    return [attributes for *_, attributes in graph.edges(data=True)]


def _rename(records: list[Attributes], reserved: Collection[str]) -> None:
    """With an underscore at the end."""
    present = set().union(*records)
    for name in present.intersection(reserved):
        free = name
        while free in present:
            free += "_"
        for attributes in records:
            if name in attributes:
                attributes[free] = attributes.pop(name)


def _with_one_type(records: list[Attributes]) -> None:
    """A file declares one type for each attribute, though tables of two types may differ."""
    types: dict[str, set[type]] = {}
    for attributes in records:
        for name, value in attributes.items():
            types.setdefault(name, set()).add(type(value))
    mixed: dict[str, type] = {
        name: float if own == {int, float} else str for name, own in types.items() if len(own) > 1
    }
    for name, convert in mixed.items():
        for attributes in records:
            if name in attributes:
                attributes[name] = convert(attributes[name])


def _write_gexf(graph: nx.Graph, path: Path) -> None:
    nodes, edges, (x, y) = _all_nodes(graph), _all_edges(graph), map(graph.graph.pop, POSITION)
    for attributes in nodes:
        if "Label" in attributes:  # As Gephi's own tables spell it.
            attributes.setdefault("label", attributes["Label"])
    _rename(nodes, _OF_GEXF_NODES)
    _rename(edges, _OF_GEXF_EDGES)
    if any(isinstance(attributes.get("weight"), str) for attributes in edges):
        _rename(edges, ["weight"])
    for records in (nodes, edges):
        if not all(isinstance(attributes.get("label", ""), str) for attributes in records):
            _rename(records, ["label"])
    for attributes in nodes:
        attributes["viz"] = {"position": {"x": attributes.pop(x), "y": attributes.pop(y), "z": 0.0}}
    nx.write_gexf(graph, path)


WRITERS: dict[str, Callable[[nx.Graph, Path], None]] = {
    ".gexf": _write_gexf,
    ".graphml": nx.write_graphml_xml,
}


def _check_text(values: Iterable[object]) -> None:
    for value in values:
        if isinstance(value, str) and _NOT_IN_XML.search(value):
            raise InputError(
                f"{value[:60]!r} holds a control character, which XML cannot. Remove it, or write "
                ".csv, .tsv or .parquet"
            )


def write_graph(graph: nx.Graph, path: Path) -> None:
    """Changes ``graph``."""
    _check_text(graph)
    for records in (_all_nodes(graph), _all_edges(graph)):
        _check_text(set().union(*records))
        _check_text(value for attributes in records for value in attributes.values())
        _with_one_type(records)
    WRITERS[path.suffix.lower()](graph, path)
