"""Whether a pair of nodes is linked."""

from torch import Tensor

from pyg_gcn.data.arrays import Array, Floats
from pyg_gcn.training.fit.objectives.yes_no import YesNo
from pyg_gcn.training.links.ranking import RECALL
from pyg_gcn.training.score import metrics
from pyg_gcn.training.score.metrics import Metric, Scores


class Links(YesNo):
    kind = "link"

    def headline(self, criterion: str) -> Metric:
        return Metric("roc_auc")

    def estimates(self, out: Tensor) -> Floats:
        return super().estimates(out.double())  # In float32 the likeliest would all tie at 1.

    def scores(self, estimates: Floats, y: Array) -> Scores:
        return metrics.link_scores(estimates[:, 0], y[:, 0] == 1)


class Recommendations(Links):
    """Links between two sides, which are judged by the top of each source's list."""

    kind = "recommendation"

    def criterion(self, select: str) -> str:
        return RECALL if select in ("auto", "last") else select

    def headline(self, criterion: str) -> Metric:
        return Metric(RECALL)
