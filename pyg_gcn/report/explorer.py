"""The graph in the page, which can be zoomed and searched. Bokeh draws it."""

from importlib.resources import files
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from bokeh.core.properties import value
from bokeh.embed import json_item
from bokeh.models import ColumnDataSource, HoverTool, Range1d, WheelZoomTool
from bokeh.plotting import figure
from bokeh.resources import Resources
from matplotlib.colors import to_hex

from pyg_gcn.data.arrays import has_fractions
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.report.sketch import SHAPES, Sketch
from pyg_gcn.report.stories.story import Network, written
from pyg_gcn.report.style import EDGE_GREY, GREY, Colouring, is_drawable, shortened

_WIDTH, _HEIGHT = 960, 640
_MAX_KEY = 50
_MAX_TEXT = 120


class Key(NamedTuple):
    meaning: str
    entries: list[tuple[str, str]]  # A colour, and what it stands for.
    num_left_out: int


class Explorer(NamedTuple):
    scripts: list[str]
    data: dict[str, Any]  # For explorer.js.
    keys: list[Key]
    shapes: list[tuple[str, str]]
    note: str


def _key(colouring: Colouring) -> Key:
    meaning, values, palette = colouring
    gaps = [(GREY, "none")] if values.isna().any() else []
    if (scale := palette.scale) is not None:
        steps = np.linspace(*scale.get_clim(), 5)
        if not has_fractions(values.dropna().to_numpy()):
            steps = np.unique(steps.round().astype(int))
        colours = map(to_hex, scale.to_rgba(steps))
        return Key(meaning, [*zip(colours, map(written, steps.tolist()), strict=True), *gaps], 0)
    entries = []
    for name in palette.largest(_MAX_KEY):
        number = "" if is_drawable(name) else f" (#{palette.numbers[name]})"
        entries.append((to_hex(palette.colours[name]), shortened(name or "(none)", 60) + number))
    return Key(meaning, entries + gaps, len(palette.colours) - len(entries))


def _renumber(item: object, ids: dict[str, str]) -> None:
    """Bokeh counts its objects through the whole process, and a run must repeat byte for byte."""
    if isinstance(item, dict):
        for key in item.keys() & {"id", "root_id"}:
            item[key] = ids.setdefault(item[key], f"p{len(ids)}")
        item = list(item.values())
    if isinstance(item, list):
        for part in item:
            _renumber(part, ids)


def _draw_edges(plot: figure, sketch: Sketch) -> None:
    positions, opacity = sketch.positions.astype(np.float32), sketch.edge_opacity
    start, end = positions[sketch.pairs.T]
    plot.segment(*start.T, *end.T, color=EDGE_GREY, alpha=opacity)
    if sketch.has_arrows:
        places, angles = (values.astype(np.float32) for values in sketch.arrows())
        style = {"marker": "triangle", "size": 6, "fill_color": EDGE_GREY, "line_color": None}
        plot.scatter(*places.T, angle=angles - np.pi / 2, alpha=1.5 * opacity, **style)
    lit = ColumnDataSource({key: [] for key in ("x0", "y0", "x1", "y1")}, name="lit")
    plot.segment("x0", "y0", "x1", "y1", source=lit, color="black", alpha=0.6)


def _plot(
    sketch: Sketch, colours: list[str], names: list[str], facts: dict[str, list[str]]
) -> figure:
    low, high = sketch.positions.min(axis=0), sketch.positions.max(axis=0)
    shape = np.array([_WIDTH, _HEIGHT])
    half = shape * max(0.56 * ((high - low) / shape).max(), 1e-3)
    x_range, y_range = map(Range1d, (low + high) / 2 - half, (low + high) / 2 + half, strict=True)
    plot = figure(
        name="plot",
        width=_WIDTH,
        height=_HEIGHT,
        sizing_mode="scale_width",
        x_range=x_range,
        y_range=y_range,
        tools="pan,zoom_in,zoom_out,reset",
        toolbar_location="right",
    )
    plot.axis.visible = plot.grid.visible = False
    plot.toolbar.logo = None
    _draw_edges(plot, sketch)
    x, y = sketch.positions.T
    columns = {"x": x, "y": y, "size": sketch.diameters, "colour": colours, "name": names}
    columns["shape"] = [SHAPES[shape].in_bokeh for shape in sketch.shapes]
    columns |= {f"fact{place}": values for place, values in enumerate(facts.values())}
    source = ColumnDataSource(columns, name="nodes")
    nodes = plot.scatter(
        "x", "y", size="size", marker="shape", fill_color="colour", source=source,
        line_color="white", line_width=0.5, nonselection_alpha=0.25,
    )  # fmt: skip
    texts = ColumnDataSource({"x": [], "y": [], "text": [], "lift": []}, name="texts")
    plot.text(
        "x", "y", "text", y_offset="lift", source=texts, anchor="bottom_center",
        text_font=value("system-ui, sans-serif"), text_font_size="12px", text_color="#111827",
        background_fill_color="white", background_fill_alpha=0.65,
    )  # fmt: skip
    # Bokeh puts a field's value into a tooltip as text.
    lines = [("name", "@name"), *((title, f"@fact{place}") for place, title in enumerate(facts))]
    zoom = WheelZoomTool(modifiers={"ctrl": True}, zoom_on_axis=False)
    plot.add_tools(HoverTool(renderers=[nodes], tooltips=lines, limit=3), zoom)
    plot.toolbar.active_scroll = zoom
    return plot


def explorer(network: Network, dataset: Dataset) -> Explorer:
    sketch = network.sketch
    ids, facts = dataset.nodes.ids[sketch.nodes].tolist(), dict(network.facts)
    if sketch.kinds is not None:
        facts = {"type": list(sketch.kinds)} | facts
    if not all(map(str.endswith, sketch.names, ids, strict=True)):
        facts = {"id": ids} | facts
    links = "links, estimated" if sketch.is_degree_estimated else "links"
    facts[links] = list(map(written, sketch.degree.tolist()))
    texts = {title: [shortened(v, _MAX_TEXT) for v in values] for title, values in facts.items()}
    names = [shortened(name, _MAX_TEXT) for name in sketch.names]
    colours = [list(map(to_hex, own.palette(own.values))) for own in network.colourings]
    item = json_item(_plot(sketch, colours[0], names, texts), "graph")
    _renumber(item, {})
    data = {
        "item": item,
        "pairs": sketch.pairs.tolist(),
        "colours": colours,
        "titles": list(texts),
        "by_degree": np.argsort(-sketch.degree, kind="stable").tolist(),
        "is_sample": len(sketch.nodes) < dataset.num_nodes,
    }
    library = Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw
    own = files("pyg_gcn.report").joinpath("explorer.js").read_text("utf-8")
    kinds = [] if sketch.kinds is None else sketch.kinds.categories
    shapes = [(shape.sign, kind) for shape, kind in zip(cycle(SHAPES), kinds)]
    return Explorer([*library, own], data, list(map(_key, network.colourings)), shapes, sketch.note)
