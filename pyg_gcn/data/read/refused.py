"""Files and folders that we recognise, and will not read."""

from pathlib import Path

from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.read.source import Reader, Source
from pyg_gcn.errors import FORMATS, InputError

_PICKLE = (
    "a pickle, which can run code when it is opened. Pass the object in Python: "
    "train(config, data=graph)"
)
_OTHERS = {
    "RDF": ".rdf .ttl .nt .nq .n3 .owl .trig .jsonld",
    "an archive": ".zip .tar .tgz .7z .rar .bz2 .xz .zst",
    "a picture or a document": ".png .jpg .jpeg .svg .pdf .docx .html",
    "in another format": (
        ".xml .xgmml .dot .gv .gdf .dl .vna .tlp .gephi .cys .cx .g6 .s6 .jsonl .ndjson .yaml .yml "
        ".npy .h5 .hdf5 .h5ad .rds .rdata .db .sqlite .feather .arrow .bin .ods .mol2 .pdb"
    ),
}
_REASONS: dict[str | None, str] = {
    ".net": "a Pajek file, which is too often misread. Export it as GraphML or an edge list",
    ".xls": "an old Excel file. Save it as xlsx or CSV",
    **dict.fromkeys([".pkl", ".pickle", ".gpickle", ".pt", ".pth"], _PICKLE),
    **{suffix: kind for kind, suffixes in _OTHERS.items() for suffix in suffixes.split()},
}


def _is_ogb(folder: Path) -> bool:
    return any(folder.glob("num-node-list.csv*")) or any(folder.glob("raw/num-*.csv*"))


class RefusingReader(Reader):
    def matches(self, source: Source) -> bool:
        return source.suffix in _REASONS or (source.path is not None and _is_ogb(source.path))

    def read(self, source: Source, options: DataConfig) -> Dataset:
        reason = _REASONS.get(source.suffix, "an OGB folder. Load it with ogb, and pass its Data")
        raise InputError(f"{source.path} is {reason}. {FORMATS}")
