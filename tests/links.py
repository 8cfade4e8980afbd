"""Small tables of links, each with one thing to learn."""

import numpy as np
import pandas as pd


def listens(users=120, items=90, each=10, groups=6, seed=0):
    """Each user takes items of their own group. With one group, there is nothing to learn."""
    random = np.random.default_rng(seed)
    rows = [
        (f"u{user}", f"i{groups * item + user % groups}")
        for user in range(users)
        for item in random.choice(items // groups, each, replace=False)
    ]
    return pd.DataFrame(rows, columns=["who", "what"])


def group_of(ids, groups=6):
    return ids.str[1:].astype(int) % groups


def reports(count=150, rows=1500, seed=0):
    """Mostly within teams, and always from a node to one of a higher number."""
    random = np.random.default_rng(seed)
    pairs = 5 * random.integers(count // 5, size=(rows, 2)) + random.integers(5, size=(rows, 1))
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0)
    return pd.DataFrame(pairs, columns=["source", "target"])


def pairs_of(table):
    return list(table.iloc[:, :2].itertuples(index=False, name=None))
