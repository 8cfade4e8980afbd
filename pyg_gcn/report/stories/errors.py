"""For each kind of target, what the report says of the predictions that were wrong."""

from abc import ABC, abstractmethod
from typing import ClassVar

import pandas as pd

from pyg_gcn.errors import listing
from pyg_gcn.report import plots
from pyg_gcn.report.stories.story import LISTED_ROWS, Section, share
from pyg_gcn.report.style import Palette, as_png
from pyg_gcn.training.fit.objectives.objective import Objective
from pyg_gcn.training.score.metrics import Scores

_LISTED_TARGETS = 8


def positive_name(objective: Objective) -> str:
    """A yes goes by the name of its column."""
    is_yes = str(objective.sought).lower() in ("1", "true", "yes")
    return listing(objective.columns if is_yes else [objective.sought])


class Errors(ABC):
    """``rows`` have a ``target`` and a ``prediction``."""

    heading: ClassVar[str]
    intro: ClassVar[str]

    def __init__(self, objective: Objective, rows: pd.DataFrame) -> None:
        self.objective, self.rows = objective, rows

    @abstractmethod
    def kind(self) -> str:
        """What sort of answer the model gives."""

    @abstractmethod
    def in_words(self, headline: str, scores: Scores, tested: str) -> list[str]:
        """``tested`` names the test rows."""

    @property
    def shown(self) -> str:
        """A sentence on what tables and pictures leave out, if anything."""
        return ""

    @abstractmethod
    def worst(self) -> pd.DataFrame: ...

    @abstractmethod
    def overview(self, palette: Palette) -> Section: ...


class Mistakes(Errors):
    heading = "Most confident mistakes"
    intro = (
        "Here the label says otherwise. Where the confidence is high, the label is worth a look."
    )

    def kind(self) -> str:
        names = self.objective.output_names
        if names == self.objective.columns:
            return "yes or no" + (f" for each of {listing(names, 5)}" if len(names) > 1 else "")
        return f"one of {len(names):,} classes: {listing(names, 5)}"

    def in_words(self, headline: str, scores: Scores, tested: str) -> list[str]:
        value = scores[headline]
        if headline == "accuracy":
            return [f"It gave the right answer {share(value)} of the time, on {tested}."]
        if headline == "roc_auc":
            words = (
                f"Among {tested}, it ranks a positive above a negative {share(value)} of the "
                f"time, where guessing gives 50%. That is a ROC AUC of {value:.3f}."
            )
        else:
            words = (
                f"Its average precision is {value:.3f} on {tested}. That would be 1 if it ranked "
                "all positives first, and guessing gives their share."
            )
        return [words] if self.objective.sought is None else [*self._on_flags(), words]

    def _on_flags(self) -> list[str]:
        sought = self.objective.sought
        is_positive, is_flagged = (self.rows[name] == sought for name in ("target", "prediction"))
        return [
            f"In the test it flagged {is_flagged.sum():,} as {positive_name(self.objective)}, and "
            f"{(is_flagged & is_positive).sum():,} of those were right. There were "
            f"{is_positive.sum():,} to find, or {share(is_positive.mean())} of all."
        ]

    def worst(self) -> pd.DataFrame:
        wrong = self.rows[self.rows["prediction"] != self.rows["target"]]
        return wrong.nlargest(LISTED_ROWS, "confidence")

    def overview(self, palette: Palette) -> Section:
        text = "Each row is an actual class. Those off the diagonal were taken for another."
        text += palette.numbers_in_words()
        return Section(
            "Confusion matrix", text, picture=as_png(plots.draw_confusion(self.rows, palette))
        )


class Residuals(Errors):
    heading = "Largest errors"
    intro = "The predictions that were furthest from the actual value."

    def kind(self) -> str:
        return "a number" + (" for each" if self.objective.width > 1 else "")

    @property
    def shown(self) -> str:
        first, *others = self.objective.columns
        return f"The tables and pictures below show {first!r}." if others else ""

    def in_words(self, headline: str, scores: Scores, tested: str) -> list[str]:
        if "per_target" in scores:
            each = [f"{own['mae']:,.4g} in {name!r}" for name, own in scores["per_target"].items()]
            more = " and so on" if len(each) > _LISTED_TARGETS else ""
            return [
                f"On {tested}, it was off on average by {', '.join(each[:_LISTED_TARGETS])}{more}.",
                "The RMSE below is the plain mean over these, so the largest unit counts most.",
            ]
        words = [
            f"On {tested}, it was off by {scores['mae']:,.4g} on average. The RMSE, in which "
            f"large errors count for more, is {scores['rmse']:,.4g}."
        ]
        if scores.get("r2", 0) > 0:
            words.append(f"It accounts for {share(scores['r2'])} of the variation.")
        return words

    def worst(self) -> pd.DataFrame:
        errors = (self.rows["prediction"] - self.rows["target"]).abs()
        return self.rows.loc[errors.nlargest(LISTED_ROWS).index]

    def overview(self, palette: Palette) -> Section:
        text = "A perfect model would put every point on the line."
        return Section("Residuals", text, picture=as_png(plots.draw_residuals(self.rows)))


ERRORS: dict[str, type[Errors]] = {"confusion": Mistakes, "residuals": Residuals}
