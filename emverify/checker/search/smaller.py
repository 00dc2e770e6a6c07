"""The pieces from which families make a case smaller."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from emverify.checker.case import Case
from emverify.checker.precision import Floats

T = TypeVar("T")


def trimmed(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    """`items` without its last half, quarter, and so on: a binary search for a size threshold."""
    return (items[:-size] for size in _halves(len(items)))


def thinned(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    """`items` without a run from its front or middle; for a short one, from anywhere."""
    for size in _halves(len(items)):
        room = len(items) - size
        for at in range(0, room, size) if len(items) <= 16 else (0, room // 2):
            yield items[:at] + items[at + size :]


def shorter(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    yield from trimmed(items)
    yield from thinned(items)


def each_changed(
    items: tuple[T, ...], change: Callable[[T], Iterator[T]]
) -> Iterator[tuple[T, ...]]:
    """`items` with one of the first few replaced by each of its changes."""
    for at, item in enumerate(items[:8]):
        yield from ((*items[:at], new, *items[at + 1 :]) for new in change(item))


def rounder(case: Case) -> Iterator[Case]:
    """Cases with rounder parameters: in a whole part, and then in one of the first rows."""
    rows = (np.flatnonzero(case.rows == row) for row in range(min(case.rows[-1] + 1, 12)))
    for places in (*case.parts.values(), *rows):
        for weights in _roundings(case):
            changed = case.values.copy()
            changed[places] = weights[places]
            new = case.with_weights(changed)
            if np.allclose(new.values, case.values, rtol=1e-15, atol=0):
                break  # they are as round as this already
            yield new


def _roundings(case: Case) -> Iterator[Floats]:
    """All equal; then, with the zeros and the tiny ones kept, in the weights 1, 1 to 2, 1 to 3."""
    largest = np.maximum.reduceat(case.values, case.model.q.events.offsets[:-1])[case.rows]
    share = case.values / largest
    yield np.ones_like(share)
    for weights in (np.ones_like(share), 1.0 + (share == 1), np.maximum(np.round(3 * share), 1)):
        yield np.where(share > 1e-3, weights / weights.max(), share) * weights.max()


def _halves(length: int) -> Iterator[int]:
    return (1 << power for power in reversed(range((length - 1).bit_length())))
