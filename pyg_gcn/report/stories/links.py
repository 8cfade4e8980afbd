"""The story of missing links, and of recommendations."""

from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pyg_gcn.data.arrays import Ints, distinct
from pyg_gcn.data.display_names import display_names
from pyg_gcn.report.findings import in_part
from pyg_gcn.report.networks import add_notes, draw_lines, draw_network
from pyg_gcn.report.sample import Degrees
from pyg_gcn.report.sketch import Sketch, node_kinds
from pyg_gcn.report.stories.story import Item, Network, Section, Story, Use, share
from pyg_gcn.report.style import BLUE, GREY, ORANGE, Colouring, Palette, figure
from pyg_gcn.training.links.ranking import RECALL, TOP

_SOURCES, _SUGGESTIONS, _ON_HOVER = 10, 5, 3
_MAX_DRAWN_LINKS = 60


class LinkStory(Story):
    use = Use(
        "For ten suggestions each", "--top 10 --output suggestions.csv", "predict(data, top=10)"
    )

    @cached_property
    def _ends(self) -> tuple[str, str]:
        """What a link's source and target are called."""
        kinds, space = node_kinds(self.dataset), self.dataset.link_space
        if kinds is None:
            return "node", "node"
        return kinds[space.sources[0]], kinds[space.targets[0]]

    @property
    def title(self) -> str:
        source, target = self._ends
        if self.dataset.link_space.has_two_sides:
            return f"Recommending {target}s for each {source}{self.place}"
        return f"Predicting missing links{self.place}"

    def what(self) -> list[str]:
        (source, target), space = self._ends, self.dataset.link_space
        others = f"the {len(space.targets):,} {target}s" if space.has_two_sides else "the others"
        hidden = (in_part(self.table, "test") & (self.table["is_edge"] == 1)).sum()
        return [
            f"For each of {len(space.sources):,} {source}s, the model ranks {others} by how "
            "likely they are to be linked to it.",
            f"To test that, {hidden:,} real links were hidden from it.",
        ]

    def how_well(self) -> list[str]:
        sentences = {}
        if RECALL in self.scores:
            sentences[RECALL] = (
                f"On average, its top {TOP} for one {self._ends[0]} held "
                f"{share(self.scores[RECALL])} of that one's hidden links ({RECALL})."
            )
        if self.headline != RECALL:
            sentences[self.headline] = (
                "It ranks a hidden link above a pair that is not linked "
                f"{share(self.scores[self.headline])} of the time, where guessing gives 50% "
                "(ROC AUC)."
            )
        return [sentences.pop(self.headline), *sentences.values()]

    def results(self) -> str:
        return "predictions.csv has the scores of the pairs that were tested."

    def _suggestions(self, rows: Ints, count: int) -> list[list[Item]]:
        """For these of the ranked sources."""
        ranked = self.findings.ranked
        if ranked is None or ranked.lists is None:
            return []
        targets, is_hit = ranked.lists.targets[rows, :count], ranked.lists.is_hit[rows, :count]
        nodes = distinct(targets[targets >= 0])
        names = dict(zip(nodes, display_names(self.dataset, nodes), strict=True))
        return [
            [Item(names[node], bool(hit)) for node, hit in zip(*own, strict=True) if node >= 0]
            for own in zip(targets, is_hit, strict=True)
        ]

    @property
    def _ranked_sources(self) -> Ints:
        ranked = self.findings.ranked
        return np.empty(0, np.int64) if ranked is None else ranked.sources

    def sections(self) -> list[Section]:
        picked = np.random.default_rng(0).permutation(len(self._ranked_sources))[:_SOURCES]
        names = display_names(self.dataset, self._ranked_sources[picked])
        rows = [
            {self._ends[0]: name, "suggested, best first": items}
            for name, items in zip(names, self._suggestions(picked, _SUGGESTIONS), strict=True)
        ]
        text = (
            f"For {len(rows)} picked at random, as in the test. A tick marks a hidden link that "
            "it found. The others are not known links, and may be good suggestions too."
        )
        return [Section("Sample recommendations", text, rows)] if rows else []

    @cached_property
    def colouring(self) -> Colouring:
        if (kinds := node_kinds(self.dataset)) is not None:
            values = pd.Series(np.asarray(kinds))
            return Colouring("type", values, Palette([values]))
        degree = pd.Series(Degrees.of(self.dataset).counts.astype(float))
        return Colouring("number of links", degree, Palette([degree]))

    @cached_property
    def network(self) -> Network:
        sketch = Sketch.of(self.dataset, np.zeros(self.dataset.num_nodes, np.int64))
        rows = pd.Index(self._ranked_sources).get_indexer(sketch.nodes)
        ranked, suggested = np.flatnonzero(rows >= 0), [""] * len(rows)
        for place, items in zip(ranked, self._suggestions(rows[ranked], _ON_HOVER), strict=True):
            suggested[place] = ", ".join(item.text for item in items)
        colouring = self.colouring._replace(values=self.colouring.values.iloc[sketch.nodes])
        return Network(sketch, [colouring], {"suggested": suggested})

    def _tested_from(self, nodes: Ints) -> pd.DataFrame:
        sources = nodes[np.isin(nodes, self.dataset.link_space.sources)]
        near = self.table[self.table["source"].isin(self.dataset.ids_at(sources))]
        return near[in_part(near, "test")]

    def draw(self) -> Figure:
        sketch, (canvas, (axes,)) = self.network.sketch, figure(9, 7.5)
        draw_network(axes, sketch, GREY)
        tested = self._tested_from(sketch.nodes)
        links, others = tested[tested["is_edge"] == 1], tested[tested["is_edge"] == 0]
        ends = self.dataset.end_positions(links)
        pairs = pd.Index(sketch.nodes).get_indexer(ends.ravel()).reshape(-1, 2)
        inside = np.flatnonzero((pairs >= 0).all(axis=1))
        shown = np.random.default_rng(0).permutation(inside)[:_MAX_DRAWN_LINKS]
        lines = sketch.positions[pairs[shown]]
        is_found = links["score"].to_numpy()[shown] > others["score"].quantile(0.9)
        style = {"linewidths": 1.3, "zorder": 1.5}
        found = "found: scored above 9 in 10 non-links"
        draw_lines(axes, lines[is_found], colors=BLUE, label=found, **style)
        draw_lines(axes, lines[~is_found], colors=ORANGE, label="missed", **style)
        axes.set_title(f"{len(shown)} of the hidden links", fontsize=11)
        axes.legend(loc="upper right", frameon=False)
        add_notes(canvas, sketch)
        return canvas
