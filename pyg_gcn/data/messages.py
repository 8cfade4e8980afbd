"""What a relational model passes along: each edge in both directions, sorted into channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pyg_gcn.data.arrays import Floats, Ints
from pyg_gcn.data.edges import Edges


class Channel(NamedTuple):
    """The messages that share weights. A graph without relations or types has empty names."""

    relation: str
    sender: str
    receiver: str
    is_reversed: bool  # Whether they run against a directed edge.

    @property
    def key(self) -> Channel:
        """The same in any letter case."""
        return self._replace(relation=self.relation.lower())


@dataclass(frozen=True, eq=False)
class Messages:
    pairs: Ints  # [2, messages]: each one's sender and receiver.
    weight: Floats | None
    codes: Ints  # Positions in `channels`.
    channels: list[Channel]

    @classmethod
    def along(cls, edges: Edges, types: pd.Categorical | None) -> Self:
        back = edges if edges.directed else edges.take(~edges.is_loop)
        pairs = np.concatenate([edges.pairs, back.pairs[::-1]], axis=1)
        keys = np.repeat(np.array([0, edges.directed], np.int64), [len(edges), len(back)])
        type_names = [""] if types is None else list(types.categories)
        names = [""] if edges.relations is None else list(edges.relations.categories)
        shape = len(names), len(type_names), len(type_names), 2
        if types is not None:
            sender, receiver = types.codes[pairs].astype(np.int64)
            keys += 2 * (sender * len(type_names) + receiver)
        if edges.relations is not None and back.relations is not None:
            relations = np.concatenate([edges.relations.codes, back.relations.codes])
            keys += 2 * len(type_names) ** 2 * relations.astype(np.int64)
        codes, distinct = pd.factorize(keys)
        channels = [
            Channel(names[relation], type_names[sender], type_names[receiver], bool(is_reversed))
            for relation, sender, receiver, is_reversed in np.stack(
                np.unravel_index(distinct, shape), axis=1
            )
        ]
        weight = None
        if edges.weight is not None and back.weight is not None:
            weight = np.concatenate([edges.weight, back.weight])
        return cls(pairs, weight, codes.astype(np.int32), channels)

    def codes_among(self, known: Sequence[Channel]) -> Ints:
        """Each message's position in ``known``, or -1."""
        places = {channel.key: place for place, channel in enumerate(known)}
        found = [places.get(channel.key, -1) for channel in self.channels]
        return np.array(found, np.int32)[self.codes]
