"""The positions of a sparse matrix's entries, in CSR order."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyg_gcn.ops.backend import as_array, kernels

MIN_COMPILED_ENTRIES = 1 << 17  # Smaller graphs never wait for a compiler.


def index_dtype(*sizes: int) -> torch.dtype:
    return torch.int32 if max(sizes) < 2**31 - 1 else torch.int64


def _stable_sort(keys: Tensor, num_keys: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """The start of each key's run, and the order that sorts ``keys``."""
    pointer = torch.zeros(num_keys + 1, dtype=dtype, device=keys.device)
    if keys.is_cpu and len(keys) >= MIN_COMPILED_ENTRIES and (compiled := kernels("sparse")):
        order = torch.empty_like(keys, dtype=dtype)
        compiled.counting_sort(keys.to(dtype).contiguous(), pointer, order)
        return pointer, order
    if keys.is_cpu and num_keys <= 1 << 16:  # NumPy sorts 16-bit keys by radix.
        order = torch.from_numpy(np.argsort(as_array(keys).astype(np.uint16), kind="stable"))
    else:
        order = torch.argsort(keys, stable=True)
    torch.cumsum(torch.bincount(keys, minlength=num_keys), 0, dtype=dtype, out=pointer[1:])
    return pointer, order.to(dtype)


class Pattern:
    """``col[rowptr[i]:rowptr[i + 1]]`` are the columns of row ``i``. Indices are not checked."""

    def __init__(self, rowptr: Tensor, col: Tensor, num_cols: int) -> None:
        self.rowptr = rowptr
        self.col = col
        self.shape = (rowptr.numel() - 1, num_cols)
        self.launch_plan: Any = None  # Kept here by the GPU kernel.
        self._transposed: tuple[Pattern, Tensor] | None = None

    @classmethod
    def from_coo(cls, row: Tensor, col: Tensor, shape: tuple[int, int]) -> tuple["Pattern", Tensor]:
        """The pattern, and for each of its entries the position in ``row`` that it came from."""
        dtype = index_dtype(*shape, row.numel())
        rowptr, order = _stable_sort(row, shape[0], dtype)
        return cls(rowptr, col.to(dtype).index_select(0, order), shape[1]), order

    def row(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.rowptr.diff(), output_size=self.col.numel())

    def transposed(self) -> tuple["Pattern", Tensor]:
        """The transpose, and the order in which it holds this pattern's entries."""
        if self._transposed is None:
            with torch.inference_mode(False):
                self._transposed = Pattern.from_coo(self.col, self.row(), self.shape[::-1])
        return self._transposed

    def select_rows(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The row pointer of the given rows alone, and the positions of their entries."""
        starts = self.rowptr[rows]
        counts = self.rowptr[rows + 1] - starts
        rowptr = torch.cat([counts.new_zeros(1), counts.cumsum(0, dtype=counts.dtype)])
        entries = torch.repeat_interleave(starts - rowptr[:-1], counts)
        entries += torch.arange(len(entries), dtype=entries.dtype, device=entries.device)
        return rowptr, entries
