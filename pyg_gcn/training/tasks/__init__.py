"""A class per task. Each supplies its batches, head, scores and output table."""

from pyg_gcn.training.tasks.base import Task
from pyg_gcn.training.tasks.graph import GraphTask
from pyg_gcn.training.tasks.link import LinkTask
from pyg_gcn.training.tasks.node import NodeTask

TASKS: dict[str, type[Task]] = {"node": NodeTask, "graph": GraphTask, "link": LinkTask}
