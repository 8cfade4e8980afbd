"""What we ask of RDKit: parsing, atoms' features and scaffolds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pyg_gcn.errors import InputError

if TYPE_CHECKING:
    from rdkit.Chem import Mol

SMILES = "smiles"  # The column.
_ELEMENTS = ["C", "N", "O", "S", "F", "Cl", "Br", "I", "P", "B", "Si", "Na"]
_HYBRIDS = ["SP", "SP2", "SP3"]
ATOM_FEATURES = [
    *(f"element={name}" for name in [*_ELEMENTS, "other"]),
    *(f"bonds={count}" for count in range(5)),
    *(f"hydrogens={count}" for count in range(4)),
    *(f"hybridisation={name}" for name in _HYBRIDS),
    *(f"ring of {size}" for size in range(3, 8)),
    "aromatic",
    "in a ring",
    "charge",
    "mass",
    "logP share",
    "refractivity share",
    "polar surface share",
]


def parse(texts: Iterable[str]) -> list["Mol | None"]:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise InputError(
            "Reading SMILES needs RDKit. Install the [chem] extra, or rdkit"
        ) from error
    with rdBase.BlockLogs():
        return [Chem.MolFromSmiles(text) if text else None for text in texts]


def atom_features(molecule: "Mol") -> list[list[float]]:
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


def scaffolds(texts: Iterable[str]) -> list[str]:
    """Each string's Murcko scaffold."""
    molecules = parse(texts)
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    return [MurckoScaffoldSmiles(mol=molecule) if molecule else "" for molecule in molecules]
