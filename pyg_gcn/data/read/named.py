"""Sets that have a name: karate, planetoid/NAME and tu/NAME."""

import pickle
import warnings
from pathlib import Path
from typing import Any

import networkx as nx

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Graph
from pyg_gcn.data.read.pyg_data import from_data, from_networkx_graph
from pyg_gcn.errors import InputError, reading, suggestion

_PLANETOID = {name.lower(): name for name in ("Cora", "CiteSeer", "PubMed")}
_PLANETOID_TYPES = {
    ("scipy.sparse.csr", "csr_matrix"),
    ("numpy.core.multiarray", "_reconstruct"),
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("collections", "defaultdict"),
    ("__builtin__", "list"),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _PLANETOID_TYPES:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, unlike the published file")
        return super().find_class(module, name)


def raw_folder(source: str, root: str) -> Path:
    """``<root>/<family>/<name>/raw``, which PyG downloads if it is missing."""
    family, name = source.split("/")
    family = family.lower()
    if family == "planetoid":
        if name.lower() not in _PLANETOID:
            raise InputError(
                f"data.source: there is no set {source!r}. {suggestion(name, _PLANETOID.values())}"
            )
        name = _PLANETOID[name.lower()]
    folder = Path(root, family, name, "raw")
    if not any(folder.glob("*")):
        from torch_geometric.datasets import Planetoid, TUDataset

        kind = Planetoid if family == "planetoid" else TUDataset
        # Stopping before `process` keeps PyG from writing, and later loading, a pickle.
        downloader = type(kind.__name__, (kind,), {"_process": _stop})
        try:
            downloader(str(folder.parents[1]), name)
        except _Downloaded:
            pass
        except Exception as error:
            raise InputError(
                f"{folder} is missing and could not be downloaded ({error}). Put the set's files "
                "there, or set data.root"
            ) from error
    return folder


class _Downloaded(Exception):
    pass


def _stop(_: object) -> None:
    raise _Downloaded


def read_named_graph(source: str, options: DataConfig) -> Graph:
    if source.lower() == "karate":
        graph = from_networkx_graph(nx.karate_club_graph(), options, source)
        graph.target = ["club"]
        return graph
    from torch_geometric.io import read_planetoid_data

    folder = raw_folder(source, options.root)
    with reading(folder, "a Planetoid set"), warnings.catch_warnings(action="ignore"):
        # The set is published as pickles. PyG gets them only once they have proved to be arrays.
        for path in folder.glob("ind.*"):
            if path.suffix != ".index":
                with path.open("rb") as file:
                    _ArraysOnly(file, encoding="latin1").load()
        return from_data(read_planetoid_data(str(folder), folder.parent.name), options, source)
