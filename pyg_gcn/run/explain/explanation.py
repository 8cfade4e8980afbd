"""What all explanations share."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from torch import Tensor

from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.gcn_backbone import GCNBackbone
from pyg_gcn.training.fit.network import Network
from pyg_gcn.training.fit.objectives.objective import Objective

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STEPS = 16  # Of integrated gradients (Sundararajan et al. 2017).
SHOWN = 10


@dataclass(frozen=True, eq=False)
class Explanation(ABC):
    """A positive importance supports the prediction, and a negative one speaks against it."""

    prediction: str | float
    confidence: float
    features: pd.DataFrame  # feature, importance. Ranked.

    @property
    def answer(self) -> str:
        if isinstance(self.prediction, float):
            return f"{self.prediction:.5g}"
        return self.prediction or "(none)"

    def _first_line(self, subject: Hashable) -> str:
        certainty = "" if np.isnan(self.confidence) else f" (confidence {self.confidence:.2f})"
        return f"{subject} is predicted as {self.answer}{certainty}."

    def _feature_lines(self) -> list[str]:
        shown = self.features.head(SHOWN).itertuples(index=False)
        return [f"  {value:+.3f}  {name}" for name, value in shown]

    @abstractmethod
    def draw(self) -> Figure: ...


def answer_of(objective: Objective, out: Tensor) -> tuple[str | float, float]:
    """One example's prediction and confidence."""
    row = objective.table(objective.estimates(out.cpu()[None]), None).iloc[0]
    return row["prediction"], row.get("confidence", np.nan)


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(
        "importance", key=abs, ascending=False, kind="stable", ignore_index=True
    )


def feature_table(importance: pd.Series) -> pd.DataFrame:
    kept = importance[importance != 0]
    return ranked(pd.DataFrame({"feature": kept.index, "importance": kept.to_numpy()}))


def backbone_of(network: Network) -> GCNBackbone:
    if not isinstance(network.backbone, GCNBackbone):
        raise InputError("explain needs our own GCN. Give run.module() to PyG's Explainer")
    return network.backbone
