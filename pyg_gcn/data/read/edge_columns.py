"""From the columns that a reader found on the edges to those that the job names."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyg_gcn.data.edge_tables import EdgeColumns
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.read.source import Source
from pyg_gcn.data.tables.cells import plain_ids
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing, suggestion

MAX_RELATIONS = 2000


def _required(table: Table, name: str, key: str, table_name: str) -> list[str]:
    if found := table.find_all(name):
        return found
    hint = suggestion(name, table.names) if table.names else "They have none"
    if table_name:
        hint += f". Keys for one table go under its name, as in data.relations.{table_name}"
    raise InputError(f"{key}: the edges of {table.origin} have no column {name!r}. {hint}")


def _relations(column: Column) -> pd.Categorical:
    names = plain_ids(column.categories)
    if (names == "").any():
        column.fail(names == "", "where the edge's relation should be. Fill it in")
    relations = pd.Categorical(names)
    if len(relations.categories) > MAX_RELATIONS:
        raise InputError(
            f"data.relation: {column.name!r} has {len(relations.categories):,} different values, "
            f"and the limit is {MAX_RELATIONS:,}. For amounts, dates or text, name it in "
            "data.edge_features"
        )
    return relations


def split_off_columns(edges: Edges, source: Source, origin: str) -> tuple[Edges, EdgeColumns]:
    """The edges with their relations, and apart from them the other columns."""
    options, table = source.options, edges.columns
    table = Table.without_columns(len(edges), origin) if table is None else table
    if options.missing is not None:
        table = table.with_missing(options.missing)
    edges = replace(edges, columns=None)
    if options.relation:
        name, *_ = _required(table, options.relation, "data.relation", source.table_name)
        edges = replace(edges, relations=_relations(table.column(name)))
    if edges.relations is not None:
        names = edges.relations.categories[np.unique(edges.relations.codes)]
        source.notes.append(f"{len(names):,} relations: {listing(names, 5)}")
    features = [
        found
        for name in options.edge_features or []
        for found in _required(table, name, "data.edge_features", source.table_name)
    ]
    marks = [table.find_first(names) for names in (source.order_by, source.answers, source.parts)]
    kept = list(dict.fromkeys([*features, *filter(None, marks)]))
    if source.keeps_edge_columns:
        kept += [name for name in table.names if name not in (*kept, *table.references)]
    return edges, EdgeColumns(table.only(kept), list(dict.fromkeys(features)), *marks)
