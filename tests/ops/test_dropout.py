import pytest
import torch

from pyg_gcn.ops import batch_norm_relu_dropout, dropout, relu_dropout_


def after_batch_norm(x, p):
    norm = torch.nn.BatchNorm1d(x.size(1))
    torch.nn.init.ones_(norm.bias)
    return batch_norm_relu_dropout(x, norm, p).detach()


@pytest.fixture(params=[dropout, relu_dropout_, after_batch_norm])
def draw(request, each_kernel):
    return lambda p=0.5: request.param(torch.ones(2048, 128), p)


def correlation(a, b):
    return torch.corrcoef(torch.stack([a.flatten(), b.flatten()]))[0, 1].abs()


@pytest.mark.parametrize("p", [0, 0.1, 0.5, 0.7, 1])
def test_rate_and_scale(draw, p):
    out = draw(p)
    dropped = (out == 0).float()
    assert dropped.mean().item() == pytest.approx(p, abs=0.004)
    assert (dropped.mean(0) - p).abs().max() < 0.05
    assert torch.allclose(out[out != 0] * (1 - p), torch.tensor(1.0))


def test_rows_columns_and_calls_are_independent(draw):
    first, second = draw(), draw()
    assert correlation(first, second) < 0.01
    for shift in (1, 2, 32, 64):
        assert correlation(first, first.roll(shift, 0)) < 0.01
        assert correlation(first, first.roll(shift, 1)) < 0.01


def test_follows_the_seed_on_any_number_of_threads(draw):
    threads, masks = torch.get_num_threads(), []
    for seed, count in ((1, 1), (1, threads), (2, threads)):
        torch.set_num_threads(count)
        torch.manual_seed(seed)
        masks.append(draw())
        assert torch.get_num_threads() == count
    assert torch.equal(masks[0], masks[1])
    assert not torch.equal(masks[0], masks[2])


def test_nan_survives(each_kernel):
    assert relu_dropout_(torch.full((4, 64), torch.nan), 0.5).isnan().all()
