"""The sparse product and its edge-weight gradient for GPUs, in Triton.

A program sums a few runs of entries side by side, with its lanes across the features. A long row is
cut into runs whose partial sums a second launch adds in a fixed order: a hub does not stall the
launch, no atomics are needed, and results repeat bit for bit.
"""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from pyg_gcn.ops.pattern import Pattern

MAX_RUN = 128
_ENTRIES_PER_STEP = 16
_LOADS_IN_FLIGHT = 8
_MAX_LANES = 128
_SUMS_PER_PROGRAM = 128  # Four for each thread of one warp.
_LOAD_BYTES = 16
_OPTIONS = {"enable_fp_fusion": True}  # Triton 3.9 warns unless it is stated.

if torch.cuda.is_available():
    triton.runtime.driver.active.get_current_target()  # Raises where there is no C compiler.


# Sizes change with every mini-batch, and must not start the compiler again.
@triton.jit(do_not_specialize=["count", "loads_per_row"])
def sum_runs_kernel(  # type: ignore[no-untyped-def]
    runs,
    count,
    col,
    value,
    x,
    bias,
    out,
    partial,
    loads_per_row,
    PER_LOAD: tl.constexpr,
    RUNS: tl.constexpr,
    STEP: tl.constexpr,
    LANES: tl.constexpr,
):
    """A run is (start, stop, row). A negative row is ``~row`` of ``partial``.

    Without ``col`` and ``value``, a run is of the rows of ``x`` themselves.
    """
    width = loads_per_row * PER_LOAD  # So the compiler knows how many values it may load at once.
    lanes = (tl.program_id(1) * LANES + tl.arange(0, LANES))[None, :]
    run = tl.program_id(0).to(tl.int64) * RUNS + tl.arange(0, RUNS)[:, None]
    is_run = run < count
    start = tl.load(runs + 3 * run, is_run, 0)
    length = tl.load(runs + 3 * run + 1, is_run, 0) - start
    total = tl.zeros((RUNS, LANES), partial.dtype.element_ty)
    longest = tl.max(length)
    done = longest * 0
    while done < longest:
        for ahead in tl.static_range(STEP):
            entry, inside = start + done + ahead, done + ahead < length
            source = entry if col is None else tl.load(col + entry, inside, 0)
            # Rows times width can pass 2**31 even when the indices fit in 32 bits.
            row = tl.load(x + source.to(tl.int64) * width + lanes, inside & (lanes < width), 0.0)
            if value is None:
                total += row
            else:
                total += tl.load(value + entry, inside, 0.0) * row.to(total.dtype)
        done += STEP
    target = tl.load(runs + 3 * run + 2, is_run, 0).to(tl.int64)
    is_stored = is_run & (lanes < width)
    tl.store(partial + ~target * width + lanes, total, is_stored & (target < 0))
    if bias is not None:
        total += tl.load(bias + lanes, lanes < width, 0.0).to(total.dtype)
    tl.store(out + target * width + lanes, total, is_stored & (target >= 0))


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


class _Plan(NamedTuple):
    runs: Tensor  # Short rows, and the pieces of long ones.
    hubs: Tensor  # Each long row, as a run of pieces.
    num_pieces: int


def _plan(pattern: Pattern) -> _Plan:
    starts, stops = pattern.rowptr[:-1], pattern.rowptr[1:]
    rows = torch.arange(len(starts), dtype=starts.dtype, device=starts.device)
    runs, is_long = torch.stack([starts, stops, rows], 1), stops - starts > MAX_RUN
    hubs, num_pieces = runs[is_long], 0
    if len(hubs):
        pieces, hubs = _cut(hubs)
        runs, num_pieces = torch.cat([runs[~is_long], pieces]), len(pieces)
    # A program takes as long as its longest run, and the longest should start first.
    return _Plan(runs[(runs[:, 0] - runs[:, 1]).argsort(stable=True)], hubs, num_pieces)


def _cut(long_runs: Tensor) -> tuple[Tensor, Tensor]:
    """Their pieces, and each of them as a run of those pieces."""
    starts, stops, rows = long_runs.t()
    counts = (stops - starts - 1) // MAX_RUN + 1
    ends = counts.cumsum(0, dtype=counts.dtype)
    hub = torch.repeat_interleave(counts)
    piece = torch.arange(len(hub), dtype=hub.dtype, device=hub.device)
    piece_starts = starts[hub] + (piece - (ends - counts)[hub]) * MAX_RUN
    piece_stops = piece_starts + (stops[hub] - piece_starts).clamp(max=MAX_RUN)
    pieces = torch.stack([piece_starts, piece_stops, ~piece], 1)
    return pieces, torch.stack([ends - counts, ends, rows], 1)


def _lanes(width: int) -> int:
    return min(_MAX_LANES, 1 << (width - 1).bit_length())


def _sum_runs(
    runs: Tensor,
    col: Tensor | None,
    value: Tensor | None,
    x: Tensor,
    bias: Tensor | None,
    out: Tensor,
    partial: Tensor,
) -> None:
    count, width = runs.size(0), x.size(1)
    lanes, per_load = _lanes(width), math.gcd(width, _LOAD_BYTES // x.itemsize)
    per_program = _SUMS_PER_PROGRAM // max(lanes, 4)
    sum_runs_kernel[math.ceil(count / per_program), math.ceil(width / lanes)](
        *(runs, count, col, value, x, bias, out, partial, width // per_load),
        *(per_load, per_program, _LOADS_IN_FLIGHT, lanes),
        num_warps=1,
        **_OPTIONS,
    )


def multiply(pattern: Pattern, value: Tensor, x: Tensor, bias: Tensor | None) -> Tensor:
    """``A @ x + bias``, summed in the type of ``value``."""
    if pattern.launch_plan is None:
        pattern.launch_plan = _plan(pattern)
    runs, hubs, num_pieces = pattern.launch_plan
    out = x.new_empty(pattern.shape[0], x.size(1))
    partial = value.new_empty(num_pieces, x.size(1))
    with torch.cuda.device_of(x):
        _sum_runs(runs, pattern.col, value, x, bias, out, partial)
        if num_pieces:
            _sum_runs(hubs, None, None, partial, bias, out, partial)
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
