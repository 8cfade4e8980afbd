import importlib
import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from pyg_gcn.cli import main

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return torch.device(request.param)


@pytest.fixture
def compiled_kernels(monkeypatch):
    """Sends even tiny inputs through the numba kernels."""
    limits = {
        "sparse": ["_MIN_COMPILED_ENTRIES", "_MIN_COMPILED_WORK"],
        "dense": ["_MIN_ROWS", "_MIN_WORK", "_ROWS_PER_SUM"],
        "digest": ["_MIN_COMPILED_BYTES", "_MIN_MIRRORED_ENTRIES"],
        "fused": ["_MIN_SLICE_ROWS"],
        "dropout": ["_MIN_COMPILED_ELEMENTS"],
        "kernels.launch": ["_MIN_PART_ROWS"],
    }
    for module, names in limits.items():
        for name in names:
            monkeypatch.setattr(importlib.import_module(f"pyg_gcn.ops.{module}"), name, 1)


@pytest.fixture(params=["torch", "numba"])
def each_kernel(request):
    if request.param == "numba":
        request.getfixturevalue("compiled_kernels")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("PYG_GCN_DATA")
    if not folder:
        pytest.skip("PYG_GCN_DATA is not set")
    return Path(folder)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command line in `tmp_path`, checks its exit code, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed.out + printed.err

    return command


@pytest.fixture
def sparse_features(monkeypatch):
    """Keeps any features sparse."""
    monkeypatch.setattr("pyg_gcn.data.encode.features._MIN_SPARSE_WIDTH", 0)
    monkeypatch.setattr("pyg_gcn.data.encode.features._MAX_SPARSE_DENSITY", 2)
