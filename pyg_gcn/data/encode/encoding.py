"""All the encoders of one split: of the nodes, of each type, and of the edges."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from pyg_gcn.config.features import FROM_THE_GRAPH, FeatureEntry, FeatureKind, parse_features
from pyg_gcn.config.schema import Config, DataConfig
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.edge_encoding import edge_encoders
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.encode.identity import IdentityEncoder
from pyg_gcn.data.encode.matrix import MatrixEncoder
from pyg_gcn.data.encode.node_encoding import NodeEncoding
from pyg_gcn.data.encode.relations import RelationEncoder
from pyg_gcn.data.encode.sentences import SentenceEncoder
from pyg_gcn.data.encode.types import OneTypeEncoder, TypeEncoder
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError


def _given_entries(dataset: Dataset, names: list[str] | None) -> list[FeatureEntry]:
    return parse_features(names) if names else list(dataset.offered_features)


def _entries_by_type(dataset: Dataset, options: DataConfig) -> dict[str, list[FeatureEntry]]:
    """Outside ``data.types``, identity and structural are those of all nodes."""
    own = [
        entry.name for entry in parse_features(options.features) if entry.kind not in FROM_THE_GRAPH
    ]
    options = options.replace(features=own, node_type=next(iter(dataset.types), None))
    return {
        name: _given_entries(nodes, options.of_type(name).features)
        for name, nodes in dataset.types.items()
    }


def has_node_features(dataset: Dataset, options: DataConfig) -> bool:
    """Whether any are named, or come with the source."""
    by_type = _entries_by_type(dataset, options).values()
    return bool(_given_entries(dataset, options.features) or any(by_type))


def with_identity(dataset: Dataset, names: list[str] | None) -> list[str]:
    """A value for ``data.features`` that adds identity to these, or to the source's own."""
    own = names or [entry.name for entry in dataset.offered_features]
    return list(dict.fromkeys([*own, "identity"]))


def has_edge_features(dataset: Dataset) -> bool:
    return any(table.columns.features for table in dataset.edge_tables)


def _shared_entries(dataset: Dataset, options: DataConfig) -> list[FeatureEntry]:
    """Those of all nodes: ``data.features``, or its default."""
    if not has_node_features(dataset, options):
        needs_ids = dataset.graphs is None and not has_edge_features(dataset)
        return parse_features(["identity" if needs_ids else "structural"])
    entries = _given_entries(dataset, options.features)
    return [entry for entry in entries if entry.kind in FROM_THE_GRAPH or not dataset.types]


def uses_identity(dataset: Dataset, options: DataConfig) -> bool:
    groups = [_shared_entries(dataset, options), *_entries_by_type(dataset, options).values()]
    return any(entry.kind == FeatureKind.IDENTITY for entries in groups for entry in entries)


class Encoding:
    """Each encoder is fitted once, however many recipes use it.

    Args:
        train: The nodes that encoders may learn from. Types without labels learn from all theirs.
        labels: A row for each of them, where the labels belong to nodes or to their graphs.
    """

    def __init__(
        self, dataset: Dataset, train: Ints, labels: Labels | None, config: Config
    ) -> None:
        self.dataset, self.train = dataset, train
        self._shared = NodeEncoding(dataset, train, labels, config)
        self._by_type = {
            name: NodeEncoding(own, train, labels, config)
            if own is dataset.labelled_type and labels is not None
            else NodeEncoding(own, np.arange(own.num_nodes), None, config)
            for name, own in dataset.types.items()
        }
        self._latest: tuple[Hashable, Features] | None = None

    @property
    def notes(self) -> list[str]:
        return [note for own in (self._shared, *self._by_type.values()) for note in own.notes]

    def features(self, config: Config) -> Features:
        """Only the latest are kept, as they may hold a matrix for the whole graph."""
        options, is_separate = config.data, config.model.relations == "separate"
        is_relational = is_separate and self.dataset.is_relational
        key = tuple(_shared_entries(self.dataset, options)), options.scale, is_relational
        if self._latest is None or self._latest[0] != key:
            self._latest = None
            encoders = self._shared.encoders(key[0], options.scale) + self._of_types(options)
            encoders += self._of_edges + (self._of_relations if is_relational else [])
            self._check_text_model(options, encoders)
            self._latest = key, Features(encoders, self.dataset)
        return self._latest[1]

    def _check_text_model(self, options: DataConfig, encoders: Sequence[Encoder]) -> None:
        inner = [e.encoder if isinstance(e, OneTypeEncoder) else e for e in encoders]
        if options.text_model and not any(isinstance(e, SentenceEncoder) for e in inner):
            raise InputError(
                "data.text_model is set, but no feature is text. Name a column in data.features, "
                "and its type as in 'data.columns={bio: text}'"
            )

    def _of_types(self, options: DataConfig) -> list[Encoder]:
        if not self.dataset.types:
            return []
        encoders: list[Encoder] = []
        by_type = _entries_by_type(self.dataset, options)
        for name, entries in by_type.items():
            own = [entry for entry in entries if entry.kind not in FROM_THE_GRAPH]
            if self.dataset.types[name].num_nodes:
                found = self._of_one_type(name, own, options.of_type(name).scale)
                encoders += [OneTypeEncoder(name, encoder) for encoder in found]
        kinds = {name: {entry.kind for entry in entries} for name, entries in by_type.items()}
        if named := [name for name in kinds if FeatureKind.IDENTITY in kinds[name]]:
            encoders.append(IdentityEncoder.fit(self.dataset, named))
        if any(FeatureKind.STRUCTURAL in own for own in kinds.values()):
            encoders += self._shared.encoders(parse_features(["structural"]), options.scale)
        return [*encoders, TypeEncoder(sorted(self.dataset.types))]

    def _of_one_type(self, name: str, entries: list[FeatureEntry], scaling: str) -> list[Encoder]:
        """Beside the other types' features, a matrix of tiny values would be learned last."""
        encoding = self._by_type[name]
        return [
            encoder.lengthened(encoding.dataset, encoding.train)
            if isinstance(encoder, MatrixEncoder) and scaling == "auto"
            else encoder
            for encoder in encoding.encoders(entries, scaling)
        ]

    @cached_property
    def _nodes_with_known_edges(self) -> Ints:
        """One graph's edges are all known in training, but of many graphs only some train."""
        return np.arange(self.dataset.num_nodes) if self.dataset.graphs is None else self.train

    @cached_property
    def _of_edges(self) -> list[Encoder]:
        tables, nodes = self.dataset.edge_tables, self._nodes_with_known_edges
        return [found for table in tables for found in edge_encoders(self.dataset, table, nodes)]

    @cached_property
    def _of_relations(self) -> list[Encoder]:
        encoder = RelationEncoder.fit(self.dataset, self._nodes_with_known_edges)
        return [encoder] if encoder.width > 1 else []

    def unused_columns(self, encoders: Sequence[Encoder]) -> list[tuple[Table, str]]:
        """Those that could be features, each with its table."""
        if not self.dataset.types:
            return self._shared.unused_columns(encoders)
        typed = [encoder for encoder in encoders if isinstance(encoder, OneTypeEncoder)]
        return [
            column
            for name, own in self._by_type.items()
            for column in own.unused_columns([e.encoder for e in typed if e.type == name])
        ]
