"""The split as a saved model keeps it: which examples it learned from, known by their hashes."""

from dataclasses import dataclass

import numpy as np

from pyg_gcn.data.arrays import Bools, Hashes, Ints
from pyg_gcn.data.ids import IdHashes, look_up
from pyg_gcn.data.split.split import Part


@dataclass(frozen=True, eq=False)
class SavedSplit:
    hashes: IdHashes
    parts: Ints  # A `Part` for each hash.
    features: Hashes | None = None  # Of each one's own features, or 0.
    has_one_stream: bool = False  # As `split_links` takes it.

    def parts_by_id(self, hashes: IdHashes) -> Ints:
        """Each id's part. A respelled id is the same one, unless its old spelling is there too."""
        return np.append(self.parts, Part.NEW)[self.hashes.positions_of(hashes)]

    def parts_by_features(self, hashes: Hashes, others: Ints) -> Ints:
        """The parts of the nodes whose features are known, and ``others`` for the rest."""
        if self.features is None:
            return others
        found = look_up(self.features, self.parts, hashes, -1)
        return np.where((hashes != 0) & (found >= 0), found, others)

    def parts_by_exact(self, hashes: Hashes) -> Ints:
        return look_up(self.hashes.exact, self.parts, hashes, Part.NEW)

    def parts_by_loose(self, hashes: Hashes) -> Ints:
        """Where several examples share a hash, the part that the model learned most from."""
        return look_up(self.hashes.loose, self.parts, hashes, Part.NEW)


def was_learned_from(parts: Ints) -> Bools:
    return (parts == Part.TRAIN) | (parts == Part.VAL)


def rows_to_score(parts: Ints, labelled: Ints, *, is_own_data: bool) -> Ints:
    """Labelled rows that neither trained nor selected the model.

    On the run's own data, rows that its split left out stay out, so that its scores repeat.
    """
    is_scored = ~was_learned_from(parts)
    if is_own_data:
        is_scored &= parts != Part.UNUSED
    return labelled[is_scored[labelled]]
