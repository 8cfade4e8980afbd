"""Inputs of a layer whose features the caller has already worked on, or holds elsewhere."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from pyg_gcn import ops
from pyg_gcn.ops import Adjacency, Packed
from pyg_gcn.ops.constant_product import aggregate_for, trains_on_constant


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

    def convolve_and_pack(
        self, block: Adjacency, weight: Tensor, bias: Tensor | None, p: float
    ) -> Packed:
        """:meth:`convolve`, ReLU and dropout."""
        return ops.pack_(self.convolve(block, weight, bias), p)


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

    def convolve_and_pack(
        self, block: Adjacency, weight: Tensor, bias: Tensor | None, p: float
    ) -> Packed:
        x = self.x
        if isinstance(x, Tensor) and x.layout == torch.strided:
            # Constant features are aggregated once, and their map would be so in both passes.
            passes = 2 if trains_on_constant(block, x, weight) else 1
            if x.size(1) <= passes * len(weight):
                return ops.packed_linear(aggregate_for(block, x, weight), weight, bias, p)
        return super().convolve_and_pack(block, weight, bias, p)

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
    """Constant features, whose product with the block is computed once.

    Args:
        product: ``block @ x``.
        x: The features, or ``None`` where the model has no residual.
    """

    def __init__(self, product: Tensor, x: Tensor | Adjacency | None) -> None:
        self.product = product
        self.x = x

    def convolve(self, block: Adjacency, weight: Tensor, bias: Tensor | None) -> Tensor:
        return ops.linear(self._product_with(block), weight, bias)

    def convolve_and_pack(
        self, block: Adjacency, weight: Tensor, bias: Tensor | None, p: float
    ) -> Packed:
        return ops.packed_linear(self._product_with(block), weight, bias, p)

    def _product_with(self, block: Adjacency) -> Tensor:
        if len(self.product) != block.shape[0]:
            raise ValueError(
                f"Expected a product with the block's {block.shape[0]} rows, "
                f"found {len(self.product)}"
            )
        return self.product

    def own_rows(self, block: Adjacency) -> Tensor | Adjacency:
        if self.x is None:
            raise ValueError("A residual needs the features: pass 'x' to 'Aggregated' too")
        return PlainInput(self.x).own_rows(block)


class PackedInput(LayerInput):
    """The activations of the layer before, in sparse form."""

    def __init__(self, x: Packed) -> None:
        self.x = x

    def convolve(self, block: Adjacency, weight: Tensor, bias: Tensor | None) -> Tensor:
        return ops.spmm(block, ops.linear_of_packed(self.x, weight), bias)

    def convolve_and_pack(
        self, block: Adjacency, weight: Tensor, bias: Tensor | None, p: float
    ) -> Packed:
        return ops.packed_convolve(block, self.x, weight, bias, p)

    def own_rows(self, block: Adjacency) -> Tensor | Adjacency:
        return PlainInput(self.x.to_dense()).own_rows(block)
