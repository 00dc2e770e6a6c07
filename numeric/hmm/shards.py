"""Run the fast path over a corpus, on several threads.

The shards depend on the input alone and are added up in order, so the number of threads cannot
change a bit of the result.
"""

import numpy as np

from numeric.em import Floats
from numeric.hmm import fast
from numeric.hmm.layout import LONG, Indices, Task, blank
from numeric.threads import in_order

MAX_SHARDS = 32
SHARD_WORK = 3_000_000  # multiplications that are worth a thread


def split(task: Task, which: Indices, goal: int) -> list[Indices]:
    """Runs of sentences with about equally many words, each worth its own table of counts."""
    if len(which) < 2 or len(task.ids) * (task.n + 16) * task.tables.width < SHARD_WORK // 2:
        return [which]
    ends = np.cumsum(task.lengths[which])
    words, counting = int(ends[-1]), goal == fast.COUNTS
    work = words * (task.n + 16) * task.tables.width * (3 if counting else 1)
    most = min(
        work // SHARD_WORK, words // len(task.tables.table) if counting else words, MAX_SHARDS
    )
    if most < 2:
        return [which]
    count = 1 << most.bit_length() - 1
    cuts = np.searchsorted(ends - task.lengths[which] / 2, np.arange(1, count) * words / count)
    return [shard for shard in np.split(which, cuts) if len(shard)]


class Sweeps:
    """The fast path on one task. `logs` and `errors` have an entry for each sentence."""

    def __init__(self, task: Task, goal: int, weights: Floats | None = None) -> None:
        self.task, self.goal, count = task, goal, len(task.offsets) - 1
        self.logs, self.errors = np.zeros(count), np.zeros(count)
        self.weights = np.zeros(count) if weights is None else weights

    def run(self, which: Indices) -> tuple[Floats, float]:
        """Sweep these sentences. Return their counts or posteriors, and the largest error."""
        shards = split(self.task, which, self.goal)
        if len(shards) == 1:
            return self._sweep(which)
        results = in_order(self._sweep, shards)
        tally, worst = next(results)
        for more, error in results:
            tally += more
            worst = max(worst, error)
        return tally, worst

    def _sweep(self, which: Indices) -> tuple[Floats, float]:
        task, goal, tables, longest = self.task, self.goal, self.task.tables, len(self.task.ids)
        n, width, busy = tables.n, tables.width, longest > LONG
        if busy and len(self.logs) > 1:
            longest = int(task.lengths[which].max(initial=0))
        a = np.empty((0 if goal == fast.SCORES else longest * n) + width)
        tally = blank(len(tables.table) if goal == fast.COUNTS else 0, width)
        model = tables.table, tables.back, tables.mixing
        corpus = task.ids, task.offsets, self.weights, which
        space = a, np.empty(longest), blank(fast.ROWS, width, busy)
        worst = fast.sweep(goal, *model, *corpus, *space, tally, self.logs, self.errors)
        return a[: longest * n].reshape(-1, n) if goal == fast.POSTERIORS else tally, worst
