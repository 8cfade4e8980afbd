"""Tensors in, tensors out. The only part of the package that knows devices and kernel libraries."""

from pyg_gcn.ops.adjacency import AS_IT_IS, Adjacency
from pyg_gcn.ops.batch_norm import batch_norm_relu_dropout
from pyg_gcn.ops.cache import clear_cache
from pyg_gcn.ops.convolve import convolve
from pyg_gcn.ops.dense import linear
from pyg_gcn.ops.dropout import dropout, relu_dropout_
from pyg_gcn.ops.normalize import Normalization
from pyg_gcn.ops.packed import Packed, is_worth_packing, pack_
from pyg_gcn.ops.packed_products import linear_of_packed, packed_convolve, packed_linear
from pyg_gcn.ops.relational import relational_adjacency, relational_convolve
from pyg_gcn.ops.sampling import ALL_NEIGHBOURS, neighbourhood
from pyg_gcn.ops.sparse import pair_dot, spmm

__all__ = [
    "ALL_NEIGHBOURS",
    "AS_IT_IS",
    "Adjacency",
    "Normalization",
    "Packed",
    "batch_norm_relu_dropout",
    "clear_cache",
    "convolve",
    "dropout",
    "is_worth_packing",
    "linear",
    "linear_of_packed",
    "neighbourhood",
    "pack_",
    "packed_convolve",
    "packed_linear",
    "pair_dot",
    "relational_adjacency",
    "relational_convolve",
    "relu_dropout_",
    "spmm",
]
