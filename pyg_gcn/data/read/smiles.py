"""A table of SMILES strings: a node per heavy atom, and an edge per bond."""

from dataclasses import replace

import numpy as np

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data import molecules
from pyg_gcn.data.dataset import Dataset, Entities
from pyg_gcn.data.ids import numbered_ids
from pyg_gcn.data.read import arrays
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.data.tables.join import filled_ids, keyed

_LISTED_FAILURES = 50


class SmilesReader(Reader):
    """A string that does not parse becomes a graph without nodes, so that it keeps its row."""

    holds = "molecules"

    def matches(self, source: Source) -> bool:
        return source.is_table and source.table.find(molecules.SMILES) is not None

    def read(self, source: Source, options: DataConfig) -> Dataset:
        table, ids = source.table, numbered_ids(len(source.table))
        key = table.column(options.id, "data.id").name if options.id else table.find("id")
        if key is not None:
            table, ids = keyed(table, key, filled_ids(table, key), source.notes)
        column = table.column(molecules.SMILES)
        parsed = molecules.parse(column.text)
        sizes = np.array([molecule.GetNumAtoms() if molecule else 0 for molecule in parsed])
        if not sizes.any():
            column.fail(sizes == 0, "which is not valid SMILES, nor is any other row")
        if len(failed := table.frame.index[sizes == 0]):
            source.notes.append(
                f"{len(failed):,} SMILES strings do not parse and get no prediction, in rows "
                f"{', '.join(map(str, failed[:_LISTED_FAILURES]))}"
            )

        atoms: list[list[float]] = []
        bonds = []
        for molecule in filter(None, parsed):
            for bond in molecule.GetBonds():
                bonds.append(
                    (len(atoms) + bond.GetBeginAtomIdx(), len(atoms) + bond.GetEndAtomIdx())
                )
            atoms += molecules.atom_features(molecule)
        pairs = np.array(bonds, np.int32).reshape(-1, 2).T
        dataset = arrays.from_pairs(table.origin, np.arange(len(atoms)), pairs)
        x = np.array(atoms, np.float32)
        dataset = arrays.with_matrix(dataset, x, names=molecules.ATOM_FEATURES)
        dataset = dataset.with_nodes(keys=None, graph=np.repeat(np.arange(len(ids)), sizes))
        edges = replace(dataset.edges, directed=False)
        return replace(dataset, edges=edges, graphs=Entities(ids, table))
