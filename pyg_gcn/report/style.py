"""Figures, colours and text that all pictures share. Nothing here touches pyplot's global state."""

import warnings
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pyg_gcn.data.arrays import Floats
from pyg_gcn.errors import printable

GREY, BLUE, ORANGE = "#c8c8c8", "#1f77b4", "#e6770f"
_MAX_LEGEND = 20


def figure(width: float, height: float, columns: int = 1) -> tuple[Figure, list[Axes]]:
    canvas = Figure((width, height), dpi=110, layout="constrained")
    return canvas, list(canvas.subplots(1, columns, squeeze=False)[0])


def save(canvas: Figure, target: Path | IO[bytes]) -> None:
    with warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes, which says as much.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        canvas.savefig(target, format=target.suffix[1:] if isinstance(target, Path) else "png")


def label(text: object, limit: int = 24) -> str:
    """A user's text, shortened, and safe from being read as mathematics."""
    text = printable(" ".join(str(text).split()))
    return (text if len(text) <= limit else text[: limit - 1] + "…").replace("$", r"\$")


def class_order(name: str) -> tuple[int, str]:
    """A sort key that puts 9 before 10."""
    return len(name) if name.isdigit() else 0, name


def _colour_wheel() -> Floats:
    paired = np.delete(colormaps["tab20"](np.arange(20)), [14, 15], axis=0)  # Without its greys.
    further = colormaps["tab20b"](np.arange(20)), colormaps["Set1"](np.arange(8))
    return np.concatenate([paired[::2], paired[1::2], *further])


class Palette:
    """One colour per class, or a scale for numbers. Gaps are grey."""

    def __init__(self, columns: Sequence[pd.Series]) -> None:
        values = pd.concat([column.dropna() for column in columns])
        self.scale: ScalarMappable | None = None
        self.colours: dict[
            str, tuple[float, float, float, float]
        ] = {}  # The commonest class first.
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

    def add_key(self, canvas: Figure) -> None:
        if self.scale is not None:
            canvas.colorbar(self.scale, ax=canvas.axes, shrink=0.7)
        elif self.colours:
            shown = sorted(list(self.colours)[:_MAX_LEGEND], key=class_order)
            marks = [Line2D([], [], marker="o", linestyle="", color=self.colours[n]) for n in shown]
            is_cut = len(self.colours) > _MAX_LEGEND
            canvas.legend(
                marks,
                [" " + label(name or "(none)") for name in shown],
                loc="outside right center",
                frameon=False,
                fontsize=9,
                title=f"largest {_MAX_LEGEND} of {len(self.colours)}" if is_cut else None,
                title_fontsize=9,
                handletextpad=0,
            )
