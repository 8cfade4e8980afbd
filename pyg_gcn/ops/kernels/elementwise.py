"""CPU kernels that fuse dropout with its neighbours.

The generator is a keyed hash of an element's position, so masks need no storage and do not depend
on the number of threads.
"""

import numpy as np

from pyg_gcn.ops.backend import Array
from pyg_gcn.ops.kernels.launch import helper, share, threaded
from pyg_gcn.ops.kernels.random import mix32, mix64

_RUN = 4096  # Elements that share a key.


@helper
def _is_kept(key: np.uint64, position: int, threshold: int) -> bool:
    return bool(mix32(key, position) >= np.uint32(threshold))


@threaded
def drop(
    part: int,
    parts: int,
    x: Array,
    relu: bool,
    seed: int,
    threshold: int,
    factor: float,
    out: Array,
    offset: int,
) -> None:
    """Dropout of a flat array, after ReLU if asked. ``out`` may be ``x``.

    ``offset``, in whole runs, is the number of elements that come before ``x`` under this mask.
    """
    zero, scale = x.dtype.type(0), x.dtype.type(factor)
    for run in range(*share((x.size + _RUN - 1) // _RUN, part, parts)):
        key = mix64(seed, offset // _RUN + run)
        piece = out[run * _RUN : (run + 1) * _RUN]
        # Copying first lets the loop vectorise when it works in place.
        if x.ctypes.data != out.ctypes.data:
            source = x[run * _RUN : (run + 1) * _RUN]
            for i in range(piece.size):
                piece[i] = source[i]
        for i in range(piece.size):
            active = zero if relu and piece[i] <= zero else piece[i]
            piece[i] = active * (scale if _is_kept(key, i, threshold) else zero)


@threaded
def gate(part: int, parts: int, grad: Array, out: Array, factor: float, gated: Array) -> None:
    """``gated = grad * factor`` where ``out`` is positive, else 0. ``gated`` may be ``grad``."""
    zero, scale = grad.dtype.type(0), grad.dtype.type(factor)
    first, stop = share(grad.size, part, parts)
    source, mask, piece = grad[first:stop], out[first:stop], gated[first:stop]
    if grad.ctypes.data == gated.ctypes.data:
        for i in range(piece.size):
            piece[i] *= zero if mask[i] <= zero else scale
    else:
        for i in range(piece.size):
            piece[i] = source[i] * (zero if mask[i] <= zero else scale)


@threaded
def moments(part: int, parts: int, x: Array, pivot: Array, sums: Array) -> None:
    """Column sums of ``x - pivot`` and of its square, for each of ``len(sums)`` slices of rows."""
    for index in range(*share(len(sums), part, parts)):
        total = sums[index]
        total[:] = 0
        for row in range(*share(len(x), index, len(sums))):
            for i in range(x.shape[1]):
                centred = x[row, i] - pivot[i]
                total[0, i] += centred
                total[1, i] += centred * centred


@threaded
def affine_drop(
    part: int,
    parts: int,
    x: Array,
    mean: Array,
    scale: Array,
    shift: Array,
    seed: int,
    threshold: int,
    factor: float,
    out: Array,
) -> None:
    """``out = dropout(relu((x - mean) * scale + shift))``."""
    zero, survivor = x.dtype.type(0), x.dtype.type(factor)
    for row in range(*share(len(x), part, parts)):
        key = mix64(seed, row)
        for i in range(x.shape[1]):
            value = (x[row, i] - mean[i]) * scale[i] + shift[i]
            active = zero if value <= zero else value
            out[row, i] = active * (survivor if _is_kept(key, i, threshold) else zero)


@threaded
def gated_moments(
    part: int, parts: int, grad: Array, out: Array, x: Array, mean: Array, sums: Array
) -> None:
    """Column sums of ``grad`` and of ``grad * (x - mean)``, where ``out`` is positive."""
    zero, one = x.dtype.type(0), x.dtype.type(1)
    for index in range(*share(len(sums), part, parts)):
        total = sums[index]
        total[:] = 0
        for row in range(*share(len(x), index, len(sums))):
            for i in range(x.shape[1]):
                gated = grad[row, i] * (zero if out[row, i] <= zero else one)
                total[0, i] += gated
                total[1, i] += gated * (x[row, i] - mean[i])


@threaded
def gated_affine(
    part: int, parts: int, grad: Array, out: Array, x: Array, terms: Array, result: Array
) -> None:
    """``a * grad + b * (x - mean) + c`` for ``a, b, c, mean = terms``, with ``grad`` gated."""
    zero, one = x.dtype.type(0), x.dtype.type(1)
    for row in range(*share(len(x), part, parts)):
        for i in range(x.shape[1]):
            gated = grad[row, i] * (zero if out[row, i] <= zero else one)
            centred = x[row, i] - terms[3, i]
            result[row, i] = terms[0, i] * gated + terms[1, i] * centred + terms[2, i]
