"""What ``data=`` may hold, and which files a job reads."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.config.features import FeatureKind, names_of
from pyg_gcn.config.schema import DataConfig
from pyg_gcn.data.read.graph_lists import as_list
from pyg_gcn.data.read.pyg_data import is_hetero_data
from pyg_gcn.errors import InputError

# Objects in memory, or paths, by the key of `DataConfig` that they stand in for.
Inputs = Mapping[str, Any]

FILE_INPUTS = ("source", "nodes", "graphs")
# Under these keys stand several by name, each for this key of its own table.
NAMED_INPUTS = {"relations": "source", "types": "nodes"}


def _as_input(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def as_inputs(data: object) -> Inputs:
    if not isinstance(data, dict):
        data = {"source": data}
    if unknown := data.keys() - {*FILE_INPUTS, *NAMED_INPUTS, "features"}:
        raise InputError(
            "data= takes the keys source, nodes, graphs, features, relations and types, found "
            f"{sorted(unknown)}"
        )
    inputs: dict[str, Any] = {k: _as_input(value) for k, value in data.items() if value is not None}
    for key in inputs.keys() & NAMED_INPUTS:
        tables = inputs[key]
        if not isinstance(tables, Mapping) or any(isinstance(t, Mapping) for t in tables.values()):
            raise InputError(
                f"Expected data= to hold a table for each name in {key!r}. Their other keys go in "
                "the config"
            )
        inputs[key] = {str(name).lower(): _as_input(table) for name, table in tables.items()}
    features = inputs.get("features", pd.DataFrame())
    if not isinstance(features, (pd.DataFrame, np.ndarray)) and not sp.issparse(features):
        raise InputError(
            "Expected 'features' to be a DataFrame keyed by id, a NumPy array or a scipy sparse "
            "matrix. Name files in data.features"
        )
    if (graphs := as_list(inputs.get("source"))) is not None:  # An iterator can be read only once.
        if not graphs:
            raise InputError("Expected at least one graph, found an empty list")
        is_typed = len(graphs) == 1 and is_hetero_data(graphs[0])
        inputs["source"] = graphs[0] if is_typed else graphs
    return inputs


def input_paths(options: DataConfig, inputs: Inputs) -> list[Path]:
    given = [inputs.get(key, getattr(options, key)) for key in FILE_INPUTS]
    given += names_of(FeatureKind.FILE, options.features)
    given += [table for key in NAMED_INPUTS for table in inputs.get(key, {}).values()]
    paths = [Path(name) for name in given if isinstance(name, str)]
    return paths + [path for *_, own in options.tables() for path in input_paths(own, {})]


def without_stood_in(options: DataConfig, inputs: Inputs) -> DataConfig:
    """Without the files that objects stood in for. Each table keeps its name."""
    changes: dict[str, Any] = {key: None for key in FILE_INPUTS if key in inputs}
    for section, key in NAMED_INPUTS.items():
        for name in inputs.get(section, {}):
            tables = changes.setdefault(section, dict(getattr(options, section) or {}))
            tables[name] = tables.get(name, DataConfig()).replace(**{key: None})
    return options.replace(**changes)
