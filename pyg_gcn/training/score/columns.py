"""Encoded features as the baselines take them."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import DenseOrSparse, Floats, Ints, dense
from pyg_gcn.data.encode.features import Features
from pyg_gcn.data.encode.identity import IdentityEncoder

_MAX_NARROW = 128
_COMPONENTS = 32
_SAMPLE = 4000


class Columns:
    """Leaves out ids and bins. Trees get each wide block, such as words, as its main components."""

    def __init__(self, features: Features, train: Ints) -> None:
        from sklearn.utils.extmath import randomized_svd

        sample = features.rows(train[:: 1 + len(train) // _SAMPLE])
        narrow, wide, start = [np.arange(0)], [np.arange(0)], 0
        self.factors = np.ones(features.width, np.float32)
        for encoder in features.encoders:
            places, start = start + np.arange(encoder.width), start + encoder.width
            if isinstance(encoder, IdentityEncoder):
                continue
            if encoder.width <= _MAX_NARROW:
                names = pd.Index(encoder.names(features.dataset))
                narrow.append(places[~names.duplicated()])
            else:
                wide.append(places)
                self.factors[places] = 1 / _usual_length(sample[:, places])
        self.narrow, self.wide = np.concatenate(narrow), np.concatenate(wide)
        self.components = np.zeros((len(self.wide), 0), np.float32)
        if len(self.wide):
            words = self._scaled(sample, self.wide)
            self.components = randomized_svd(words, _COMPONENTS, n_iter=2, random_state=0)[2].T

    def _scaled(self, x: DenseOrSparse, places: Ints) -> DenseOrSparse:
        if sp.issparse(x):
            return x[:, places] @ sp.diags_array(self.factors[places])
        return x[:, places] * self.factors[places]

    def for_linear(self, x: DenseOrSparse) -> DenseOrSparse:
        return self._scaled(x, np.concatenate([self.narrow, self.wide]))

    def for_trees(self, x: DenseOrSparse) -> Floats:
        return np.hstack([dense(x[:, self.narrow]), self._scaled(x, self.wide) @ self.components])


def _usual_length(rows: DenseOrSparse) -> float:
    """Of the rows that hold anything."""
    squares = (rows * rows).sum(axis=1)
    return float(np.sqrt(squares[squares > 0].mean())) if squares.any() else 1.0
