"""The network that every task trains: graph convolutions, then the task's own head."""

from dataclasses import dataclass
from typing import Any

import scipy.sparse as sp
import torch
from torch import Tensor

from pyg_gcn.config.schema import ModelConfig
from pyg_gcn.nn import GCN
from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.pattern import Pattern, index_dtype


@dataclass
class Batch:
    x: Tensor | Adjacency | None
    blocks: list[Adjacency]
    aggregated: Tensor | None = None
    index: Any = None  # What the head needs: rows to pick, graphs to pool, or pairs to score.


def as_tensor(rows: Any, device: torch.device) -> Tensor | Adjacency:
    """Encoded features as the layers take them."""
    if not sp.issparse(rows):
        return torch.from_numpy(rows if rows.flags.writeable else rows.copy()).to(device)
    dtype = index_dtype(*rows.shape, rows.nnz)
    rowptr, col = (torch.from_numpy(array).to(dtype) for array in (rows.indptr, rows.indices))
    return Adjacency(Pattern(rowptr, col, rows.shape[1]), torch.from_numpy(rows.data)).to(device)


def build_gcn(options: ModelConfig, features: int, outputs: int | None) -> GCN:
    """With ``outputs=None``, whole blocks and nothing after them."""
    gcn = GCN(
        features,
        options.hidden,
        options.layers,
        outputs,
        options.dropout,
        norm=options.norm and f"{options.norm}_norm",
        norm_kwargs={"mode": "node"} if options.norm == "layer" else None,
        jk="last" if options.head or outputs is None else None,
        residual=options.residual,
        input_dropout=options.input_dropout,
        normalize=False,  # Tasks pass matrices that are normalised over the whole graph.
    )
    if outputs is None:
        del gcn.lin
    return gcn


class Network(torch.nn.Module):
    def __init__(self, gcn: GCN, head: torch.nn.Module) -> None:
        super().__init__()
        self.gcn = gcn
        self.head = head

    def forward(self, batch: Batch) -> Tensor:
        return self.head(
            self.gcn.forward_blocks(batch.x, batch.blocks, batch.aggregated), batch.index
        )
