"""The story of a prediction for each node."""

from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.display_names import names_of
from pyg_gcn.report import text
from pyg_gcn.report.findings import in_part
from pyg_gcn.report.networks import add_notes, draw_network
from pyg_gcn.report.sketch import Sketch
from pyg_gcn.report.stories.rows import RowStory
from pyg_gcn.report.stories.story import Cell, Network, Use, as_facts, share
from pyg_gcn.report.style import Colouring, figure

_FACTS = {
    "prediction": "predicted",
    "confidence": "confidence",
    "target": "actual",
    "split": "split",
}


class NodeStory(RowStory):
    use = Use(
        "To predict for new data",
        "{new_files} --output new.csv",
        "predict(new_data)",
    )

    @property
    def noun(self) -> str:
        return next(iter(self.dataset.types), "node")

    @property
    def title(self) -> str:
        if method := self.findings.config.data.communities:
            return f"Learning the communities of {text.METHODS[method]}{self.place}"
        return super().title

    def how_well(self) -> list[str]:
        config = self.findings.config
        if not config.data.communities:
            return super().how_well()
        method = text.METHODS[config.data.communities]
        return [
            f"It agrees with {method} on {share(self.scores['accuracy'])} of {len(self.tested):,} "
            "test nodes.",
            text.on_derived_labels(self.findings.metrics, config),
        ]

    def remedy(self) -> str:
        if self.findings.config.data.communities:
            return "To find groups, and not to copy them, use task=cluster."
        return super().remedy()

    def identify(self, rows: Ints) -> dict[str, list[Cell]]:
        nodes = self.dataset.entities
        ids, names = nodes.ids[rows].tolist(), names_of(nodes, rows).tolist()
        return {self.noun: names} if names == ids else {self.noun: names, "id": ids}

    @cached_property
    def _sketch(self) -> Sketch:
        groups = np.zeros(self.dataset.num_nodes, np.int64)
        if self.palette.scale is None:
            groups[: len(self.table)] = self.table["target"].factorize()[0] + 1
        return Sketch.of(self.dataset, groups)

    @cached_property
    def _shown(self) -> pd.DataFrame:
        return self.table.reindex(self._sketch.nodes)  # Nodes of other types have no row.

    @cached_property
    def network(self) -> Network:
        rows = self._shown
        colourings = [
            Colouring(_FACTS[key], rows[key], self.palette) for key in ("prediction", "target")
        ]
        return Network(self._sketch, colourings, as_facts(rows, _FACTS))

    def draw(self) -> Figure:
        sketch, rows, palette = self._sketch, self._shown, self.palette
        canvas, (left, right) = figure(13, 5.4, 2)
        is_small = len(rows) < 200
        is_train = in_part(rows, "train").to_numpy() if is_small else None
        draw_network(left, sketch, palette(rows["target"]), is_train)
        left.set_title("Labels" + ("; training nodes are ringed" if is_small else ""), fontsize=11)
        is_wrong, title = None, "Predictions"
        if palette.scale is None:
            is_wrong = (rows["target"].notna() & (rows["target"] != rows["prediction"])).to_numpy(
                bool
            )
            title += "; mistakes are ringed"
        draw_network(right, sketch, palette(rows["prediction"]), is_wrong)
        right.set_title(title, fontsize=11)
        palette.add_key(canvas)
        add_notes(canvas, sketch)
        return canvas
