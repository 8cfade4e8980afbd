"""Molecules from SMILES strings: a node per heavy atom, an edge per bond."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Graph, numbered_ids
from pyg_gcn.data.read.edge_table import distinct_rows, filled_ids
from pyg_gcn.data.read.pyg_data import from_arrays
from pyg_gcn.data.tables.read import Table
from pyg_gcn.errors import InputError

SMILES = "smiles"
_ELEMENTS = ["C", "N", "O", "S", "F", "Cl", "Br", "I", "P", "B", "Si", "Na"]
_HYBRIDS = ["SP", "SP2", "SP3"]
_NAMES = [
    *(f"element={name}" for name in [*_ELEMENTS, "other"]),
    *(f"bonds={count}" for count in range(5)),
    *(f"hydrogens={count}" for count in range(4)),
    *(f"hybridisation={name}" for name in _HYBRIDS),
    *(f"ring of {size}" for size in range(3, 8)),
    *(
        "aromatic",
        "in a ring",
        "charge",
        "mass",
        "logP share",
        "refractivity share",
        "polar surface share",
    ),
]


def _chem() -> Any:
    try:
        from rdkit import Chem
    except ImportError as error:
        raise InputError(
            "Reading SMILES needs RDKit. Install the [chem] extra, or rdkit"
        ) from error
    return Chem


def _parse(texts: Any) -> list[Any]:
    """A molecule per string, or ``None``."""
    chem = _chem()
    from rdkit import rdBase

    with rdBase.BlockLogs():
        return [chem.MolFromSmiles(text) if text else None for text in texts]


def _atoms(molecule: Any) -> list[list[float]]:
    from rdkit.Chem import rdMolDescriptors

    # Wildman and Crippen's and Ertl's atom types, which tabulate the atom's surroundings.
    crippen = rdMolDescriptors._CalcCrippenContribs(molecule)
    polar = rdMolDescriptors._CalcTPSAContribs(molecule)
    rows = []
    for atom, (logp, refractivity), surface in zip(
        molecule.GetAtoms(), crippen, polar, strict=True
    ):
        symbol, hybrid = atom.GetSymbol(), str(atom.GetHybridization())
        bonds, hydrogens = min(atom.GetDegree(), 4), min(atom.GetTotalNumHs(), 3)
        rows.append([
            *(symbol == name for name in _ELEMENTS), symbol not in _ELEMENTS,
            *(bonds == count for count in range(5)),
            *(hydrogens == count for count in range(4)),
            *(hybrid == name for name in _HYBRIDS),
            *(atom.IsInRingSize(size) for size in range(3, 8)),
            atom.GetIsAromatic(), atom.IsInRing(), atom.GetFormalCharge(),
            atom.GetMass() / 100, logp, refractivity / 10, surface / 25,
        ])  # fmt: skip
    return rows


def from_smiles(table: Table, options: DataConfig) -> Graph:
    """A string that does not parse becomes a graph without nodes, so that it keeps its row."""
    key = table.column(options.id, "data.id").name if options.id else table.find("id")
    ids = numbered_ids(len(table.frame))
    if key is not None:
        table, ids = distinct_rows(table, filled_ids(table, key), key)
    molecules = _parse(table.column(SMILES).text())
    atoms: list[list[float]] = []
    bonds = []
    for molecule in filter(None, molecules):
        start = len(atoms)
        bonds += [
            (start + b.GetBeginAtomIdx(), start + b.GetEndAtomIdx()) for b in molecule.GetBonds()
        ]
        atoms += _atoms(molecule)
    sizes = np.array([molecule.GetNumAtoms() if molecule else 0 for molecule in molecules])
    if not sizes.any():
        table.column(SMILES).fail(sizes == 0, "which is not valid SMILES, nor is any other row")
    edges = np.array(bonds, np.int32).reshape(-1, 2).T
    graph = from_arrays(
        table.origin, edges, None, np.arange(len(atoms)), np.array(atoms, np.float32)
    )
    assert graph.matrix is not None
    graph.matrix.names = _NAMES
    graph.notes = list(table.notes)
    if len(failed := table.frame.index[sizes == 0]):
        graph.notes.append(
            f"{len(failed):,} SMILES strings do not parse and get no prediction, in rows "
            f"{', '.join(map(str, failed[:50]))}"
        )
    graph_of = np.repeat(np.arange(len(ids)), sizes)
    return replace(
        graph,
        directed=False,
        keys=None,
        graphs=replace(table, key=key),
        graph_ids=ids,
        graph_of=graph_of,
    )


def scaffolds(table: Table) -> pd.Series:
    """Each row's Murcko scaffold."""
    molecules = _parse(table.column(SMILES, "split.scaffold").text())
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    return pd.Series(
        [MurckoScaffoldSmiles(mol=molecule) if molecule else "" for molecule in molecules]
    )
