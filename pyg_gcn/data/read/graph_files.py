"""Graph files that networkx parses: GML, GraphML, GEXF and node-link JSON."""

import io
import json
import re
from collections.abc import Callable
from pathlib import Path

import networkx as nx

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read.networkx_graph import from_graph
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.tables.read import read_bytes
from pyg_gcn.errors import InputError, listing, reading


def _labels_as_ids(graph: nx.Graph, attribute: str) -> nx.Graph:
    labels = dict(graph.nodes(data=attribute))
    if None in labels.values() or len(set(map(str, labels.values()))) < len(labels):
        return graph
    return nx.relabel_nodes(graph, {node: str(label) for node, label in labels.items()})


def _gml(path: Path) -> nx.Graph:
    # As a multigraph, because real files repeat edges without saying so.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", read_bytes(path).decode("utf-8-sig"))
    text = re.sub(r"(?m)(^|\s)graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    return _labels_as_ids(nx.parse_gml(text.splitlines(), label=None), "label")


def _graphml(path: Path) -> nx.Graph:
    graph = nx.read_graphml(io.BytesIO(read_bytes(path)))
    for kind, items in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for name, default in graph.graph.get(f"{kind}_default", {}).items():
            for *_, attributes in items:
                attributes.setdefault(name, default)
    return graph


def _gexf(path: Path) -> nx.Graph:
    content = read_bytes(path)
    if b"www.gephi.org/gexf" in content[:2000]:
        raise InputError(
            f"{path} is in the obsolete GEXF 1.0 dialect. Open it in Gephi and export it again"
        )
    return nx.read_gexf(io.BytesIO(content))


def _node_link(path: Path) -> nx.Graph:
    document = json.loads(read_bytes(path))
    keys = document.keys() if isinstance(document, dict) else set()
    links = "edges" if "edges" in keys else "links"
    if not {"nodes", links} <= keys:
        raise InputError(f"{path} is not node-link JSON: it needs 'nodes', and 'edges' or 'links'")
    nodes = document["nodes"]
    ends = {str(link[end]) for link in document[links] for end in ("source", "target")}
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
    for link in document[links]:
        link.update(source=ids[str(link["source"])], target=ids[str(link["target"])])
    # Without a word on direction, links merge as the rows of an edge table do.
    graph = nx.node_link_graph({"directed": True} | document | {"multigraph": True}, edges=links)
    return graph if has_ids else _labels_as_ids(graph, "name")


_PARSERS: dict[str | None, Callable[[Path], nx.Graph]] = {
    ".gml": _gml,
    ".graphml": _graphml,
    ".gexf": _gexf,
    ".json": _node_link,
}


class GraphFileReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.suffix in _PARSERS

    def read(self, source: Source, options: DataConfig) -> Dataset:
        path = Path(source.value)
        with reading(path, str(source.suffix)[1:].upper()):
            graph = _PARSERS[source.suffix](path)
        return from_graph(graph, options, str(path), source.notes)
