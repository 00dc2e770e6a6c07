"""Threads that live for one call, which makes it safe to fork."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numba

S = TypeVar("S")
T = TypeVar("T")
_LOCK, _LIMITS = Lock(), list[Any]()


def in_order(work: Callable[[S], T], shards: Sequence[S]) -> Iterator[T]:
    """`map`, on as many threads as NUMBA_NUM_THREADS allows."""
    threads = min(len(shards), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads < 2:
        yield from map(work, shards)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, shards)


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401, since only a library that is loaded can be limited
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A matrix product's rounding depends on how many threads share it, and BLAS's threads
    stall on a busy machine.

    The setting is the process's, so among calls that overlap the last one restores it.
    """
    with _LOCK:
        _LIMITS.append(_LIMITS[0] if _LIMITS else _blas().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _LOCK:
            limit = _LIMITS.pop()
            if not _LIMITS:
                limit.restore_original_limits()
