"""Molecules, as SMILES in a table or in an SDF file: a node per heavy atom, an edge per bond."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data import molecules
from pyg_gcn.data.dataset import Dataset, Entities
from pyg_gcn.data.ids import integer_keys, numbered_ids
from pyg_gcn.data.read import arrays
from pyg_gcn.data.read.side_tables import GRAPH
from pyg_gcn.data.read.source import Reader, Shape, Source
from pyg_gcn.data.tables.content import read_utf8
from pyg_gcn.data.tables.join import filled_ids, keyed
from pyg_gcn.data.tables.names import named_pairs, simplified
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing, reading

if TYPE_CHECKING:
    from rdkit.Chem import Mol

_LISTED_FAILURES = 50
_OTHER_NAMES = ("mol", "molecule", "smi", "structure", "drug")


def _smiles_columns(source: Source) -> list[str]:
    table = source.table
    if source.options.smiles:
        return [table.column(source.options.smiles, "data.smiles").name]
    if found := table.find(molecules.SMILES):
        return [found]
    if table.find(GRAPH) or (source.shape != Shape.GRAPHS and named_pairs(table.names)):
        return []
    if found_names := [name for name in table.names if molecules.SMILES in simplified(name)]:
        return found_names
    others = _OTHER_NAMES if source.shape == Shape.GRAPHS else ()
    return [name for name in table.names if simplified(name) in others]


def _with_ids(table: Table, options: DataConfig, notes: list[str]) -> Entities:
    key = table.column(options.id, "data.id").name if options.id else table.find("id")
    if key is None:
        return Entities(numbered_ids(len(table)), table)
    table, ids = keyed(table, key, filled_ids(table, key), notes)
    return Entities(ids, table, integer_keys(ids, table.frame[key]))


def _from_molecules(
    parsed: Sequence[Mol | None], graphs: Entities, smiles: str, notes: list[str]
) -> Dataset:
    """One that did not parse becomes a graph without nodes, so that it keeps its row."""
    table = graphs.columns
    sizes = np.array([molecule.GetNumAtoms() if molecule else 0 for molecule in parsed])
    if not sizes.any():
        problem = "which is not valid SMILES, nor is any other row. data.smiles names the column"
        table.column(smiles).fail(sizes == 0, problem)
    if len(failed := table.frame.index[sizes == 0]):
        notes.append(
            f"{len(failed):,} molecules do not parse and get no prediction, in rows "
            f"{', '.join(map(str, failed[:_LISTED_FAILURES]))}"
        )
    atoms: list[list[float]] = []
    bonds, kinds = [], []
    for molecule in filter(None, parsed):
        for bond in molecule.GetBonds():
            bonds.append((len(atoms) + bond.GetBeginAtomIdx(), len(atoms) + bond.GetEndAtomIdx()))
            kinds.append(bond.GetBondType().name.lower())
        atoms += molecules.atom_features(molecule)
    pairs = np.array(bonds, np.int32).reshape(-1, 2).T
    dataset = arrays.from_pairs(table.origin, np.arange(len(atoms)), pairs)
    x = np.array(atoms, np.float32)
    dataset = arrays.with_matrix(dataset, x, names=molecules.ATOM_FEATURES)
    dataset = dataset.with_nodes(keys=None, graph=np.repeat(np.arange(len(graphs)), sizes))
    edges = replace(dataset.edges, directed=False, relations=pd.Categorical(kinds))
    return replace(dataset, edges=edges, graphs=graphs, smiles=smiles)


class SmilesReader(Reader):
    holds = "molecules"

    def matches(self, source: Source) -> bool:
        return source.is_table and bool(_smiles_columns(source))

    def read(self, source: Source, options: DataConfig) -> Dataset:
        name, *others = _smiles_columns(source)
        if others:
            raise InputError(
                f"{source.table.origin}: the SMILES could be in {listing([name, *others])}. Set "
                "data.smiles to one"
            )
        source.notes.append(f"molecules come from {name!r}")
        graphs = _with_ids(source.table, options, source.notes)
        parsed = molecules.parse(graphs.columns.column(name).text)
        return _from_molecules(parsed, graphs, name, source.notes)


class SdfReader(Reader):
    """Each record's fields become columns."""

    holds = "molecules"

    def matches(self, source: Source) -> bool:
        return source.suffix in (".sdf", ".sd")

    def read(self, source: Source, options: DataConfig) -> Dataset:
        path = Path(source.value)
        with reading(path, "SDF"):
            records = molecules.read_sdf(read_utf8(path, options.encoding))
        if not any(molecules.SMILES in record for record in records):
            raise InputError(f"{path} holds no molecule that RDKit can read")
        table = Table.from_records(records, str(path), options)
        if key := table.find(options.id or "id"):  # A record that did not parse has lost its own.
            unread = "record " + table.frame.index.astype(str).to_series(table.frame.index)
            is_read = table.frame[molecules.SMILES].notna()
            table = table.with_columns({key: table.frame[key].where(is_read, unread).to_numpy()})
        graphs = _with_ids(table, options, source.notes)
        parsed = molecules.parse(graphs.columns.column(molecules.SMILES).text)
        return _from_molecules(parsed, graphs, molecules.SMILES, source.notes)
