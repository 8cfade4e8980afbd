"""Activations that are mostly zero after ReLU and dropout, and how outputs become them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pyg_gcn.ops.backend import fits_cpu_kernels, is_eager, is_plain_gradient, kernels
from pyg_gcn.ops.buffers import empty, release_buffers
from pyg_gcn.ops.dense import has_dense_kernels, is_tall_shape
from pyg_gcn.ops.dropout import draw_mask, is_worth_compiling
from pyg_gcn.ops.pattern import Pattern, index_dtype

# Below these, packing costs more than the smaller products save.
_MIN_DROPOUT = 0.4
_MIN_WIDTH = 64
_MIN_OUTPUTS = 32
_MAX_WIDTH = 256  # A column must fit in a byte.
_MIN_HUGE_VALUES = 1 << 25
_CHUNK_ROWS = 8192  # Few enough to stay in the cache, and a multiple of the dropout kernel's run.
SLICES = 16  # Of a sum. Being fixed, it has the same bits on any number of threads.


class Packed(NamedTuple):
    """``factor`` times a CSR matrix with a byte for each column. ``value`` carries gradients."""

    rowptr: Tensor
    col: Tensor
    value: Tensor
    width: int
    factor: float = 1.0

    @property
    def num_rows(self) -> int:
        return self.rowptr.size(0) - 1

    def places(self) -> tuple[Tensor, Tensor]:
        """The row and the column of each value."""
        return Pattern(self.rowptr, self.col, self.width).row().long(), self.col.long()

    def to_dense(self) -> Tensor:
        """Through torch's operators, so differentiable to any order."""
        zeros = self.value.new_zeros(self.num_rows, self.width)
        return zeros.index_put(self.places(), self.value * self.factor)


def is_worth_packing(rows: int, next_weight: Tensor, p: float) -> bool:
    """For activations with that many rows, which ``next_weight`` will multiply."""
    outputs, width = next_weight.shape
    return (
        is_eager()
        and p >= _MIN_DROPOUT
        and _MIN_WIDTH <= width <= _MAX_WIDTH
        and outputs >= _MIN_OUTPUTS
        and is_tall_shape(rows, next_weight)
        and is_worth_compiling(rows * width)
        and has_dense_kernels(next_weight)
    )


def is_huge(rows: int, width: int) -> bool:
    return rows * width >= _MIN_HUGE_VALUES


def make_room(rows: int, width: int) -> None:
    """For huge activations, memory matters more than the page faults that idle buffers save."""
    if is_huge(rows, width):
        release_buffers()


def chunks(rows: int) -> Iterator[slice]:
    for first in range(0, rows, _CHUNK_ROWS):
        yield slice(first, min(first + _CHUNK_ROWS, rows))


def pointers(rowptr: Tensor, rows: slice) -> Tensor:
    return rowptr[rows.start : rows.stop + 1]


def pack_chunks(
    compute: Callable[[slice], Tensor], shape: tuple[int, int], seed: int, threshold: int
) -> tuple[Tensor, Tensor, Tensor]:
    """``rowptr``, ``col`` and ``value`` of ``dropout(relu(h))``, less the survivors' factor.

    ``compute`` gives some rows of ``h``, which are then overwritten.
    """
    (num_rows, width), count = shape, 0
    make_room(num_rows, width)
    rowptr = torch.zeros(num_rows + 1, dtype=index_dtype(num_rows * width), device="cpu")
    col, value = empty(0, dtype=torch.uint8), empty(0, dtype=torch.float32)
    for rows in chunks(num_rows):
        h, own = compute(rows), pointers(rowptr, rows)
        flat = h.view(-1)
        kernels("elementwise").drop(flat, True, seed, threshold, 1.0, flat, rows.start * width)
        kernels("packed").count(h, own[1:])
        needed = int(own.cumsum_(0)[-1])
        if needed > len(value):
            room = needed * num_rows // rows.stop  # If the rest is like the rows so far.
            col, value = (_grown(part, count, room + room // 16) for part in (col, value))
        kernels("packed").pack(h, own, col, value)
        count = needed
    return rowptr, col.resize_(count), value.resize_(count)


def _grown(vector: Tensor, filled: int, size: int) -> Tensor:
    grown = empty(size, dtype=vector.dtype)
    grown[:filled] = vector[:filled]
    return grown


def apply_packing(
    function: type[torch.autograd.Function], width: int, p: float, *inputs: Any
) -> Packed:
    """Runs a function that ends in :func:`pack_chunks`, with the mask of ``relu_dropout_``."""
    seed, threshold, factor = draw_mask(p)
    rowptr, col, value = function.apply((seed, threshold), *inputs)
    return Packed(rowptr, col, value, width, factor)


def pack_(h: Tensor, p: float) -> Packed:
    """``dropout(relu(h), p)``. Overwrites ``h``."""
    if not (fits_cpu_kernels(h) and h.dtype == torch.float32):
        raise ValueError(f"Expected float32 activations on the CPU, found {h.dtype} on {h.device}")
    return apply_packing(_Pack, h.size(1), p, h.contiguous())


class _Pack(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, mask: tuple[int, int], h: Tensor) -> tuple[Tensor, ...]:
        ctx.width = h.size(1)
        rowptr, col, value = pack_chunks(h.detach().__getitem__, (len(h), ctx.width), *mask)
        ctx.save_for_backward(rowptr, col)
        ctx.set_materialize_grads(False)
        return rowptr, col, value

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        if grads[-1] is None:
            return None, None
        rowptr, col = ctx.saved_tensors
        grad = Packed(rowptr, col, grads[-1].contiguous(), ctx.width)
        if not is_plain_gradient(grad.value):
            return None, grad.to_dense()
        out = empty(grad.num_rows, grad.width, dtype=torch.float32)
        kernels("packed").unpack(rowptr, col, grad.value, out)
        return None, out
