"""Run the fast path over a corpus, on several threads.

The shards depend on the input alone and are added up in order, so the number of threads cannot
change a bit of the result.
"""

from typing import NamedTuple

import numpy as np

from emverify.numeric.em import Floats
from emverify.numeric.hmm import batch, fast, single
from emverify.numeric.hmm.layout import LONG, Indices, Task, blank
from emverify.numeric.threads import in_order

MAX_SHARDS = 32
SHARD_WORK = 3_000_000  # multiplications that are worth a thread
TALLY_WORK = 128  # and that are worth one more entry in a table of counts
BATCH_FLOATS = 2**24  # the most forward weights that a batch holds
BATCHED = 3000  # words that are worth compiling the kernel for batches
UNROLLED = 20_000  # and the one for two or four states


class Shard(NamedTuple):
    """Sentences for one thread."""

    which: Indices
    batched: bool


def plan(task: Task, which: Indices, goal: int) -> list[Shard]:
    """Sentences go in batches, sorted by length, from the first that leaves one an eighth full."""
    if len(which) < 2 or len(task.ids) < BATCHED:
        return [Shard(which, False)]
    which = which[np.argsort(-task.lengths[which], kind="stable")]
    lengths = task.lengths[which]
    sums = np.cumsum(np.concatenate([[0], lengths, np.zeros(batch.LANES - 1, dtype=int)]))
    room = batch.LANES * lengths
    good = (8 * (sums[batch.LANES :] - sums[: -batch.LANES]) > room) & (
        room * task.n < BATCH_FLOATS
    )
    together = np.logical_or.accumulate(good) & (lengths > 0)
    return [
        *_split(task, which[together], goal, True),
        *_split(task, which[~together], goal, False),
    ]


def _split(task: Task, which: Indices, goal: int, batched: bool) -> list[Shard]:
    """Runs of sentences with about equally many words, each worth its own table of counts."""
    if not len(which):
        return []
    lengths, counting = task.lengths[which], goal == fast.COUNTS
    words, unit = int(lengths.sum()), batch.HALF if batched else 1
    work = words * (task.n + 16) * task.tables.width * (3 if counting else 1)
    most = work // max(SHARD_WORK, TALLY_WORK * task.tables.table.size if counting else 0)
    most = min(most, words // len(task.tables.table)) if counting else most
    if most < 2:
        return [Shard(which, batched)]
    count = 1 << min(most, MAX_SHARDS).bit_length() - 1
    cuts = np.searchsorted(lengths.cumsum() - lengths / 2, np.arange(1, count) * words / count)
    parts = np.split(which, (cuts + unit // 2) // unit * unit)
    return [Shard(part, batched) for part in parts if len(part)]


class Sweeps:
    """The fast path on one task. `logs` and `errors` have an entry for each sentence."""

    def __init__(self, task: Task, goal: int, weights: Floats | None = None) -> None:
        self.task, self.goal, count = task, goal, len(task.offsets) - 1
        self.logs, self.errors = np.zeros(count), np.zeros(count)
        self.weights = np.zeros(count) if weights is None else weights

    def run(self, which: Indices) -> tuple[Floats, float]:
        """Sweep these sentences. Return their counts or posteriors, and the largest error.

        Counts and errors are times WHOLE, and a transition's count lacks its factor `table[i, j]`.
        """
        shards = plan(self.task, which, self.goal)
        table = self.task.tables.table
        tallies = blank(len(shards), len(table) if self.goal == fast.COUNTS else 0, table.shape[1])
        if len(shards) == 1:
            return self._sweep(shards[0], tallies[0])
        worst = max(in_order(lambda k: self._sweep(shards[k], tallies[k])[1], range(len(shards))))
        for more in tallies[1:]:
            tallies[0] += more
        return tallies[0], worst

    def _sweep(self, shard: Shard, tally: Floats) -> tuple[Floats, float]:
        task, goal, tables, longest = self.task, self.goal, self.task.tables, len(self.task.ids)
        if longest >= LONG and len(self.logs) > 1:
            longest = int(task.lengths[shard.which].max(initial=0))
        model = tables.table, tables.back, tables.n, tables.mixing
        corpus = task.ids, task.offsets, self.weights, shard.which
        given = *model, *corpus, tally, self.logs, self.errors
        if shard.batched:
            space = blank(2 + (longest if len(tally) else 2), tables.width, batch.LANES)
            return tally, batch.sweep(*given, space[2:], blank(longest, batch.LANES), space[:2])
        few = (0,) * (2 if task.n <= 2 else 4) if task.n <= 4 and len(task.ids) > UNROLLED else ()
        a = np.empty((0 if goal == fast.SCORES else longest, len(few) or tables.width))
        worst = single.sweep(*given, goal, a, np.empty(longest), few)
        return a[:, : task.n] if goal == fast.POSTERIORS else tally, worst
