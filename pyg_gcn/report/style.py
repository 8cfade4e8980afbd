"""Figures, colours and text that all pictures share. Nothing here touches pyplot's global state."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

GREY, BLUE, ORANGE = "#c8c8c8", "#1f77b4", "#e6770f"
_MAX_LEGEND = 20


def figure(width: float, height: float, columns: int = 1) -> tuple[Figure, Any]:
    canvas = Figure((width, height), dpi=110, layout="constrained")
    return canvas, canvas.subplots(1, columns)


def save(canvas: Figure, target: Path | IO[bytes]) -> None:
    with warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes, which says as much.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        canvas.savefig(target, format=target.suffix[1:] if isinstance(target, Path) else "png")


def label(text: object, limit: int = 24) -> str:
    """A user's text, shortened, and safe from being read as mathematics."""
    text = " ".join(str(text).split())
    return (text if len(text) <= limit else text[: limit - 1] + "…").replace("$", r"\$")


def class_order(name: str) -> tuple[int, str]:
    """A sort key that puts 9 before 10."""
    return len(name) if name.isdigit() else 0, name


class Palette:
    """One colour per class, or a scale for numbers. Gaps are grey."""

    def __init__(self, columns: Sequence[pd.Series]) -> None:
        values = pd.concat(columns).dropna()
        self.scale = None
        if values.dtype.kind == "f" and len(values):
            self.scale = ScalarMappable(Normalize(*values.quantile([0.02, 0.98])), "viridis")
        names = (
            []
            if self.scale
            else list(
                values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
            )
        )
        paired = colormaps["tab20"](np.arange(20))
        wheel = [
            *paired[:14:2],
            *paired[16::2],
            *paired[1:14:2],
            *paired[17::2],
        ]  # Without its greys.
        wheel += [*colormaps["tab20b"](np.arange(20)), *colormaps["Set1"](np.arange(8))]
        self.colours = {name: tuple(wheel[i % len(wheel)]) for i, name in enumerate(names)}

    def __call__(self, values: pd.Series) -> np.ndarray:
        if self.scale is None:
            return np.array([self.colours.get(value, to_rgba(GREY)) for value in values]).reshape(
                -1, 4
            )
        return np.where(
            values.isna().to_numpy()[:, None], to_rgba(GREY), self.scale.to_rgba(values.to_numpy())
        )

    def add_key(self, canvas: Figure) -> None:
        if self.scale is not None:
            canvas.colorbar(self.scale, ax=canvas.axes, shrink=0.7)
        elif self.colours:
            shown = sorted(list(self.colours)[:_MAX_LEGEND], key=class_order)
            marks = [
                Line2D([], [], marker="o", linestyle="", color=self.colours[name]) for name in shown
            ]
            title = (
                f"largest {_MAX_LEGEND} of {len(self.colours)}"
                if len(self.colours) > _MAX_LEGEND
                else None
            )
            canvas.legend(
                marks,
                [" " + label(name or "(none)") for name in shown],
                loc="outside right center",
                frameon=False,
                fontsize=9,
                title=title,
                title_fontsize=9,
                handletextpad=0,
            )
