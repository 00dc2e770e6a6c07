"""Run the fast path over a corpus, on several threads.

The shards depend on the input alone and are added up in order, so the number of threads cannot
change a bit of the result.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from emverify.numeric.em import Floats
from emverify.numeric.hmm import batch, single
from emverify.numeric.hmm.fast import WHOLE, Indices, Sentences, Tally, aligned
from emverify.numeric.hmm.lattice import Lattice
from emverify.numeric.threads import in_order

MAX_SHARDS = 32
SHARD_WORK = 12_000_000  # multiplications that are worth a thread: about half a millisecond
TALLY_WORK = 160  # and that are worth one more entry in a table of counts
BATCH_FLOATS = 2**24  # the most forward weights that a batch holds
BATCHED = 3000  # words that are worth compiling the kernel for batches
UNROLLED = 20_000  # and the one for a given number of states
FEW = 8  # if they are no more than this


class Goal(Enum):
    """What a sweep finds, besides ln p(x)."""

    SCORES = auto()
    POSTERIORS = auto()
    COUNTS = auto()


class Shard(NamedTuple):
    """Sentences for one thread."""

    which: Indices
    batched: bool


class Swept(NamedTuple):
    """What the fast path found. `logs` and `errors` have an entry for each sentence."""

    logs: Floats
    errors: Floats  # times WHOLE, and 0 for a sentence that was left out
    moves: Floats  # counts times WHOLE, laid out like `Moves.table`
    emit: Floats  # counts times WHOLE for each word, or else the posteriors of each position


def sweep(
    lattice: Lattice, goal: Goal, which: Indices, weights: Floats | None = None, cut: float = 0.0
) -> Swept:
    """Run the fast path on the sentences `which`."""
    n, chain, count = lattice.n, lattice.chain, len(lattice.lengths)
    weights = np.ones(count) if weights is None else weights
    sentences = Sentences(lattice.ids, lattice.offsets, weights, np.zeros(count), np.zeros(count))
    by_word = goal is Goal.COUNTS and not lattice.by_position
    rows = len(chain.emit) if by_word else 0
    states = n if goal is Goal.COUNTS else 0
    posteriors = np.empty((0 if by_word or goal is Goal.SCORES else len(lattice.ids), n))
    if len(which) < count:
        posteriors.fill(0.0)
    filled = lattice.lengths[which] > 0
    shards = plan(lattice, which[filled], goal, rows * n)

    tables = max(len(shards), 1)
    starts, ends = np.zeros((2, tables, states))
    trans, emit = aligned(tables, states, len(chain.trans)), aligned(tables, rows, n)

    def work(k: int) -> None:
        tally = Tally(starts[k], trans[k], ends[k], emit[k], posteriors, cut)
        (_in_batches if shards[k].batched else _one_by_one)(lattice, sentences, shards[k], tally)

    list(in_order(work, range(len(shards))))
    for more in emit[1:]:
        emit[0] += more
    moves = np.zeros((n + 1, n + 1))
    if goal is Goal.COUNTS:
        moves[n, :n], moves[:n, n] = starts.sum(axis=0), ends.sum(axis=0)
        moves[:n, :n] = trans.sum(axis=0)[:, :n] * chain.trans[:n, :n]
    if not filled.all():
        moves[n, n] = _count_empty(lattice.moves.table[n, n], sentences, which[~filled])
    return Swept(sentences.logs, sentences.errors, moves, emit[0, :-1] if by_word else posteriors)


def _count_empty(p: float, sentences: Sentences, which: Indices) -> float:
    """Score sentences with no words, which have the probability p, and return their count."""
    sentences.logs[which], sentences.errors[which] = (math.log(p), 0) if p else (0, math.inf)
    return float(sentences.weights[which].sum()) * WHOLE


def _one_by_one(lattice: Lattice, sentences: Sentences, shard: Shard, tally: Tally) -> None:
    longest = lattice.lengths[shard.which].max()
    a = np.empty((longest if len(tally.emit) else 0, lattice.n))
    single.sweep(lattice.chain, sentences, shard.which, tally, a, np.empty(longest), few(lattice))


def _in_batches(lattice: Lattice, sentences: Sentences, shard: Shard, tally: Tally) -> None:
    longest = lattice.lengths[shard.which[0]]
    kept = longest if len(tally.emit) or len(tally.posteriors) else 2
    layers = aligned(kept + 2, len(lattice.chain.trans), batch.LANES)
    space = batch.Space(layers[2:], aligned(longest, batch.LANES), layers[0], layers[1])
    batch.sweep(lattice.chain, sentences, shard.which, tally, space)


def few(lattice: Lattice) -> single.Few:
    """An entry for each state, if unrolling the loops over them is worth a compilation."""
    return (0,) * lattice.n if lattice.n <= FEW and len(lattice.ids) > UNROLLED else ()


def plan(lattice: Lattice, which: Indices, goal: Goal, tally: int) -> list[Shard]:
    """Sentences go in batches, sorted by length, from the first that leaves one an eighth full.

    Each shard needs a table of `tally` counts.
    """
    if len(which) < 2 or len(lattice.ids) < BATCHED:
        return [Shard(which, False)] if len(which) else []
    which = which[np.argsort(-lattice.lengths[which], kind="stable")]
    lengths = lattice.lengths[which]
    sums = np.cumsum(np.concatenate([[0], lengths, np.zeros(batch.LANES - 1, dtype=int)]))
    used, room = sums[batch.LANES :] - sums[: -batch.LANES], batch.LANES * lengths
    together = np.logical_or.accumulate((8 * used > room) & (room * lattice.n < BATCH_FLOATS))
    passes = 1 if goal is Goal.SCORES else 3
    unit = batch.LANES if together.sum() > 2 * batch.LANES else batch.HALF
    return [
        *(Shard(part, True) for part in split(lattice, which[together], passes, tally, unit)),
        *(Shard(part, False) for part in split(lattice, which[~together], passes, tally)),
    ]


def split(
    lattice: Lattice, which: Indices, passes: int, tally: int = 0, unit: int = 1
) -> list[Indices]:
    """Runs of sentences, in multiples of `unit`, with about equally many words.

    Each is worth a thread, and a table of `tally` counts.
    """
    if len(which) < 2:
        return [which] if len(which) else []
    n, lengths = lattice.n, lattice.lengths[which]
    words = int(lengths.sum())
    most = words * (n + 16) * (n + 3) * passes // max(SHARD_WORK, TALLY_WORK * tally)
    if tally:
        most = min(most, words * n // tally)
    if most < 2:
        return [which]
    count = 2 ** int(math.log2(min(most, MAX_SHARDS)))
    cuts = np.searchsorted(lengths.cumsum() - lengths / 2, np.arange(1, count) * words / count)
    return [part for part in np.split(which, (cuts + unit // 2) // unit * unit) if len(part)]
