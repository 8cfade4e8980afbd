"""The relations and directions that a model has weights for, and each node's count of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.encode.encoder import MAX_DEVIATIONS, Encoder, Finding, Rows, moments
from pyg_gcn.data.messages import Channel
from pyg_gcn.errors import listing


def _log_counts(dataset: Dataset, channels: Sequence[Channel]) -> sp.csr_array:
    codes = dataset.messages.codes_among(channels)
    places = dataset.messages.pairs[1][codes >= 0], codes[codes >= 0]
    ones = np.ones(len(places[0]), np.float32)
    return sp.csr_array((ones, places), (dataset.num_nodes, len(channels))).log1p()


@dataclass(frozen=True, eq=False)
class RelationEncoder(Encoder):
    """A mean over each relation's neighbours forgets how many they are, so that is a feature."""

    kind = "relation counts"
    reads_edges = True
    records: list[list[Any]]  # A `Channel` each.
    directed: bool
    mean: Floats  # Of the counts' logarithms. 0 for a rare relation, whose column stays sparse.
    scale: Floats

    @classmethod
    def fit(cls, dataset: Dataset, nodes: Ints) -> Self:
        messages, is_known = dataset.messages, np.isin(np.arange(dataset.num_nodes), nodes)
        present = np.flatnonzero(np.bincount(messages.codes[is_known[messages.pairs[1]]]))
        channels = sorted({messages.channels[code].key for code in present})
        counts = _log_counts(dataset, channels).tocsc()
        mean, scale = np.zeros(len(channels)), np.ones(len(channels))
        names = {channel.receiver for channel in channels}
        receivers = {name: is_known & dataset.is_of_type(name) for name in names}
        sizes = {name: is_receiver.sum() for name, is_receiver in receivers.items()}
        for i, count in enumerate(np.diff(counts[is_known].indptr)):
            if 2 * count > sizes[name := channels[i].receiver]:
                mean[i], scale[i] = moments(counts[:, [i]].toarray()[receivers[name], 0])
        return cls(list(map(list, channels)), dataset.edges.directed, mean, scale)

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(Channel(*record) for record in self.records)

    @property
    def width(self) -> int:
        return len(self.records)

    def _described(self, channel: Channel) -> str:
        direction = ("outgoing" if channel.is_reversed else "incoming") if self.directed else ""
        partner = channel.sender and f"with {channel.sender}"
        return " ".join(filter(None, [direction, channel.relation, "edges", partner]))

    def names(self, dataset: Dataset) -> list[str]:
        return [f"count of {self._described(channel)}" for channel in self.channels]

    def bind(self, dataset: Dataset) -> Rows:
        centred = _log_counts(dataset, self.channels)
        receivers = np.array([channel.receiver for channel in self.channels])
        for name in np.unique(receivers):
            is_receiver = sp.csr_array(dataset.is_of_type(name)[:, None])
            centred = centred - is_receiver @ sp.csr_array([self.mean * (receivers == name)])
        encoded = sp.csr_array(centred @ sp.diags_array(1 / self.scale), dtype=np.float32)
        encoded.data.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS, out=encoded.data)
        return lambda nodes: encoded[nodes]

    def compare(self, dataset: Dataset) -> list[Finding]:
        messages = dataset.messages
        is_unseen = messages.codes_among(self.channels) < 0
        if not is_unseen.any():
            return []
        unseen = [messages.channels[code] for code in np.unique(messages.codes[is_unseen])]
        names = dict.fromkeys(c.relation or self._described(c) for c in unseen)
        line = (
            f"{is_unseen.mean():.1%} of the edges are of kinds that training never saw, and are "
            f"left out: {listing(names, 5)}"
        )
        return [Finding(line, has_changed=bool(is_unseen.mean() > 0.5))]


def channels_of(encoders: Sequence[Encoder]) -> tuple[Channel, ...]:
    """Empty unless these are the encoders of a relational model."""
    return next((e.channels for e in encoders if isinstance(e, RelationEncoder)), ())
