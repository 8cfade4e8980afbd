"""Prints pip constraints that hold what users install to its lower bound in pyproject.toml."""

# Only the standard library: this runs before anything is installed.
import re
import tomllib
from pathlib import Path
from typing import Any

PYPROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"


def user_requirements(project: dict[str, Any]) -> list[str]:
    """The dependencies, and those of every extra but the development tools."""
    extras = project["optional-dependencies"]
    optional = [line for name, lines in extras.items() if name != "dev" for line in lines]
    return [*project["dependencies"], *optional]


def pinned_to_bound(requirement: str) -> str:
    """``torch>=2.7,<3`` becomes ``torch==2.7``, which pip reads as 2.7.0."""
    # A marker may hold a `>=` of its own.
    found = re.match(r"([\w.-]+)[^;]*?>=\s*([\w.]+)", requirement)
    if not found:
        raise ValueError(f"{requirement!r} has no lower bound. Give it one with >=")
    return f"{found[1]}=={found[2]}"


def main() -> None:
    project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
    for requirement in user_requirements(project):
        print(pinned_to_bound(requirement))


if __name__ == "__main__":
    main()
