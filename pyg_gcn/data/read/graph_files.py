"""Graph files that networkx parses: GML, GraphML, GEXF, and node-link or Cytoscape JSON."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read.networkx_graph import from_graph
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.read.xml_graphs import read_gexf, read_graphml
from pyg_gcn.data.tables.content import read_utf8
from pyg_gcn.errors import FORMATS, InputError, listing, reading

Document = dict[str, Any]


def _labels_as_ids(graph: nx.Graph, attribute: str) -> nx.Graph:
    labels = dict(graph.nodes(data=attribute))
    if None in labels.values() or len(set(map(str, labels.values()))) < len(labels):
        return graph
    return nx.relabel_nodes(graph, {node: str(label) for node, label in labels.items()})


def _gml(path: Path, encoding: str | None) -> nx.Graph:
    # As a multigraph, because real files repeat edges without saying so.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", read_utf8(path, encoding).decode())
    text = re.sub(r"(?m)(^|\s)graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    # networkx takes igraph's 2e-05 for the number 2 and an attribute called e.
    text = re.sub(
        r'"[^"]*"|(?<=\s)([-+]?\d+)([eE][-+]?\d+)\b',
        lambda found: f"{found[1]}.0{found[2]}" if found[1] else found[0],
        text,
    )
    return _labels_as_ids(nx.parse_gml(text.split("\n"), label=None), "label")


def _json(path: Path, encoding: str | None) -> nx.Graph:
    document = json.loads(read_utf8(path, encoding))
    if isinstance(document, dict) and "elements" in document:
        return _cytoscape(document["elements"], path)
    if isinstance(document, dict) and "nodes" in document:
        for links in document.keys() & {"edges", "links"}:
            return _node_link(document | {"edges": document.get("edges", document[links])}, path)
    raise InputError(
        f"{path} has neither 'nodes' and 'edges' or 'links', nor 'elements'. {FORMATS}"
    )


def _cytoscape(elements: Document | list[Document], path: Path) -> nx.Graph:
    """``nx.cytoscape_graph`` needs a field that only networkx itself writes."""
    if isinstance(elements, dict):
        nodes, edges = ([e["data"] for e in elements.get(key, [])] for key in ("nodes", "edges"))
    else:
        records = [element["data"] for element in elements]
        nodes = [record for record in records if not {"source", "target"} <= record.keys()]
        edges = [record for record in records if {"source", "target"} <= record.keys()]
    graph = _node_link({"nodes": nodes, "edges": edges}, path)
    # The desktop program's ids are its own serial numbers.
    return _labels_as_ids(graph, "name") if all("SUID" in node for node in nodes) else graph


def _node_link(document: Document, path: Path) -> nx.Graph:
    nodes, links = document["nodes"], document["edges"]
    for link in links:
        if "source" not in link and {"from", "to"} <= link.keys():  # As vis.js has them.
            link.update(source=link.pop("from"), target=link.pop("to"))
    ends = {str(link[end]) for link in links for end in ("source", "target")}
    has_ids = all("id" in node for node in nodes)
    if not has_ids:  # As in old D3 files, whose links hold names or positions.
        by_name = ends <= {str(node.get("name")) for node in nodes}
        for position, node in enumerate(nodes):
            node["id"] = node["name"] if by_name else position
    ids = {str(node["id"]): node["id"] for node in nodes}
    if unknown := sorted(ends - ids.keys()):
        raise InputError(
            f"{path}: its links use {listing(unknown, 3)}, which are not among its nodes' ids"
        )
    if len(ids) < len(nodes):
        raise InputError(f"{path} lists a node's id twice. Keep one")
    for link in links:
        link.update(source=ids[str(link["source"])], target=ids[str(link["target"])])
    # Without a word on direction, links merge as the rows of an edge table do.
    graph = nx.node_link_graph({"directed": True} | document | {"multigraph": True}, edges="edges")
    return graph if has_ids else _labels_as_ids(graph, "name")


# XML names its own encoding.
_PARSERS: dict[str | None, Callable[[Path, str | None], nx.Graph]] = {
    ".gml": _gml,
    ".graphml": lambda path, _: read_graphml(path),
    ".gexf": lambda path, _: read_gexf(path),
    ".json": _json,
    ".cyjs": _json,
}


class GraphFileReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.suffix in _PARSERS

    def read(self, source: Source, options: DataConfig) -> Dataset:
        path = Path(source.value)
        with reading(path, str(source.suffix)[1:].upper()):
            graph = _PARSERS[source.suffix](path, options.encoding)
        return from_graph(graph, source, str(path))
