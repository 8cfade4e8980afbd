"""The pipeline's inner stages, for tests that look between them."""

from typing import NamedTuple

from pyg_gcn.config.load import load_config
from pyg_gcn.data.read.inputs import as_inputs
from pyg_gcn.data.read.read import read
from pyg_gcn.training.fit.trainer import Trainer
from pyg_gcn.training.tasks.registry import task_for


def dataset_of(config=None, data=None):
    config = load_config(config)
    return read(config, as_inputs(data), task_for(config).shape)[0]


def edges_of(dataset):
    """Each undirected edge as `ann-bob`, with its weight."""
    edges, ids = dataset.edges, dataset.nodes.ids
    weights = [None] * len(edges) if edges.weight is None else edges.weight.tolist()
    return {"-".join(sorted(ids[pair])): w for pair, w in zip(edges.pairs.T, weights, strict=True)}


def notes_of(config=None, data=None):
    config = load_config(config)
    return "\n".join(read(config, as_inputs(data), task_for(config).shape)[1])


class Prepared(NamedTuple):
    config: object
    dataset: object
    splits: list

    @classmethod
    def of(cls, config=None, overrides=(), data=None):
        config = load_config(config, overrides)
        dataset = dataset_of(config, data)
        return cls(config, dataset, task_for(config).splits(dataset, config, []))

    def encoded(self, index=0):
        split = self.splits[index]
        return task_for(self.config).encode(split.visible(self.dataset), self.config, split)

    def features(self):
        return self.encoded().graph(self.config).features

    def trainer(self, **options):
        return Trainer(self.encoded(), self.config, 0, **options)
