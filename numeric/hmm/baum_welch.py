"""Likelihoods and the E-step. A sentence takes the wide path unless the fast one is proven."""

import math
from typing import NamedTuple

import numpy as np

from formal.models import HMM, Corpus
from numeric.em import Expectation, Floats
from numeric.hmm import fast, support, wide
from numeric.hmm.layout import WORDS, Indices, Task
from numeric.hmm.shards import Sweeps

INVISIBLE = math.ldexp(fast.WHOLE, -1100)  # an error that rounds to 0
STARVED = 2.0**-150  # the error allowed in the next parameters of a row with hardly any count
SMALL = 2**16  # up to this many words × states², the wide path is cheap and nothing is allowed


def log_likelihoods(model: HMM, corpus: Corpus) -> Floats:
    """ln p(x) for each sentence."""
    task = Task(model, corpus, fast.LIFT)
    sweeps = Sweeps(task, fast.SCORES, corpus.float_weights)
    sweeps.run(np.arange(len(corpus)))
    trusted = sweeps.doubts <= fast.HARMLESS
    if not trusted.all():
        hopeless = _has_mute_word(task)
        sweeps.logs[hopeless] = -np.inf
        if len(rest := np.flatnonzero(~trusted & ~hopeless)):
            sweeps.logs[rest] = list(map(wide.Passes(task).log_likelihood, rest.tolist()))
    return sweeps.logs


def _has_mute_word(task: Task) -> support.Flags:
    """Whether each sentence has a word that no state emits."""
    mute = ~task.table[task.n + WORDS :].any(axis=1)
    so_far = np.concatenate([[0], np.cumsum(mute[task.ids])])
    return np.diff(so_far[task.offsets]) > 0


def errors(sweeps: Sweeps, which: Indices) -> Floats:
    """For each sentence, the most that underflow can have changed a count, times WHOLE."""
    with np.errstate(over="ignore"):
        return sweeps.doubts[which] * (4 * sweeps.task.lengths[which] + 4)


class _Counts(NamedTuple):
    """The fast path's counts and their rows' sums, times 2^−shift, for the sentences `which`."""

    flat: Floats
    sums: Floats
    shift: int
    which: Indices


def expectation(model: HMM, corpus: Corpus) -> Expectation:
    """count(a,b) = Σ_x c(x) · χ_x(a,b), and ln p(x) for each sentence."""
    task = Task(model, corpus, fast.LIFT)
    with np.errstate(all="ignore"):
        logs, counts = _trusted_counts(task)
        unit = math.ldexp(1.0, counts.shift)
        all_fast = len(counts.which) == len(corpus)
        if all_fast and unit * counts.sums.min(where=counts.sums > 0, initial=np.inf) > 2.0**-20:
            return Expectation(logs, np.multiply(counts.flat, unit, out=counts.flat))
        rest = np.setdiff1d(np.arange(len(corpus)), counts.which, assume_unique=True)
        flat, shifts = counts.flat, np.full(len(counts.sums), float(counts.shift))
        if len(rest):
            flat, shifts = _with_wide_counts(task, rest, logs, counts)
        return Expectation(logs, *_in_range(model, flat, shifts), all_fast)


def _trusted_counts(task: Task) -> tuple[Floats, _Counts]:
    """Sweep, drop the sentences that are in doubt, and sweep again until none is."""
    weights, n = task.corpus.float_weights, task.n
    shift = math.frexp(weights.max(initial=0))[1]
    sweeps = Sweeps(task, fast.COUNTS, np.ldexp(weights, -shift))
    which = np.flatnonzero(sweeps.weights > 2.0**-900)
    while True:
        tally = sweeps.run(which)
        bounds = errors(sweeps, which)
        doubtful = ~(bounds <= math.ldexp(INVISIBLE, -max(shift, 0)))
        if not doubtful.any():
            tally[:n] *= task.table[:n]
            flat = task.by_event(tally, cut=(error := bounds.sum()))
            sums = np.add.reduceat(flat, task.model.q.events.offsets[:-1])
            starved = _starved(task, sums, error)
            if not (starved.any() and (doubtful := support.users(task, which, starved)).any()):
                return sweeps.logs, _Counts(flat, sums, shift - fast.WHOLE_BITS, which)
        which = which[~doubtful]


def _starved(task: Task, sums: Floats, error: float) -> support.Flags:
    """The rows whose sum is so small that dividing by it would bring the error to light."""
    allowed = STARVED if len(task.ids) * task.n**2 > SMALL else 2.0**-1074
    return sums * allowed < error


def _with_wide_counts(
    task: Task, rest: Indices, logs: Floats, counts: _Counts
) -> tuple[Floats, Floats]:
    """All counts, as floats times a power of two for each row."""
    passes, tally, events = wide.Passes(task), wide.zeros(*task.table.shape), task.model.q.events
    logs[rest] = [passes.count(k, tally) for k in rest.tolist()]
    m, e = task.by_event(tally[0]), task.by_event(tally[1], -np.inf)
    tops = np.maximum.reduceat(e, events.offsets[:-1])
    tops = np.maximum(tops, wide.widen(counts.sums)[1] + counts.shift)
    shifts = np.where(tops == -np.inf, 0, tops - fast.WHOLE_BITS)
    each = np.repeat(shifts, events.sizes)
    return wide.narrow(m, e - each) + wide.narrow(counts.flat, counts.shift - each), shifts


def _in_range(model: HMM, flat: Floats, shifts: Floats) -> tuple[Floats, Floats]:
    """The counts themselves; but a row with a small sum is scaled up, and its scale given."""
    events = model.q.events
    sizes = wide.widen(np.add.reduceat(flat, events.offsets[:-1]))[1] + shifts
    scales = np.where((sizes < -20) & (sizes > -np.inf), sizes, 0)
    powers = np.clip(shifts - scales, -4000, 4000).astype(np.intc)
    return np.ldexp(flat, np.repeat(powers, events.sizes)), scales * math.log(2)
