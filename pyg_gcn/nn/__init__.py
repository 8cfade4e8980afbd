"""Layers and models."""

from pyg_gcn.nn.accelerate import accelerate
from pyg_gcn.nn.gcn import GCN
from pyg_gcn.nn.gcn_conv import GCNConv
from pyg_gcn.nn.readout import MaxReadout, MeanReadout, SumReadout

__all__ = ["GCN", "GCNConv", "MaxReadout", "MeanReadout", "SumReadout", "accelerate"]
