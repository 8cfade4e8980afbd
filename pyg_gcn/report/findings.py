"""Everything that the pictures and the report show, as plain data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import Config
from pyg_gcn.data.dataset import Graph
from pyg_gcn.data.labels import Target


@dataclass
class Findings:
    config: Config
    graph: Graph
    target: Target
    table: pd.DataFrame  # As in predictions.csv.
    embeddings: pd.DataFrame
    metrics: dict[str, Any]
    curves: list[dict[str, Any]]
    criterion: str
    summary: list[str]
    verdict: str
    is_good: bool

    @property
    def is_links(self) -> bool:
        return self.config.task == "link"

    @cached_property
    def judged(self) -> pd.DataFrame:
        """``name, target, prediction, confidence`` of the test rows, or else all labelled ones."""
        table = self.table
        if (table["split"] == "test").any():
            table = table[(table["split"] == "test").fillna(False)]
        if not self.is_links:
            table = table[table["target"].notna() & table["prediction"].notna()]
            return table[["target", "prediction", "confidence"]].assign(name=table.index)
        words = np.array(["no link", "link"])
        return pd.DataFrame(
            {
                "name": table["source"].astype(str) + " – " + table["target"].astype(str),
                "target": words[table["is_edge"]],
                "prediction": words[(table["score"] > 0.5).astype(int)],
                "confidence": np.maximum(table["score"], 1 - table["score"]),
            }
        )

    def mistakes(self, count: int) -> pd.DataFrame:
        """The most confident wrong answers, or the largest errors."""
        rows = self.judged.reset_index(drop=True)
        if self.target.kind == "number":
            return rows.loc[(rows["prediction"] - rows["target"]).abs().nlargest(count).index]
        return rows[rows["prediction"] != rows["target"]].nlargest(count, "confidence")
