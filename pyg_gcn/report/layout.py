"""Positions in the plane that keep communities apart. Neighbouring nodes lie about 1 apart.

Each community gets a disc beside those that it is linked to, in linear time. A small graph then
settles under forces, which also shows the shape within a community.
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pyg_gcn.data.arrays import Floats, Ints, membership
from pyg_gcn.data.communities import find_communities
from pyg_gcn.data.edges import Edges

_MAX_SETTLED_NODES = 2000  # Each step takes all pairs.
_MAX_PLACED_DISCS = 80
_DISC_MARGIN = 1.25
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_AROUND = np.exp(2j * np.pi * np.arange(24) / 24)
_STEPS = 80
_GRAVITY, _COHESION, _SPRING, _SPRING_BETWEEN = 0.3, 0.2, 0.7, 0.1

Points = np.ndarray  # Complex numbers.


def _communities(edges: Edges, count: int) -> Ints:
    """Numbered from the largest. The nodes without edges are one."""
    found = find_communities(edges, range(count), "louvain", 1.0, 0)
    by_size = pd.Series(found).value_counts().index
    return by_size.get_indexer(found)


def _beside_their_neighbours(radii: Floats, links: Floats) -> Points:
    """Each disc touches an earlier one, as near as it can to those that it is linked to."""
    centres = np.zeros(len(radii), complex)
    for disc in range(1, len(radii)):
        earlier, clear = centres[:disc], radii[:disc] + radii[disc]
        places = (earlier[:, None] + clear[:, None] * _AROUND).ravel()
        places = places[(np.abs(places[:, None] - earlier) >= 0.999 * clear).all(axis=1)]
        pull = links[disc, :disc]
        wanted = pull @ earlier / (2 * pull.sum()) if pull.any() else 0
        centres[disc] = places[np.abs(places - wanted).argmin()]
    return centres


def _in_rings(radii: Floats, inner: float) -> Points:
    """For discs of falling size, around all that lies within ``inner``."""
    rings, start = [np.zeros(0, complex)], 0
    while start < len(radii):
        middle = inner + radii[start]
        count = min(max(1, int(np.pi * middle / radii[start])), len(radii) - start)
        rings.append(middle * np.exp(2j * np.pi * np.arange(count) / count))
        inner, start = middle + radii[start], start + count
    return np.concatenate(rings)


def _discs(neighbours: sp.csr_array, groups: Ints) -> Points:
    """A disc is a spiral of its nodes, with the best connected in the middle."""
    sizes, count = np.bincount(groups), len(groups)
    radii, placed = _DISC_MARGIN * np.sqrt(sizes), slice(_MAX_PLACED_DISCS)
    members = membership(groups)[placed]
    centres = _beside_their_neighbours(radii[placed], (members @ neighbours @ members.T).toarray())
    inner = (np.abs(centres) + radii[placed]).max()
    centres = np.append(centres, _in_rings(radii[_MAX_PLACED_DISCS:], inner))
    order = np.lexsort((-np.diff(neighbours.indptr), groups))
    rank = np.empty(count)
    rank[order] = np.arange(count) - (sizes.cumsum() - sizes)[groups[order]]
    return centres[groups] + np.sqrt(rank + 0.5) * np.exp(1j * _GOLDEN_ANGLE * rank)


def _settled(positions: Floats, neighbours: sp.csr_array, groups: Ints) -> Floats:
    """All nodes repel each other, and are drawn to their neighbours, community and the middle."""
    links, degree = neighbours.tocoo(), np.diff(neighbours.indptr)
    stiffness = np.where(groups[links.row] == groups[links.col], _SPRING, _SPRING_BETWEEN)
    stiffness = stiffness / np.minimum(degree[links.row], degree[links.col]) ** 0.8
    springs = sp.csr_array((stiffness, links.coords), links.shape)
    members = membership(groups)
    tension, sizes = springs.sum(axis=1)[:, None], members.sum(axis=1)[:, None]
    for reach in np.geomspace(1 + np.sqrt(len(groups)) / 8, 0.05, _STEPS):
        x, y = positions.astype(np.float32).T.copy()
        push = np.square(x[:, None] - x)
        push += np.square(y[:, None] - y)
        push += 0.01
        np.reciprocal(push, out=push)
        force = push.sum(axis=1, keepdims=True) * positions - push @ positions.astype(np.float32)
        force += springs @ positions - (tension + _GRAVITY) * positions
        force += _COHESION * ((members @ positions / sizes)[groups] - positions)
        step = force / (1 + tension)
        length = np.linalg.norm(step, axis=1, keepdims=True)
        positions = positions + step * reach / np.maximum(length, reach)
    return positions


def layout(edges: Edges, count: int) -> Floats:
    """A row for each node, the same each time. Weights bear only on the communities."""
    neighbours, groups = edges.neighbours(count), _communities(edges, count)
    points = _discs(neighbours, groups)
    positions = np.column_stack([points.real, points.imag])
    if count <= _MAX_SETTLED_NODES:
        positions = _settled(positions, neighbours, groups)
    return positions - positions.mean(axis=0)
