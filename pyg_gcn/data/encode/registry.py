"""Every encoder."""

from pyg_gcn.data.encode.bags import TagsEncoder
from pyg_gcn.data.encode.categories import CategoryEncoder
from pyg_gcn.data.encode.edge_summaries import (
    EdgeCountEncoder,
    EdgeNumberEncoder,
    EdgeTimeEncoder,
    EdgeValuesEncoder,
)
from pyg_gcn.data.encode.encoder import ColumnEncoder, Encoder
from pyg_gcn.data.encode.identity import IdentityEncoder
from pyg_gcn.data.encode.matrix import MatrixEncoder
from pyg_gcn.data.encode.numbers import DateEncoder, FlagEncoder, NumberEncoder
from pyg_gcn.data.encode.relations import RelationEncoder
from pyg_gcn.data.encode.sentences import SentenceEncoder
from pyg_gcn.data.encode.structure import StructureEncoder
from pyg_gcn.data.encode.text import TextEncoder
from pyg_gcn.data.encode.types import OneTypeEncoder, TypeEncoder
from pyg_gcn.data.encode.vectors import VectorEncoder
from pyg_gcn.data.encode.wide import WideEncoder
from pyg_gcn.data.tables.column import Column

# The first that matches a column encodes it.
COLUMN_ENCODERS: list[type[ColumnEncoder]] = [
    FlagEncoder,
    NumberEncoder,
    DateEncoder,
    VectorEncoder,
    TagsEncoder,
    TextEncoder,
    CategoryEncoder,
]
# Those that see a graph's shape, and nothing that its nodes bring along.
OF_SHAPES = StructureEncoder, RelationEncoder, TypeEncoder


def encoder_for(column: Column) -> type[ColumnEncoder]:
    return next(kind for kind in COLUMN_ENCODERS if kind.matches(column))


def encoder_kinds() -> dict[str, type[Encoder]]:
    kinds: list[type[Encoder]] = [
        *COLUMN_ENCODERS,
        SentenceEncoder,
        IdentityEncoder,
        StructureEncoder,
        MatrixEncoder,
        WideEncoder,
        TypeEncoder,
        OneTypeEncoder,
        RelationEncoder,
        EdgeCountEncoder,
        EdgeNumberEncoder,
        EdgeTimeEncoder,
        EdgeValuesEncoder,
    ]
    by_name = {encoder.kind: encoder for encoder in kinds}
    assert len(by_name) == len(kinds), "Two encoders have the same `kind`"
    return by_name
