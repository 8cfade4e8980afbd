"""The hashes that stand in for comparisons notice any change."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.utils import to_undirected

from pyg_gcn import Adjacency, ops
from pyg_gcn.ops.digest import content_digest
from tests.graphs import random_graph


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32, torch.bfloat16])
@pytest.mark.parametrize("size", [3, 64, 8195])
def test_any_edit_or_swap_changes_the_digest(each_kernel, dtype, size):
    tensor = (torch.arange(size) % 100).to(dtype)
    digests = [content_digest(tensor)]
    assert content_digest(tensor.clone()) == digests[0]
    for place in {0, size - 1, *range(0, size, 43)}:
        edited = tensor.clone()
        edited[place] += 1
        digests.append(content_digest(edited))
    digests.append(content_digest(torch.cat([tensor[:2].flip(0), tensor[2:]])))
    assert len(set(digests)) == len(digests)


def test_runs_of_values_that_change_places_change_the_digest(compiled_kernels):
    runs = torch.randint(1000, (64 * 4, 128))  # Four for each of the kernel's slices.
    assert content_digest(runs) != content_digest(runs[[1, 0, *range(2, len(runs))]])


def test_only_a_symmetric_matrix_is_its_own_transpose(compiled_kernels):
    edge_index = to_undirected(random_graph(0, 40, 200)[0])
    uneven = torch.ones(edge_index.size(1))
    uneven[(edge_index[0] != edge_index[1]).nonzero()[0]] = 2
    ring = torch.stack([torch.arange(40), torch.arange(40).roll(1)])
    whole = Adjacency.from_edge_index(edge_index, None, 40)
    assert whole.t() is whole
    for matrix in (
        Adjacency.from_edge_index(edge_index, uneven, 40, ops.AS_IT_IS),
        Adjacency.from_edge_index(edge_index, None, 40, ops.Normalization("row")),
        Adjacency.from_edge_index(ring, None, 40),
    ):
        assert matrix.t() is not matrix
        assert_close(matrix.t().to_dense(), matrix.to_dense().t())
