"""A graph with its own attributes, its predictions and its positions, for networkx."""

from collections.abc import Iterator, Mapping

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyg_gcn.data.arrays import Bools
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.display_names import display_names
from pyg_gcn.data.edge_tables import EdgeTable
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.read.source import Shape
from pyg_gcn.data.tables.values import as_values
from pyg_gcn.errors import InputError
from pyg_gcn.report.layout import layout

MAX_ELEMENTS = 2_000_000  # Nodes and edges. Each takes about a kilobyte on its way to a file.
MAX_CELLS = 10_000_000
POSITION = ("position_x", "position_y")  # The graph's attributes that name its coordinates.
_PREFIX = "gcn_"
_PIXELS = 20  # For a unit of the layout, so that Gephi's nodes do not overlap.

Attributes = dict[str, object]


def check_shape(shape: Shape) -> None:
    if shape == Shape.GRAPHS:
        raise InputError(
            "This model predicts for whole graphs, so its results are a table. Write .csv, "
            ".tsv or .parquet"
        )


def check_size(dataset: Dataset) -> None:
    tables = [*dataset.tables, *(table.columns.table for table in dataset.edge_tables)]
    elements = dataset.num_nodes + sum(len(table.rows) for table in dataset.edge_tables)
    cells = sum(table.frame.size for table in tables)
    if elements > MAX_ELEMENTS or cells > MAX_CELLS:
        raise InputError(
            f"{dataset.origin} has {elements:,} nodes and edges with {cells:,} attribute values, "
            f"and a graph is written with up to {MAX_ELEMENTS:,} and {MAX_CELLS:,}. Write .csv, "
            ".tsv or .parquet"
        )


def _records(frame: pd.DataFrame) -> Iterator[Attributes]:
    """Plain Python values, without the gaps."""
    names, is_filled = list(frame), frame.notna().to_numpy().tolist()
    columns = [frame[name].tolist() for name in names]
    for row, filled in enumerate(is_filled):
        yield {name: columns[i][row] for i, name in enumerate(names) if filled[i]}


def _free_name(name: str, taken: pd.Index) -> str:
    """The user's attributes keep their names, so ours give way. Gephi ignores letter case."""
    while name.lower() in taken.str.lower():
        name = _PREFIX + name
    return name


def _holds(frame: pd.DataFrame, name: str, values: ArrayLike) -> bool:
    """Whether a column of this name says the same already."""
    return name in frame and frame[name].tolist() == np.asarray(values).tolist()


def _beside(own: pd.DataFrame, ours: Mapping[str, object]) -> pd.DataFrame:
    taken = own.columns.astype(str)
    added = pd.DataFrame({_free_name(name, taken): v for name, v in ours.items()}, own.index)
    return pd.concat([own, added], axis=1)


def _node_attributes(dataset: Dataset, predictions: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """With the names that the two coordinates have got. The first nodes have predictions."""
    own = pd.concat([as_values(table) for table in dataset.tables], ignore_index=True)
    own = own.drop(columns="viz", errors="ignore")  # The look that a GEXF source had.
    ours: dict[str, object] = {}
    names = display_names(dataset, np.arange(dataset.num_nodes))
    if not any(_holds(own, name, names) for name in ("label", "Label")):
        ours["label"] = names.array
    if dataset.nodes.types is not None:
        ours |= {"type": np.asarray(dataset.nodes.types), "node_id": dataset.nodes.ids.array}
    ours |= dict(predictions.reset_index(drop=True).drop(columns="type", errors="ignore").items())
    x, y = (_PIXELS * layout(dataset.edges, dataset.num_nodes).astype(float)).round(2).T
    prefix = _PREFIX if {"x", "y"} & set(own.columns.astype(str).str.lower()) else ""
    both = _beside(own, ours | {f"{prefix}x": x, f"{prefix}y": y})
    return both, list(both)[-2:]


def _is_mirror_image(rows: Edges, columns: pd.DataFrame) -> Bools:
    """The second of two rows that list one undirected edge both ways, as a ``Data`` does."""
    (source, target), content = rows.pairs, pd.util.hash_pandas_object(columns, index=False)
    listed = pd.MultiIndex.from_arrays([source, target, content])
    return (source > target) & pd.MultiIndex.from_arrays([target, source, content]).isin(listed)


def _listed_edges(table: EdgeTable, num_nodes: int) -> tuple[Edges, pd.DataFrame]:
    """Rows that say nothing but their ends are merged."""
    rows, own = table.rows, as_values(table.columns.table)
    if own.columns.empty:
        rows = rows.merged(num_nodes, directed=table.directed or table.joins_two_types)
        own = pd.DataFrame(index=range(len(rows)))
    elif rows.directed and not (table.directed or table.joins_two_types):
        is_kept = ~_is_mirror_image(rows, own)
        rows, own = rows.take(is_kept), own[is_kept].reset_index(drop=True)
    for name, values in {"weight": rows.weight, "relation": rows.relations}.items():
        if values is not None and not _holds(own, name, values):
            # Beside a `Weight` too, since GEXF knows only this spelling.
            own[_free_name(name, own.columns) if name in own else name] = np.asarray(values)
    return rows, own


def _edge_attributes(dataset: Dataset, links: pd.DataFrame | None) -> tuple[Edges, pd.DataFrame]:
    listed = [_listed_edges(table, dataset.num_nodes) for table in dataset.edge_tables]
    pairs = [rows.pairs for rows, _ in listed]
    frame = pd.concat([attributes for _, attributes in listed], ignore_index=True)
    if links is not None:
        ends = dataset.end_positions(links).T
        # Two nodes may each have the other among their likeliest.
        is_first = ~pd.Index(dataset.link_space.keys(ends)).duplicated()
        links = links[is_first]
        pairs.append(ends[:, is_first])
        is_new = np.arange(len(frame) + len(links)) >= len(frame)
        score = np.append(np.full(len(frame), np.nan), links["score"])
        frame = _beside(frame.reindex(range(len(is_new))), {"predicted": is_new, "score": score})
    return Edges(np.concatenate(pairs, axis=1), directed=dataset.edges.directed), frame


def _empty_graph(edges: Edges, num_nodes: int) -> nx.Graph:
    if len(edges.merged(num_nodes, directed=edges.directed)) < len(edges):
        return nx.MultiDiGraph() if edges.directed else nx.MultiGraph()
    return nx.DiGraph() if edges.directed else nx.Graph()


def as_networkx(dataset: Dataset, predictions: pd.DataFrame, shape: Shape) -> nx.Graph:
    """On a typed graph a node's key is its type and its id, as in ``user 7``."""
    links = predictions if shape == Shape.EDGES else None
    nodes, position = _node_attributes(dataset, predictions if links is None else pd.DataFrame())
    edges, attributes = _edge_attributes(dataset, links)
    keys = (dataset.nodes.names if dataset.types else dataset.nodes.index).tolist()
    graph = _empty_graph(edges, dataset.num_nodes)
    graph.graph.update(zip(POSITION, position, strict=True))
    graph.add_nodes_from(zip(keys, _records(nodes), strict=True))
    ends = ([keys[node] for node in side] for side in edges.pairs.tolist())
    # GraphML takes a multigraph's keys for ids, which must differ.
    numbers = [range(len(edges))] if graph.is_multigraph() else []
    graph.add_edges_from(zip(*ends, *numbers, _records(attributes), strict=True))
    return graph
