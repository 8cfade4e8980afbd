"""The pipeline's own splits and features, for timing and for peers."""

from collections.abc import Iterator
from typing import Any

from pyg_gcn.config.schema import Config
from pyg_gcn.data.read.inputs import as_inputs
from pyg_gcn.data.read.read import read
from pyg_gcn.data.split.split import Split
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.tasks.registry import task_for


def encoded_splits(config: Config, data: Any = None) -> Iterator[tuple[Split, Encoded]]:
    task = task_for(config)
    dataset, notes = read(config, as_inputs(data), task.shape)
    for split in task.splits(dataset, config, notes):
        yield split, task.encode(split.visible(dataset), config, split)
