"""Imports run one way. docs/development.md has the same table."""

import ast
import graphlib
from pathlib import Path

import pytest

import pyg_gcn

PACKAGE = Path(pyg_gcn.__file__).parent
BASE = {"errors", "files"}
MAY_IMPORT = {
    "cli": {"config", "pipeline", "run"},
    "pipeline": {"config", "data", "training", "run", "report"},
    "run": {"config", "data", "interop", "ops", "training", "report"},
    "report": {"config", "data", "training"},
    "training": {"config", "data", "nn", "ops"},
    "interop": {"config", "data"},
    "data": {"config"},
    "nn": {"ops"},
    "ops": set(),
    "config": set(),
    "errors": set(),
    "files": set(),
}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


TREES = {
    module_name(path): ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or not path.name.startswith("__")
}


def imports_of(tree):
    """The package's own modules that it imports, inside functions too."""
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                member = f"{node.module}.{alias.name}"
                found.add(member if member.removeprefix("pyg_gcn.") in TREES else node.module)
    return {name.removeprefix("pyg_gcn.") for name in found if name.startswith("pyg_gcn.")}


IMPORTS = {name: imports_of(tree) for name, tree in TREES.items()}


def test_there_is_no_cycle():
    order = list(graphlib.TopologicalSorter(IMPORTS).static_order())
    assert order.index("ops.adjacency") < order.index("training.fit.trainer") < order.index("cli")


@pytest.mark.parametrize("package", sorted({name.split(".")[0] for name in TREES}))
def test_each_package_imports_only_those_below_it(package):
    allowed = MAY_IMPORT[package] | BASE | {package}
    for name, imported in IMPORTS.items():
        if name.split(".")[0] == package:
            assert {other.split(".")[0] for other in imported} <= allowed, name


def test_tables_know_nothing_of_graphs():
    for name, imported in IMPORTS.items():
        if name.startswith("data.tables"):
            assert all(
                n.startswith(("data.tables", "data.arrays", "config", "errors")) for n in imported
            )


def test_only_the_registries_and_the_migration_name_a_task_or_an_objective():
    kinds = {f"training.tasks.{name}" for name in ("node", "graph", "link", "cluster")}
    kinds |= {
        f"training.fit.objectives.{name}" for name in ("classes", "numbers", "yes_no", "links")
    }
    kinds |= {name for name in TREES if "clusters" in name and name.startswith("training")}
    naming = {name for name, imported in IMPORTS.items() if imported & kinds} - kinds
    assert naming == {"training.tasks.registry", "training.fit.objectives.registry", "run.migrate"}


def test_nothing_compares_the_name_of_a_task_or_a_kind_of_target():
    def compared(tree):
        comparisons = (node for node in ast.walk(tree) if isinstance(node, ast.Compare))
        parts = (part for comparison in comparisons for part in ast.walk(comparison))
        return {part.value for part in parts if isinstance(part, ast.Constant)}

    names = {"node", "graph", "link", "cluster", "class", "number", "flags"}
    comparing = {name for name, tree in TREES.items() if compared(tree) & names}
    # The other two read `target_type`, which the user wrote.
    assert comparing == {"run.migrate", "data.labels", "interop.from_networkx"}
