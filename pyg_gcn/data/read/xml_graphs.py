"""GraphML and GEXF, first put into the part of each format that networkx reads without loss."""

import copy
import io
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx

from pyg_gcn.data.tables.content import read_bytes
from pyg_gcn.errors import InputError

_GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"
_GEXF = "{http://www.gexf.net/1.2draft}"
_GEXF_VIZ = "{http://www.gexf.net/1.2draft/viz}"
_GEXF_TYPES = {"integer", "long", "float", "double", "boolean"}
_GEXF_NUMBERS = {"byte": "long", "short": "long", "biginteger": "long", "bigdecimal": "double"}
_OWN_LABEL = "label attribute"  # networkx overwrites an attribute called label.


def _namespace(element: Element) -> str:
    return element.tag[: element.tag.find("}") + 1]


def _root(path: Path, namespace: str) -> Element:
    """In the version of the format that every release of networkx knows."""
    root = ElementTree.fromstring(read_bytes(path))
    own = _namespace(root)
    if own == "{http://www.gephi.org/gexf}":
        raise InputError(
            f"{path} is in the obsolete GEXF 1.0 dialect. Open it in Gephi and export it again"
        )
    for element in root.iter():
        found = _namespace(element)
        if found == own:
            element.tag = namespace + element.tag.removeprefix(found)
        elif found.endswith("/viz}"):
            element.tag = _GEXF_VIZ + element.tag.removeprefix(found)
    return root


def _only_graph(root: Element, namespace: str, path: Path) -> Element:
    graphs = root.findall(f"{namespace}graph")
    if len(graphs) != 1:
        raise InputError(
            f"{path} holds {len(graphs)} graphs, and a file is read as one. Save each on its own, "
            "and for task=graph name their folder as data.source"
        )
    return graphs[0]


def _one_way_edges(edges: list[Element], is_directed: list[bool]) -> list[Element]:
    """Where directions are mixed, an undirected edge becomes one each way."""
    if not any(is_directed):
        return edges
    one_way = list(edges)
    for edge, has_direction in zip(edges, is_directed, strict=True):
        source, target = edge.attrib["source"], edge.attrib["target"]
        if not has_direction and source != target:
            one_way.append(copy.deepcopy(edge))
            one_way[-1].attrib.update(source=target, target=source, id=f"{edge.get('id')} back")
    return one_way


def _with_defaults(graph: nx.Graph) -> nx.Graph:
    for kind, items in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for name, default in graph.graph.get(f"{kind}_default", {}).items():
            for *_, attributes in items:
                attributes.setdefault(name, default)
    return graph


def read_graphml(path: Path) -> nx.Graph:
    root = _root(path, _GRAPHML)
    graph = _only_graph(root, _GRAPHML, path)
    _flatten(graph)
    for key in root.findall(f"{_GRAPHML}key"):
        key.attrib.setdefault("attr.name", key.get("id", ""))
        key.attrib.setdefault("attr.type", "string")
        if key.get("for", "all") == "all":
            key.set("for", "node")
            root.append(twin := copy.deepcopy(key))
            twin.attrib.update({"for": "edge", "id": f"{key.get('id')} of edges"})
    return _with_defaults(nx.read_graphml(io.BytesIO(ElementTree.tostring(root))))


def _flatten(graph: Element) -> None:
    """Moves the nodes and edges of nested graphs, such as yEd's groups, into the outer one."""
    others, edges, is_directed = [], [], []
    for inner in list(graph.iter(f"{_GRAPHML}graph")):
        default = inner.get("edgedefault", graph.get("edgedefault")) == "directed"
        for element in inner:
            element[:] = [part for part in element if not part.tag.endswith(("}graph", "}port"))]
            element.attrib.pop("yfiles.foldertype", None)
            if element.tag == f"{_GRAPHML}edge":
                edges.append(element)
                is_directed.append(element.attrib.pop("directed", str(default)).lower() == "true")
            else:
                others.append(element)
    graph[:] = [*others, *_one_way_edges(edges, is_directed)]
    graph.set("edgedefault", "directed" if any(is_directed) else "undirected")


def read_gexf(path: Path) -> nx.Graph:
    root = _root(path, _GEXF)
    graph = _only_graph(root, _GEXF, path)
    graph.set("timeformat", "string")
    for attribute in graph.iter(f"{_GEXF}attribute"):
        kind = attribute.get("type", "").lower()
        attribute.set("type", kind if kind in _GEXF_TYPES else _GEXF_NUMBERS.get(kind, "string"))
        if attribute.get("title") == "label":
            attribute.set("title", _OWN_LABEL)
    for holder in graph.findall(f"{_GEXF}edges"):
        edges, default = list(holder), graph.get("defaultedgetype")
        is_directed = [edge.attrib.pop("type", default) == "directed" for edge in edges]
        holder[:] = _one_way_edges(edges, is_directed)
        graph.set("defaultedgetype", "directed" if any(is_directed) else "undirected")

    parsed = _with_defaults(nx.read_gexf(io.BytesIO(ElementTree.tostring(root))))
    if any(_OWN_LABEL in attributes for attributes in parsed.nodes.values()):
        for attributes in parsed.nodes.values():
            attributes["display_label"] = attributes.get("label")
            attributes["label"] = attributes.pop(_OWN_LABEL, None)
    return parsed
