"""Checks, without a network, that the declared versions can be installed together and run."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]

# What the standard Linux wheel of torch requires, less NVIDIA's libraries, which we never name.
# The +cpu wheel leaves out triton, so installing beside it proves nothing. When the pin changes,
# copy `requires_dist` from this command, in which `===` keeps pip from taking a +cpu wheel:
#   pip install --dry-run --ignore-installed --no-deps --quiet --report - torch===VERSION
TORCH_REQUIRES = {
    "2.10": [
        "filelock",
        "fsspec>=0.8.5",
        "jinja2",
        "networkx>=2.5.1",
        "setuptools",
        "sympy>=1.13.3",
        "triton==3.6.0",
        "typing-extensions>=4.10.0",
    ],
    "2.15.0": [
        "filelock",
        "fsspec>=0.8.5",
        "jinja2",
        "networkx>=2.5.1",
        "setuptools>=77.0.3",
        "sympy>=1.13.3",
        "triton~=3.9.0",
        "typing-extensions>=4.13.0",
    ],
}


def by_name(lines):
    return {canonicalize_name(item.name): item for item in map(Requirement, lines)}


def exact_versions(text):
    """The version that each line of a constraints file pins."""
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    versions = {}
    for name, requirement in by_name(lines).items():
        (pin,) = requirement.specifier
        assert pin.operator == "==", requirement
        versions[name] = pin.version
    return versions


PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = by_name([*PROJECT["dependencies"], *EXTRAS["tune"], *EXTRAS["chem"], *EXTRAS["text"]])
DECLARED = FOR_USERS | by_name(line for line in EXTRAS["dev"] if not line.startswith("pyg-gcn"))
PINS = exact_versions((ROOT / "constraints.txt").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def bounds():
    """The versions that `make test-oldest` installs."""
    command = [sys.executable, ROOT / "scripts" / "lower_bounds.py"]
    return exact_versions(subprocess.check_output(command, text=True))


def check_against_torch(versions):
    assert versions["torch"] in TORCH_REQUIRES, "Record this torch's requirements in TORCH_REQUIRES"
    for name, wanted in by_name(TORCH_REQUIRES[versions["torch"]]).items():
        if name in versions:
            assert versions[name] in wanted.specifier, f"torch requires {wanted}"
        for clause in wanted.specifier:
            if clause.operator in ("==", "~=") and name in DECLARED:
                assert clause.version in DECLARED[name].specifier, f"torch requires {wanted}"


def test_the_pins_fit_the_standard_torch_wheel():
    check_against_torch(PINS)


def test_the_lower_bounds_fit_the_standard_torch_wheel(bounds):
    check_against_torch(bounds)


@pytest.mark.parametrize(
    ("platform", "expected"), [("linux", True), ("darwin", False), ("win32", False)]
)
def test_triton_is_asked_for_only_where_it_has_wheels(platform, expected):
    assert DECLARED["triton"].marker.evaluate({"sys_platform": platform}) is expected


def test_everything_declared_is_pinned_within_its_range():
    for name, requirement in DECLARED.items():
        assert name in PINS, f"Pin {name} in constraints.txt"
        assert PINS[name] in requirement.specifier, requirement


def test_the_oldest_environment_holds_every_dependency_at_its_bound(bounds):
    assert bounds.keys() == FOR_USERS.keys()
    for name, requirement in FOR_USERS.items():
        assert f">={bounds[name]}" in map(str, requirement.specifier)


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("openpyxl", "3.1.4"),  # pandas 3 refuses to read xlsx with it.
        ("torch", "2.16.0"),  # PyG does not import beside it.
    ],
)
def test_versions_known_to_crash_are_excluded(name, version):
    assert version not in FOR_USERS[name].specifier
