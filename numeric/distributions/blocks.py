"""Work on the points in ranges, which can go to several threads."""

from collections.abc import Callable
from typing import TypeVar

from emverify.numeric.threads import in_order

T = TypeVar("T")
RANGE = 2**20  # operations, roughly
MAX_RANGES = 16


def in_ranges(work: Callable[[int, int], T], points: int, cost: int) -> list[T]:
    """`work(first, last)` for ranges that cover the points, of which each takes `cost` operations.

    The ranges do not depend on the number of threads, so neither does a sum over them.
    """
    size = max(256, RANGE // max(cost, 1), -(-points // MAX_RANGES))
    firsts = range(0, points, size)
    if len(firsts) < 4:  # starting threads would take longer
        return [work(0, points)]
    return list(in_order(lambda first: work(first, min(first + size, points)), firsts))
