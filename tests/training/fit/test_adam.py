import pytest
import torch

from pyg_gcn.training.fit.adam import Adam


@pytest.mark.parametrize("seed", range(3))
def test_it_is_torchs_adam_also_after_a_restart_and_where_a_gradient_is_missing(seed):
    torch.manual_seed(seed)
    starts, decays = [torch.randn(5, 3).t(), torch.randn(4), torch.randn(2, 2)], [0.1, 0, 0.1]
    ours, theirs = ([torch.nn.Parameter(start.clone()) for start in starts] for _ in range(2))
    groups = [{"params": [p], "weight_decay": d} for p, d in zip(theirs, decays, strict=True)]
    adam, reference = Adam(ours, decays), torch.optim.Adam(groups, 0.05)
    for step in range(8):
        if step == 4:
            state = {name: tensor.contiguous() for name, tensor in adam.state().items()}
            adam = Adam(ours, decays)
            adam.restore(state)
        reference.zero_grad()
        for parameters in (ours, theirs):
            sum(p.sin().sum() for p in parameters[: 2 + step % 2]).backward()
        adam.step(0.05)
        reference.step()
    torch.testing.assert_close(ours, theirs)
