"""A stack of graph convolutions."""

from collections.abc import Callable, Sequence
from typing import Any, Final

import torch
from torch import Tensor
from torch.nn import ModuleList
from torch_geometric.nn.dense.linear import Linear
from torch_geometric.nn.models.basic_gnn import BasicGNN
from torch_geometric.nn.norm import BatchNorm
from torch_geometric.typing import Adj, OptTensor

from pyg_gcn import ops
from pyg_gcn.nn.fast_dropout import dropout
from pyg_gcn.nn.gcn_conv import GCNConv
from pyg_gcn.nn.layer_input import LayerInput, PackedInput, PlainInput
from pyg_gcn.nn.product import has_hooks
from pyg_gcn.ops import Adjacency
from pyg_gcn.ops.backend import has_sparse_product, is_eager
from pyg_gcn.ops.dense import as_operand

OptCounts = list[int] | None  # One object: `torch.fx` 2.7 fails on two equal unions.


class GCN(BasicGNN):
    """PyG's ``GCN`` on the fast layer: the same arguments, state dict and output.

    Each block is a convolution, an optional residual, a norm, the activation and dropout. The
    last is the convolution and residual alone, unless ``jk`` is set: ``jk="last"`` gives whole
    blocks and a separate linear head. Dropout draws other masks than PyG's.

    Args:
        residual: Add a learned linear map of each block's input to its convolution.
        input_dropout: Dropout on the features.
        **kwargs: Arguments of :class:`~pyg_gcn.GCNConv`.

    The other arguments are those of :class:`torch_geometric.nn.models.GCN`.
    """

    supports_edge_weight: Final[bool] = True
    supports_edge_attr: Final[bool] = False
    supports_norm_batch: Final[bool]  # type: ignore[misc]

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int | None = None,
        dropout: float = 0.0,
        act: str | Callable[..., Any] | None = "relu",
        act_first: bool = False,
        act_kwargs: dict[str, Any] | None = None,
        norm: str | Callable[..., Any] | None = None,
        norm_kwargs: dict[str, Any] | None = None,
        jk: str | None = None,
        *,
        residual: bool = False,
        input_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        if num_layers < 1:
            raise ValueError(f"Expected 'num_layers' to be at least 1, found {num_layers}")
        sizes = in_channels, hidden_channels, num_layers, out_channels
        super().__init__(
            *sizes, dropout, act, act_first, act_kwargs, norm, norm_kwargs, jk, **kwargs
        )
        self.input_dropout = InputDropout(input_dropout)
        self.residuals: Any = ModuleList(
            Linear(conv.in_channels, conv.out_channels, bias=False)
            for conv in (self.convs if residual else [])
        )

    def init_conv(self, in_channels: int, out_channels: int, **kwargs: Any) -> GCNConv:
        return GCNConv(in_channels, out_channels, **kwargs)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        for residual in self.residuals:
            residual.reset_parameters()

    def forward(
        self,
        x: Tensor,
        edge_index: Adj,
        edge_weight: OptTensor = None,
        edge_attr: OptTensor = None,
        batch: OptTensor = None,
        batch_size: int | None = None,
        num_sampled_nodes_per_hop: OptCounts = None,
        num_sampled_edges_per_hop: OptCounts = None,
    ) -> Tensor:
        """Takes what PyG's ``GCN`` takes, and an ``Adjacency`` in place of ``edge_index``."""
        if not torch.jit.is_scripting():
            if num_sampled_nodes_per_hop is None and self._can_fuse(x):
                blocks = [self.convs[0].adjacency(x, edge_index, edge_weight)] * self.num_layers
                return self.forward_blocks(x, blocks, batch=batch, batch_size=batch_size)

        if self.input_dropout.p > 0:
            x = self.input_dropout(x)
        outputs: list[Tensor] = []
        for i, (conv, norm) in enumerate(zip(self.convs, self.norms)):  # noqa: B905
            if not torch.jit.is_scripting() and num_sampled_nodes_per_hop is not None:
                hops = num_sampled_nodes_per_hop, num_sampled_edges_per_hop
                x, edge_index, edge_weight = self._trim(i, *hops, x, edge_index, edge_weight)
            h = conv(x, edge_index, edge_weight=edge_weight)
            for j, residual in enumerate(self.residuals):  # TorchScript cannot index by `i`.
                if i == j:
                    h = h + residual(x)
            x = h
            if i < self.num_layers - 1 or self.jk_mode is not None:
                if self.act is not None and self.act_first:
                    x = self.act(x)
                x = norm(x, batch, batch_size) if self.supports_norm_batch else norm(x)
                if self.act is not None and not self.act_first:
                    x = self.act(x)
                x = self.dropout(x)
                if hasattr(self, "jk"):
                    outputs.append(x)
        x = self.jk(outputs) if hasattr(self, "jk") else x
        return self.lin(x) if hasattr(self, "lin") else x

    def inference_per_layer(
        self, layer: int, x: Tensor, edge_index: Adj, batch_size: int
    ) -> Tensor:
        """PyG's layer-wise inference, which by itself would leave out the residual."""

        def add_residual(_: Any, __: Any, out: Tensor) -> Tensor:
            return out + self.residuals[layer](x) if self.residuals else out

        with self.convs[layer].register_forward_hook(add_residual):
            return super().inference_per_layer(layer, x, edge_index, batch_size)

    def forward_blocks(
        self,
        x: Tensor | Adjacency | LayerInput,
        blocks: Sequence[Adjacency],
        batch: OptTensor = None,
        batch_size: int | None = None,
    ) -> Tensor:
        """The fused forward pass of a ReLU model, with matrices of its own for each layer.

        The blocks' values are used as they are, and may require gradients.

        Args:
            x: The features of the first layer's columns.
            blocks: One for each layer, whose columns are the rows of the one before.
        """
        for i, block in enumerate(blocks):
            # Only the next layer sees an inner output, so nothing else can hold its gradient.
            is_inner = i < len(blocks) - 1
            if is_inner and self._packs(i, block):
                conv, p = self.convs[i], self.dropout.p
                packed = self._input(i, x).convolve_and_pack(block, conv.lin.weight, conv.bias, p)
                x = PackedInput(packed)
            else:
                h = self._convolve(i, x, block)
                x = self.activate(i, h, batch, batch_size, reuse_gradient=is_inner)
                del h
        return self.head(x)

    def _packs(self, i: int, block: Adjacency) -> bool:
        """Whether layer ``i``'s activations go to the next layer in sparse form."""
        return (
            self.dropout.training
            and ops.is_worth_packing(block.shape[0], self.convs[i + 1].lin.weight, self.dropout.p)
            and type(self.norms[i]) is torch.nn.Identity
            and not self.residuals
            and self._has_relu_blocks()
        )

    def layer(
        self,
        i: int,
        x: Tensor | Adjacency | LayerInput,
        block: Adjacency,
        batch: OptTensor = None,
        batch_size: int | None = None,
    ) -> Tensor:
        """One step of :meth:`forward_blocks`."""
        return self.activate(i, self._convolve(i, x, block), batch, batch_size)

    def _convolve(self, i: int, x: Tensor | Adjacency | LayerInput, block: Adjacency) -> Tensor:
        """Convolution ``i`` and its residual."""
        x, weight, bias = self._input(i, x), self.convs[i].lin.weight, self.convs[i].bias
        if self.residuals:
            return x.convolve_with_residual(block, weight, bias, self.residuals[i].weight)
        return x.convolve(block, weight, bias)

    def _input(self, i: int, x: Tensor | Adjacency | LayerInput) -> LayerInput:
        if isinstance(x, LayerInput):
            return x
        p = self.input_dropout.p if i == 0 and self.input_dropout.training else 0.0
        return PlainInput(ops.dropout(as_operand(x), p))

    def activate(
        self,
        i: int,
        h: Tensor,
        batch: OptTensor = None,
        batch_size: int | None = None,
        *,
        reuse_gradient: bool = False,
    ) -> Tensor:
        """What follows convolution ``i`` and its residual.

        May overwrite ``h``, and with ``reuse_gradient`` the gradient of the result.
        """
        if not self._has_relu_blocks():
            raise ValueError(
                "A pass over blocks needs act='relu', act_first=False, and jk=None or 'last'. "
                "Call any other model itself, with an 'Adjacency' for 'edge_index'"
            )
        norm = self.norms[i]
        if i == self.num_layers - 1 and self.jk_mode is None:
            return h
        p = self.dropout.p if self.dropout.training else 0.0
        if type(norm) is BatchNorm and not norm.allow_single_element:
            return ops.batch_norm_relu_dropout(h, norm.module, p)
        if type(norm) is torch.nn.Identity:
            return ops.relu_dropout_(h, p, reuse_gradient=reuse_gradient)
        h = norm(h, batch, batch_size) if self.supports_norm_batch else norm(h)
        return ops.dropout(h.relu(), p)  # Some norms need their output for their gradient.

    def first_weights(self) -> list[Tensor]:
        """The matrices that multiply the features."""
        return [self.convs[0].lin.weight, *(residual.weight for residual in self.residuals[:1])]

    def head(self, x: Any) -> Tensor:
        """The linear head of ``jk="last"``, if there is one."""
        return ops.linear(x, self.lin.weight, self.lin.bias) if hasattr(self, "lin") else x

    def _has_relu_blocks(self) -> bool:
        return type(self.act) is torch.nn.ReLU and not self.act_first and not hasattr(self, "jk")

    def _can_fuse(self, x: Any) -> bool:
        """Whether the fused pass gives what calling each submodule would."""
        if not (is_eager() and has_sparse_product(x) and x.dim() == 2):
            return False
        if not self._has_relu_blocks():
            return False
        if x.requires_grad and x.layout != torch.strided:
            return False
        maps = [*self.residuals, *([self.lin] if hasattr(self, "lin") else [])]
        inner = [norm.module for norm in self.norms if type(norm) is BatchNorm]
        dropouts = self.dropout, self.input_dropout
        return (
            all(type(conv).forward is GCNConv.forward for conv in self.convs)
            and all(conv.is_plain_sum() for conv in self.convs)
            and all(conv.has_plain_weight() for conv in self.convs)
            and len({_graph_settings(conv) for conv in self.convs}) == 1
            and all(type(linear) in (Linear, torch.nn.Linear) for linear in maps)
            and all(isinstance(module, torch.nn.Dropout) for module in dropouts)
            and not any(
                map(has_hooks, [*self.convs, *self.norms, *inner, *maps, *dropouts, self.act])
            )
        )


class InputDropout(torch.nn.Dropout):
    """Dropout that also takes sparse features."""

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)


def _graph_settings(conv: GCNConv) -> tuple[Any, ...]:
    loops = conv.add_self_loops, conv.improved, conv.self_loop_weight
    return conv.normalize, conv.normalization, conv.flow, conv.node_dim, *loops
