"""Single graphs that have a name: karate and planetoid/NAME."""

import pickle
import warnings
from pathlib import Path

import networkx as nx

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset, LabelColumns
from pyg_gcn.data.read.download import download
from pyg_gcn.data.read.networkx_graph import from_graph
from pyg_gcn.data.read.pyg_data import from_data
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.errors import InputError, reading, suggestion

_PLANETOID = {name.lower(): name for name in ("Cora", "CiteSeer", "PubMed")}
_PICKLED_FIELDS = ("x", "tx", "allx", "y", "ty", "ally", "graph")
_PICKLED_TYPES = {
    ("scipy.sparse.csr", "csr_matrix"),
    ("numpy.core.multiarray", "_reconstruct"),
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("collections", "defaultdict"),
    ("__builtin__", "list"),
}


class KarateReader(Reader):
    def matches(self, source: Source) -> bool:
        return str(source.set_name).lower() == "karate"

    def read(self, source: Source, options: DataConfig) -> Dataset:
        dataset = from_graph(nx.karate_club_graph(), source, source.value)
        return dataset.with_labels(LabelColumns(("club",)))


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if (module, name) not in _PICKLED_TYPES:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, unlike the published file")
        return super().find_class(module, name)


class PlanetoidReader(Reader):
    def matches(self, source: Source) -> bool:
        return str(source.set_name).lower().startswith("planetoid/")

    def read(self, source: Source, options: DataConfig) -> Dataset:
        from torch_geometric.io import read_planetoid_data

        given = source.value.split("/")[1]
        name = _PLANETOID.get(given.lower())
        if name is None:
            hint = suggestion(given, _PLANETOID.values())
            raise InputError(f"data.source: there is no set {source.value!r}. {hint}")
        folder = Path(options.root, "planetoid", name, "raw")
        pickles = [folder / f"ind.{name.lower()}.{field}" for field in _PICKLED_FIELDS]
        index = folder / f"ind.{name.lower()}.test.index"
        if not all(path.exists() for path in (*pickles, index)):
            download("Planetoid", name, folder, last_file=index.name)
        with reading(folder, "a Planetoid set"), warnings.catch_warnings(action="ignore"):
            # The set is published as pickles. PyG gets them once they have proved to be arrays.
            for path in pickles:
                with path.open("rb") as file:
                    _ArraysOnly(file, encoding="latin1").load()
            return from_data(read_planetoid_data(str(folder), name), source, source.value)
