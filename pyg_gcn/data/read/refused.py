"""Files that we recognise, and will not read."""

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.errors import InputError

_PICKLE = (
    "a pickle, which can run code when it is opened. Pass the object in Python: "
    "train(config, data=graph)"
)
_REASONS: dict[str | None, str] = {
    ".net": "a Pajek file, which is too often misread. Export it as GraphML or an edge list",
    ".xls": "an old Excel file. Save it as xlsx or CSV",
    **dict.fromkeys([".pkl", ".pickle", ".gpickle", ".pt", ".pth"], _PICKLE),
}


class RefusingReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.suffix in _REASONS

    def read(self, source: Source, options: DataConfig) -> Dataset:
        raise InputError(f"{source.path} is {_REASONS[source.suffix]}")
