"""The files that ``predict`` and ``explain`` write. None replaces another unasked, or an input."""

import itertools
import os
from functools import partial
from pathlib import Path
from urllib.parse import quote

from pyg_gcn.config.load import Overrides
from pyg_gcn.data.tables.write import FORMATS, write_table
from pyg_gcn.errors import InputError
from pyg_gcn.files import check_output, replacing
from pyg_gcn.run.explain.explanation import Explanation
from pyg_gcn.run.graph_files import WRITERS, write_graph
from pyg_gcn.run.run import Run


def write_predictions(
    run: Run,
    path: Path,
    overrides: Overrides,
    pairs: Path | None,
    top: int | None,
    *,
    force: bool,
    allow_drift: bool,
) -> str:
    """Returns what was written, in words."""
    if path.suffix.lower() not in (*FORMATS, *WRITERS):
        raise InputError(
            f"Cannot write {path}: end its name in one of {', '.join([*FORMATS, *WRITERS])}"
        )
    inputs = [*run.input_paths(overrides), *filter(None, [pairs])]
    check_output(path, inputs, force=force)
    if path.suffix.lower() in WRITERS:
        graph = run.to_networkx(overrides=overrides, pairs=pairs, top=top, allow_drift=allow_drift)
        write, size = (
            partial(write_graph, graph),
            f"{len(graph):,} nodes and {graph.size():,} edges",
        )
    else:
        table = run.predict(overrides=overrides, pairs=pairs, top=top, allow_drift=allow_drift)
        write, size = partial(write_table, table), f"{len(table):,} rows"
    with replacing(path) as temporary:
        write(temporary)
        check_output(path, inputs, force=force)  # One may have appeared meanwhile.
    return size


def write_explanation(
    run: Run, node: str, path: Path | None, overrides: Overrides, *, force: bool, allow_drift: bool
) -> tuple[Explanation, Path]:
    """Without a ``path``, the picture gets a free name in the run folder."""
    from pyg_gcn.report import style  # matplotlib takes a while to load.

    path = path or _free_path(run.path, f"explain-{quote(node, safe='')[:100]}", force=force)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot draw {path}: end its name in .png, .svg or .pdf")
    check_output(path, run.input_paths(overrides), force=force)
    found = run.explain(node, overrides=overrides, allow_drift=allow_drift)
    with replacing(path) as temporary:
        style.save(found.draw(), temporary)
    return found, path


def _free_path(folder: Path, stem: str, *, force: bool) -> Path:
    names = itertools.chain([stem], (f"{stem} ({number})" for number in itertools.count(2)))
    paths = (folder / f"{name}.png" for name in names)
    return next(path for path in paths if force or not os.path.lexists(path))
