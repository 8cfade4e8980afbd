"""Fetches a published set's files, which appear in their folder only once they are whole."""

import tempfile
from pathlib import Path
from typing import NoReturn

from pyg_gcn.errors import InputError


class _Downloaded(Exception):
    pass


def _stop(_: object) -> NoReturn:
    raise _Downloaded


def download(pyg_class: str, name: str, folder: Path, last_file: str) -> None:
    """Fills ``folder`` as PyG's dataset class would. ``last_file`` is moved in after the others."""
    import torch_geometric.datasets

    # Stopping before `process` keeps PyG from writing, and later loading, a pickle.
    base = getattr(torch_geometric.datasets, pyg_class)
    downloader = type(pyg_class, (base,), {"_process": _stop})
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".download-") as root:
            try:
                downloader(root, name)
            except _Downloaded:
                fetched = Path(root, name, "raw").iterdir()
                for path in sorted(fetched, key=lambda path: path.name == last_file):
                    path.replace(folder / path.name)
    except Exception as error:
        raise InputError(
            f"{folder} lacks files that could not be downloaded ({error}). Try again, put the "
            "set's files there, or set data.root"
        ) from error
