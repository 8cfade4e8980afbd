"""The scikit-learn models behind the baselines, each with a bound on its cost.

They learn labels as ``Objective.as_summable`` gives them, without gaps.
"""

import numpy as np
import torch

from pyg_gcn.data.arrays import DenseOrSparse, Floats, Ints

MAX_COLUMNS = 100  # Of labels.
MAX_BOOSTED_COLUMNS = 8
_MAX_ROWS = 20_000
_BOOSTED_TREES = 300  # Over all columns.
_FOREST_TREES = 100
_FOREST_VALUES = 200_000  # Leaves times columns, in each tree.
_RIDGE_STEPS = 30
_RIDGE_WORK = 4e9


def some_rows(count: int, limit: int = _MAX_ROWS) -> Ints:
    """All, or a sample that is always the same."""
    return np.sort(np.random.default_rng(0).permutation(count)[:limit])


def _are_two_classes(y: Floats) -> bool:
    return y.shape[1] == 2 and bool((y.sum(axis=1) == 1).all())


class BoostedTrees:
    def __init__(self, x: Floats, y: Floats) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        self.has_complement = _are_two_classes(y)
        columns = y.T[1:] if self.has_complement else y.T
        rounds = min(100, _BOOSTED_TREES // len(columns))
        self.models = []
        for column in columns:
            is_flag = set(np.unique(column)) == {0, 1}
            kind = HistGradientBoostingClassifier if is_flag else HistGradientBoostingRegressor
            model = kind(
                learning_rate=7 / rounds,
                max_iter=rounds,
                max_leaf_nodes=15,
                min_samples_leaf=int(np.clip(len(x) // 20, 1, 20)),
                l2_regularization=1,
                max_bins=63,
                early_stopping=False,
                random_state=0,
            )
            self.models.append((model.fit(x, column), is_flag))

    def predict(self, x: Floats) -> Floats:
        found = [
            m.predict_proba(x)[:, 1] if is_flag else m.predict(x) for m, is_flag in self.models
        ]
        return np.column_stack([1 - found[0], *found] if self.has_complement else found)


class Forest:
    """On classes, squared error splits as the Gini index does."""

    def __init__(self, x: DenseOrSparse, y: Floats, share_of_features: float = 0.3) -> None:
        from sklearn.ensemble import RandomForestRegressor

        self.model = RandomForestRegressor(
            _FOREST_TREES,
            max_features=share_of_features,
            max_leaf_nodes=_FOREST_VALUES // y.shape[1] if y.size > _FOREST_VALUES else None,
            n_jobs=torch.get_num_threads(),
            random_state=0,
        ).fit(x, y[:, 0] if y.shape[1] == 1 else y)
        self.model.n_jobs = 1  # Threads would add up the trees in any order.

    def predict(self, x: DenseOrSparse) -> Floats:
        return self.model.predict(x).reshape(x.shape[0], -1)


class Linear:
    """Ridge regression, on as many rows as its budget allows."""

    def __init__(self, x: DenseOrSparse, y: Floats, penalty: float) -> None:
        from sklearn.linear_model import Ridge

        work = 2 * _RIDGE_STEPS * x.size * y.shape[1]
        rows = some_rows(len(y), int(len(y) * _RIDGE_WORK / max(work, 1)) + 1)
        self.model = Ridge(penalty, solver="lsqr", max_iter=_RIDGE_STEPS, tol=1e-3)
        self.model.fit(x[rows], y[rows])

    def predict(self, x: DenseOrSparse) -> Floats:
        return self.model.predict(x).reshape(x.shape[0], -1)
