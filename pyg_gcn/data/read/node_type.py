"""Finds the type of node that has the labels, and that the keys outside ``data.types`` describe."""

from pathlib import Path

from pyg_gcn.config.features import names_of_own_data
from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read.inputs import Inputs
from pyg_gcn.data.tables.cells import plain_ids
from pyg_gcn.data.tables.join import with_key
from pyg_gcn.data.tables.kinds import names_kind
from pyg_gcn.data.tables.read import TableLike, read_side_table
from pyg_gcn.errors import InputError, listing


def find_node_type(
    types: dict[str, Dataset], options: DataConfig, inputs: Inputs, *, needs_labels: bool
) -> str:
    with_target = [name for name, own in (options.types or {}).items() if own.target]
    if len({*with_target, *filter(None, [options.node_type])}) > 1:
        raise InputError(
            f"A model predicts for one type of node, but data.types has a target for "
            f"{listing(with_target)}. Keep one, and the same in data.node_type"
        )
    if stated := options.node_type or next(iter(with_target), None):
        return stated
    candidates = list(types)
    if (table := inputs.get("nodes", options.nodes)) is not None:
        candidates = _types_in_table(table, types, options)
    elif with_labels := [name for name, own in types.items() if own.labels.names]:
        candidates = with_labels if needs_labels else with_labels[:1]
    elif not (options.target or "features" in inputs or names_of_own_data(options.features)):
        candidates = candidates[:1]
    if len(candidates) != 1:
        raise InputError(
            "Cannot tell which type of node the labels, data.nodes or data.features describe. Set "
            f"data.node_type to one of {listing(candidates or types)}"
        )
    return candidates[0]


def _types_in_table(source: TableLike, types: dict[str, Dataset], options: DataConfig) -> list[str]:
    """By the name of its key or of its file, or else by its ids."""
    first, *others = (own.nodes.ids for own in types.values())
    ids = first.append(others).unique()
    table = read_side_table(source, options, [], ["id", *(options.target or [])], ids)
    table, key = with_key(table, options.id, ids)
    for title in (key, Path(table.origin).name.split(".")[0]):
        if named := [name for name in types if names_kind(title, name)]:
            return named
    found = plain_ids(table.column(key).text)
    return [name for name, own in types.items() if own.nodes.ids.isin(found).any()]
