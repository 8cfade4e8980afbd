"""Work is counted in multiplications, never in seconds, so every machine makes the same choices."""

from pyg_gcn.config.schema import Config
from pyg_gcn.data.encode.relations import channels_of
from pyg_gcn.training.fit.encoded import Encoded

_SPARSE_COST = 8


def training_work(encoded: Encoded, config: Config) -> float:
    model, nodes, features = config.model, encoded.dataset.num_nodes, encoded.graph(config).features
    first = features.values_per_node * (_SPARSE_COST if features.is_sparse else 1)
    dense = nodes * (first + (model.layers - 1) * model.hidden) * (2 if model.residual else 1)
    entries = 2 * len(encoded.dataset.edges) + nodes
    if channels := channels_of(features.encoders):
        dense += model.layers * min(entries, (len(channels) + 1) * nodes) * model.hidden
    sparse = _SPARSE_COST * model.layers * entries
    return 4 * model.hidden * (dense + sparse) * config.train.epochs
