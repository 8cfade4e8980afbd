"""Layers and models."""

from pyg_gcn.nn.fast_dropout import dropout
from pyg_gcn.nn.gcn import GCN
from pyg_gcn.nn.gcn_conv import GCNConv
from pyg_gcn.nn.layer_input import Aggregated, LayerInput
from pyg_gcn.nn.readout import MaxReadout, MeanReadout, SumReadout
from pyg_gcn.nn.swap import accelerate

__all__ = [
    "GCN",
    "Aggregated",
    "GCNConv",
    "LayerInput",
    "MaxReadout",
    "MeanReadout",
    "SumReadout",
    "accelerate",
    "dropout",
]
