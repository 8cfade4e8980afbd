"""Our dropout under torch's signature."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.ops.backend import has_sparse_product, is_eager


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """``torch.nn.functional.dropout``, several times faster on a CPU, and for sparse input too.

    Its masks follow from torch's seed, but are not the ones that torch would draw.
    """
    if not torch.jit.is_scripting():
        if not training or input.is_nested:
            return F.dropout(input, p, training, inplace)
        if input.layout != torch.strided:
            return _sparse_dropout(input, p)
        if 0 < p < 1 and is_eager() and has_sparse_product(input) and input.is_cpu:
            dropped = ops.dropout(input, p)
            return input.copy_(dropped) if inplace else dropped
    return F.dropout(input, p, training, inplace)


def _sparse_dropout(x: Tensor, p: float) -> Tensor:
    if x.layout == torch.sparse_csr:
        parts = x.crow_indices(), x.col_indices(), dropout(x.values(), p), x.shape
        return torch.sparse_csr_tensor(*parts, check_invariants=False)
    coo = x.to_sparse().coalesce()
    values = dropout(coo.values(), p)
    return torch.sparse_coo_tensor(
        coo.indices(), values, coo.shape, check_invariants=False, is_coalesced=True
    )
