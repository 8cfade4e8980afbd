"""A config with its data read and split: all that comes before training."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from pyg_gcn.config.schema import Config, Recipe
from pyg_gcn.data.dataset import Graph
from pyg_gcn.data.encode.features import spare_columns
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.read.sources import as_inputs, read_graph
from pyg_gcn.data.split.rows import Split
from pyg_gcn.errors import listing
from pyg_gcn.training.tasks import TASKS, Task


@dataclass
class Job:
    config: Config
    graph: Graph
    labels: Labels | None
    splits: list[Split]

    @classmethod
    def read(cls, config: Config, data: Any = None) -> "Job":
        objects = as_inputs(data)
        graph = read_graph(config, objects)
        # What was passed in memory is not the file that the config names.
        absent = dict.fromkeys(objects.keys() & {"source", "nodes", "graphs"})
        weight = {} if graph.weight is not None else {"weight": None}
        config = config.but(data=config.data.but(**absent, **weight))
        return cls(config, graph, *TASKS[config.task].split_up(graph, config))

    def task(self, index: int, recipe: Recipe) -> Task:
        return TASKS[self.config.task].for_training(
            self.graph, self.config.with_recipe(recipe), self.labels, self.splits[index]
        )

    def seed(self, index: int) -> int:
        return (
            self.config.seed * len(self.splits) + index
            if self.config.split.folds
            else self.config.seed + index
        )

    def fingerprint(self) -> str:
        """Of the settings and the data that a checkpoint belongs to."""
        settings = self.config.model_dump(
            exclude={
                "out": True,
                "pictures": True,
                "baselines": True,
                "train": {"checkpoint_seconds", "device"},
            }
        )
        digest = xxhash.xxh3_128(json.dumps(settings).encode())
        for array in (
            self.graph.edges,
            self.graph.weight,
            self.labels.values if self.labels else None,
            self.splits[0].train,
        ):
            if array is not None and array.size:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def counts(self, task: Task) -> dict[str, Any]:
        graph = self.graph
        counts = {
            "nodes": graph.num_nodes,
            "edges": graph.num_edges,
            "features": task.features.width,
        }
        counts["classes"] = len(self.labels.classes) if self.labels else 0
        return counts | ({} if graph.graph_ids is None else {"graphs": len(graph.graph_ids)})

    def summary(self, task: Task) -> list[str]:
        """What was read, guessed, merged and left out."""
        graph, labels, counts = self.graph, self.labels, self.counts(task)
        sizes = ", ".join(
            f"{counts[name]:,} {name}" for name in ("graphs", "nodes", "edges") if name in counts
        )
        kind = "directed" if graph.directed else "undirected"
        kind += ", unweighted" if graph.weight is None else ", weighted"
        lines = [f"{Path(graph.origin).name}: {sizes} ({kind})", *dict.fromkeys(graph.notes)]

        encoders = task.features.encoders
        used = [getattr(encoder, "column", encoder.kind) for encoder in encoders]
        lines.append(
            f"features: {counts['features']:,}{', sparse,' if task.features.is_sparse else ''} "
            f"from {listing(used)}"
        )
        if useless := [
            name for name, encoder in zip(used, encoders, strict=True) if not len(encoder.names())
        ]:
            lines.append(f"left out, as no value repeats in the training rows: {listing(useless)}")
        if unused := [name for name in spare_columns(graph, task.config) if name not in used]:
            lines.append(f"unused columns: {listing(unused)} (name them in data.features)")
        if labels is not None:
            meaning = {
                "class": f"{len(labels.classes)} classes: {listing(labels.classes)}",
                "number": "a number",
                "flags": "yes or no",
            }
            lines.append(f"target: {listing(labels.columns)}, {meaning[labels.kind]}")
            if unlabelled := len(labels.values) - len(labels.known):
                lines.append(f"{unlabelled:,} {task.example}s have no label, and are not scored")
        parts = ", ".join(f"{len(rows):,} {name}" for name, rows in task.split.parts().items())
        return [
            *lines,
            f"split: {parts}"
            + (f" (the first of {len(self.splits)})" if len(self.splits) > 1 else ""),
        ]
