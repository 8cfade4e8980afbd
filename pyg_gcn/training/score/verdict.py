"""Whether the model beats the best baseline by more than the noise of the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyg_gcn.data.arrays import Floats
from pyg_gcn.training.score.metrics import Metric, Scores

OWN = ""  # The model's name among the methods.
MIN_TEST_ROWS = 30
MIN_POSITIVES = 10
_WIDE_ERRORS = 3  # Validation and test disagree widely at this many standard errors,
_WIDE_SHARE = 0.1  # and this share of the larger score.


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one run's test rows can tell."""

    samples: dict[str, Floats]  # By method, the headline score on each bootstrap sample.
    num_rows: int
    num_positives: int | None  # Of the rarer answer, where there are two.
    num_validation_rows: int
    is_repeat: bool  # Whether an earlier run may have tested the same rows.


class Doubt(str):
    """A line of a job's summary that casts doubt on its score, so a report opens with it."""


class Verdict(NamedTuple):
    outcome: str | None = None  # `better`, `tie` or `worse`, if there was a baseline to compare.
    best_baseline: str | None = None
    interval: list[float] | None = None  # Of the model's score less that baseline's.
    sentence: str = ""
    cautions: Sequence[str] = ()
    has_too_few: bool = False  # Of the test rows or positives, so that a tie means nothing.

    @property
    def is_good(self) -> bool:
        return self.outcome == "better" and not self.cautions

    def as_json(self) -> Scores:
        found = {"verdict": self.outcome, "best_baseline": self.best_baseline}
        return found | {"interval": self.interval, "cautions": list(self.cautions)}


def _shortage(runs: Sequence[Evidence], scored: str) -> str | None:
    distinct = [run for run in runs if not run.is_repeat]
    if (rows := sum(run.num_rows for run in distinct)) < MIN_TEST_ROWS:
        return f"There are too few {scored} to tell: {rows}, where it takes {MIN_TEST_ROWS}."
    counts = [run.num_positives for run in distinct if run.num_positives is not None]
    if counts and sum(counts) < MIN_POSITIVES:
        return (
            f"There are too few positives among the test rows to tell: {sum(counts)}, where it "
            f"takes {MIN_POSITIVES}."
        )
    return None


def _disagreement(name: str, scores: Scores, run: Evidence) -> list[str]:
    if name not in scores["val"]:
        return []
    val, test = scores["val"][name], scores["test"][name]
    spread = np.ma.masked_invalid(run.samples[OWN]).std()
    error = spread * np.sqrt(1 + run.num_rows / run.num_validation_rows)
    if abs(val - test) <= max(_WIDE_ERRORS * error, _WIDE_SHARE * max(val, test)):
        return []
    return [
        f"Validation and test disagree widely ({name} {val:.4f} and {test:.4f}). Their rows may "
        "not be alike, and the next data may score otherwise again."
    ]


def verdict(
    model_name: str,
    metric: Metric,
    scores: Scores,
    runs: Sequence[Evidence],
    *,
    has_split: bool = True,
) -> Verdict:
    """``scores`` has the means over the runs, and ``runs`` those that have a test score."""
    name = metric.name
    if name not in scores["test"] or not runs:
        return Verdict(sentence="There are too few test rows to say how good the model is.")
    shortage = _shortage(runs, "test rows" if has_split else "nodes")
    cautions = [shortage] if shortage else _disagreement(name, scores, runs[0])
    rivals = {rival: own[name] for rival, own in scores["baselines"].items() if name in own}
    if not rivals:
        return Verdict(cautions=cautions)

    best = max(rivals, key=lambda rival: metric.sign * rivals[rival])
    paired = [run.samples for run in runs if best in run.samples]
    gaps = np.mean([samples[OWN] - samples[best] for samples in paired], axis=0)
    gap, gaps = scores["test"][name] - rivals[best], gaps[np.isfinite(gaps)]
    low, high = np.quantile(gaps if len(gaps) else [-1, 1], [0.025, 0.975]).tolist()
    outcome, verb = "tie", "cannot be told from" if shortage else "ties with"
    if not shortage and low * high > 0:
        is_ahead = metric.sign * low > 0
        outcome, verb = ("better", "beats") if is_ahead else ("worse", "loses to")
    title = f"test {name}" if has_split else name
    sentence = (
        f"The {model_name} ({title} {scores['test'][name]:.4f}) {verb} the best baseline, "
        f"{best} ({rivals[best]:.4f}). The gap is {gap:+.4f}, with a 95% range of {low:+.4f} to "
        f"{high:+.4f}."
    )
    return Verdict(outcome, best, [low, high], sentence, cautions, bool(shortage))
