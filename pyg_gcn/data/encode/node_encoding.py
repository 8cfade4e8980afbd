"""From ``data.features`` to fitted encoders. The target never becomes one."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path

from pyg_gcn.config.features import FeatureEntry, FeatureKind
from pyg_gcn.config.schema import ColumnType, Config
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset, FeatureMatrix
from pyg_gcn.data.encode import registry, wide
from pyg_gcn.data.encode.copies import Likeness, find_copies
from pyg_gcn.data.encode.encoder import Encoder, check_savable, node_column
from pyg_gcn.data.encode.identity import IdentityEncoder
from pyg_gcn.data.encode.matrix import MatrixEncoder
from pyg_gcn.data.encode.sentences import SentenceEncoder
from pyg_gcn.data.encode.structure import StructureEncoder
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.tables.column import Column
from pyg_gcn.data.tables.table import Table
from pyg_gcn.errors import InputError, listing

_IDS_COMPARED = 100


class NodeEncoding:
    """The encoders of all nodes, or of one type's. The arguments are those of ``Encoding``."""

    def __init__(
        self, dataset: Dataset, train: Ints, labels: Labels | None, config: Config
    ) -> None:
        self.dataset, self.train, self.labels = dataset, train, labels
        self.text_model, split_column = config.data.text_model, config.split.column
        self.notes: list[str] = []
        self.copies: set[str] = set()  # Columns that were left out as copies of the target.
        self._reserved = {*dataset.labels.names, *dataset.labels.aliases}
        if split_column and labels is not None:
            self._reserved.add(dataset.entities.columns.find(split_column) or split_column)
        self._fitted: dict[Hashable, Encoder] = {}

    def _spare_columns(self, table: Table) -> list[str]:
        """The columns of the nodes or of the graphs that could be features."""
        barred = {table.key}
        if table is self.dataset.entities.columns:
            barred |= {*self._reserved, self.dataset.smiles}
        return [name for name in table.names if name not in barred]

    def unused_columns(self, encoders: Sequence[Encoder]) -> list[tuple[Table, str]]:
        used = {name for encoder in encoders for name in encoder.columns} | self.copies
        spare = [(t, name) for t in self.dataset.tables for name in self._spare_columns(t)]
        return [(table, name) for table, name in spare if name not in used]

    def encoders(self, entries: Sequence[FeatureEntry], scaling: str) -> list[Encoder]:
        encoders: list[Encoder] = []
        named: list[str] = []
        swept_up: list[str] = []
        for entry in entries:
            if entry.kind == FeatureKind.ALL:
                spare = self._spare_columns(self.dataset.nodes.columns)
                swept_up += [name for name in spare if not self._holds_ids(name)]
            elif entry.name in self.dataset.file_columns:
                swept_up += self.dataset.file_columns[entry.name]
            elif entry in self.dataset.offered_features and entry.kind == FeatureKind.COLUMN:
                swept_up.append(entry.name)
            elif self._is_column(entry):
                named += self._named_columns(entry.name)
            if encoder := self._whole_encoder(entry, scaling):
                encoders.append(encoder)
        # Sorted, so that the order of a table's columns does not matter.
        columns = sorted({*named, *swept_up}, key=lambda name: (len(name), name.lower(), name))
        encoders += self._column_encoders(self._without_copies(columns, set(named)))
        if entries and not any(encoder.width for encoder in encoders):
            causes = "".join(f" ({note})" for note in self.notes[:1])
            raise InputError(
                f"data.features: {listing(entry.name for entry in entries)} gives no "
                f"features{causes}. Name other columns, or use identity or structural"
            )
        return encoders

    def _is_column(self, entry: FeatureEntry) -> bool:
        if entry.kind == FeatureKind.MATRIX:
            return self.dataset.nodes.matrix is None
        return entry.kind == FeatureKind.COLUMN

    def _holds_ids(self, name: str) -> bool:
        """As categories, they would be saved with the model in clear."""
        nodes = self.dataset.nodes
        if name in nodes.columns.plain_numbers:
            return False
        column = nodes.columns.column(name)
        if column.type in (ColumnType.NUMBER, ColumnType.FLAG):
            return False
        return column.text.iloc[:_IDS_COMPARED].tolist() == nodes.ids[:_IDS_COMPARED].tolist()

    def _named_columns(self, name: str) -> list[str]:
        """The column, or a vector's columns."""
        table = self.dataset.nodes.columns
        found = table.find(name) or self.dataset.entities.columns.find(name)
        is_graphs_own = self.dataset.graphs is None or not table.find(name)
        if (found or name) in self._reserved and is_graphs_own:
            raise InputError(
                f"data.features: {name!r} is the target or the split column, and would give the "
                "answer away. Remove it"
            )
        return [found] if found else table.find_all(name) or [name]

    def _without_copies(self, columns: list[str], named: set[str]) -> list[str]:
        if self.labels is None or not columns:
            return columns
        for name, likeness in find_copies(self.dataset, columns, self.train, self.labels).items():
            if likeness == Likeness.COPY or name not in named:
                self.copies.add(name)
                note = f"the column {name!r} repeats the target, so it is not a feature"
            else:
                note = f"the feature {name!r} gives the target away in every training row"
            if note not in self.notes:
                self.notes.append(note)
        return [name for name in columns if name not in self.copies]

    def _once(self, key: Hashable, fit: Callable[[], Encoder]) -> Encoder:
        if key not in self._fitted:
            self._fitted[key] = fit()
            check_savable(self._fitted[key])
        return self._fitted[key]

    def _column_encoders(self, names: list[str]) -> list[Encoder]:
        table = self.dataset.nodes.columns
        plain = wide.plain_columns(table, names)
        together = set(plain)
        encoders = [self._column_encoder(name) for name in names if name not in together]
        if plain:
            fit = partial(wide.WideEncoder.fit, table, plain, self.train)
            encoders.append(self._once(tuple(plain), fit))
        return encoders

    def _column_encoder(self, name: str) -> Encoder:
        column, rows = node_column(self.dataset, name)
        fit: Callable[[Column, Ints], Encoder] = registry.encoder_for(column).fit
        if self.text_model and column.type == ColumnType.TEXT:
            fit = partial(SentenceEncoder.fit, model=self.text_model)
        return self._once(name, lambda: fit(column, rows[self.train]))

    def _whole_encoder(self, entry: FeatureEntry, scaling: str) -> Encoder | None:
        """For the entries that do not stand for columns alone."""
        dataset, own = self.dataset, self.dataset.nodes.matrix
        if entry.kind == FeatureKind.IDENTITY:
            return self._once(entry, lambda: IdentityEncoder.fit(dataset))
        if entry.kind == FeatureKind.STRUCTURAL:
            return self._once(entry, lambda: StructureEncoder.fit(dataset, self.train))
        if entry.kind in (FeatureKind.ALL, FeatureKind.MATRIX) and own is not None:
            return self._matrix_encoder(own, None, scaling)
        for position, matrix in enumerate(dataset.nodes.file_matrices):
            if entry.kind == FeatureKind.FILE and Path(matrix.origin) == Path(entry.name):
                return self._matrix_encoder(matrix, position, scaling)
        return None

    def _matrix_encoder(self, matrix: FeatureMatrix, file: int | None, scaling: str) -> Encoder:
        given_away = self._reserved.intersection(matrix.attributes)
        columns = [name for name in matrix.attributes if self.dataset.nodes.columns.find(name)]
        given_away |= set(columns) - set(self._without_copies(columns, named=set(columns)))
        if given_away:
            raise InputError(
                f"{matrix.origin}: x was made from {listing(given_away)}, which would give the "
                "answer away. Convert the graph without it, or name columns in data.features"
            )
        return self._once(
            (file, scaling), lambda: MatrixEncoder.fit(matrix, file, scaling, self.train)
        )
