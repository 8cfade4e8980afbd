"""The positions of a sparse matrix's entries, in CSR order."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse._sparsetools import csr_tocsc
from torch import Tensor

from pyg_gcn.ops.backend import Array, as_array, from_array


def index_dtype(*sizes: int) -> torch.dtype:
    return torch.int32 if max(sizes) < 2**31 - 1 else torch.int64


def row_pointer(counts: Tensor, dtype: torch.dtype) -> Tensor:
    """Where rows of these lengths start, in ``dtype`` unless repeated rows overflow it."""
    rowptr = F.pad(counts.cumsum(0), (1, 0))
    return rowptr.to(torch.promote_types(dtype, index_dtype(int(rowptr[-1]))))


def _by_column(rowptr: Array, col: Array, data: Array, num_cols: int) -> list[Tensor]:
    """A CSR matrix's column pointer, rows and data, by one counting sort. All have one type."""
    parts = np.empty(num_cols + 1, col.dtype), np.empty_like(col), np.empty_like(col)
    # What `tocsc` calls. Its two matrix objects would take longer than a mini-batch's sort.
    csr_tocsc(len(rowptr) - 1, num_cols, rowptr, col, data, *parts)
    return [torch.from_numpy(part) for part in parts]


def _sorted_on_device(row: Tensor, col: Tensor, num_rows: int) -> list[Tensor]:
    row, order = torch.sort(row, stable=True)
    starts = torch.arange(num_rows + 1, dtype=row.dtype, device=row.device)
    return [torch.searchsorted(row, starts).to(row.dtype), order.to(row.dtype), col[order]]


class Pattern:
    """``col[rowptr[i]:rowptr[i + 1]]`` are the columns of row ``i``.

    Kernels trust these indices, so only ``ops`` builds a pattern, from input that it has checked.
    """

    def __init__(self, rowptr: Tensor, col: Tensor, num_cols: int) -> None:
        self.rowptr = rowptr
        self.col = col
        self.shape = (rowptr.numel() - 1, num_cols)
        self.launch_plan: Any = None  # Kept here by the GPU kernel.
        self._transposed: tuple[Pattern, Tensor] | None = None

    @classmethod
    def from_coo(cls, row: Tensor, col: Tensor, shape: tuple[int, int]) -> tuple[Pattern, Tensor]:
        """The pattern, and for each of its entries the position in ``row`` that it came from."""
        dtype = index_dtype(*shape, row.numel())
        row, col = row.to(dtype).contiguous(), col.to(dtype).contiguous()
        if row.is_cpu:
            # As a matrix with a row for each entry, whose columns are then this one's rows.
            keys = as_array(row)
            each = np.arange(len(keys) + 1, dtype=keys.dtype)
            rowptr, order, col = _by_column(each, keys, as_array(col), shape[0])
        else:
            rowptr, order, col = _sorted_on_device(row, col, shape[0])
        return cls(rowptr, col, shape[1]), order

    @classmethod
    def from_csr(cls, rowptr: Array, col: Array, shape: tuple[int, int]) -> Pattern:
        """Checks arrays from outside, which SciPy does not do in full, and shares their memory."""
        if not all(array.ndim == 1 and array.dtype.kind in "iu" for array in (rowptr, col)):
            raise ValueError("The sparse matrix is damaged: its indices are not integer vectors")
        spans_entries = len(rowptr) == shape[0] + 1 and rowptr[0] == 0 and rowptr[-1] == len(col)
        if not spans_entries or (rowptr[1:] < rowptr[:-1]).any():
            raise ValueError(
                f"The sparse matrix is damaged: its 'indptr' should be {shape[0] + 1} numbers "
                f"that rise from 0 to {len(col)}"
            )
        if len(col) > 0 and (col.min() < 0 or col.max() >= shape[1]):
            raise ValueError(
                f"The sparse matrix is damaged: its 'indices' run from {col.min()} to "
                f"{col.max()}, but it has {shape[1]} columns"
            )
        dtype = np.int32 if index_dtype(*shape, len(col)) == torch.int32 else np.int64
        return cls(from_array(rowptr, dtype), from_array(col, dtype), shape[1])

    def check_values(self, value: Tensor) -> None:
        if value.shape != self.col.shape or value.device != self.col.device:
            raise ValueError(
                f"Expected a value per entry, of shape {list(self.col.shape)} on "
                f"{self.col.device}, found {list(value.shape)} on {value.device}"
            )

    def checked_rows(self, rows: Tensor) -> Tensor:
        """A caller's row numbers, as int64 on this pattern's device."""
        if rows.dim() != 1 or rows.is_floating_point() or rows.dtype == torch.bool:
            raise ValueError(
                f"Expected a vector of row numbers, found {rows.dtype} of shape {list(rows.shape)}"
            )
        if len(rows) > 0:
            low, high = (int(bound) for bound in torch.aminmax(rows))
            if low < 0 or high >= self.shape[0]:
                raise IndexError(
                    f"Found the row {low if low < 0 else high}, but there are {self.shape[0]} rows"
                )
        return rows.to(self.col.device, torch.int64)

    def row(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.rowptr.diff(), output_size=self.col.numel())

    def transposed(self) -> tuple[Pattern, Tensor]:
        """The transpose, and the order in which it holds this pattern's entries."""
        if self._transposed is None:
            with torch.inference_mode(False):
                self._transposed = self._transpose()
        return self._transposed

    def _transpose(self) -> tuple[Pattern, Tensor]:
        if not self.col.is_cpu:
            return Pattern.from_coo(self.col, self.row(), self.shape[::-1])
        col = as_array(self.col)
        entries = np.arange(len(col), dtype=col.dtype)
        colptr, row, order = _by_column(as_array(self.rowptr), col, entries, self.shape[1])
        return Pattern(colptr, row, self.shape[0]), order

    def select_rows(self, rows: Tensor) -> tuple[Pattern, Tensor]:
        """The pattern of the given rows alone, and the positions of their entries."""
        starts = self.rowptr[rows]
        counts = self.rowptr[rows + 1] - starts
        rowptr = row_pointer(counts, self.rowptr.dtype)
        entries = torch.repeat_interleave(starts - rowptr[:-1], counts)
        entries += torch.arange(len(entries), dtype=entries.dtype, device=entries.device)
        return self.of_entries(rowptr, entries), entries

    def of_entries(self, rowptr: Tensor, entries: Tensor) -> Pattern:
        """Some of this pattern's entries, in rows of their own."""
        return Pattern(rowptr, self.col.index_select(0, entries).to(rowptr.dtype), self.shape[1])
