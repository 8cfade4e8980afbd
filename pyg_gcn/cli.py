"""The command line: parses, calls the library, prints. Torch loads only once a config is valid."""

import gc
import io
import json
import logging
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import pyg_gcn
from pyg_gcn.errors import InputError, printable

app = typer.Typer(
    help="Train a graph convolutional network on your graph, and predict with it.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
log = logging.getLogger("pyg_gcn")

Job = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[CONFIG] [KEY=VALUE]...",
        help="A YAML file, then overrides such as data.source=edges.csv.",
    ),
]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that train wrote.")]
Changes = Annotated[
    list[str] | None,
    typer.Argument(metavar="[data.KEY=VALUE]...", help="Another graph. By default, the run's own."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace a finished run in `out`.")]
ForceOutput = Annotated[bool, typer.Option("--force", help="Replace the file at --output.")]
AllowDrift = Annotated[
    bool, typer.Option("--allow-drift", help="Go on although a column has changed its meaning.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")]


def _checked(arguments: list[str] | None) -> tuple[str | None, list[str]]:
    """The config file, if any, and the overrides."""
    from pyg_gcn.config.load import load_config

    path, overrides = None, arguments or []
    if overrides and ("=" not in overrides[0] or Path(overrides[0]).is_file()):
        path, *overrides = overrides
    if not load_config(path, overrides).data.has_source:
        raise InputError("data.source is not set. Name a config, or try data.source=karate")
    return path, overrides


def _load_torch() -> None:
    """Imports make a million objects that live to the end. Sweeping them takes a second."""
    gc.disable()
    # PyG calls it as it is imported. No command does.
    warnings.filterwarnings("ignore", "`torch.jit.script`", FutureWarning)
    import pyg_gcn.pipeline  # noqa: F401

    gc.freeze()
    gc.enable()


def _say_where(run: pyg_gcn.Run) -> None:
    log.info("saved in %s", run.path)
    if run.report is not None:
        log.info("the report: %s", run.report)


@app.command()
def train(arguments: Job = None, force: Force = False, resume: Resume = False) -> None:
    """Fit and evaluate a model, and write its run folder."""
    config, overrides = _checked(arguments)
    _load_torch()
    _say_where(pyg_gcn.train(config, overrides, force=force, resume=resume))


@app.command()
def inspect(arguments: Job = None) -> None:
    """Show what was read and guessed, without training."""
    config, overrides = _checked(arguments)
    _load_torch()
    log.info(pyg_gcn.inspect(config, overrides))


@app.command()
def tune(
    arguments: Job = None,
    trials: Annotated[int, typer.Option(min=1, help="Trials for each split.")] = 30,
    seconds: Annotated[float | None, typer.Option(help="Start no trial after this long.")] = None,
    force: Force = False,
    resume: Resume = False,
) -> None:
    """Search the unset keys on validation scores, then train the winner."""
    config, overrides = _checked(arguments)
    _load_torch()
    run = pyg_gcn.tune(
        config, overrides, trials=trials, seconds=seconds, force=force, resume=resume
    )
    _say_where(run)


@app.command()
def evaluate(
    run: RunPath,
    changes: Changes = None,
    all_rows: Annotated[
        bool, typer.Option("--all", help="Also score the rows that the model learned from.")
    ] = False,
    allow_drift: AllowDrift = False,
) -> None:
    """Score a saved model on its own data or on other data, and print JSON."""
    _load_torch()
    for handler in log.handlers:  # Only JSON goes to standard output.
        if isinstance(handler, logging.StreamHandler):
            handler.setStream(sys.stderr)
    scores = pyg_gcn.load(run).evaluate(
        overrides=changes or [], all_rows=all_rows, allow_drift=allow_drift
    )
    print(json.dumps(scores, indent=1))


@app.command()
def predict(
    run: RunPath,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="A .csv, .tsv or .parquet table, or for Gephi a .gexf or .graphml file.",
        ),
    ],
    changes: Changes = None,
    pairs: Annotated[
        Path | None, typer.Option(help="Link models: a table of pairs to score.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, help="Link models: missing links per node.")
    ] = None,
    force: ForceOutput = False,
    allow_drift: AllowDrift = False,
) -> None:
    """Predict for a new or grown graph. Needs no labels."""
    _load_torch()
    from pyg_gcn.run.output import write_predictions

    size = write_predictions(
        pyg_gcn.load(run), output, changes or [], pairs, top, force=force, allow_drift=allow_drift
    )
    log.info("wrote %s to %s", size, output)


@app.command()
def explain(
    run: RunPath,
    node: Annotated[
        str, typer.Option("--node", "--graph", help="The id of the node, or of the whole graph.")
    ],
    changes: Changes = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The picture. By default, in the run folder."),
    ] = None,
    force: ForceOutput = False,
    allow_drift: AllowDrift = False,
) -> None:
    """Show the neighbours, atoms and features behind one prediction."""
    _load_torch()
    from pyg_gcn.run.output import write_explanation

    found, path = write_explanation(
        pyg_gcn.load(run), node, output, changes or [], force=force, allow_drift=allow_drift
    )
    log.info("%s\n\ndrawn in %s", found, path)


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Its encoding may lack some of a user's letters.
            stream.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_Printable())
    log.addHandler(handler)
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        app(arguments, prog_name="pyg-gcn")
    except InputError as error:
        print(f"Error: {printable(error)}", file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
        gc.unfreeze()  # Or Triton, where installed, reports its objects as leaked.
