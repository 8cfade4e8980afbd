"""The TU format: a file per field, with nodes and graphs numbered from 1."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pyg_gcn.config.features import FeatureEntry, FeatureKind
from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.arrays import Array
from pyg_gcn.data.dataset import Dataset, Entities, LabelColumns
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.read.arrays import from_pairs, note_unused_edge_columns
from pyg_gcn.data.read.download import download
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.tables.cells import TEXT, as_text
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, reading


def _edge_file(folder: Path) -> Path | None:
    return next(iter([*folder.glob("*_A.txt"), *folder.glob("raw/*_A.txt")]), None)


def _named_edge_file(name: str, root: str) -> Path:
    folder = Path(root, "tu", name, "raw")
    if _edge_file(folder) is None or not any(folder.glob("*_graph_indicator.txt")):
        download("TUDataset", name, folder, last_file=f"{name}_A.txt")
    return _edge_file(folder) or folder / f"{name}_A.txt"


def _read(path: Path, dtype: type[np.number]) -> Array:
    with reading(path, "a TU file"):
        return pd.read_csv(path, header=None, skipinitialspace=True).to_numpy(dtype)


def _columns(path: Path, name: str, count: int) -> dict[str, Array]:
    """The columns of an optional file."""
    if not path.exists():
        return {}
    values = _read(path, np.float64)
    if len(values) != count:
        raise InputError(
            f"{path.parent}: expected {count:,} rows of {name}s, found {len(values):,}"
        )
    if values.shape[1] == 1:
        return {name: values[:, 0]}
    return {f"{name}_{i}": column for i, column in enumerate(values.T)}


def _with_edge_data(edges: Edges, labels: Path, attributes: Path, source: Source) -> Edges:
    """Labels are relations. Attributes go by PyG's name, `edge_attr`."""
    if kinds := _columns(labels, "edge label", len(edges)):
        names = pd.Series("type", range(len(edges)), TEXT)
        for cells in kinds.values():
            names += " " + as_text(cells)
        edges = replace(edges, relations=pd.Categorical(names))
    values = _columns(attributes, "edge attribute", len(edges)).values()
    columns = {f"edge_attr[{i}]": cells for i, cells in enumerate(values)}
    if columns and not source.options.edge_features:
        note_unused_edge_columns(["edge_attr"], source.notes)
    table = Table.without_columns(len(edges), str(attributes.parent))
    return replace(edges, columns=table.with_columns(columns))


class TUReader(Reader):
    holds = "many graphs"

    def matches(self, source: Source) -> bool:
        if source.set_name:
            return source.set_name.lower().startswith("tu/")
        return source.path is not None and _edge_file(source.path) is not None

    def read(self, source: Source, options: DataConfig) -> Dataset:
        if source.set_name:
            edge_file = _named_edge_file(source.set_name.split("/")[1], options.root)
        else:
            edge_file = _edge_file(Path(source.value)) or Path()
        origin = str(edge_file.parent)

        def file(field: str) -> Path:
            return edge_file.with_name(f"{edge_file.name.removesuffix('A.txt')}{field}.txt")

        owners = _read(file("graph_indicator"), np.int64).ravel()
        numbers, graph_of = np.unique(owners, return_inverse=True)
        dataset = from_pairs(origin, np.arange(len(owners)), _read(edge_file, np.int64).T - 1)
        if np.diff(graph_of[dataset.edges.pairs], axis=0).any():
            raise InputError(f"{edge_file} has an edge between two different graphs")

        # Node labels are kinds, such as atoms, though they are written as numbers.
        kinds = _columns(file("node_labels"), "node_label", len(owners))
        features = {name: ("type " + as_text(cells)).array for name, cells in kinds.items()}
        features |= _columns(file("node_attributes"), "attribute", len(owners))
        labels = _columns(file("graph_labels"), "label", len(numbers))
        stated = "class" if len(labels) == 1 else None
        name = "graph_attribute" if labels else "label"
        attributes = _columns(file("graph_attributes"), name, len(numbers))
        labels = labels or attributes
        edges = _with_edge_data(dataset.edges, file("edge_labels"), file("edge_attributes"), source)

        table = Table.without_columns(len(numbers), origin).with_columns(labels | attributes)
        graphs = Entities(pd.Index(as_text(numbers)), table)
        dataset = replace(dataset, graphs=graphs, edges=edges)
        dataset = dataset.with_labels(LabelColumns(tuple(labels), stated))
        columns = dataset.nodes.columns.with_columns(features)
        dataset = dataset.with_nodes(columns=columns, keys=None, graph=graph_of)
        dataset = dataset.offering(*(FeatureEntry(FeatureKind.COLUMN, name) for name in features))
        return dataset.reordered(np.argsort(graph_of, kind="stable"))
