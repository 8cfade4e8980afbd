"""The lines that the commands print, and the report repeats."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from pyg_gcn.config.schema import Config, ModelConfig
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.encode.relations import channels_of
from pyg_gcn.data.split.split import Split
from pyg_gcn.errors import InputError, listing
from pyg_gcn.training.fit.encoded import Encoded
from pyg_gcn.training.fit.model import Model
from pyg_gcn.training.score.metrics import Scores, plain_scores
from pyg_gcn.training.tasks.task import Task

COUNTS = ("clusters",)  # Among the scores.
METHODS = {"louvain": "Louvain", "greedy_modularity": "greedy modularity"}
_TYPED_COLUMNS = 30
_PRINTED_CLUSTERS = 10


def summary(
    task: Task,
    dataset: Dataset,
    notes: Sequence[str],
    splits: Sequence[Split],
    encoded: Encoded,
    config: Config,
    *,
    types_unused_columns: bool = False,
) -> list[str]:
    """What was read, guessed, merged and left out, for the first split."""
    features = _feature_lines(encoded, config)  # Fitting the encoders adds to their notes.
    parts = ", ".join(f"{len(rows):,} {name}" for name, rows in splits[0].rows_by_part.items())
    which = f" (the first of {len(splits)})" if len(splits) > 1 else ""
    return [
        _size_line(dataset),
        *_type_lines(dataset),
        *notes,
        *encoded.encoding.notes,
        *features,
        *_unused_lines(encoded, config, with_types=types_unused_columns),
        *task.describe(splits[0], encoded.encoding.features(config)),
        *([f"split: {parts}{which}"] if task.has_epochs else []),
    ]


def _size_line(dataset: Dataset) -> str:
    sizes = f"{dataset.num_nodes:,} nodes, {dataset.num_edges:,} edges"
    if dataset.graphs is not None:
        sizes = f"{len(dataset.graphs):,} graphs, {sizes}"
    direction = "directed" if dataset.edges.directed else "undirected"
    weights = "unweighted" if dataset.edges.weight is None else "weighted"
    return f"{Path(dataset.origin).name}: {sizes} ({direction}, {weights})"


def _type_lines(dataset: Dataset) -> list[str]:
    sizes = [f"{own.num_nodes:,} of {name!r}" for name, own in dataset.types.items()]
    return [f"node types: {', '.join(sizes)}"] if sizes else []


def _feature_lines(encoded: Encoded, config: Config) -> list[str]:
    features = encoded.encoding.features(config)
    titles = [encoder.title for encoder in features.encoders]
    storage = ", sparse," if features.is_sparse else ""
    lines = [f"features: {features.width:,}{storage} from {listing(titles)}"]
    if useless := [encoder.title for encoder in features.encoders if not encoder.width]:
        lines.append(f"left out, as no value repeats in the training rows: {listing(useless)}")
    by_type: dict[str, list[str]] = defaultdict(list)
    for encoder in features.encoders:
        by_type[encoder.column_kind] += encoder.columns
    return lines + [f"  {kind}: {listing(names)}" for kind, names in by_type.items() if names]


def _unused_lines(encoded: Encoded, config: Config, *, with_types: bool) -> list[str]:
    unused = encoded.encoding.unused_columns(encoded.encoding.features(config).encoders)
    if not unused:
        return []
    lines = [f"unused columns: {listing(name for _, name in unused)} (name them in data.features)"]
    by_type = defaultdict(list)
    for table, name in unused[:_TYPED_COLUMNS] if with_types else []:
        try:
            by_type[str(table.column(name).type)].append(name)
        except InputError:  # It stops a job only once it is used.
            by_type["unclear"].append(name)
    return lines + [
        f"  {kind}: {listing(names, _TYPED_COLUMNS)}" for kind, names in by_type.items()
    ]


def _network(options: ModelConfig, encoders: Sequence[Encoder]) -> str:
    traits = [f"depth {options.layers}", f"width {options.hidden}"]
    if options.light:
        return f"light, {', '.join(traits)}"
    if channels := channels_of(encoders):
        traits.append(f"weights for {len(channels):,} relations and directions")
    elif options.residual:
        traits.append("residual")
    if options.norm:
        traits.append(f"{options.norm} norm")
    if options.head:
        traits.append("linear head")
    if options.known_labels:
        traits.append("reads known labels")
    if options.descriptors:
        traits.append("reads descriptors")
    return f"{', '.join(traits)}, dropout {options.dropout}"


def model_lines(model: Model) -> list[str]:
    """Its networks, and what calibration has found."""
    networks = Counter(
        "your own" if member.backbone.custom_layers else _network(member.options, model.encoders)
        for member in model.members
    )
    if len(model.members) > 1:
        lines = [f"model: the average of {len(model.members)} networks"]
        lines += [f"  {count} of {network}" for network, count in networks.items()]
    else:
        mix = "" if model.mix is None else f"; mixed with {model.mix.describe()}"
        lines = [f"model: {next(iter(networks))}{mix}"]
    return lines + model.objective.describe()


def score_lines(metrics: Scores, *, has_split: bool) -> list[str]:
    lines = []
    for part in ("val", "test"):
        entries = []
        for name, value in plain_scores(metrics[part]).items():
            spread = f" ± {metrics['std'][part][name]:.4f}" if len(metrics["runs"]) > 1 else ""
            is_count = name in COUNTS
            entries.append(f"{name} {value:g}" if is_count else f"{name} {value:.4f}{spread}")
        if entries:
            lines.append(f"{part if has_split else 'scores'}: {', '.join(entries)}")
        if (ranked := metrics[part].get("ranked")) and ranked["sources"] < ranked["of"]:
            sizes = f"{ranked['sources']:,.0f} of the {ranked['of']:,.0f}"
            lines.append(f"  recall, ndcg and mrr are of a random {sizes} sources")
    return lines


def on_derived_labels(metrics: Scores, config: Config) -> str:
    method = METHODS[str(config.data.communities)]
    return (
        f"The labels were derived from the graph, so the score is agreement with {method}, and "
        f"says nothing of any real classes. Modularity is {metrics['label_modularity']:.3f} for "
        f"the communities of {method}, and {metrics['modularity']:.3f} for the predicted ones."
    )


def on_unclustered(count: int) -> str:
    return (
        f"{count:,} nodes have no cluster, as they lie alone or in small pieces apart from the "
        "rest, and no feature places them."
    )


def group_lines(metrics: Scores, config: Config) -> list[str]:
    """On the communities that were the labels, or on the clusters that were found."""
    if config.data.communities:
        return [on_derived_labels(metrics, config)]
    clusters, lines = metrics.get("clusters", []), []
    for own in clusters[:_PRINTED_CLUSTERS]:
        parts = [f"{own['size']:,} nodes around {listing(own['central_names'][:3])}"]
        if "label" in own:
            parts.append(f"{own['label_share']:.0%} are {listing([own['label']])}")
        if own["features"]:
            parts.append(f"marked by {listing(own['features'][:3])}")
        lines.append(f"  cluster {own['cluster']}: {'; '.join(parts)}")
    if len(clusters) > _PRINTED_CLUSTERS:
        lines.append(f"  and {len(clusters) - _PRINTED_CLUSTERS} smaller ones")
    if unclustered := metrics.get("unclustered"):
        lines.append(on_unclustered(unclustered))
    return lines
