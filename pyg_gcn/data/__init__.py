"""From files, networkx graphs and ``Data`` to arrays: read, encode, split."""
