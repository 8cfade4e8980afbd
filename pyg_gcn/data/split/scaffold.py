"""Keeps molecules with the same scaffold together."""

import numpy as np
import pandas as pd

from pyg_gcn.config.schema import SplitConfig
from pyg_gcn.data import molecules
from pyg_gcn.data.arrays import Ints
from pyg_gcn.data.dataset import Dataset
from pyg_gcn.data.split.shares import fractions


def by_scaffold(dataset: Dataset, rows: Ints, options: SplitConfig) -> list[Ints]:
    """The largest scaffolds train and the rarest test, as in MoleculeNet."""
    val_share, test_share = fractions(options, val=0.1, test=0.1)
    table = dataset.entities.columns
    smiles = table.column(dataset.smiles or molecules.SMILES, "split.scaffold").text.iloc[rows]
    places = pd.Series(rows).groupby(np.array(molecules.scaffolds(smiles), object)).indices
    groups = [rows[group] for group in places.values()]
    train: list[int] = []
    val: list[int] = []
    test: list[int] = []
    for group in sorted(groups, key=lambda group: (len(group), group[0]), reverse=True):
        if len(train) + len(group) <= (1 - val_share - test_share) * len(rows):
            train.extend(group)
        elif len(train) + len(val) + len(group) <= (1 - test_share) * len(rows):
            val.extend(group)
        else:
            test.extend(group)
    return [np.sort(np.array(part, int)) for part in (train, val, test)]
