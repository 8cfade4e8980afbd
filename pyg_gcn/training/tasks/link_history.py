"""The pairs that a saved link model learned from, and a later graph held against them."""

import numpy as np

from pyg_gcn.data.arrays import Hashes, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.identity import IdentityEncoder
from pyg_gcn.data.ids import IdHashes
from pyg_gcn.data.split.link_split import LinkSplit
from pyg_gcn.data.split.saved import SavedSplit, was_learned_from
from pyg_gcn.errors import InputError
from pyg_gcn.training.tasks.task import Served

_COMPARED_LINKS = 100_000


def _hashes(dataset: Dataset, pairs: Ints) -> Hashes:
    space = dataset.link_space
    are_ordered = space.is_directed or space.has_two_sides
    return dataset.nodes.hashes.of_pairs(pairs.T, are_ordered=are_ordered)


def learned_pairs(dataset: Dataset, split: LinkSplit) -> SavedSplit:
    parts = split.parts
    is_users = split.is_edge  # Drawn non-links may be links in the next graph.
    if dataset.non_links is not None:
        keys = dataset.link_space.keys
        is_users = is_users | np.isin(keys(split.examples.T), keys(dataset.non_links.rows.pairs))
    is_kept = was_learned_from(parts) & is_users
    hashes = _hashes(dataset, split.examples[is_kept])
    return SavedSplit(IdHashes(hashes, hashes), parts[is_kept])


def parts_of(served: Served, pairs: Ints) -> Ints:
    return served.saved_split.parts_by_exact(_hashes(served.dataset, pairs))


def check(served: Served) -> None:
    """Refuses two sides that have changed places, and new rows without the old ones."""
    dataset, space = served.dataset, served.dataset.link_space
    if served.is_own_data or not space.has_two_sides:
        return
    pairs = space.oriented(dataset.links.pairs[:, :: 1 + len(dataset.links) // _COMPARED_LINKS]).T
    known, swapped = (
        was_learned_from(parts_of(served, own)).sum() for own in (pairs, pairs[:, ::-1])
    )
    if swapped > known:
        raise InputError(
            f"{dataset.origin}: its sources are the targets that the model was trained on. Swap "
            "the two columns, or name them in that order with data.endpoints"
        )
    if not known and any(isinstance(encoder, IdentityEncoder) for encoder in served.model.encoders):
        raise InputError(
            f"{dataset.origin} has none of the links that the model was trained on. Offers come "
            "from everyone's links, so add the new rows to the old ones"
        )
