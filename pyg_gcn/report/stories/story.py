"""What a story is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pyg_gcn.report.findings import Findings
from pyg_gcn.report.sketch import Sketch
from pyg_gcn.report.style import Colouring, as_png

LISTED_ROWS = 15


class Item(NamedTuple):
    """One of several in a cell."""

    text: str
    is_marked: bool = False


Cell = str | int | float | bytes | Sequence[Item] | None  # Bytes are a PNG.


@dataclass(frozen=True)
class Section:
    heading: str
    text: str = ""
    rows: Sequence[Mapping[str, Cell]] = ()
    picture: bytes | None = None


class Network(NamedTuple):
    """What the page lets a reader explore. The series have a value for each node of the sketch."""

    sketch: Sketch
    colourings: Sequence[Colouring]  # The first is shown first.
    facts: Mapping[str, Sequence[str]]  # What a node shows on hover, by its heading.


class Use(NamedTuple):
    """The usual next step with the model."""

    purpose: str
    arguments: str  # Of `pyg-gcn predict`, where {new_files} stands for the keys that name files.
    call: str  # The same in Python.


def share(value: float) -> str:
    """Never rounded up to everything."""
    return "100%" if value >= 1 else f"{min(value, 0.999):.1%}"


def written(value: object) -> str:
    """A cell as a reader sees it."""
    if pd.isna(value):
        return ""
    if isinstance(value, (float, np.floating)):
        return f"{value:,.0f}" if abs(float(value)) >= 1000 else f"{value:#.3g}".rstrip(".")
    return f"{value:,}" if isinstance(value, int) else str(value)


def as_facts(rows: pd.DataFrame, headings: Mapping[str, str]) -> dict[str, list[str]]:
    return {headings[name]: list(map(written, rows[name])) for name in headings if name in rows}


class Story(ABC):
    use: ClassVar[Use]

    def __init__(self, findings: Findings) -> None:
        self.findings, self.dataset, self.table = findings, findings.dataset, findings.table
        self.scores, self.headline = findings.metrics["test"], findings.metrics["headline"]

    @property
    def place(self) -> str:
        """For a title. Data in memory has no name."""
        source = self.findings.config.data.source
        return f" in {Path(source).name}" if source else ""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def what(self) -> list[str]:
        """Sentences on what was predicted."""

    @abstractmethod
    def how_well(self) -> list[str]:
        """Sentences on the headline score, which is in ``scores``."""

    @abstractmethod
    def results(self) -> str:
        """A sentence on where to find them."""

    def caveats(self) -> list[str]:
        """On the comparison with the best baseline."""
        return []

    def remedy(self) -> str:
        """What may help a model that is no better than a baseline."""
        return "To improve the model, name more columns in data.features, or run pyg-gcn tune."

    @abstractmethod
    def sections(self) -> list[Section]:
        """What the task's user acts on."""

    def later_sections(self) -> list[Section]:
        return []

    @abstractmethod
    def draw(self) -> Figure:
        """graph.png."""

    @cached_property
    def picture(self) -> bytes:
        return as_png(self.draw())

    @cached_property
    def network(self) -> Network | None:
        return None

    @property
    @abstractmethod
    def colouring(self) -> Colouring:
        """Of the embedding."""
