import pytest


@pytest.fixture(autouse=True)
def _products_on_small_graphs(monkeypatch):
    """Accelerated layers would leave these tests' graphs to PyG."""
    monkeypatch.setattr("pyg_gcn.nn.family._MIN_MESSAGE_VALUES", 0)
