"""The error for a user's mistake."""

import contextlib
import difflib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

FORMATS = (
    "We read edge tables and adjacency matrices (CSV, TSV, text, Parquet, xlsx), adjacency lists, "
    "SIF, GML, GraphML, GEXF, node-link and Cytoscape JSON, mtx, npz, mat, SMILES tables, SDF, and "
    "folders of graph files or in the TU format"
)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class InputError(ValueError):
    """A mistake in a file, a config or a command. The message names it, and the fix."""


def printable(text: object) -> str:
    """With control characters spelled out, so that a user's text cannot drive a terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def listing(names: Iterable[object], limit: int = 8) -> str:
    quoted = [repr(str(name)[:60]) for name in names]
    shown = ", ".join(quoted[:limit])
    if len(quoted) > limit:
        return f"{shown} and {len(quoted) - limit} more"
    return shown


def suggestion(name: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = difflib.get_close_matches(name, choices, 1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {listing(choices, 24)}"


@contextlib.contextmanager
def reading(path: Path | str, kind: str) -> Iterator[None]:
    """Turns whatever a library raises on a bad file into an :class:`InputError`."""
    if not Path(path).exists():
        raise InputError(f"{path}: no such file. Check the path")
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not {error.encoding.upper()} text. Name its encoding, as in "
            "data.encoding=cp1252, latin-1 or utf-16"
        ) from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply for {kind}") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(
            f"{path} cannot be read as {kind}: {cause}. Check that it is whole, or export it again"
        ) from error
