"""The story of a prediction for each whole graph."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.display_names import names_of
from pyg_gcn.data.edges import Edges
from pyg_gcn.data.molecules import SMILES
from pyg_gcn.report import molecules
from pyg_gcn.report.networks import draw_network
from pyg_gcn.report.sample import around_in, sample_nodes
from pyg_gcn.report.sketch import Sketch
from pyg_gcn.report.stories.rows import RowStory
from pyg_gcn.report.stories.story import Cell, Section, Use, written
from pyg_gcn.report.style import label

_GALLERY = 8
_MAX_NODES = 200


class GraphStory(RowStory):
    use = Use("To predict for new ones", "{new_files} --output new.csv", "predict(new_data)")

    @property
    def noun(self) -> str:
        return "graph" if self.dataset.smiles is None else "molecule"

    def identify(self, rows: Ints) -> dict[str, list[Cell]]:
        columns: dict[str, list[Cell]] = {self.noun: names_of(self.dataset.entities, rows).tolist()}
        if self.dataset.smiles is not None:
            texts = self.table[SMILES].iloc[rows]
            columns["structure"] = [molecules.formula(text, 400, 180) for text in texts]
        return columns

    def _draw_one(self, axes: Axes, row: int) -> None:
        if self.dataset.smiles is not None:
            molecules.show(axes, molecules.formula(self.table.at[row, SMILES], 450, 340))
            return
        edges, (first, stop) = self.dataset.edges, self.dataset.graph_starts[row : row + 2]
        whole = Edges(edges.pairs[:, edges.rows_from(first, stop)] - first).neighbours(stop - first)
        degree = np.diff(whole.indptr)
        nodes = sample_nodes(around_in(whole), degree, np.zeros(len(degree), int), _MAX_NODES)
        sketch = Sketch.of_part(whole, nodes, [""] * len(nodes), scale=0.5)
        draw_network(
            axes, sketch, self.palette(self.table["prediction"].iloc[[row]]), has_names=False
        )

    def draw(self) -> Figure:
        rows = self.tested if len(self.tested) else self.table[self.table["prediction"].notna()]
        shown = np.sort(np.random.default_rng(0).permutation(rows.index)[:_GALLERY])
        canvas = Figure((12, 5.8), dpi=110, layout="constrained")
        for place, (row, name) in enumerate(
            zip(shown, names_of(self.dataset.entities, shown), strict=True), 1
        ):
            axes = canvas.add_subplot(2, _GALLERY // 2, place)
            self._draw_one(axes, row)
            actual, predicted = (
                self._answer(self.table.at[row, key]) for key in ("target", "prediction")
            )
            axes.set_title(
                f"{label(name, 30, number=row + 1)}\nis {actual}, predicted {predicted}", fontsize=9
            )
        return canvas

    def _answer(self, value: object) -> str:
        return (
            self.palette.label(value, 14) if isinstance(value, str) else written(value) or "unknown"
        )

    def later_sections(self) -> list[Section]:
        text = "Picked at random" + (" from the test." if len(self.tested) else ".")
        text += self.palette.numbers_in_words()
        return [
            Section(f"Some {self.noun}s", text, picture=self.picture),
            *super().later_sections(),
        ]
