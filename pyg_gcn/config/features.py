"""What the entries of ``data.features`` mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

_FILE_SUFFIXES = {".npy", ".npz", ".json", ".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".gz"}


class FeatureKind(StrEnum):
    ALL = auto()
    IDENTITY = auto()
    STRUCTURAL = auto()
    MATRIX = auto()
    FILE = auto()
    COLUMN = auto()


FROM_THE_GRAPH = (FeatureKind.IDENTITY, FeatureKind.STRUCTURAL)
_KEYWORDS = (FeatureKind.ALL, FeatureKind.IDENTITY, FeatureKind.STRUCTURAL, FeatureKind.MATRIX)


@dataclass(frozen=True)
class FeatureEntry:
    kind: FeatureKind
    name: str


def is_feature_file(name: str) -> bool:
    return Path(name).suffix.lower() in _FILE_SUFFIXES


def parse_features(names: Iterable[str] | None) -> list[FeatureEntry]:
    entries = []
    for name in names or []:
        if name.lower() in _KEYWORDS:
            kind = FeatureKind(name.lower())
        elif is_feature_file(name):
            kind = FeatureKind.FILE
        else:
            kind = FeatureKind.COLUMN
        entries.append(FeatureEntry(kind, name))
    return entries


def names_of(kind: FeatureKind, names: Iterable[str] | None) -> list[str]:
    """The entries of one kind."""
    return [entry.name for entry in parse_features(names) if entry.kind == kind]


def without_files(names: Iterable[str] | None) -> list[str]:
    return [entry.name for entry in parse_features(names) if entry.kind != FeatureKind.FILE]


def names_of_own_data(names: Iterable[str] | None) -> list[str]:
    """Without the entries that are made from the graph."""
    return [entry.name for entry in parse_features(names) if entry.kind not in FROM_THE_GRAPH]
