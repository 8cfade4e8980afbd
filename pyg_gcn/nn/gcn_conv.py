"""The graph convolution."""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch_geometric.nn.aggr import SumAggregation
from torch_geometric.nn.conv import MessagePassing
from torch_geometric.nn.dense.linear import Linear
from torch_geometric.nn.inits import zeros
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size, SparseTensor
from torch_geometric.utils import is_sparse, spmm

from pyg_gcn import ops
from pyg_gcn.nn.cached_graph import CachedAttribute, note_graph
from pyg_gcn.nn.graph_input import check_matrix_input, graph_shape, to_adjacency, to_edges
from pyg_gcn.nn.our_operators import without_our_operators
from pyg_gcn.nn.product import (
    has_hooks,
    is_plain_matrix,
    is_watched,
    sparse_product,
    sums_or_averages,
)
from pyg_gcn.ops import Adjacency, Normalization
from pyg_gcn.ops.backend import has_sparse_product, is_eager
from pyg_gcn.ops.convolve import fits_compiled_operator, propagate
from pyg_gcn.ops.normalize import check_edges, normalize_edges


class GCNConv(MessagePassing):
    r"""The graph convolution of Kipf and Welling, as a drop-in for PyG's ``GCNConv``.

    .. math::
        \mathbf{X}' = \hat{\mathbf{D}}^{-1/2} \hat{\mathbf{A}} \hat{\mathbf{D}}^{-1/2}
        \mathbf{X} \mathbf{W} + \mathbf{b}

    where :math:`\hat{\mathbf{A}}` is the adjacency matrix with a self loop at each node that has
    none, and :math:`\hat{\mathbf{D}}` holds its row sums.

    Args:
        in_channels: Features per node, or ``-1`` to take that from the first input.
        out_channels: Outputs per node.
        improved: Weigh added loops 2. As in PyG, this has no effect on an unweighted
            ``edge_index``; ``self_loop_weight=2`` always has.
        cached: Changes no number: every graph is cached, and never goes stale. As PyG would
            ignore a second graph, the layer warns once when it is given one.
        add_self_loops: Whether to add self loops. Follows ``normalize`` by default.
        normalize: ``False`` uses the adjacency matrix as it is.
        bias: Whether to learn :math:`\mathbf{b}`.
        normalization: ``"sym"`` (the default), ``"row"`` for the mean
            :math:`\hat{\mathbf{D}}^{-1} \hat{\mathbf{A}}`, or ``"none"`` for the sum
            :math:`\hat{\mathbf{A}}`.
        self_loop_weight: The weight of added loops, 1 by default.
        **kwargs: Arguments of :class:`~torch_geometric.nn.conv.MessagePassing`.

    Shapes:
        - **input:** features :math:`(*, |V|, F_{in})`; edge indices :math:`(2, |E|)`, a sparse
          matrix or an :class:`~pyg_gcn.ops.Adjacency`; optional edge weights :math:`(|E|)`
        - **output:** :math:`(*, |V|, F_{out})`
    """

    self_loop_weight: float | None
    _cached_edge_index: OptPairTensor | None = CachedAttribute()
    _cached_adj_t: SparseTensor | None = CachedAttribute()

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
        *,
        normalization: str | None = None,
        self_loop_weight: float | None = None,
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault("aggr", "add")
        # Not `super()`, which in an accelerated layer is PyG's layer.
        MessagePassing.__init__(self, **kwargs)
        if add_self_loops is None:
            add_self_loops = normalize
        if normalization not in (None, "sym", "row", "none"):
            raise ValueError(
                f"Expected 'normalization' to be 'sym', 'row' or 'none', found {normalization!r}"
            )
        if not normalize and (add_self_loops or normalization is not None):
            raise ValueError(
                f"'{type(self).__name__}' with normalize=False uses the graph as it is, so it "
                "does not support adding self-loops or a 'normalization'. For self loops without "
                "scaling, pass normalization='none' alone"
            )
        if self_loop_weight is not None and not add_self_loops:
            raise ValueError("Found 'self_loop_weight', but no self loops are added")
        if improved and self_loop_weight not in (None, 2):
            raise ValueError(
                f"improved=True weighs self loops 2, but found self_loop_weight={self_loop_weight}"
            )

        self.in_channels = in_channels
        self.out_channels = out_channels
        self.improved = improved
        self.cached = cached
        self.add_self_loops = add_self_loops
        self.normalize = normalize
        self.normalization = normalization or "sym"
        self.self_loop_weight = None if self_loop_weight is None else float(self_loop_weight)
        self._has_warned = False

        self.lin = Linear(in_channels, out_channels, bias=False, weight_initializer="glorot")
        if bias:
            self.bias = Parameter(torch.empty(out_channels))
        else:
            self.register_parameter("bias", None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        MessagePassing.reset_parameters(self)
        self.lin.reset_parameters()
        zeros(self.bias)
        self._cached_edge_index = None
        self._cached_adj_t = None

    def forward(self, x: Tensor, edge_index: Adj, edge_weight: OptTensor = None) -> Tensor:
        size: Size = None
        if not torch.jit.is_scripting():
            if isinstance(x, (tuple, list)):
                raise ValueError(
                    "Expected one tensor of node features, found a tuple: 'GCNConv' does not "
                    "support bipartite message passing. 'SAGEConv' and 'GraphConv' do"
                )
            fused = self._fused_forward(x, edge_index, edge_weight)
            if fused is not None:
                return fused
            size = self._shape(x, edge_index)[::-1]
            if self.cached and self.normalize and is_eager() and has_sparse_product(x):
                self.adjacency(x, edge_index, edge_weight)  # Notes the graph.

        h = self.lin(x)
        graph, weight = self._edges(x, edge_index, edge_weight)
        if not torch.jit.is_scripting():
            if size is not None and self.flow == "target_to_source":
                size = size[::-1]
            if self._uses_matrix(h, edge_index):
                matrix = self.adjacency(x, edge_index, edge_weight).to_sparse_coo()
                graph, weight = matrix.to_sparse_csr(), None
            elif self._has_own_message():  # An explainer's mask, or a mean, is still a product.
                product = sparse_product(self, graph, size, h, weight, owner=edge_index)
                if product is not None:
                    return self._finish(product, x, h, weight is not None)
        # propagate_type: (x: Tensor, edge_weight: OptTensor)
        out = self.propagate(graph, x=h, edge_weight=weight, size=size)
        return self._finish(out, x, h, weight is not None)

    def message(self, x_j: Tensor, edge_weight: OptTensor) -> Tensor:
        return x_j if edge_weight is None else edge_weight.view(-1, 1) * x_j

    def message_and_aggregate(self, adj_t: Adj, x: Tensor) -> Tensor:
        return spmm(adj_t, x, reduce=self.aggr)

    def adjacency(self, x: Any, edge_index: Any, edge_weight: OptTensor = None) -> Adjacency:
        """The normalised matrix that this layer multiplies ``x`` by."""
        if isinstance(edge_index, Adjacency):
            check_matrix_input(edge_weight, self.flow)
            return edge_index
        shape, rule = self._shape(x, edge_index), self._rule(edge_index, edge_weight)
        adjacency = to_adjacency(edge_index, edge_weight, shape, rule, x.dtype, self.flow)
        if self.cached and self.normalize:
            note_graph(self, adjacency, was_sparse_tensor=isinstance(edge_index, SparseTensor))
        return adjacency

    def is_plain_sum(self) -> bool:
        """Whether one sparse product can stand in for ``propagate``, unnoticed."""
        if self.explain or type(self.aggr_module) is not SumAggregation or is_watched(self):
            return False
        if self.aggr not in ("add", "sum"):
            return False
        return type(self) is GCNConv or (self._has_own_message() and sums_or_averages(self))

    def _has_own_message(self) -> bool:
        kind = type(self)
        return (
            kind.message is GCNConv.message
            and kind.message_and_aggregate is GCNConv.message_and_aggregate
        )

    def has_plain_weight(self) -> bool:
        """Whether ``lin`` is only a matrix: not lazy, hooked, wrapped or under autocast."""
        lin = self.lin
        if type(lin) is not Linear or lin.bias is not None or has_hooks(lin):
            return False
        return is_plain_matrix(lin.weight)

    @without_our_operators
    def _fused_forward(self, x: Tensor, edge_index: Any, edge_weight: OptTensor) -> OptTensor:
        """The output without single messages, or ``None`` where something needs them."""
        if self.node_dim not in (-2, x.dim() - 2) or not self.is_plain_sum():
            return None
        if not has_sparse_product(x):
            return None
        is_weighted = self.normalize or edge_weight is not None
        if is_eager():
            adjacency = self.adjacency(x, edge_index, edge_weight)
            if self.has_plain_weight():
                return ops.convolve(adjacency, x, self.lin.weight, self.bias)
            h = self.lin(x)
            out = ops.spmm(adjacency, h.to(x.dtype) if is_weighted else h)
            return self._finish(out, x, h, is_weighted)
        if not fits_compiled_operator(edge_index, edge_weight):
            return None
        h, rule = self.lin(x), self._rule(edge_index, edge_weight)
        flipped = self.flow == "target_to_source"
        out = propagate(h, edge_index, edge_weight, *rule, flipped, False)
        return self._finish(out, x, h, is_weighted)

    def _finish(self, out: Tensor, x: Tensor, h: Tensor, is_weighted: bool) -> Tensor:
        # Under autocast PyG's weights have the type of `x`, and promote the output to it.
        out = out.to(torch.promote_types(x.dtype, h.dtype) if is_weighted else h.dtype)
        return out if self.bias is None else out + self.bias

    def _shape(self, x: Any, edge_index: Any) -> tuple[int, int]:
        if isinstance(edge_index, Adjacency):
            return edge_index.shape
        return graph_shape(edge_index, x.size(self.node_dim), self.normalize, self.flow)

    def _uses_matrix(self, h: Tensor, edge_index: Any) -> bool:
        """Whether PyG would call ``message_and_aggregate``, and torch's CSR product can serve."""
        is_matrix = is_sparse(edge_index) and self.fuse and not self.explain and is_eager()
        return is_matrix and h.dim() == 2 and h.is_cpu and h.dtype.itemsize >= 4

    def _rule(self, edge_index: Adj, edge_weight: OptTensor) -> Normalization:
        if not self.normalize:
            return Normalization("none", "none", 1.0)
        if not self.add_self_loops:
            return Normalization(self.normalization, "none", 1.0)
        # PyG treats existing loops differently for each kind of input.
        loops = "missing"
        if isinstance(edge_index, SparseTensor):
            loops = "replace"
        elif is_sparse(edge_index):
            loops = "add"
        loop_weight = self.self_loop_weight
        if loop_weight is not None:
            return Normalization(self.normalization, loops, loop_weight)
        has_weights = edge_weight is not None or loops != "missing"
        if not torch.jit.is_scripting():
            if self.improved and not has_weights and is_eager() and not self._has_warned:
                self._has_warned = True
                warnings.warn(
                    "As in PyG, improved=True has no effect on a graph without edge weights. "
                    "Pass self_loop_weight=2 to weigh self loops 2",
                    stacklevel=2,
                )
        return Normalization(
            self.normalization, loops, 2.0 if self.improved and has_weights else 1.0
        )

    def _edges(
        self, x: Tensor, edge_index: Adj, edge_weight: OptTensor
    ) -> tuple[Tensor, OptTensor]:
        """The normalised graph as ``propagate`` takes it."""
        if not torch.jit.is_scripting():
            if isinstance(edge_index, Adjacency):
                check_matrix_input(edge_weight, self.flow)
                return edge_index.edge_index(), edge_index.for_features(x.dtype).value
        pairs, given = to_edges(edge_index, edge_weight, self.flow)
        if not torch.jit.is_scripting():
            if is_eager():
                check_edges(pairs, given, *self._shape(x, edge_index)[::-1])
        rule = self._rule(edge_index, edge_weight)
        num_nodes: int = x.shape[self.node_dim]
        source, target, weight = normalize_edges(pairs, given, num_nodes, rule, x.dtype)
        rows = [source, target] if self.flow == "source_to_target" else [target, source]
        if given is None and not self.normalize:
            return torch.stack(rows).long(), None
        return torch.stack(rows).long(), weight
