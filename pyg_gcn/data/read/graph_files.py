"""Graph file formats: GML, GraphML, GEXF, node-link JSON, Matrix Market and npz."""

import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import scipy.io
import scipy.sparse as sp

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Graph, check_node_count
from pyg_gcn.data.read.pyg_data import from_arrays, from_networkx_graph
from pyg_gcn.data.tables.read import format_of, read_bytes
from pyg_gcn.errors import InputError, listing, reading

_REFUSED = {
    ".net": "a Pajek file, which is too often misread. Export it as GraphML or an edge list",
    ".xls": "an old Excel file. Save it as xlsx or CSV",
    **dict.fromkeys(
        [".pkl", ".pickle", ".gpickle", ".pt", ".pth"],
        "a pickle, which can run code when it is opened. Pass the object in Python: "
        "train(config, data=graph)",
    ),
}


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
    links = next(
        (k for k in ("edges", "links") if isinstance(document, dict) and k in document), None
    )
    if links is None or "nodes" not in document:
        raise InputError(f"{path} is not node-link JSON: it needs 'nodes', and 'edges' or 'links'")
    nodes, ends = (
        document["nodes"],
        {str(link[end]) for link in document[links] for end in ("source", "target")},
    )
    # Old D3 files have no ids, and their links hold names or positions.
    has_ids = all("id" in node for node in nodes)
    by_name = not has_ids and ends <= {str(node.get("name")) for node in nodes}
    for position, node in enumerate(nodes):
        node["id"] = node["id"] if has_ids else node["name"] if by_name else position
    ids = {str(node["id"]): node["id"] for node in nodes}
    if unknown := ends - ids.keys():
        raise InputError(
            f"{path}: its links use {listing(sorted(unknown), 3)}, which are not among its nodes' "
            "ids"
        )
    if len(ids) < len(nodes):
        raise InputError(f"{path} lists a node's id twice. Keep one")
    for link in document[links]:
        link.update(source=ids[str(link["source"])], target=ids[str(link["target"])])
    # Without a word on direction, links merge as the rows of an edge table do.
    graph = nx.node_link_graph({"directed": True} | document | {"multigraph": True}, edges=links)
    return graph if has_ids else _labels_as_ids(graph, "name")


def _from_matrix(matrix: Any, path: Path, options: DataConfig, first_id: int = 0) -> Graph:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{path} holds a matrix of shape {matrix.shape}, but an adjacency matrix is square"
        )
    matrix = sp.coo_array(matrix)
    check_node_count(matrix.shape[0], matrix.nnz, path)
    weight = matrix.data if options.weight and (matrix.data != 1).any() else None
    ids = np.arange(first_id, first_id + matrix.shape[0])
    return from_arrays(str(path), np.stack(matrix.coords), weight, ids)


def _matrix_market(path: Path, options: DataConfig) -> Graph:
    content = read_bytes(path)
    rows, _, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
    check_node_count(rows, entries, path)
    if entries > len(content):
        raise InputError(
            f"{path} claims {entries:,} entries, more than it can hold. It may be cut short"
        )
    return _from_matrix(
        scipy.io.mmread(io.BytesIO(content), spmatrix=False), path, options, first_id=1
    )


def _npz(path: Path, options: DataConfig) -> Graph:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        if "format" in stored:
            return _from_matrix(sp.load_npz(path), path, options)
        if "edges" not in stored:
            raise InputError(f"{path} has no array 'edges'. It has {listing(stored)}")
        edges, x, y = stored["edges"], stored.get("node_features"), stored.get("node_labels")
        masks = [stored.get(f"{part}_masks") for part in ("train", "val", "test")]
        weight = stored.get("edge_weights") if options.weight else None
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
        raise InputError(
            f"{path}: 'edges' should be whole numbers of shape [E, 2], found {edges.dtype} "
            f"{list(edges.shape)}"
        )
    count = next((len(a) for a in (x, y) if a is not None), int(edges.max(initial=-1)) + 1)
    check_node_count(count, len(edges), path)
    return from_arrays(str(path), edges.T, weight, np.arange(count), x, y, masks)


_THROUGH_NETWORKX: dict[str, Callable[[Path], nx.Graph]] = {
    ".gml": _gml,
    ".graphml": _graphml,
    ".gexf": _gexf,
    ".json": _node_link,
}
_AS_ARRAYS = {".mtx": _matrix_market, ".npz": _npz}


def read_graph_file(path: Path, options: DataConfig) -> Graph | None:
    """The graph in a graph file, or ``None`` where the name is a table's."""
    kind = format_of(path)
    if kind in _REFUSED:
        raise InputError(f"{path} is {_REFUSED[kind]}")
    if kind in _THROUGH_NETWORKX:
        with reading(path, kind[1:].upper()):
            graph = _THROUGH_NETWORKX[kind](path)
        return from_networkx_graph(graph, options, str(path))
    if kind in _AS_ARRAYS:
        with reading(path, kind[1:]):
            return _AS_ARRAYS[kind](path, options)
    return None
