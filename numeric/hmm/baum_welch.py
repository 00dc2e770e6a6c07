"""Likelihoods and the E-step. A sentence takes the wide path unless the fast one is proven."""

import math
from typing import NamedTuple

import numpy as np

from emverify.formal.models import HMM, Corpus
from emverify.numeric.em import Expectation, Floats
from emverify.numeric.hmm import fast, support, wide
from emverify.numeric.hmm.layout import WORDS, Indices, Task
from emverify.numeric.hmm.shards import Sweeps
from emverify.numeric.wide import ZERO, narrowed, widened

STARVED = 2.0**-150  # the error allowed in the next parameters of a row with hardly any count
SMALL = 2**16  # up to this many words × states², the wide path is cheap and nothing is allowed


def log_likelihoods(model: HMM, corpus: Corpus) -> Floats:
    """ln p(x) for each sentence."""
    task = Task(model, corpus)
    sweeps = Sweeps(task, fast.SCORES)
    if sweeps.run(np.arange(len(corpus)))[1] > fast.HARMLESS:
        hopeless = _has_mute_word(task)
        sweeps.logs[hopeless] = -np.inf
        if len(rest := np.flatnonzero((sweeps.errors > fast.HARMLESS) & ~hopeless)):
            sweeps.logs[rest] = list(map(wide.Passes(task).log_likelihood, rest.tolist()))
    return sweeps.logs


def _has_mute_word(task: Task) -> support.Flags:
    """Whether each sentence has a word that no state emits."""
    mute = task.tables.table[task.n + WORDS :].max(axis=1) == 0
    so_far = np.concatenate([[0], np.cumsum(mute[task.ids])])
    return np.array(np.diff(so_far[task.offsets]), dtype=bool)


class _Counts(NamedTuple):
    """The fast path's counts and their rows' sums, times 2^−shift, for the sentences `which`."""

    flat: Floats
    sums: Floats
    shift: int
    which: Indices


@np.errstate(all="ignore")
def expectation(model: HMM, corpus: Corpus) -> Expectation:
    """count(a,b) = Σ_x c(x) · χ_x(a,b), and ln p(x) for each sentence."""
    task = Task(model, corpus)
    logs, counts = _trusted_counts(task)
    unit, all_fast = math.ldexp(1.0, counts.shift), len(counts.which) == len(corpus)
    if all_fast and unit * min(filter(None, counts.sums.tolist()), default=0) > 2.0**-20:
        return Expectation(logs, np.multiply(counts.flat, unit, out=counts.flat))
    flat, shifts = counts.flat, np.full(len(counts.sums), float(counts.shift))
    if not all_fast:
        rest = np.delete(np.arange(len(corpus)), counts.which)
        flat, shifts = _with_wide_counts(task, rest, logs, counts)
    return Expectation(logs, *_in_range(model, flat, shifts), all_fast)


def _trusted_counts(task: Task) -> tuple[Floats, _Counts]:
    """Sweep, drop the sentences that are in doubt, and sweep again until none is."""
    weights, tables = task.corpus.float_weights, task.tables
    shift = math.frexp(weights.item(weights.argmax()))[1] if len(weights) else 0
    sweeps = Sweeps(task, fast.COUNTS, np.ldexp(weights, -shift))
    which = (sweeps.weights > 2.0**-900).nonzero()[0]
    limit = math.ldexp(fast.INVISIBLE, -max(shift, 0))
    while True:
        tally, worst = sweeps.run(which)
        if worst > limit:
            which = which[sweeps.errors[which] <= limit]
            continue
        tally[: task.n] *= tables.table[: task.n]
        flat = tables.by_event(tally, cut=(error := worst * len(which)))
        sums = np.add.reduceat(flat, tables.rows[:-1])
        starved = _starved(task, sums, error)
        if not (np.count_nonzero(starved) and (users := support.users(task, which, starved)).any()):
            return sweeps.logs, _Counts(flat, sums, shift - fast.WHOLE_BITS, which)
        which = which[~users]


def _starved(task: Task, sums: Floats, error: float) -> support.Flags:
    """The rows whose sum is so small that dividing by it would bring the error to light."""
    allowed = STARVED if len(task.ids) * task.n**2 > SMALL else 2.0**-1074
    return sums * allowed < error


def _with_wide_counts(
    task: Task, rest: Indices, logs: Floats, counts: _Counts
) -> tuple[Floats, Floats]:
    """All counts, as floats times a power of two for each row."""
    tables, events, passes = task.tables, task.model.q.events, wide.Passes(task)
    tally, weights = np.full(passes.table.shape, ZERO), widened(task.corpus.float_weights)
    logs[rest] = [passes.count(k, weights.item(k), tally) for k in rest.tolist()]
    flat = tables.by_event(tally.real.copy()) + 1j * tables.by_event(tally.imag.copy(), ZERO.imag)
    tops = np.maximum.reduceat(np.where(flat.real, flat.imag, ZERO.imag), events.offsets[:-1])
    tops = np.maximum(tops, widened(counts.sums, counts.shift).imag)
    shifts = np.where(tops > ZERO.imag, tops - fast.WHOLE_BITS, 0)
    each = np.repeat(shifts, events.sizes)
    return narrowed(flat, each) + narrowed(widened(counts.flat, counts.shift), each), shifts


def _in_range(model: HMM, flat: Floats, shifts: Floats) -> tuple[Floats, Floats]:
    """The counts themselves; but a row with a small sum is scaled up, and its scale given."""
    events = model.q.events
    sums, sizes = np.frexp(np.add.reduceat(flat, events.offsets[:-1]))
    scales = np.where((sums > 0) & (sizes + shifts < -20), sizes + shifts, 0)
    powers = (shifts - scales).astype(np.intc)
    return np.ldexp(flat, np.repeat(powers, events.sizes)), scales * math.log(2)
