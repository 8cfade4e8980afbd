"""The pass over blocks, against the dense formula."""

import pytest
import scipy.sparse as sp
import torch
from torch.testing import assert_close

from pyg_gcn.nn import GCN, Aggregated, LayerInput
from pyg_gcn.ops import ALL_NEIGHBOURS, AS_IT_IS, Adjacency, neighbourhood, spmm
from tests.graphs import random_graph

X = torch.randn(40, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0)).relu()
MATRIX = Adjacency.from_edge_index(*random_graph(0, 40, 60), 40, AS_IT_IS, torch.float64)


def build(**options):
    model = GCN(3, 4, 2, 2, **options).double()
    for conv in model.convs:
        torch.nn.init.normal_(conv.bias)
    return model


def dense_pass(model, x, matrix):
    for i, conv in enumerate(model.convs):
        h = matrix @ conv.lin(x) + conv.bias
        if model.residuals:
            h = h + model.residuals[i](x)
        x = h.relu() if i < model.num_layers - 1 or model.jk_mode else h
    return model.lin(x) if hasattr(model, "lin") else x


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "options", [{"normalize": False}, {"normalization": "row", "residual": True, "jk": "last"}]
)
def test_it_is_the_dense_formula_and_the_values_get_gradients(each_kernel, sparse, options):
    model, x = build(**options), Adjacency.from_scipy(sp.csr_array(X.numpy())) if sparse else X
    block = MATRIX.with_value(MATRIX.value.clone().requires_grad_())
    found, expected = (
        (out, *torch.autograd.grad(out.square().sum(), [block.value, *model.parameters()]))
        for out in (model.forward_blocks(x, [block] * 2), dense_pass(model, X, block.to_dense()))
    )
    assert_close(found, expected)


def test_layers_one_by_one_on_a_model_without_its_head():
    model, rows = build(jk="last", residual=True), torch.tensor([5, 1])
    del model.lin
    nodes, blocks = neighbourhood(MATRIX, rows, [ALL_NEIGHBOURS] * 2, None)
    expected = dense_pass(model, X, MATRIX.to_dense())[rows]
    assert_close(model.forward_blocks(X[nodes], blocks), expected)
    hidden = model.layer(0, X[nodes], blocks[0])
    assert_close(model.head(model.layer(1, hidden, blocks[1])), expected)


@pytest.mark.parametrize("residual", [False, True])
def test_an_aggregated_input_gives_the_same_output_and_is_not_dropped(residual):
    model = build(residual=residual, input_dropout=0.9)
    nodes, blocks = neighbourhood(MATRIX, torch.tensor([5, 1]), [ALL_NEIGHBOURS] * 2, None)
    aggregated = Aggregated(spmm(blocks[0], X[nodes]), X[nodes] if residual else None)
    found = model.forward_blocks(aggregated, blocks)
    assert_close(found, model.eval().forward_blocks(X[nodes], blocks))


def test_a_layer_input_of_ones_own():
    class Dense(LayerInput):
        def convolve(self, block, weight, bias):
            return torch.nn.functional.linear(block.to_dense() @ X, weight, bias)

        def own_rows(self, block):
            return X[block.targets]

    model = build(residual=True)
    block = MATRIX.select_rows(torch.tensor([3, 4]))
    assert_close(model.layer(0, Dense(), block), model.layer(0, X, block))


def test_what_cannot_be_served_is_refused():
    model, product = build(residual=True), spmm(MATRIX, X)
    for x, message in (
        (Aggregated(product[:1], X), "40 rows"),
        (Aggregated(product, None), "needs the features"),
    ):
        with pytest.raises(ValueError, match=message):
            model.layer(0, x, MATRIX)
    with pytest.raises(ValueError, match="act='relu'"):
        build(act="tanh").forward_blocks(X, [MATRIX, MATRIX])
