"""The story of clusters."""

from functools import cached_property

from matplotlib.figure import Figure

from pyg_gcn.errors import listing
from pyg_gcn.report import text
from pyg_gcn.report.networks import add_notes, draw_network
from pyg_gcn.report.sketch import Sketch
from pyg_gcn.report.stories.story import Cell, Item, Network, Section, Story, Use, as_facts, share
from pyg_gcn.report.style import Colouring, Palette, figure
from pyg_gcn.training.score.metrics import Scores
from pyg_gcn.training.score.partitions import MODULARITY, NMI

_LISTED_CLUSTERS = 100
_FACTS = {"prediction": "cluster", "confidence": "confidence", "target": "label"}


def _gathered(features: list[str]) -> list[Item]:
    """The words of one column stand together."""
    by_column: dict[str, list[str]] = {}
    for name in features:
        column, has, word = name.partition(" has ")
        by_column.setdefault(column + has, []).append(word)
    return [Item(start + ", ".join(words)) for start, words in by_column.items()]


def _row(profile: Scores, *, has_features: bool, has_labels: bool) -> dict[str, Cell]:
    row: dict[str, Cell] = {"cluster": profile["cluster"], "nodes": profile["size"]}
    row["central members"] = [Item(name) for name in profile["central_names"]]
    if has_features:
        row["distinctive features"] = _gathered(profile["features"])
    if has_labels:
        is_known = "label" in profile
        row["commonest label"] = (
            f"{profile['label']} ({profile['label_share']:.0%})" if is_known else ""
        )
    return row


class ClusterStory(Story):
    use = Use(
        "To explore all of it in Gephi or networkx", "--output clusters.gexf", "to_networkx(data)"
    )

    @property
    def title(self) -> str:
        return f"{self._count}{self.place or ' in the graph'}"

    @property
    def _count(self) -> str:
        count = len(self.findings.metrics["clusters"])
        return "1 cluster" if count == 1 else f"{count:,} clusters"

    def what(self) -> list[str]:
        metrics, is_stated = self.findings.metrics, self.findings.config.clusters is not None
        has_features = any(own["features"] for own in metrics["clusters"])
        sentences = [
            f"The model divided {len(self.table):,} nodes into {self._count}, "
            f"by their links{' and features' if has_features else ''}, without labels."
        ]
        if not is_stated:
            sentences.append("It chose the number itself.")
        if metrics["unclustered"]:
            sentences.append(text.on_unclustered(metrics["unclustered"]))
        return sentences

    def _on_labels(self) -> str:
        target, profiles = (
            listing(self.findings.objective.columns),
            self.findings.metrics["clusters"],
        )
        if len(profiles) == self.table["target"].nunique():
            fit = (
                f"Paired with the classes of {target}, which it never saw, the clusters place "
                f"{share(self.scores['accuracy'])} of the labelled nodes rightly."
            )
        else:  # Pairing them would leave some over.
            counts = self.table.groupby("prediction")["target"].value_counts()
            purity = counts.groupby(level=0).max().sum() / self.table["target"].count()
            fit = (
                f"It never saw {target}, and {share(purity)} of the labelled nodes have the "
                "commonest class of their cluster."
            )
        return f"{fit} The agreement (NMI) is {self.scores[NMI]:.2f}, on a scale from 0 to 1."

    def how_well(self) -> list[str]:
        on_links = (
            f"Modularity is {self.scores[MODULARITY]:.2f}: the share of the links that stay inside "
            "a cluster, less the share that chance would give. Above 0.5 the groups are usually "
            "clear, though a very sparse graph can reach that by chance."
        )
        return [self._on_labels(), on_links] if NMI in self.scores else [on_links]

    def caveats(self) -> list[str]:
        count = self.findings.metrics["baselines"]["Louvain"]["clusters"]
        sentences = [f"Louvain chooses its own number of clusters, here {count:,.0f}."]
        if self.headline == MODULARITY:
            sentences.append(
                "It aims at modularity alone, so it usually leads on that, but it reads no "
                "features and cannot place a new node."
            )
        return sentences

    def results(self) -> str:
        return "predictions.csv has each node's cluster."

    def remedy(self) -> str:
        return "For other clusters, set their number with clusters=N, or change data.features."

    def sections(self) -> list[Section]:
        profiles = self.findings.metrics["clusters"]
        has_features, has_labels = any(own["features"] for own in profiles), "target" in self.table
        rows = [_row(own, has_features=has_features, has_labels=has_labels) for own in profiles]
        words = "From the largest. A central member has the most links inside its cluster."
        if self.dataset.edges.weight is not None:
            words += " Links count by their weights."
        if len(rows) > _LISTED_CLUSTERS:
            words += f" metrics.json has all {len(rows):,}."
        return [Section("The clusters", words, rows[:_LISTED_CLUSTERS])]

    @cached_property
    def colouring(self) -> Colouring:
        return Colouring("cluster", self.table["prediction"], Palette([self.table["prediction"]]))

    @cached_property
    def network(self) -> Network:
        sketch = Sketch.of(self.dataset, self.table["prediction"].factorize()[0] + 1)
        rows = self.table.iloc[sketch.nodes]
        colourings = [self.colouring._replace(values=rows["prediction"])]
        if "target" in rows:
            colourings.append(Colouring("label", rows["target"], Palette([self.table["target"]])))
        return Network(sketch, colourings, as_facts(rows, _FACTS))

    def draw(self) -> Figure:
        sketch, (_, values, palette) = self.network.sketch, self.network.colourings[0]
        canvas, (axes,) = figure(9.5, 7.5)
        draw_network(axes, sketch, palette(values))
        axes.set_title("Clusters", fontsize=11)
        palette.add_key(canvas)
        add_notes(canvas, sketch)
        return canvas
