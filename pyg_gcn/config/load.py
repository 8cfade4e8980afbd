"""Builds a :class:`Config` from YAML, a dict and ``key=value`` overrides, and writes it back."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from pyg_gcn.config.features import is_feature_file
from pyg_gcn.config.schema import TABLE_KEYS, Config, Section
from pyg_gcn.errors import InputError, reading, suggestion

ConfigLike = Config | Mapping[str, Any] | str | os.PathLike[str] | None
Overrides = Sequence[str] | Mapping[str, Any]

MAX_CONFIG_BYTES = 1 << 20
_SECTIONS = ("data", "split", "model", "train")
_NULLS = ("", "~", "null")


def is_named_set(source: str) -> bool:
    """Whether it is `karate`, `planetoid/NAME` or `tu/NAME`."""
    return bool(re.fullmatch(r"karate|(planetoid|tu)/[\w-]+", source, re.IGNORECASE))


def _plain(node: yaml.Node, where: str, budget: list[int]) -> Any:
    """YAML's tree with every scalar left as text, so that a column called `no` or `007` survives.

    The schema converts the text where it wants a number or a flag.
    """
    budget[0] -= 1
    if budget[0] < 0:
        raise InputError(f"{where} expands to too many values. Remove its aliases")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, where, budget) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        return None if node.style is None and node.value.lower() in _NULLS else node.value
    tree: dict[str, Any] = {}
    for key, value in node.value:
        name = str(key.value).strip().lower()
        if name in tree:
            raise InputError(
                f"{where}, line {key.start_mark.line + 1}: {name!r} is given twice. Keep one"
            )
        tree[name] = _plain(value, where, budget)
    return tree


def _parse(text: str, where: str) -> Any:
    node = yaml.compose(text, yaml.SafeLoader)
    return None if node is None else _plain(node, where, [100_000])


def _read_file(path: Path) -> dict[str, Any]:
    with reading(path, "a YAML config"):
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(
                f"{path} is over 1 MB, too large for a config. Pass data as data.source=FILE"
            )
        tree = _parse(path.read_text("utf-8-sig"), str(path)) or {}
    if not isinstance(tree, dict):
        raise InputError(f"{path} should hold `key: value` lines. Pass data as data.source=FILE")
    return tree


def _overrides(pairs: Sequence[str]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"Expected key=value, found {pair!r}")
        value: Any = None if text.lower() in _NULLS else text
        if text.startswith(("[", "{")):
            try:
                value = _parse(text, key)
            except (yaml.YAMLError, RecursionError) as error:
                raise InputError(f"{key}: {text!r} is not a list such as [a,b]") from error
        *sections, name = key.lower().split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        if not isinstance(branch, dict) or name in branch:
            raise InputError(f"{key} is given twice. Keep one")
        branch[name] = value
    return tree


def _absolute(path: Any, folder: Path) -> Any:
    is_path = isinstance(path, (str, os.PathLike))
    return str((folder / Path(path).expanduser()).resolve()) if is_path else path


def _anchored(tree: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A copy with absolute paths, and without empty sections."""
    result = {
        key: value for key, value in tree.items() if value is not None or key not in _SECTIONS
    }
    if "out" in result:
        result["out"] = _absolute(result["out"], folder)
    if "data" in result:
        result["data"] = _anchored_data(result["data"], folder)
    return result


def _anchored_data(keys: Any, folder: Path) -> Any:
    if not isinstance(keys, Mapping):
        return keys
    data = dict(keys)
    for key in data.keys() & {"root", "nodes", "graphs"}:
        data[key] = _absolute(data[key], folder)
    if isinstance(model := data.get("text_model"), (str, os.PathLike)):
        path = _absolute(model, folder)
        data["text_model"] = path if Path(path).is_dir() else os.fspath(model)
    if "source" in data:
        source = data["source"]
        is_name = isinstance(source, str) and is_named_set(source)
        if not is_name or _holds_data(folder / source):
            data["source"] = _absolute(source, folder)
    if names := data.get("features"):
        names = names if isinstance(names, (list, tuple)) else [names]
        data["features"] = [_absolute(n, folder) if is_feature_file(str(n)) else n for n in names]
    for key in TABLE_KEYS:
        if isinstance(data.get(key), Mapping):
            tables = data[key].items()
            data[key] = {str(name).lower(): _anchored_data(own, folder) for name, own in tables}
    return data


def _holds_data(path: Path) -> bool:
    """Whether something that looks like a set's name is really the user's own file or TU folder."""
    return path.is_file() or any(path.glob("*_A.txt")) or any(path.glob("raw/*_A.txt"))


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = _merged(result[key], value) if both else value
    return result


def _explain(problem: Any) -> str:
    path = [str(part) for part in problem["loc"]]
    is_in_table = len(path) > 2 and path[1] in TABLE_KEYS
    key = ".".join(path[: 4 if is_in_table else 2])
    if problem["type"] == "extra_forbidden" and is_in_table:
        return f"Unknown key {key!r}. {suggestion(path[-1], TABLE_KEYS[path[1]])}"
    if problem["type"] == "extra_forbidden":
        section: Any = Config.model_fields[path[0]].default if len(path) == 2 else Config()
        names = list(type(section).model_fields) if isinstance(section, Section) else []
        homes = [
            f"{name}.{path[-1]}"
            for name, field in Config.model_fields.items()
            if isinstance(field.default, Section) and path[-1] in type(field.default).model_fields
        ]
        hint = f"Did you mean {homes[0]!r}?" if homes else suggestion(path[-1], names)
        return f"Unknown key {'.'.join(path)!r}. {hint}"
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    return f"{key}: found {str(problem['input'])[:80]!r}. {problem['msg']}"


def as_changes(overrides: Overrides) -> dict[str, Any]:
    """Overrides as a tree, with their paths taken from the working folder."""
    if isinstance(overrides, Mapping):
        return _anchored(overrides, Path())
    pairs = list(overrides)
    if not all(isinstance(pair, str) for pair in pairs):
        raise InputError(_wrong_argument("overrides to be a dict or key=value texts", overrides))
    return _anchored(_overrides(pairs), Path())


def _wrong_argument(expected: str, found: object) -> str:
    return f"Expected {expected}, found {type(found).__name__}. Pass a graph as data=..."


def load_config(config: ConfigLike = None, overrides: Overrides = ()) -> Config:
    """Reads, merges and checks. Paths follow their file, or else the working folder."""
    where = ""
    if isinstance(config, (str, os.PathLike)):
        where, tree = f"{config}: ", _anchored(_read_file(Path(config)), Path(config).parent)
    else:
        given = config.model_dump(exclude_unset=True) if isinstance(config, Config) else config
        if not isinstance(given, Mapping | None):
            raise InputError(_wrong_argument("the config to be a path or a dict", given))
        tree = _anchored(given or {}, Path())
    try:
        return Config.model_validate(_merged(tree, as_changes(overrides)))
    except ValidationError as error:
        raise InputError(where + _explain(error.errors()[0])) from None


def to_yaml(config: Config) -> str:
    """Every key but `out`, so that training on the text repeats the run in a new folder."""
    tree = config.model_dump(exclude={"out"})
    for key in ("averaged_with", "later_runs", "search_checksum"):
        if not tree[key]:
            del tree[key]
    source = config.data.source
    tree["data"]["root"] = str(Path(config.data.root).resolve())
    if not (source and is_named_set(source) and "/" in source):
        del tree["data"]["root"]
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)
