"""A fast graph convolutional network for PyTorch Geometric, from a layer to a whole pipeline."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyg_gcn.config.schema import Config
    from pyg_gcn.errors import InputError
    from pyg_gcn.interop.convert import from_networkx, to_networkx
    from pyg_gcn.interop.networkx_dataset import LouvainLabels, NetworkXDataset
    from pyg_gcn.nn import GCN, GCNConv, MaxReadout, MeanReadout, SumReadout, accelerate
    from pyg_gcn.ops import Adjacency, clear_cache
    from pyg_gcn.pipeline import inspect, train
    from pyg_gcn.run.run import Run, load
    from pyg_gcn.training.search.tuning import tune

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
    "interop.convert": ("from_networkx", "to_networkx"),
    "interop.networkx_dataset": ("LouvainLabels", "NetworkXDataset"),
    "errors": ("InputError",),
    "nn": ("GCN", "GCNConv", "MaxReadout", "MeanReadout", "SumReadout", "accelerate"),
    "ops": ("Adjacency", "clear_cache"),
    "run.run": ("Run", "load"),
    "pipeline": ("inspect", "train"),
    "training.search.tuning": ("tune",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
