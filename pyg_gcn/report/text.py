"""The lines that the commands print, and the report repeats."""

from collections.abc import Sequence
from pathlib import Path

from pyg_gcn.config.schema import Config, ModelConfig
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.split.split import Split
from pyg_gcn.errors import listing
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.score.metrics import Scores, plain_scores
from pyg_gcn.training.tasks.task import Task


def summary(
    task: Task,
    dataset: Dataset,
    notes: Sequence[str],
    splits: Sequence[Split],
    encoded: Encoded,
    config: Config,
) -> list[str]:
    """What was read, guessed, merged and left out, for the first split."""
    features = _feature_lines(encoded, config)  # Fitting the encoders adds to their notes.
    parts = ", ".join(f"{len(rows):,} {name}" for name, rows in splits[0].rows_by_part.items())
    which = f" (the first of {len(splits)})" if len(splits) > 1 else ""
    return [
        _size_line(dataset),
        *notes,
        *encoded.encoding.notes,
        *features,
        *task.describe(splits[0], encoded.encoding.features(config.data)),
        f"split: {parts}{which}",
    ]


def _size_line(dataset: Dataset) -> str:
    sizes = f"{dataset.num_nodes:,} nodes, {dataset.num_edges:,} edges"
    if dataset.graphs is not None:
        sizes = f"{len(dataset.graphs):,} graphs, {sizes}"
    direction = "directed" if dataset.edges.directed else "undirected"
    weights = "unweighted" if dataset.edges.weight is None else "weighted"
    return f"{Path(dataset.origin).name}: {sizes} ({direction}, {weights})"


def _feature_lines(encoded: Encoded, config: Config) -> list[str]:
    features = encoded.encoding.features(config.data)
    titles = [encoder.title for encoder in features.encoders]
    storage = ", sparse," if features.is_sparse else ""
    lines = [f"features: {features.width:,}{storage} from {listing(titles)}"]
    if useless := [encoder.title for encoder in features.encoders if not encoder.width]:
        lines.append(f"left out, as no value repeats in the training rows: {listing(useless)}")
    used = {column for encoder in features.encoders for column in encoder.columns}
    used |= encoded.encoding.copies
    if unused := [name for name in encoded.encoding.spare_columns() if name not in used]:
        lines.append(f"unused columns: {listing(unused)} (name them in data.features)")
    return lines


def model_line(options: ModelConfig, *, is_custom: bool) -> str:
    if is_custom:
        return "model: your own"
    traits = [f"depth {options.layers}", f"width {options.hidden}"]
    if options.residual:
        traits.append("residual")
    if options.norm:
        traits.append(f"{options.norm} norm")
    if options.head:
        traits.append("linear head")
    return f"model: {', '.join(traits)}, dropout {options.dropout}"


def score_lines(metrics: Scores) -> list[str]:
    lines = []
    for part in ("val", "test"):
        entries = []
        for name, value in plain_scores(metrics[part]).items():
            spread = f" ± {metrics['std'][part][name]:.4f}" if len(metrics["runs"]) > 1 else ""
            entries.append(f"{name} {value:.4f}{spread}")
        if entries:
            lines.append(f"{part}: {', '.join(entries)}")
    return lines
