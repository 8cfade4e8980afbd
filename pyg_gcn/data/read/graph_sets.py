"""Many graphs, side by side in one :class:`Graph`, for the whole-graph task."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Graph, id_order, no_columns, numbered_ids, reordered
from pyg_gcn.data.read import edge_table as graph_tables
from pyg_gcn.data.read.graph_files import read_graph_file
from pyg_gcn.data.read.pyg_data import (
    attribute_table,
    from_arrays,
    from_data,
    from_networkx_graph,
    is_data,
    label_columns,
)
from pyg_gcn.data.tables.cells import as_text
from pyg_gcn.data.tables.read import Table, format_of, read_table
from pyg_gcn.data.tables.sniff import endpoint_columns
from pyg_gcn.errors import InputError, listing, reading

GRAPH = "graph"
_SEPARATOR = "\x1f"
_EDGE_LISTS = (".csv", ".tsv", ".txt", ".edges", ".edgelist", ".parquet", ".xlsx")


def side_by_side(parts: Sequence[Graph], ids: pd.Index, graphs: Table, origin: str) -> Graph:
    if not parts:
        raise InputError(f"{origin} holds no graphs")
    sizes = np.array([part.num_nodes for part in parts])
    if not sizes.all():
        raise InputError(f"{origin}: graph {ids[np.argmin(sizes)]!r} has no nodes")
    # Mirrored here, since directed and undirected parts share one array.
    pieces = [part.both_ways() for part in parts]
    edges = np.concatenate(
        [e + start for (e, _), start in zip(pieces, sizes.cumsum() - sizes, strict=True)], axis=1
    )
    weight = None
    if any(w is not None for _, w in pieces):
        weight = np.concatenate([np.ones(e.shape[1]) if w is None else w for e, w in pieces])
    widths = [part.matrix and part.matrix.values.shape[1] for part in parts]
    if len(set(widths)) > 1:
        odd = next(i for i, width in enumerate(widths) if width != widths[0])
        raise InputError(
            f"{origin}: graph {ids[0]!r} has {widths[0] or 0} features per node, but {ids[odd]!r} "
            f"has {widths[odd] or 0}"
        )
    x = None
    if widths[0]:
        blocks = [part.matrix.values for part in parts if part.matrix]
        x = (
            sp.vstack(blocks, format="csr")
            if any(map(sp.issparse, blocks))
            else np.concatenate(blocks)
        )
    graph = from_arrays(origin, edges, weight, np.arange(sizes.sum()), x)
    frame = pd.concat([part.nodes.frame for part in parts])
    nodes = Table(frame, origin, graphs.options)
    return replace(
        graph,
        nodes=nodes,
        keys=None,
        graphs=graphs,
        graph_ids=ids,
        graph_of=np.repeat(np.arange(len(parts)), sizes),
    )


def from_objects(items: Iterable[Any], options: DataConfig) -> Graph:
    """networkx graphs, labelled in ``G.graph``, or ``Data`` objects, labelled in ``y``."""
    parts, rows, labels = [], [], list[str]()
    for i, item in enumerate(items):
        if isinstance(item, nx.Graph):
            parts.append(from_networkx_graph(item, options, f"graph {i}"))
            rows.append(item.graph)
        elif not is_data(item):
            raise InputError(f"Expected networkx graphs or Data, found {type(item).__name__}")
        else:
            parts.append(from_data(item, options, f"graph {i}", node_labels=False))
            own = (
                {}
                if item.y is None
                else {k: v[0] for k, v in label_columns(np.asarray(item.y).reshape(1, -1)).items()}
            )
            if "classes" in item and len(own) == 1:
                own = {name: item.classes[value] for name, value in own.items()}
            rows.append((item.origin.graph if "origin" in item else {}) | own)
            labels = list(own) or labels
    origin = "the list of graphs"
    graph = side_by_side(
        parts, numbered_ids(len(parts)), attribute_table(rows, origin, options), origin
    )
    return replace(graph, target=labels or None, keys=np.arange(len(parts)))


def from_folder(folder: Path, options: DataConfig) -> Graph:
    """A graph per file, named after it."""
    paths = [path for path in sorted(folder.iterdir()) if path.is_file() and path.name[0] != "."]
    paths = [
        path for path in paths if str(path) != options.graphs and path.stem.lower() != "readme"
    ]
    stems, parts, names = pd.Index([_stem(path.name) for path in paths], dtype="str"), [], []
    for path in paths:
        part = read_graph_file(path, options)
        if part is None and format_of(path) in _EDGE_LISTS:
            table = read_table(path, options, [GRAPH, *(options.target or [])], is_source=True)
            # A table of labels may lie beside the graphs. Numbers would match by chance.
            if table.has_header and not endpoint_columns(table.names) and _column_of(stems, table):
                continue
            part = graph_tables.from_edge_table(table, options)
        if part is not None:
            parts.append(part)
            names.append(path.name)
    return from_graphs(parts, names, options, str(folder))


def from_graphs(
    parts: Sequence[Graph], file_names: Sequence[str], options: DataConfig, origin: str
) -> Graph:
    ids = pd.Index(map(_stem, file_names), dtype="str")
    if not ids.is_unique:
        raise InputError(
            f"{origin} has two graph files named {ids[ids.duplicated()][0]!r}. Keep one"
        )
    return side_by_side(parts, ids, replace(no_columns(len(ids), origin), options=options), origin)


def _stem(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem


def from_tables(edges: Table, nodes: Table | None, options: DataConfig) -> Graph:
    """Edge and node tables that share a ``graph`` column. Ids may repeat between graphs."""

    def prefix(table: Table) -> tuple[pd.Series, Table]:
        ids = graph_tables.filled_ids(table, GRAPH, "task=graph needs it, or a 'smiles' column")
        return ids + _SEPARATOR, table.without(table.column(GRAPH).name)

    start, edges = prefix(edges)
    graph = graph_tables.from_edge_table(edges, options, start)
    if nodes is not None:
        start, nodes = prefix(nodes)
        graph, _ = graph_tables.with_node_table(
            graph, nodes, graph_tables.key_column(nodes, options.id), start
        )
    graph = reordered(graph, id_order(graph.ids))
    owners = graph.ids.str.split(_SEPARATOR).str[0].astype("str")
    ids = owners.unique()
    graph.graph_ids = ids = ids[id_order(ids)]
    graph.graphs, graph.graph_of = no_columns(len(ids), edges.origin), ids.get_indexer(owners)
    graph.ids = graph.ids.str.replace(_SEPARATOR, "/")
    return reordered(graph, np.argsort(graph.graph_of, kind="stable"))


def _column_of(ids: pd.Index, table: Table, skip: Sequence[str] = ()) -> str | None:
    """The first column that lists most of these graphs, by id or file name."""
    for name in table.names[:50]:
        text = table.column(name).text()
        is_listed = ids.isin(text) | ids.isin(text.map(_stem))
        if text.is_unique and is_listed.mean() > 0.5 and name not in map(table.find, skip):
            return name
    return None


def with_graph_table(graph: Graph, table: Table, options: DataConfig) -> Graph:
    """Joins a row per graph, by its key or else by row number."""
    assert graph.graph_ids is not None and graph.graphs is not None
    wanted = graph.graph_ids
    key = table.find(GRAPH) or table.find("id") or _column_of(wanted, table, options.target or [])
    if key is None and options.id:
        key = table.column(options.id, "data.id").name
    if key is None and wanted.str.isdigit().all() and len(table.frame) == len(wanted):
        rows = np.argsort(id_order(wanted))
        graph.notes.append("the graph table has no key, so its rows follow the graphs' numbers")
    else:
        key = key or table.names[0]
        text = graph_tables.filled_ids(table, key)
        table, ids = graph_tables.distinct_rows(
            table, text.where(text.isin(wanted), text.map(_stem)), key
        )
        rows = ids.get_indexer(wanted)
        graph_tables.check_match(wanted, ids, rows, f"{table.origin}, column {key!r}")
        if len(spare := ids[~ids.isin(wanted)]):
            raise InputError(
                f"{table.origin} lists {listing(spare, 3)}, for which there are no nodes. Add "
                "them to the node table or the folder, or remove the rows"
            )
        if absent := int((rows < 0).sum()):
            graph.notes.append(
                f"{absent:,} graphs are not in the graph table: they are predicted, and not scored"
            )
    joined = replace(graph.graphs.joined(table.take(rows)), key=key)
    return replace(graph, graphs=joined, notes=[*graph.notes, *table.notes])


def tu_prefix(folder: Path) -> Path | None:
    found = next(iter([*folder.glob("*_A.txt"), *folder.glob("raw/*_A.txt")]), None)
    return found and found.with_name(found.name.removesuffix("_A.txt"))


def from_tu(prefix: Path, options: DataConfig) -> Graph:
    """The TU format: numbered from 1, a file per field."""

    def read(field: str, required: bool = False) -> Any:
        path = Path(f"{prefix}_{field}.txt")
        if not required and not path.exists():
            return None
        with reading(path, "a TU file"):
            return pd.read_csv(path, header=None, skipinitialspace=True).to_numpy(
                np.int64 if required else np.float64
            )

    origin, owners = str(prefix.parent), read("graph_indicator", True).ravel()
    numbers, graph_of = np.unique(owners, return_inverse=True)
    graph = from_arrays(origin, read("A", True).T - 1, None, np.arange(len(owners)))
    if (graph_of[graph.edges[0]] != graph_of[graph.edges[1]]).any():
        raise InputError(f"{prefix}_A.txt has an edge between two different graphs")
    graph.graphs = no_columns(len(numbers), origin)
    labels = read("graph_labels")
    for table, name, values in (
        (graph.nodes, "node_label", read("node_labels")),
        (graph.nodes, "attribute", read("node_attributes")),
        (graph.graphs, "label", read("graph_attributes") if labels is None else labels),
    ):
        if values is not None and len(values) != len(table.frame):
            raise InputError(
                f"{origin}: expected {len(table.frame):,} rows of {name}s, found {len(values):,}"
            )
        for i, column in enumerate([] if values is None else values.T):
            # Node labels are kinds, such as atoms, though they are written as numbers.
            cells = ("type " + as_text(column)).array if name == "node_label" else column
            table.frame[name if values.shape[1] == 1 else f"{name}_{i}"] = cells
    graph.own_columns, graph.target = graph.nodes.names, graph.graphs.names or None
    graph.keys, graph.graph_ids, graph.graph_of = None, pd.Index(as_text(numbers)), graph_of
    return reordered(graph, np.argsort(graph_of, kind="stable"))
