"""A stale, damaged or full cache, and a numba that does not work."""

import errno
import importlib
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numba
import pytest
import torch

import pyg_gcn
from pyg_gcn.ops import backend

PROBE = """
from pyg_gcn.ops.kernels.launch import threaded
from pyg_gcn.ops.kernels.random import mix64

@threaded
def draw(part, parts, out):
    if part == 0:
        out[0] = mix64(1, 1) % 1000
"""


def is_kernel_module(name):
    return name.startswith("pyg_gcn.ops.kernels.")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A copy of the kernels with one more, which compiles quickly, and an empty cache."""
    package = importlib.import_module("pyg_gcn.ops.kernels")
    for source in Path(pyg_gcn.__file__).parent.glob("ops/kernels/*.py"):
        shutil.copy(source, tmp_path)
    (tmp_path / "probe.py").write_text(PROBE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(backend, "_warned_topics", set(), raising=False)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    spec = importlib.util.spec_from_file_location(package.__name__, tmp_path / "__init__.py")
    monkeypatch.setitem(sys.modules, package.__name__, importlib.util.module_from_spec(spec))
    loaded = {name: sys.modules[name] for name in filter(is_kernel_module, sys.modules)}
    yield tmp_path
    forget_kernels()
    sys.modules.update(loaded)


def forget_kernels():
    for name in list(filter(is_kernel_module, sys.modules)):
        del sys.modules[name]


def draw_as_a_new_process():
    """The probe's result, and the warnings on the way."""
    forget_kernels()
    out = torch.zeros(1, dtype=torch.int64)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        importlib.import_module("pyg_gcn.ops.kernels.probe").draw(out)
    return out.item(), [str(warning.message) for warning in caught]


def test_an_edit_of_a_helper_recompiles_the_kernels_that_call_it(folder):
    draw_as_a_new_process()
    helper = folder / "random.py"
    helper.write_text(helper.read_text().replace("return bits ^", "return np.uint64(7)  #"))
    assert draw_as_a_new_process() == (7, [])


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_reported_and_replaced(folder, files):
    expected, _ = draw_as_a_new_process()
    (file,) = folder.rglob(files)
    content = file.read_bytes()
    if files == "*.nbi":
        file.write_bytes(content[: len(content) // 2])
    else:
        file.write_bytes(content.replace(b"LLVM", b"llvm").replace(b"probe", b"globe"))
    found, (warning,) = draw_as_a_new_process()
    assert found == expected
    assert "cache cannot be read" in warning

    repaired = file.stat().st_mtime_ns
    backend._warned_topics.clear()
    assert draw_as_a_new_process() == (expected, [])
    assert file.stat().st_mtime_ns == repaired


def test_a_full_disk_is_reported(folder, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", no_space)
    found, (warning,) = draw_as_a_new_process()
    assert found > 0
    assert "No space left" in warning


@pytest.mark.parametrize("trouble", ["NUMBA_DISABLE_JIT", "libllvmlite"])
def test_without_a_working_numba_it_runs_and_says_so_once(tmp_path, trouble):
    program = """
import torch
from pyg_gcn import ops
x, loops = torch.ones(10_000, 64), torch.arange(10_000).repeat(2, 8)
mean = ops.Adjacency.from_edge_index(loops, None, 10_000, ops.Normalization("row", "none"))
print(ops.relu_dropout_(ops.linear(ops.spmm(mean, x), torch.eye(64)), 0.0).equal(x))
"""
    environment = os.environ | {"PYTHONWARNINGS": "always", "PYTHONPATH": str(tmp_path)}
    if trouble == "NUMBA_DISABLE_JIT":
        environment[trouble] = "1"
    else:
        (tmp_path / "numba.py").write_text(f"raise OSError({trouble!r})")
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout.strip() == "True", done.stderr
    assert done.stderr.count("cannot use numba") == 1
    assert trouble in done.stderr
