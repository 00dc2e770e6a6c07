"""Threads that live for one call, which makes it safe to fork."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

S = TypeVar("S")
T = TypeVar("T")


def in_order(work: Callable[[S], T], shards: Sequence[S]) -> Iterator[T]:
    """`map`, on as many threads as NUMBA_NUM_THREADS allows."""
    threads = min(len(shards), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads < 2:
        yield from map(work, shards)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, shards)
