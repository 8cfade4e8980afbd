"""The graph convolution in dense NumPy: the walkthrough's lesson and the tests' oracle."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def adjacency_matrix(edge_index: NDArray[np.int64], weight: Matrix, num_nodes: int) -> Matrix:
    """``A[target, source]``. Repeated edges add up, and the last of a node's self loops wins."""
    matrix = np.zeros((num_nodes, num_nodes))
    for source, target, value in zip(*edge_index, weight, strict=True):
        matrix[target, source] = value if source == target else matrix[target, source] + value
    return matrix


def propagation(a: Matrix, normalization: str | None) -> Matrix:
    """A for ``None``, Â for ``"none"``, D̂⁻¹Â for ``"row"`` and D̂^-½ Â D̂^-½ for ``"sym"``."""
    if normalization is None:
        return a
    a_hat = a + np.diag(np.diag(a) == 0)
    degree = a_hat.sum(axis=1)
    if normalization == "row":
        return a_hat / degree[:, None]
    if normalization == "sym":
        return a_hat / np.sqrt(degree[:, None] * degree[None, :])
    return a_hat


def layer(a: Matrix, h: Matrix, weight: Matrix, normalization: str | None = "sym") -> Matrix:
    return propagation(a, normalization) @ h @ weight
