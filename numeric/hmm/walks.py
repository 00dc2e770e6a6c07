"""Draw state paths and their words from an HMM."""

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from emverify.formal.models import HMM, ModelError, TooLargeError
from emverify.formal.models.distributions.rows import drawn
from emverify.formal.models.labels import show
from emverify.formal.models.table import Array, objects
from emverify.numeric.compiling import kernel, part
from emverify.numeric.em import Floats
from emverify.numeric.hmm.fast import Indices

MAX_WORDS = 100_000_000
Sequences = list[Any]  # of tuples, or of arrays of points


def walks(
    hmm: HMM, count: int, length: int | None, random: np.random.Generator, hidden: bool
) -> tuple[Sequences, Sequences]:
    """`count` sentences, and their state paths if `hidden`. An open-ended model has a `length`."""
    n, rows, sums = len(hmm.states), hmm.q.events.offsets, hmm.prepared(_running_sums)

    def walk(last: int, piece: Indices) -> None:
        _walk(sums, rows, n, last, length or 0, random.random(len(piece)), piece)

    if length is None:
        hmm.prepared(_check_ends)
        path, bounds = until_the_ends(walk, n, count)
    else:
        _check_size(count * length)
        bounds, path = [k * length for k in range(count + 1)], np.empty(count * length, np.intp)
        walk(n, path)
    paths = _named(hmm.states, path, bounds) if hidden else []
    if hmm.distributions:
        points = drawn(hmm.emissions, path, random)
        return [points[i:j] for i, j in pairwise(bounds)], paths
    words = np.empty_like(path)
    _emit(sums, rows, path, random.random(len(path)), words)
    return _named(hmm.words, words, bounds), paths


def _named(labels: Sequence[Hashable], numbers: Indices, bounds: list[int]) -> Sequences:
    named = tuple(objects(labels)[numbers].tolist())
    return [named[i:j] for i, j in pairwise(bounds)]


def until_the_ends(
    walk: Callable[[int, Indices], None], end: int, count: int
) -> tuple[Indices, list[int]]:
    """One long walk up to the `count`-th `end`, without the ends; and the sentences' bounds.

    `walk(last, piece)` fills a piece, going on from the state `last`.
    """
    pieces, ends, size = [np.empty(0, np.intp)], 0, 0
    while ends < count:
        _check_size(size + count - ends)
        piece = np.empty(min(size + 256, 2**20), np.intp)
        walk(pieces[-1].item(-1) if size else end, piece)
        pieces.append(piece)
        ends, size = ends + int(np.count_nonzero(piece == end)), size + len(piece)
    stream = np.concatenate(pieces)
    bounds = [0, *(np.flatnonzero(stream == end)[:count] - np.arange(count)).tolist()]
    return stream[stream != end][: bounds[-1]], bounds


def _check_size(words: int) -> None:
    if words > MAX_WORDS:
        raise TooLargeError(
            f"the sample has over {MAX_WORDS:,} words: ask for fewer or shorter sentences"
        )


def _check_ends(hmm: HMM) -> None:
    start, trans, _, end = hmm.to_arrays()
    trapped = _reached(start > 0, trans > 0) & ~_reached(end > 0, trans.T > 0)
    if trapped.any():
        state = show(hmm.states[trapped.argmax()])
        raise ModelError(f"a sentence may never end: no path leads from the state {state} to #")


def _reached(seen: Array, edges: Array) -> Array:
    new = seen
    while new.any():
        new = edges[new].any(axis=0) & ~seen
        seen = seen | new
    return seen


def _running_sums(hmm: HMM) -> Floats:
    q, rows, n = hmm.q.floats, hmm.q.events.offsets, len(hmm.states)
    blocks = q[None, : rows[1]], q[rows[1] : rows[n + 1]].reshape(n, -1), hmm.split(q)[2]
    return np.concatenate([block.cumsum(axis=1).ravel() for block in blocks])


@part
def draw(sums: Floats, rows: Indices, row: int, uniform: float) -> int:
    """The first outcome whose running sum is above the draw, which is never one of weight 0."""
    low, high = rows[row], rows[row + 1] - 1
    drawn = uniform * sums[high]
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if sums[middle] > drawn else (middle + 1, high)
    return low - rows[row]  # type: ignore[no-any-return]


@kernel
def _walk(
    sums: Floats, rows: Indices, end: int, state: int, length: int, uniforms: Floats, path: Indices
) -> None:
    """Go on from `state`. Start afresh after the state `end`, or after every `length` states."""
    for t in range(len(path)):
        fresh = state == end or (length > 0 and t % length == 0)
        path[t] = state = draw(sums, rows, 0 if fresh else state + 1, uniforms[t])


@kernel
def _emit(sums: Floats, rows: Indices, path: Indices, uniforms: Floats, words: Indices) -> None:
    for t in range(len(path)):
        words[t] = draw(sums, rows, len(rows) // 2 + path[t], uniforms[t])
