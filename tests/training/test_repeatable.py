import pytest
import torch

from pyg_gcn.training.repeatable import repeatable


def settings():
    return torch.get_deterministic_debug_mode(), torch.utils.deterministic.fill_uninitialized_memory


@pytest.mark.parametrize(("device", "inside"), [("cuda", (1, False)), ("cpu", (0, True))])
def test_torchs_settings_change_only_meanwhile(device, inside):
    with pytest.raises(KeyboardInterrupt), repeatable(torch.device(device)):
        assert settings() == inside
        raise KeyboardInterrupt
    assert settings() == (0, True)
