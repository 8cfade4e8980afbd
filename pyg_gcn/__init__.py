"""A fast graph convolutional network for PyTorch Geometric, from a layer to a whole pipeline."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyg_gcn.config import Config
    from pyg_gcn.data.convert import from_networkx, to_networkx
    from pyg_gcn.data.pyg import LouvainLabels, NetworkXDataset
    from pyg_gcn.errors import InputError
    from pyg_gcn.nn import GCN, GCNConv, MaxReadout, MeanReadout, SumReadout, accelerate
    from pyg_gcn.ops import Adjacency, clear_cache
    from pyg_gcn.training.run import Run, load
    from pyg_gcn.training.train import inspect, train
    from pyg_gcn.training.tune import tune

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
    "config": ("Config",),
    "data.convert": ("from_networkx", "to_networkx"),
    "data.pyg": ("LouvainLabels", "NetworkXDataset"),
    "errors": ("InputError",),
    "nn": ("GCN", "GCNConv", "MaxReadout", "MeanReadout", "SumReadout", "accelerate"),
    "ops": ("Adjacency", "clear_cache"),
    "training.run": ("Run", "load"),
    "training.train": ("inspect", "train"),
    "training.tune": ("tune",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
