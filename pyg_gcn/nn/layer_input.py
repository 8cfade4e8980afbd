"""Inputs of a layer whose features the caller has already worked on, or holds elsewhere."""

from abc import ABC, abstractmethod

from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.ops import Adjacency


class LayerInput(ABC):
    """Stands in for ``x`` in :meth:`GCN.layer`. Input dropout does not apply to it."""

    @abstractmethod
    def convolve(self, block: Adjacency, weight: Tensor, bias: Tensor | None) -> Tensor:
        """``block @ x @ weight.T + bias``, in a new tensor that the layer may overwrite."""

    @abstractmethod
    def own_rows(self, block: Adjacency) -> Tensor | Adjacency:
        """The features of the block's own rows. Only a residual asks for them."""

    def convolve_with_residual(
        self, block: Adjacency, weight: Tensor, bias: Tensor | None, residual: Tensor
    ) -> Tensor:
        return ops.linear(self.own_rows(block), residual, self.convolve(block, weight, bias))


class PlainInput(LayerInput):
    """Dense or sparse features, with a row for each of a block's columns."""

    def __init__(self, x: Tensor | Adjacency) -> None:
        self.x = x

    def convolve(self, block: Adjacency, weight: Tensor, bias: Tensor | None) -> Tensor:
        return ops.convolve(block, self.x, weight, bias)

    def convolve_with_residual(
        self, block: Adjacency, weight: Tensor, bias: Tensor | None, residual: Tensor
    ) -> Tensor:
        if block.targets is None and block.shape[0] == block.shape[1]:
            return ops.convolve(block, self.x, weight, bias, residual)
        return super().convolve_with_residual(block, weight, bias, residual)

    def own_rows(self, block: Adjacency) -> Tensor | Adjacency:
        if block.targets is None:
            if block.shape[0] != block.shape[1]:
                raise ValueError(
                    "A residual needs each row's own features, but a matrix of shape "
                    f"{list(block.shape)} does not say which columns those are. "
                    "Cut the block out of the whole graph with 'select_rows'"
                )
            return self.x
        if isinstance(self.x, Adjacency):
            return self.x.select_rows(block.targets)
        return self.x.index_select(0, block.targets)


class Aggregated(LayerInput):
    """Constant features, whose product with one relation's block is computed once.

    Args:
        product: ``block @ x``.
        x: The features, or ``None`` where the model has no residual.
    """

    def __init__(self, product: Tensor, x: Tensor | Adjacency | None) -> None:
        self.product = product
        self.x = x

    def convolve(self, block: Adjacency, weight: Tensor, bias: Tensor | None) -> Tensor:
        if len(self.product) != block.shape[0]:
            raise ValueError(
                f"Expected a product with the block's {block.shape[0]} rows, "
                f"found {len(self.product)}"
            )
        return ops.linear(self.product, weight, bias)

    def own_rows(self, block: Adjacency) -> Tensor | Adjacency:
        if self.x is None:
            raise ValueError("A residual needs the features: pass 'x' to 'Aggregated' too")
        return PlainInput(self.x).own_rows(block)


class Unactivated(LayerInput):
    """A layer's output before ReLU and dropout, which the next product does itself. Serves once."""

    def __init__(self, h: Tensor, p: float) -> None:
        self._held, self.p = [h], p

    def convolve(self, block: Adjacency, weight: Tensor, bias: Tensor | None) -> Tensor:
        # Let go of here, so that its memory is free for the sparse product's output.
        return ops.spmm(block, ops.relu_dropout_linear_(self._held.pop(), weight, self.p), bias)

    def own_rows(self, block: Adjacency) -> Tensor | Adjacency:
        raise ValueError("A residual needs the activations themselves")
