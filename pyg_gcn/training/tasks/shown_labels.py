"""Which labels a saved model is shown on the data that it serves."""

import logging

import numpy as np

from pyg_gcn.data.arrays import Bools, Floats, Ints
from pyg_gcn.data.encode.registry import OF_SHAPES
from pyg_gcn.data.labels import Labels
from pyg_gcn.data.signatures import feature_hashes
from pyg_gcn.data.split.part_column import parts_in
from pyg_gcn.data.split.split import Part
from pyg_gcn.errors import InputError
from pyg_gcn.training.fit.known_labels import KnownLabels
from pyg_gcn.training.tasks.task import Served

log = logging.getLogger(__name__)

_MIN_COMPARED = 10
_MAX_CORRELATION = 0.25


def _is_held_out(served: Served) -> Bools:
    """The rows that the data's own masks or split column keep for validation or for a test."""
    entities, masks = served.dataset.entities, served.dataset.labelled_type.nodes.masks
    if (name := served.config.split.column) and entities.columns.find(name):
        return np.isin(parts_in(entities.columns.column(name).text), [Part.VAL, Part.TEST])
    return np.zeros(len(entities), bool) if masks is None else masks[0, 1] | masks[0, 2]


def _parts_in_another_graph(served: Served) -> Ints:
    """Its ids say nothing, but it may be the training graph under other numbers."""
    parts = np.full(len(served.dataset.entities), Part.NEW)
    hashes = feature_hashes(served.dataset.labelled_type)
    return parts if hashes is None else served.saved_split.parts_by_features(hashes, parts)


def _has_other_nodes(served: Served, labels: Labels, nodes: Ints, values: Floats) -> bool:
    """Whether the labels under these training ids have nothing to do with those of training."""
    objective, is_given = served.model.objective, np.isin(nodes, labels.known)
    if is_given.sum() < _MIN_COMPARED:
        return False
    given = objective.as_summable(objective.encode(labels)[nodes[is_given]])
    new, old = (np.ma.masked_invalid(v).anom(axis=0).filled(0) for v in (given, values[is_given]))
    return bool((new * old).sum() < _MAX_CORRELATION * np.linalg.norm(new) * np.linalg.norm(old))


def _usable_rows(served: Served, labels: Labels, parts: Ints, hidden: Ints | None) -> Ints:
    is_shown = (parts == Part.TRAIN) | ((parts == Part.NEW) & ~_is_held_out(served))
    if hidden is not None:
        is_shown[hidden] = False
    objective, rows = served.model.objective, labels.known[is_shown[labels.known]]
    is_known = objective.is_known(objective.encode(labels)[rows])
    if not is_known.all():
        count = f"{(~is_known).sum():,}"
        log.warning("%s labels are of classes that the model lacks, and are not read", count)
    return rows[is_known]


def shown_labels(
    served: Served, labels: Labels | None, parts: Ints, hidden: Ints | None
) -> KnownLabels:
    """Those of training, on a graph that is still theirs, and the data's own but for held-out rows.

    ``parts`` are those that the rows had in training.
    """
    dataset, objective, known = served.dataset, served.model.objective, served.model.known
    assert known is not None
    nodes, values = known.located(dataset)
    if not known.graph.knows(dataset):
        if labels is not None and _has_other_nodes(served, labels, nodes, values):
            parts = _parts_in_another_graph(served)
        nodes, values = nodes[:0], values[:0]
    if labels is not None:
        rows = _usable_rows(served, labels, parts, hidden)
        is_kept, given = ~np.isin(nodes, rows), objective.encode(labels)[rows]
        nodes = np.concatenate([nodes[is_kept], rows])
        values = np.concatenate([values[is_kept], objective.as_summable(given)])
    if not len(nodes):
        _say_that_none_are_known(served, is_scoring=hidden is not None)
    elif not served.is_own_data:
        log.info("the model reads %s known labels, and no node sees its own", f"{len(nodes):,}")
    return known.replaced(dataset, nodes, values)


def _say_that_none_are_known(served: Served, *, is_scoring: bool) -> None:
    dataset = served.dataset
    problem = (
        f"This model reads the known labels around each node, and {dataset.origin} is not its "
        "training graph or a grown one"
    )
    remedy = "Label some of its nodes, other than those that were held out in training"
    if is_scoring:
        problem += ". The labels that are scored are never shown"
        remedy = "Label only some of its nodes, and use predict for the rest"
    if all(isinstance(encoder, OF_SHAPES) for encoder in served.model.encoders):
        raise InputError(
            f"{problem}. {remedy}. For a model that needs no labels, train with "
            "data.features=structural"
        )
    log.warning("%s. It goes by the features alone, which is less accurate. %s", problem, remedy)
