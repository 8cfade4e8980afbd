"""A fast graph convolutional network for PyTorch Geometric, from a layer to a whole pipeline."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyg_gcn.config.schema import Config
    from pyg_gcn.errors import InputError
    from pyg_gcn.interop.from_networkx import from_networkx
    from pyg_gcn.interop.louvain_labels import LouvainLabels
    from pyg_gcn.interop.networkx_dataset import NetworkXDataset
    from pyg_gcn.interop.to_networkx import to_networkx
    from pyg_gcn.nn import GCN, GCNConv, MaxReadout, MeanReadout, SumReadout, accelerate, dropout
    from pyg_gcn.ops import Adjacency, clear_cache
    from pyg_gcn.pipeline import inspect, train, tune
    from pyg_gcn.run.run import Run, load

__version__ = "0.1.0"

__all__ = [
    "GCN",
    "Adjacency",
    "Config",
    "GCNConv",
    "InputError",
    "LouvainLabels",
    "MaxReadout",
    "MeanReadout",
    "NetworkXDataset",
    "Run",
    "SumReadout",
    "accelerate",
    "clear_cache",
    "dropout",
    "from_networkx",
    "inspect",
    "load",
    "to_networkx",
    "train",
    "tune",
]

# Names load on first use, so that `--help` and config errors never wait for torch.
_MODULES = {
    "config.schema": ("Config",),
    "interop.from_networkx": ("from_networkx",),
    "interop.louvain_labels": ("LouvainLabels",),
    "interop.networkx_dataset": ("NetworkXDataset",),
    "interop.to_networkx": ("to_networkx",),
    "errors": ("InputError",),
    "nn": ("GCN", "GCNConv", "MaxReadout", "MeanReadout", "SumReadout", "accelerate", "dropout"),
    "ops": ("Adjacency", "clear_cache"),
    "run.run": ("Run", "load"),
    "pipeline": ("inspect", "train", "tune"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
