"""What the path model sees of a training link."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyg_gcn.data.link_space import LinkSpace
from pyg_gcn.training.links.paths import PathModel, PathScorer
from pyg_gcn.training.links.scorer import LinkGraph


@given(seed=st.integers(0, 99), is_directed=st.booleans())
def test_a_link_scores_as_it_would_if_it_were_held_out(seed, is_directed):
    random, nodes = np.random.default_rng(seed), np.arange(14)
    space = LinkSpace(14, nodes, nodes, is_directed=is_directed)
    links = space.pairs(space.sample(45, nodes[:0], random))
    weights = random.normal(size=(3, 13 if is_directed else 6)).tolist()
    model = PathModel(weights, [0, 1, 2], [1, -1], is_directed)

    def scores(known, asked):
        return PathScorer(model, LinkGraph(space, known, known)).of_pairs(asked.T)

    alone = [scores(np.delete(links, i, axis=1), links[:, [i]]) for i in range(10)]
    torch.testing.assert_close(scores(links, links[:, :10]), torch.cat(alone), rtol=1e-4, atol=1e-4)
