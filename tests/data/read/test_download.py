"""Named sets, fetched from a folder that stands in for their site."""

import zipfile

import pytest
from torch_geometric.datasets import Planetoid, TUDataset

from pyg_gcn import InputError, inspect

TU_FILES = {
    "A": "1,2\n3,4\n5,6\n",
    "graph_indicator": "1\n1\n2\n2\n3\n3\n",
    "graph_labels": "0\n1\n0\n",
}


def test_an_interrupted_download_is_retried(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "TOY.zip", "w") as archive:
        for field, text in TU_FILES.items():
            archive.writestr(f"TOY/TOY_{field}.txt", text)
    monkeypatch.setattr(TUDataset, "url", str(tmp_path))
    raw = tmp_path / "data/tu/TOY/raw"
    raw.mkdir(parents=True)
    (raw / "TOY.zip").write_bytes(b"PK, and no more")
    config = {"task": "graph", "data": {"source": "tu/TOY", "root": str(tmp_path / "data")}}
    assert "3 graphs, 6 nodes, 3 edges" in inspect(config)
    assert [path.name for path in raw.parent.iterdir()] == ["raw"]


def test_a_failed_download_leaves_no_part_behind(tmp_path, monkeypatch):
    (tmp_path / "ind.cora.x").write_text("the first of eight files")
    monkeypatch.setattr(Planetoid, "url", str(tmp_path))
    with pytest.raises(InputError, match="could not be downloaded"):
        inspect({"data": {"source": "planetoid/Cora", "root": str(tmp_path / "data")}})
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
