"""The sparse product and its edge-weight gradient for GPUs, in Triton.

A program sums one run of entries, with its lanes across the features. A long row is cut into runs
whose partial sums a second launch adds in a fixed order: a hub does not stall the launch, no
atomics are needed, and results repeat bit for bit.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from pyg_gcn.ops.pattern import Pattern

MAX_RUN = 512
_ENTRIES_PER_STEP = 16
_MAX_LANES = 128
_OPTIONS = {"enable_fp_fusion": True}  # Triton 3.9 warns unless it is stated.


@triton.jit
def sum_runs_kernel(  # type: ignore[no-untyped-def]
    starts, stops, rows, col, value, x, out, width, STEP: tl.constexpr, LANES: tl.constexpr
):
    run = tl.program_id(0)
    lanes = tl.program_id(1) * LANES + tl.arange(0, LANES)
    position, stop = tl.load(starts + run), tl.load(stops + run)
    total = tl.zeros((STEP, LANES), value.dtype.element_ty)
    while position < stop:
        entries = position + tl.arange(0, STEP)
        inside = entries < stop
        # Rows times width can pass 2**31 even when the indices fit in 32 bits.
        sources = tl.load(col + entries, inside, 0).to(tl.int64)
        mask = inside[:, None] & (lanes < width)[None, :]
        block = tl.load(x + sources[:, None] * width + lanes[None, :], mask, 0.0)
        total += tl.load(value + entries, inside, 0.0)[:, None] * block.to(total.dtype)
        position += STEP
    target = out + tl.load(rows + run).to(tl.int64) * width + lanes
    tl.store(target, tl.sum(total, 0).to(out.dtype.element_ty), lanes < width)


@triton.jit(do_not_specialize=["width"])  # As a constant 1, it could not seed the loop.
def sampled_dot_kernel(  # type: ignore[no-untyped-def]
    row, col, left, right, out, count, width, STEP: tl.constexpr, LANES: tl.constexpr
):
    entries = tl.program_id(0).to(tl.int64) * STEP + tl.arange(0, STEP)
    inside = entries < count
    left_rows = left + tl.load(row + entries, inside, 0).to(tl.int64)[:, None] * width
    right_rows = right + tl.load(col + entries, inside, 0).to(tl.int64)[:, None] * width
    total = tl.zeros((STEP, LANES), out.dtype.element_ty)
    column = width * 0
    while column < width:
        lanes = (column + tl.arange(0, LANES))[None, :]
        mask = inside[:, None] & (lanes < width)
        total += tl.load(left_rows + lanes, mask, 0.0) * tl.load(right_rows + lanes, mask, 0.0)
        column += LANES
    tl.store(out + entries, tl.sum(total, 1), inside)


class _Runs(NamedTuple):
    starts: Tensor
    stops: Tensor
    rows: Tensor


def _plan(pattern: Pattern) -> tuple[_Runs, _Runs, _Runs]:
    """The short rows, the pieces of the long ones, and each long row as a run of pieces."""
    starts, stops = pattern.rowptr[:-1].long(), pattern.rowptr[1:].long()
    is_long = stops - starts > MAX_RUN
    short, long = (~is_long).nonzero().view(-1), is_long.nonzero().view(-1)
    counts = (stops[long] - starts[long] + MAX_RUN - 1) // MAX_RUN
    ends = counts.cumsum(0)
    hub = torch.repeat_interleave(counts)
    piece = torch.arange(len(hub), device=hub.device)
    piece_starts = starts[long][hub] + (piece - (ends - counts)[hub]) * MAX_RUN
    return (
        _Runs(starts[short], stops[short], short),
        _Runs(piece_starts, torch.minimum(piece_starts + MAX_RUN, stops[long][hub]), piece),
        _Runs(ends - counts, ends, long),
    )


def _lanes(width: int) -> int:
    return min(_MAX_LANES, triton.next_power_of_2(width))


def _sum_runs(runs: _Runs, col: Tensor, value: Tensor, x: Tensor, out: Tensor) -> None:
    if len(runs.rows):
        width = x.size(1)
        grid = (len(runs.rows), triton.cdiv(width, _lanes(width)))
        with torch.cuda.device_of(x):
            sum_runs_kernel[grid](
                *runs,
                col,
                value,
                x,
                out,
                width,
                _ENTRIES_PER_STEP,
                _lanes(width),
                num_warps=2,
                **_OPTIONS,
            )


def multiply(pattern: Pattern, value: Tensor, x: Tensor) -> Tensor:
    """``A @ x``, summed in the type of ``value``."""
    if pattern.launch_plan is None:
        pattern.launch_plan = _plan(pattern)
    short, pieces, hubs = pattern.launch_plan
    out = x.new_empty(pattern.shape[0], x.size(1))
    _sum_runs(short, pattern.col, value, x, out)
    if count := len(pieces.rows):
        partial = value.new_empty(count, x.size(1))
        _sum_runs(pieces, pattern.col, value, x, partial)
        _sum_runs(hubs, pieces.rows, value.new_ones(count), partial, out)
    return out


def sampled_dot(rowptr: Tensor, col: Tensor, left: Tensor, right: Tensor, out: Tensor) -> None:
    """``out[entry] = left[row] · right[col[entry]]``."""
    if count := len(col):
        row, width = Pattern(rowptr, col, len(right)).row(), left.size(1)
        with torch.cuda.device_of(left):
            sampled_dot_kernel[(triton.cdiv(count, _ENTRIES_PER_STEP),)](
                row,
                col,
                left,
                right,
                out,
                count,
                width,
                _ENTRIES_PER_STEP,
                _lanes(width),
                **_OPTIONS,
            )
