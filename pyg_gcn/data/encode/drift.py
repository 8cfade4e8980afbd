"""Compares new data's columns with training's, and notices one that has changed its meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pyg_gcn.data.arrays import Bools
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder, Finding, Survey

_OTHER_UNIT = 5  # Amounts this many times beyond the usual sizes are in another unit.
_TEN_YEARS = 3652
_MIN_CELLS = 3
_MAX_CHANCE = 0.01  # That so few of training's rows would be usual.
_SHOWN_COLUMNS = 40


@dataclass(frozen=True)
class Profile:
    """A column of the training data, over all its rows."""

    bounds: list[float] | None  # The lowest and the highest amount.
    sizes: list[float] | None  # The first and last decile of the amounts' sizes, zeros aside.
    tallies: list[list[int]]  # For each of `_tests`, the cells that passed it, and all its cells.

    @classmethod
    def of(cls, survey: Survey) -> Self:
        amounts = np.array([]) if survey.amounts is None else survey.amounts[~survey.is_missing]
        bounds = [float(amounts.min()), float(amounts.max())] if len(amounts) else None
        nonzero, sizes = np.abs(amounts[amounts != 0]), None
        if len(nonzero) and survey.has_unit:
            sizes = np.quantile(nonzero, [0.1, 0.9]).tolist()
        tests = cls(bounds, sizes, [])._tests(survey)
        return cls(bounds, sizes, [[int(is_usual.sum()), len(is_usual)] for is_usual in tests])

    def is_outside(self, survey: Survey) -> Bools:
        if survey.amounts is None or self.bounds is None:
            return np.zeros_like(survey.is_missing)
        return (survey.amounts < self.bounds[0]) | (survey.amounts > self.bounds[1])

    def _tests(self, survey: Survey) -> list[Bools]:
        """Which cells have a known value, and which amounts are of the usual size and sign."""
        is_known = ~(survey.is_missing | survey.is_unseen)
        if survey.amounts is None or self.bounds is None:
            return [is_known]
        (low, high), amounts = self.bounds, survey.amounts
        if self.sizes is None:  # Time only moves on.
            return [is_known, amounts[is_known] >= low - max(high - low, _TEN_YEARS)]
        amounts = amounts[is_known & ((amounts != 0) | self.is_outside(survey))]  # 0 has no unit.
        size, (small, large) = np.abs(amounts), self.sizes
        is_usual = (size >= small / _OTHER_UNIT) & (size <= large * _OTHER_UNIT)
        return [is_known, is_usual & ((amounts >= 0) | (low < 0))]

    def has_changed(self, survey: Survey) -> bool:
        tests = zip(self._tests(survey), self.tallies, strict=True)
        return survey.is_respelled or any(_has_fallen(new, *old) for new, old in tests)


def _has_fallen(is_usual: Bools, num_usual_before: int, count_before: int) -> bool:
    """Whether most of the usual cells are gone. Growth only adds other cells to them."""
    num_usual, count = int(is_usual.sum()), len(is_usual)
    share = num_usual_before / (count_before + 1)
    if num_usual >= share * min(count, count_before) / 2 or count - num_usual < _MIN_CELLS:
        return False
    from scipy.special import bdtr

    return bool(bdtr(num_usual, count, share) < _MAX_CHANCE)


def _surveys(encoders: Sequence[Encoder], dataset: Dataset) -> dict[str, Survey]:
    return {name: s for encoder in encoders for name, s in encoder.surveys(dataset).items()}


def profiles_of(encoders: Sequence[Encoder], dataset: Dataset) -> dict[str, Profile]:
    return {name: Profile.of(survey) for name, survey in _surveys(encoders, dataset).items()}


def _percent(is_marked: Bools) -> str:
    share = float(is_marked.mean())
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def compare(
    encoders: Sequence[Encoder], profiles: Mapping[str, Profile], dataset: Dataset
) -> list[Finding]:
    """A line for each column, or for those of a wide table that differ most."""
    ranked = []
    for name, survey in _surveys(encoders, dataset).items():
        marks = {"unseen": survey.is_unseen, "missing": survey.is_missing}
        if profile := profiles.get(name):
            marks["out of range"] = profile.is_outside(survey)
        line = f"{name!r}: " + ", ".join(f"{_percent(m)} {what}" for what, m in marks.items())
        has_changed = profile is not None and profile.has_changed(survey)
        if has_changed and survey.is_respelled:
            line += ", as leading zeros were lost or added"
        elif has_changed and profile and profile.bounds and profile.sizes:
            line += f" ({profile.bounds[0]:g} to {profile.bounds[1]:g} in training)"
        num_marked = sum(int(is_marked.sum()) for is_marked in marks.values())
        ranked.append((has_changed, num_marked, Finding(line, has_changed)))
    if len(ranked) > _SHOWN_COLUMNS:
        ranked.sort(key=lambda entry: entry[:2], reverse=True)
        rest = Finding(f"and {len(ranked) - _SHOWN_COLUMNS:,} columns that differ no more")
        ranked[_SHOWN_COLUMNS:] = [(False, 0, rest)]
    others = [finding for encoder in encoders for finding in encoder.compare(dataset)]
    return [finding for *_, finding in ranked] + others
