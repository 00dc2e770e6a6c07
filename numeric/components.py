"""The strongly connected components of a graph, and an order in which to solve them."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Ints = NDArray[np.intp]


def components(size: int, above: Ints, below: Ints) -> tuple[Ints, Ints]:
    """Each node's component, and each component's rank: twice its height, plus 1 for a cycle."""
    graph = coo_array((np.ones(len(above)), (above, below)), shape=(size, size)).tocsr()
    count, part = connected_components(graph, connection="strong")
    above, below = part[above].astype(np.intp), part[below]
    rank = np.zeros(count, dtype=np.intp)
    rank[above[above == below]] = 1
    edges = np.flatnonzero(above != below)
    edges = edges[np.argsort(below[edges], kind="stable")]
    above, firsts = above[edges], np.searchsorted(below[edges], np.arange(count + 1))
    waiting = np.bincount(above, minlength=count)
    ready, height = np.flatnonzero(waiting == 0), 0
    while len(ready):
        rank[ready] += 2 * height
        sizes = firsts[ready + 1] - firsts[ready]
        shifts = np.repeat(firsts[ready + 1] - sizes.cumsum(), sizes)
        served = above[shifts + np.arange(sizes.sum())]  # along every edge that needs a ready one
        np.subtract.at(waiting, served, 1)
        ready, height = np.unique(served[waiting[served] == 0]), height + 1
    return part, rank
