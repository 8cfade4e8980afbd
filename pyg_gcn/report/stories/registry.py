"""Every story. A task names its own."""

from pyg_gcn.report.stories.clusters import ClusterStory
from pyg_gcn.report.stories.graphs import GraphStory
from pyg_gcn.report.stories.links import LinkStory
from pyg_gcn.report.stories.nodes import NodeStory
from pyg_gcn.report.stories.story import Story

STORIES: dict[str, type[Story]] = {
    "nodes": NodeStory,
    "graphs": GraphStory,
    "links": LinkStory,
    "clusters": ClusterStory,
}
