"""Everything that the pictures and the report show."""

from dataclasses import dataclass

import pandas as pd

from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.fit.trainer import Progress
from pyg_gcn.training.links.ranking import Ranked
from pyg_gcn.training.score.metrics import Scores
from pyg_gcn.training.score.verdict import Verdict
from pyg_gcn.training.tasks.task import Task


def in_part(table: pd.DataFrame, part: str) -> pd.Series:
    return (table["split"] == part).fillna(False).astype(bool)


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    config: Config
    task: Task
    model_name: str
    objective: Objective
    dataset: Dataset
    table: pd.DataFrame  # As in predictions.csv.
    embeddings: pd.DataFrame
    ranked: Ranked | None
    metrics: Scores
    progress: list[Progress]  # Of each run.
    criterion: str
    summary: list[str]
    verdict: Verdict
