"""Run the fast path over a corpus, on several threads.

The shards depend on the input alone and are added up in order, so the number of threads cannot
change a bit of the result. Threads live for one call, which makes it safe to fork.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
import numpy as np

from numeric.em import Floats
from numeric.hmm import fast
from numeric.hmm.layout import END, Indices, Task, blank

T = TypeVar("T")
MAX_SHARDS = 32
SHARD_WORK = 3_000_000  # multiplications that are worth a thread


def split(task: Task, which: Indices, goal: int) -> list[Indices]:
    """Runs of sentences with about equally many words, each worth its own table of counts."""
    if len(which) < 2:
        return [which]
    ends = np.cumsum(task.lengths[which])
    words, counting = int(ends[-1]), goal == fast.COUNTS
    work = words * (task.n + 16) * task.width * (3 if counting else 1)
    most = min(work // SHARD_WORK, words // len(task.table) if counting else words, MAX_SHARDS)
    if most < 2:
        return [which]
    count = 1 << most.bit_length() - 1
    cuts = np.searchsorted(ends - task.lengths[which] / 2, np.arange(1, count) * words / count)
    return [shard for shard in np.split(which, cuts) if len(shard)]


def in_order(work: Callable[[Indices], T], shards: list[Indices]) -> Iterator[T]:
    """`map`, on as many threads as NUMBA_NUM_THREADS allows."""
    threads = min(len(shards), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads < 2:
        yield from map(work, shards)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, shards)


class Sweeps:
    """The fast path on one task. `logs` and `doubts` have an entry for each sentence."""

    def __init__(self, task: Task, goal: int, weights: Floats) -> None:
        self.task, self.goal, self.weights = task, goal, weights
        self.logs, self.doubts = np.zeros((2, len(weights)))
        self.back, n = task.transposed(), task.n
        self.mixing = 0.0
        if goal == fast.SCORES:
            self.mixing = min(self.back[:, :n].min(), task.table[n + END, :n].min()) / task.lift

    def run(self, which: Indices) -> Floats:
        """Sweep these sentences. Return their counts or posteriors, if those are the goal."""
        results = in_order(self._sweep, split(self.task, which, self.goal))
        result = next(results)
        for more in results:
            if self.goal == fast.COUNTS:
                result += more
        return result

    def _sweep(self, which: Indices) -> Floats:
        task, goal = self.task, self.goal
        longest = int(task.lengths[which].max(initial=0))
        a = np.empty((0 if goal == fast.SCORES else longest * task.n) + task.width)
        tally = blank(len(task.table) if goal == fast.COUNTS else 0, task.width)
        model = task.table, self.back, self.mixing
        corpus = task.ids, task.offsets, self.weights, which
        space = a, np.empty(longest), blank(fast.ROWS, task.width, None)
        fast.sweep(goal, *model, *corpus, *space, tally, self.logs, self.doubts)
        return a[: longest * task.n].reshape(-1, task.n) if goal == fast.POSTERIORS else tally
