"""Puts many graphs side by side in one dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.dataset import Dataset, Entities, FeatureMatrix, Nodes
from pyg_gcn.data.edges import concatenate
from pyg_gcn.data.ids import numbered_ids
from pyg_gcn.data.read.arrays import OWN_MATRIX
from pyg_gcn.errors import InputError


def side_by_side(parts: Sequence[Dataset], graphs: Entities) -> Dataset:
    """``graphs`` has a row for each part."""
    origin = graphs.columns.origin
    if not parts:
        raise InputError(f"{origin} holds no graphs")
    sizes = np.array([part.num_nodes for part in parts])
    if not sizes.all():
        raise InputError(f"{origin}: graph {graphs.ids[np.argmin(sizes)]!r} has no nodes")
    edges, is_directed = [], any(part.edges.directed for part in parts)
    for part, start in zip(parts, (sizes.cumsum() - sizes).tolist(), strict=True):
        own = part.edges.both_ways() if is_directed else part.edges  # They share one table.
        edges.append(replace(own, pairs=own.pairs + start))
    frame = pd.concat([part.nodes.columns.frame for part in parts])
    nodes = Nodes(
        numbered_ids(sizes.sum()),
        replace(parts[0].nodes.columns, frame=frame, origin=origin),
        graph=np.repeat(np.arange(len(parts)), sizes),
        matrix=_stacked_matrix(parts, graphs),
    )
    has_unit_weights = all(part.has_unit_weights for part in parts)
    dataset = Dataset(origin, nodes, concatenate(edges), graphs, has_unit_weights=has_unit_weights)
    readings = (part.weight_reading for part in parts if part.weight_reading.decimal)
    dataset = replace(dataset, weight_reading=next(readings, parts[0].weight_reading))
    return dataset if nodes.matrix is None else dataset.offering(OWN_MATRIX)


def _stacked_matrix(parts: Sequence[Dataset], graphs: Entities) -> FeatureMatrix | None:
    origin, matrices = graphs.columns.origin, [part.nodes.matrix for part in parts]
    widths = [0 if matrix is None else matrix.values.shape[1] for matrix in matrices]
    for graph, width in zip(graphs.ids, widths, strict=True):
        if width != widths[0]:
            raise InputError(
                f"{origin}: graph {graphs.ids[0]!r} has {widths[0]} features per node, but "
                f"{graph!r} has {width}"
            )
    if matrices[0] is None:
        return None
    blocks = [matrix.values for matrix in matrices if matrix is not None]
    if any(map(sp.issparse, blocks)):
        values = sp.vstack(list(map(sp.csr_array, blocks)), format="csr")
    else:
        values = np.concatenate(blocks)
    return replace(matrices[0], values=values, rows=np.arange(values.shape[0]), origin=origin)
