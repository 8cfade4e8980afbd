"""Hashes that stand in for comparing large arrays."""

from collections.abc import Hashable

import numpy as np
import torch
import xxhash
from torch import Tensor

from pyg_gcn.ops.backend import as_array, fits_cpu_kernels, is_eager, kernels
from pyg_gcn.ops.pattern import Pattern

_MIN_COMPILED_BYTES = 4 << 20
_MIN_MIRRORED_ENTRIES = 1 << 18  # Smaller matrices are transposed, and do not wait for a compiler.
_SLICES = 64


def content_digest(tensor: Tensor) -> Hashable:
    """``None`` for a tensor that is empty, or not on the CPU."""
    if not tensor.is_cpu or tensor.numel() == 0:
        return None
    if tensor.dtype == torch.bfloat16:  # NumPy has no such type.
        tensor = tensor.view(torch.int16)
    array = as_array(tensor.contiguous())
    if array.nbytes < _MIN_COMPILED_BYTES or not (compiled := kernels("digest")):
        return xxhash.xxh3_128_digest(array.data)
    content, whole = array.reshape(-1).view(np.uint8), array.nbytes // 8 * 8
    sums = np.empty(_SLICES, np.uint64)
    compiled.content(content[:whole].view(np.int64), sums)
    return sums.tobytes(), content[whole:].tobytes()


def is_known_symmetric(pattern: Pattern, value: Tensor) -> bool:
    """Whether it is its own transpose, bit for bit. Asked only of large matrices on the CPU."""
    if len(value) < _MIN_MIRRORED_ENTRIES or pattern.shape[0] != pattern.shape[1]:
        return False
    is_readable = is_eager() and fits_cpu_kernels(value) and value.dtype == torch.float32
    if not is_readable or not (compiled := kernels("digest")):
        return False
    pattern.check_values(value)
    bits = as_array(value.contiguous()).view(np.int32)
    sums = np.empty(_SLICES, np.uint64)
    compiled.asymmetry(pattern.rowptr, pattern.col, bits, sums)
    return bool(sums.sum() == 0)
