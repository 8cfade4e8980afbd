"""Every task."""

from pyg_gcn.config.schema import Config
from pyg_gcn.errors import InputError, suggestion
from pyg_gcn.training.tasks.cluster import ClusterTask
from pyg_gcn.training.tasks.graph import GraphTask
from pyg_gcn.training.tasks.link import LinkTask
from pyg_gcn.training.tasks.node import NodeTask
from pyg_gcn.training.tasks.task import Task

TASKS: dict[str, Task] = {
    task.name: task for task in (NodeTask(), GraphTask(), LinkTask(), ClusterTask())
}


def task_for(config: Config) -> Task:
    """The config's task, once it has accepted the other keys."""
    if config.task not in TASKS:
        raise InputError(f"task: found {config.task!r}. {suggestion(config.task, TASKS)}")
    TASKS[config.task].check(config)
    return TASKS[config.task]
