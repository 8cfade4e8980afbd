"""From ``data.edge_features`` to fitted encoders."""

import numpy as np

from pyg_gcn.config.schema import ColumnType
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.edge_tables import EdgeTable
from pyg_gcn.data.encode import registry
from pyg_gcn.data.encode.edge_summaries import (
    EdgeCountEncoder,
    EdgeNumberEncoder,
    EdgeTimeEncoder,
    EdgeValuesEncoder,
)
from pyg_gcn.data.encode.encoder import Encoder
from pyg_gcn.data.tables.times import holds_dates


def edge_encoders(dataset: Dataset, table: EdgeTable, nodes: Ints) -> list[Encoder]:
    """Fitted on these nodes and their edges."""
    if not table.columns.features:
        return []
    rows = np.flatnonzero(np.isin(table.rows.pairs[0], nodes))
    encoders: list[Encoder] = [
        EdgeCountEncoder(table.name, table.sides, "count").fitted(dataset, nodes, rows)
    ]
    for name in sorted(table.columns.features):
        column, place = table.columns.table.column(name), (table.name, table.sides, name)
        if name == table.columns.times or holds_dates(column):
            encoders.append(EdgeTimeEncoder(*place).fitted(dataset, nodes, rows))
        elif column.type in (ColumnType.NUMBER, ColumnType.FLAG):
            encoders.append(EdgeNumberEncoder(*place).fitted(dataset, nodes, rows))
        else:
            encoder = registry.encoder_for(column).fit(column, rows)
            encoders.append(EdgeValuesEncoder(*place, encoder, list(encoder.names(dataset))))
    return encoders
