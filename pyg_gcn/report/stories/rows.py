"""What the stories share whose examples are rows with labels: nodes, or whole graphs."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property

import pandas as pd

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.molecules import SMILES
from pyg_gcn.errors import listing
from pyg_gcn.report import plots
from pyg_gcn.report.findings import Findings, in_part
from pyg_gcn.report.stories.errors import ERRORS, positive_name
from pyg_gcn.report.stories.story import LISTED_ROWS, Cell, Section, Story
from pyg_gcn.report.style import Colouring, Palette, as_png

_COLUMNS = ("prediction", "confidence", "lower", "upper", "split", "target", SMILES)


class RowStory(Story):
    """Its frames are indexed by row number."""

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self.objective = findings.objective
        self.table = self.table.filter([*_COLUMNS, f"p_{self.objective.sought}"]).reset_index(
            drop=True
        )
        is_predicted, is_labelled = (self.table[key].notna() for key in ("prediction", "target"))
        self.unlabelled = self.table[is_predicted & ~is_labelled]
        self.tested = self.table[is_predicted & is_labelled & in_part(self.table, "test")]
        self.errors = ERRORS[self.objective.error_picture](self.objective, self.tested)

    @property
    @abstractmethod
    def noun(self) -> str:
        """What a row is, in the singular."""

    @abstractmethod
    def identify(self, rows: Ints) -> Mapping[str, list[Cell]]:
        """The columns that tell a reader which rows these are."""

    @property
    def target(self) -> str:
        return listing(self.dataset.labels.names or self.objective.columns, 3)

    @property
    def title(self) -> str:
        return f"Predicting {self.target} for each {self.noun}{self.place}"

    @cached_property
    def palette(self) -> Palette:
        return Palette([self.table["target"], self.table["prediction"]])

    @property
    def colouring(self) -> Colouring:
        return Colouring("label", self.table["target"], self.palette)

    def what(self) -> list[str]:
        sentences = [
            f"For each of {len(self.table):,} {self.noun}s, the model predicts {self.target}, "
            f"which is {self.errors.kind()}."
        ]
        if trained := in_part(self.table, "train").sum():
            sentences.append(f"It learned from the labels of {trained:,} of them.")
        if len(self.unlabelled):
            sentences.append(f"{len(self.unlabelled):,} had no label, and now have a prediction.")
        return [*sentences, self.errors.shown]

    def how_well(self) -> list[str]:
        tested = f"{len(self.tested):,} test {self.noun}s whose labels it had not seen"
        return self.errors.in_words(self.headline, self.scores, tested)

    def results(self) -> str:
        return f"predictions.csv has a prediction for each {self.noun}."

    def _listed(self, rows: pd.DataFrame, columns: Mapping[str, str]) -> list[dict[str, Cell]]:
        """``columns`` gives the headings of those of the table that are shown."""
        shown = rows.filter(list(columns)).rename(columns=columns).replace("", "(none)")
        cells = {**self.identify(rows.index.to_numpy()), **shown.to_dict("list")}
        return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]

    def _likeliest(self, sought: str) -> list[Section]:
        chance, sections = f"p_{sought}", []
        columns = {chance: "probability", "prediction": "predicted", "target": "actual"}
        if len(self.unlabelled):
            rows = self.unlabelled.nlargest(LISTED_ROWS, chance).drop(columns="target")
            text = (
                f"Of the {len(self.unlabelled):,} {self.noun}s without a label, start with these."
            )
            sections.append(
                Section(
                    f"Likeliest to be {positive_name(self.objective)}",
                    text,
                    self._listed(rows, columns),
                )
            )
        is_positive = (self.tested["target"] == sought).to_numpy(bool)
        if is_positive.any():
            rows, is_flagged = (
                self.tested.nlargest(LISTED_ROWS, chance),
                self.tested["prediction"] == sought,
            )
            text = (
                f"The test {self.noun}s that it ranked highest, beside what they really are. The "
                "curve shows the price of finding more of them: further down, fewer are right."
            )
            curve = plots.draw_precision_and_recall(
                self.tested[chance].to_numpy(), is_positive, is_flagged.to_numpy(bool)
            )
            heading = f"Likeliest to be {positive_name(self.objective)}, in the test"
            sections.append(Section(heading, text, self._listed(rows, columns), as_png(curve)))
        return sections

    def _worst(self) -> list[Section]:
        if not len(self.tested):
            return []
        columns = {"target": "actual", "prediction": "predicted", "confidence": "confidence"}
        rows = self._listed(self.errors.worst(), columns)
        return [
            Section(self.errors.heading, self.errors.intro if rows else "None in the test.", rows)
        ]

    def _new_answers(self) -> list[Section]:
        if not len(self.unlabelled):
            return []
        key = "confidence" if "confidence" in self.unlabelled else "prediction"
        columns = {
            "prediction": "predicted",
            "confidence": "confidence",
            "lower": "from",
            "upper": "to",
        }
        rows = self._listed(self.unlabelled.nlargest(LISTED_ROWS, key), columns)
        text = f"Of the {len(self.unlabelled):,}, those with the highest {key}."
        return [Section(f"The {self.noun}s without a label", text, rows)]

    def sections(self) -> list[Section]:
        if (sought := self.objective.sought) is not None:
            return self._likeliest(sought)
        return [*self._new_answers(), *self._worst()]

    def later_sections(self) -> list[Section]:
        sections = [] if self.objective.sought is None else self._worst()
        if len(self.tested):
            sections.append(self.errors.overview(self.palette))
        return sections
