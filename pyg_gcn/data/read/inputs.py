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
from pyg_gcn.errors import InputError

# Objects in memory, or paths, by the key of `DataConfig` that they stand in for.
Inputs = Mapping[str, Any]

TABLE_KEYS = ("source", "nodes", "graphs")


def as_inputs(data: object) -> Inputs:
    if not isinstance(data, dict):
        data = {"source": data}
    if unknown := data.keys() - {*TABLE_KEYS, "features"}:
        raise InputError(
            f"data= takes the keys source, nodes, graphs and features, found {sorted(unknown)}"
        )
    inputs = {}
    for key, value in data.items():
        if value is not None:
            inputs[key] = os.fspath(value) if isinstance(value, os.PathLike) else value
    features = inputs.get("features", pd.DataFrame())
    if not isinstance(features, (pd.DataFrame, np.ndarray)) and not sp.issparse(features):
        raise InputError(
            "Expected 'features' to be a DataFrame keyed by id, a NumPy array or a scipy sparse "
            "matrix. Name files in data.features"
        )
    if (graphs := as_list(inputs.get("source"))) is not None:  # An iterator can be read only once.
        if not graphs:
            raise InputError("Expected at least one graph, found an empty list")
        inputs["source"] = graphs
    return inputs


def input_paths(options: DataConfig, inputs: Inputs) -> list[Path]:
    given = [inputs.get(key, getattr(options, key)) for key in TABLE_KEYS]
    given += names_of(FeatureKind.FILE, options.features)
    return [Path(name) for name in given if isinstance(name, str)]
