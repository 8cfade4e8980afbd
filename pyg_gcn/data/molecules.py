"""What we ask of RDKit: parsing, features and scaffolds."""

import contextlib
import functools
import io
from collections.abc import Hashable, Iterable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from pyg_gcn.data.arrays import Floats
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
# The quick ones. All of RDKit's would take longer than training does.
_WHOLE_MOLECULE = """
    MolWt MolLogP MolMR TPSA LabuteASA FractionCSP3 HallKierAlpha Kappa1 Kappa2 Kappa3 Chi0v Chi1v
    NumHDonors NumHAcceptors NHOHCount NOCount NumHeteroatoms NumRotatableBonds RingCount
    NumAromaticRings NumAliphaticRings NumSaturatedRings NumAromaticHeterocycles
"""
DESCRIPTORS = [
    *_WHOLE_MOLECULE.split(),
    *(f"SlogP_VSA{number}" for number in range(1, 13)),
    *(f"SMR_VSA{number}" for number in range(1, 11)),
]
_FINGERPRINT_SIZE = 1024
_REMEMBERED_MOLECULES = 20_000


@contextlib.contextmanager
def _quiet_rdkit() -> Iterator[ModuleType]:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise InputError(
            "Reading molecules needs RDKit. Install the [chem] extra, or rdkit"
        ) from error
    with rdBase.BlockLogs():
        yield Chem


def parse(texts: Iterable[str]) -> list[Mol | None]:
    with _quiet_rdkit() as chem:
        return [chem.MolFromSmiles(text) if text else None for text in texts]


def read_sdf(content: bytes) -> list[dict[Hashable, object]]:
    """Each record's fields and title, with its structure as SMILES. Empty if it does not parse."""
    records: list[dict[Hashable, object]] = []
    with _quiet_rdkit() as chem:
        for molecule in chem.ForwardSDMolSupplier(io.BytesIO(content.rstrip() + b"\n")):
            records.append({})
            if molecule is not None:
                fields = {name: molecule.GetProp(name) for name in molecule.GetPropNames()}
                records[-1] |= {"title": molecule.GetProp("_Name")} | fields
                records[-1][SMILES] = chem.MolToSmiles(molecule)
    return records


def atom_features(molecule: Mol) -> list[list[float]]:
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


@functools.lru_cache(_REMEMBERED_MOLECULES)  # Each network asks, and so does the forest.
def _descriptors_of(text: str) -> Floats:
    (molecule,) = parse([text])
    if molecule is None:
        return np.zeros(len(DESCRIPTORS), np.float32)
    from rdkit.Chem import Descriptors

    values = [getattr(Descriptors, name)(molecule) for name in DESCRIPTORS]
    return np.nan_to_num(np.array(values, np.float32))


def descriptors(texts: Iterable[str]) -> Floats:
    """``DESCRIPTORS`` for each SMILES string. One that does not parse gets zeros."""
    with _quiet_rdkit():
        return np.array(list(map(_descriptors_of, texts)))


def morgan_counts(texts: Iterable[str]) -> Floats:
    """For each SMILES string, which must parse."""
    parsed = parse(texts)
    from rdkit.Chem import rdFingerprintGenerator

    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=_FINGERPRINT_SIZE)
    return np.array(list(map(morgan.GetCountFingerprintAsNumPy, parsed)), np.float32)


def elements(text: str) -> list[str]:
    (molecule,) = parse([text])
    assert molecule is not None
    return [atom.GetSymbol() for atom in molecule.GetAtoms()]
