"""Path counts, beside dense products on the graph without the pair's own edges."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyg_gcn.ops import paths
from pyg_gcn.ops.paths import PathCounter


def expected(edges, u, v, max_degree):
    joined = np.maximum(edges, edges.T)
    degree = joined.sum(1)
    is_inner = ~np.isin(np.arange(len(edges)), [u, v])
    rarity = is_inner / np.maximum(degree, 1)
    step = np.diag(rarity * (degree <= max_degree)) @ joined
    return [
        joined[u] * is_inner @ joined[v],
        joined[u] * rarity @ joined[v],
        (joined @ step @ step)[u, v],
        (joined @ step @ step @ step)[u, v],
        edges[u] @ edges[:, v],
        edges[v] @ edges[:, u],
        edges[u, v],
        edges[v, u],
    ]


@given(
    seed=st.integers(0, 1000),
    density=st.sampled_from([0, 0.1, 0.3, 0.9]),
    max_degree=st.sampled_from([4, 1000]),
    is_directed=st.booleans(),
)
def test_no_path_uses_the_pairs_own_edge_or_a_hub(seed, density, max_degree, is_directed):
    random = np.random.default_rng(seed)
    edges = (random.random((12, 12)) < density) * (1 - np.eye(12))
    edges = edges if is_directed else np.triu(edges) + np.triu(edges).T
    pairs = np.argwhere(1 - np.eye(12))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "MAX_INNER_DEGREE", max_degree)
        counter = PathCounter(sp.csr_array(edges))
    wanted = np.array([expected(edges, *pair, max_degree) for pair in pairs]).T
    np.testing.assert_allclose(torch.stack(counter.grouped(*pairs.T)), wanted, atol=1e-6)
    order = random.permutation(len(pairs))
    np.testing.assert_allclose(torch.stack(counter(*pairs[order].T)), wanted[:, order], atol=1e-6)


def test_threads_share_many_pairs_without_changing_a_count():
    random = np.random.default_rng(0)
    edges = sp.csr_array((random.random((200, 200)) < 0.03) * (1 - np.eye(200)))
    counter, pairs = PathCounter(edges), np.argwhere(1 - np.eye(200))
    together = torch.stack(counter.grouped(*pairs.T))
    apart = [torch.stack(counter.grouped(*some.T)) for some in np.array_split(pairs, 50)]
    assert torch.equal(together, torch.cat(apart, dim=1))
