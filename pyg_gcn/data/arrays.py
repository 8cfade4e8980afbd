"""Names for the kinds of array that the pipeline passes around."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[np.floating[Any]]
type Bools = NDArray[np.bool_]
type Hashes = NDArray[np.uint64]
type Array = NDArray[Any]
type DenseOrSparse = Array | sp.csr_array


def object_array(values: Sequence[object]) -> NDArray[np.object_]:
    """One element for each value, even for tuples."""
    return np.fromiter(values, object, len(values))


def dense(matrix: DenseOrSparse) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def has_fractions(numbers: Array) -> bool:
    """Gaps and infinities are none."""
    return bool((numbers > np.floor(numbers)).any())


def is_flag_or_gap(numbers: Array) -> Bools:
    return (numbers == 0) | (numbers == 1) | np.isnan(numbers)


def distinct(values: Array) -> Array:
    """Sorted. For many different values, ``np.unique`` takes ten times as long."""
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])[: len(values)]]


def contains(sorted_values: Ints, values: Ints) -> Bools:
    if not len(sorted_values):
        return np.zeros(len(values), bool)
    places = np.searchsorted(sorted_values, values).clip(max=len(sorted_values) - 1)
    return sorted_values[places] == values


def runs_of_cost(costs: Array, budget: int) -> list[Ints]:
    """Cuts positions into consecutive runs that each cost about ``budget``."""
    starts = 1 + np.flatnonzero(np.diff(costs.cumsum() // budget))
    return np.split(np.arange(len(costs)), starts)


def membership(groups: Ints, weights: Floats | None = None) -> sp.csr_array:
    """A row for each group, whose product with values sums those of its members. -1 is in none."""
    members = np.flatnonzero(groups >= 0)
    values = np.ones(len(members)) if weights is None else weights[members]
    return sp.csr_array((values, (groups[members], members)), (int(groups.max()) + 1, len(groups)))
