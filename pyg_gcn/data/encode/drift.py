"""Compares new data's columns with training's, and notices one that has changed its meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pyg_gcn.data.arrays import Bools
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import ColumnEncoder, Encoder, Finding, Survey, node_column

_OTHER_UNIT = 5  # Amounts this many times beyond the usual sizes are in another unit.
_MAX_CHANCE = 0.01
_SHOWN_COLUMNS = 40


@dataclass(frozen=True)
class Profile:
    """A column of the training data, over all its rows."""

    bounds: list[float] | None  # The lowest and the highest amount.
    sizes: list[float] | None  # The first and last decile of the amounts' sizes, zeros aside.
    num_usual: int = 0
    num_unusual: int = 0

    @classmethod
    def of(cls, survey: Survey) -> Self:
        amounts = np.array([]) if survey.amounts is None else survey.amounts[~survey.is_missing]
        sizes = np.abs(amounts[amounts != 0])
        ranges = cls(
            [float(amounts.min()), float(amounts.max())] if len(amounts) else None,
            np.quantile(sizes, [0.1, 0.9]).tolist() if len(sizes) and survey.has_unit else None,
        )
        return cls(ranges.bounds, ranges.sizes, *ranges._counts(survey))

    def is_outside(self, survey: Survey) -> Bools:
        if survey.amounts is None or self.bounds is None:
            return np.zeros_like(survey.is_missing)
        return (survey.amounts < self.bounds[0]) | (survey.amounts > self.bounds[1])

    def _counts(self, survey: Survey) -> tuple[int, int]:
        """Of the cells like most of training's, and of the others."""
        is_unusual = survey.is_missing | survey.is_unseen
        if survey.amounts is None or self.sizes is None:
            return int((~is_unusual).sum()), int(is_unusual.sum())
        size = np.abs(survey.amounts)
        is_unusual |= (size < self.sizes[0] / _OTHER_UNIT) | (size > self.sizes[1] * _OTHER_UNIT)
        tells = (size != 0) | self.is_outside(survey)  # Zero is the same in any unit.
        return int((tells & ~is_unusual).sum()), int((tells & is_unusual).sum())

    def has_changed(self, survey: Survey) -> bool:
        """Whether most of the usual cells are gone. Growth only adds other cells to them."""
        if survey.is_respelled:
            return True
        num_usual, num_unusual = self._counts(survey)
        count, trained = num_usual + num_unusual, self.num_usual + self.num_unusual
        share = self.num_usual / (trained + 1)
        if num_usual >= share * min(count, trained) / 2 or num_unusual < 3:
            return False
        from scipy.special import bdtr

        return bool(bdtr(num_usual, count, share) < _MAX_CHANCE)


def _surveys(encoders: Sequence[Encoder], dataset: Dataset) -> dict[str, Survey]:
    return {
        encoder.column: encoder.survey(node_column(dataset, encoder.column)[0])
        for encoder in encoders
        if isinstance(encoder, ColumnEncoder)
    }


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
        elif has_changed and profile and profile.bounds and survey.amounts is not None:
            line += f" ({profile.bounds[0]:g} to {profile.bounds[1]:g} in training)"
        num_marked = sum(int(is_marked.sum()) for is_marked in marks.values())
        ranked.append((has_changed, num_marked, Finding(line, has_changed)))
    if len(ranked) > _SHOWN_COLUMNS:
        ranked.sort(key=lambda entry: entry[:2], reverse=True)
        rest = Finding(f"and {len(ranked) - _SHOWN_COLUMNS:,} columns that differ no more")
        ranked[_SHOWN_COLUMNS:] = [(False, 0, rest)]
    others = [finding for encoder in encoders for finding in encoder.compare(dataset)]
    return [finding for *_, finding in ranked] + others
