"""Every explainer. A task names its own."""

from collections.abc import Callable, Hashable

from pyg_gcn.run.explain.explanation import Explanation
from pyg_gcn.run.explain.graph import explain_graph
from pyg_gcn.run.explain.node import explain_node
from pyg_gcn.training.tasks.task import Served

EXPLAINERS: dict[str, Callable[[Served, Hashable], Explanation]] = {
    "neighbourhood": explain_node,
    "parts": explain_graph,
}
