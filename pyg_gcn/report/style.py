"""Figures, colours and text that all pictures share. Nothing here touches pyplot's global state."""

import io
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from itertools import cycle
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.image import imread, imsave
from matplotlib.lines import Line2D

from pyg_gcn.data.arrays import Floats
from pyg_gcn.errors import printable
from pyg_gcn.report.sample import MAX_SURVEYED, some_rows

GREY, BLUE, ORANGE = "#c8c8c8", "#1f77b4", "#e6770f"
EDGE_GREY = "#6b7280"
MAX_LEGEND = 20
_MAX_EXPLAINED = 50

Colour = tuple[float, float, float, float]


def figure(width: float, height: float, columns: int = 1) -> tuple[Figure, list[Axes]]:
    canvas = Figure((width, height), dpi=110, layout="constrained")
    return canvas, list(canvas.subplots(1, columns, squeeze=False)[0])


def save(canvas: Figure, target: Path | IO[bytes]) -> None:
    canvas.savefig(target, format=target.suffix[1:] if isinstance(target, Path) else "png")


def as_png(canvas: Figure) -> bytes:
    buffer = io.BytesIO()
    save(canvas, buffer)
    return buffer.getvalue()


def as_jpeg(png: bytes) -> bytes:
    """A picture of many faint edges takes a quarter of the space."""
    buffer = io.BytesIO()
    imsave(buffer, imread(io.BytesIO(png)), format="jpeg")
    return buffer.getvalue()


@cache
def _letters() -> Collection[int]:
    return get_font(findfont(FontProperties())).get_charmap().keys()


def is_drawable(text: object) -> bool:
    """Whether the font has all its letters. It lacks Chinese, for one."""
    return all(ord(letter) in _letters() for letter in shortened(text, 200))


def shortened(text: object, limit: int) -> str:
    """In the middle, since addresses and paths differ at their ends."""
    text, tail = printable(" ".join(str(text).split())), limit // 2
    if len(text) <= limit:
        return text
    return f"{text[: limit - tail - 1]}…{text[-tail:]}" if "/" in text else text[: limit - 1] + "…"


def label(text: object, limit: int = 24, *, number: int | None = None) -> str:
    """A user's text for a picture, or else its number. It is never read as mathematics."""
    if number is not None and not is_drawable(text):
        return f"#{number}"
    letters = (letter if is_drawable(letter) else "?" for letter in shortened(text, limit))
    return "".join(letters).replace("$", r"\$")


def class_order(name: str) -> tuple[int, str]:
    """A sort key that puts 9 before 10."""
    return len(name) if name.isdigit() else 0, name


def _colour_wheel() -> Floats:
    paired = np.delete(colormaps["tab20"](np.arange(20)), [14, 15], axis=0)  # Without its greys.
    further = colormaps["tab20b"](np.arange(20)), colormaps["Set1"](np.arange(8))
    return np.concatenate([paired[::2], paired[1::2], *further])


class Palette:
    """One colour per class, or a scale for numbers.

    Gaps are grey, as is a class too rare to show in a sample of a huge column.
    """

    def __init__(self, columns: Sequence[pd.Series]) -> None:
        known = [column.dropna() for column in columns]
        values = pd.concat([own.iloc[some_rows(len(own), MAX_SURVEYED)] for own in known])
        self.scale: ScalarMappable | None = None
        self.colours: dict[str, Colour] = {}  # The commonest class first.
        if values.dtype.kind == "f" and len(values):
            self.scale = ScalarMappable(Normalize(*values.quantile([0.02, 0.98])), "viridis")
        else:
            counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            self.colours = dict(zip(counts.index, cycle(map(tuple, _colour_wheel()))))

    def __call__(self, values: pd.Series) -> Floats:
        grey = to_rgba(GREY)
        if self.scale is None:
            return np.array([self.colours.get(value, grey) for value in values]).reshape(-1, 4)
        is_gap = values.isna().to_numpy()
        return np.where(is_gap[:, None], grey, self.scale.to_rgba(values.to_numpy()))

    @cached_property
    def numbers(self) -> dict[str, int]:
        """For a class whose name a picture cannot show."""
        return {name: place for place, name in enumerate(sorted(self.colours, key=class_order), 1)}

    def label(self, name: str, limit: int = 24) -> str:
        return label(name or "(none)", limit, number=self.numbers.get(name))

    def numbers_in_words(self) -> str:
        """A sentence, with a space before it, for beside a picture that had to use numbers."""
        shown = [name for name in self.largest(_MAX_EXPLAINED) if not is_drawable(name)]
        meanings = [f"#{self.numbers[name]} is {shortened(name, 40)}" for name in shown]
        return f" In the picture, {', '.join(meanings)}." if meanings else ""

    def largest(self, count: int) -> list[str]:
        return sorted(list(self.colours)[:count], key=class_order)

    def add_key(self, canvas: Figure) -> None:
        if self.scale is not None:
            canvas.colorbar(self.scale, ax=canvas.axes, shrink=0.7)
        elif self.colours:
            shown = self.largest(MAX_LEGEND)
            marks = [Line2D([], [], marker="o", linestyle="", color=self.colours[n]) for n in shown]
            is_cut = len(self.colours) > MAX_LEGEND
            canvas.legend(
                marks,
                [" " + self.label(name) for name in shown],
                loc="outside right center",
                frameon=False,
                fontsize=9,
                title=f"largest {MAX_LEGEND} of {len(self.colours)}" if is_cut else None,
                title_fontsize=9,
                handletextpad=0,
            )


class Colouring(NamedTuple):
    meaning: str
    values: pd.Series  # One for each of the first nodes or graphs.
    palette: Palette
