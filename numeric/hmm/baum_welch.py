"""Likelihoods, posteriors and counts: on the fast path where its bound allows, or else the wide."""

import math
from typing import NamedTuple

import numpy as np

from emverify.numeric.em import Floats
from emverify.numeric.hmm import fast, support, wide
from emverify.numeric.hmm.fast import WHOLE, WHOLE_BITS, Indices
from emverify.numeric.hmm.lattice import Flags, Lattice
from emverify.numeric.hmm.shards import Goal, sweep
from emverify.numeric.wide import ZERO, Wide, narrowed, widened

STARVED = 2.0**-150  # the error allowed in the next parameters of a row with hardly any count
SCALED_BITS = -20  # counts whose sum is below 2 to this power are scaled up


class ChainCounts(NamedTuple):
    """ln p(x) for each sentence, and the counts Σ_x c(x) · χ_x.

    The true counts are a row of `moves`, or a column of `emit`, times the exponential of its
    scale. The scale is 0 unless their sum is small.
    """

    log_likelihoods: Floats
    moves: Floats  # laid out like `Moves.table`
    move_scales: Floats
    emit: Floats  # a row for each word, or for each position
    emit_scales: Floats
    fast: bool  # whether the fast path did it all


class _Rows(NamedTuple):
    """Counts with a row for each condition. The true ones are `counts` times 2^shift."""

    counts: Floats
    sums: Floats
    shift: int
    error: float  # a count up to this may be 0 in truth


def log_likelihoods(lattice: Lattice) -> Floats:
    """ln p(x) for each sentence."""
    logs, errors, _, _ = sweep(lattice, Goal.SCORES, np.arange(len(lattice.lengths)))
    doubted = errors > fast.HARMLESS
    if doubted.any():
        mute = lattice.chain.emit.max(axis=1) == 0
        hopeless = lattice.sentence_sums(mute[lattice.ids].astype(float)) > 0
        logs[hopeless] = -np.inf
        for k in np.flatnonzero(doubted & ~hopeless).tolist():
            logs[k] = wide.Passes(lattice, k).log_likelihood
    return lattice.restored(logs)


def posteriors(lattice: Lattice) -> Floats:
    """p(state j at position t | x), for the positions of all sentences."""
    faint = _faint(lattice)
    swept = sweep(lattice, Goal.POSTERIORS, np.arange(len(lattice.lengths)), cut=faint)
    for k in np.flatnonzero(swept.errors > max(fast.INVISIBLE, faint)).tolist():
        swept.emit[lattice.span(k)] = wide.Passes(lattice, k).posteriors()
    return swept.emit


@np.errstate(all="ignore")
def expectation(lattice: Lattice, weights: Floats) -> ChainCounts:
    """The E-step, for sentences with the weights c(x)."""
    logs, moves, emit, which = _trusted_counts(lattice, weights)
    all_fast = len(which) == len(weights)
    if all_fast:
        move_counts, move_scales = _plain(moves)
        emit_counts, emit_scales = _plain(emit)
    else:
        more_moves = np.full(moves.counts.shape, ZERO)
        more_emit = np.full(emit.counts.T.shape, ZERO)
        shares = widened(weights)
        for k in np.delete(np.arange(len(weights)), which).tolist():
            passes = wide.Passes(lattice, k)
            passes.count(shares.item(k), more_moves, more_emit)
            logs[k] = passes.log_likelihood
        if not lattice.moves.has_end:
            more_moves[:, -1] = ZERO
        move_counts, move_scales = _merged(moves, more_moves)
        emit_counts, emit_scales = _merged(emit, more_emit.T)
    logs, emit_counts = lattice.restored(logs), np.ascontiguousarray(emit_counts.T)
    return ChainCounts(logs, move_counts, move_scales, emit_counts, emit_scales, all_fast)


def _faint(lattice: Lattice) -> float:
    """The error, times WHOLE, that densities raised to the floor may cause in a posterior."""
    return fast.FAINT if lattice.chain.blur and not lattice.small else 0.0


def _trusted_counts(lattice: Lattice, weights: Floats) -> tuple[Floats, _Rows, _Rows, Indices]:
    """Sweep, drop the sentences that are in doubt, and sweep again until none is.

    Return ln p(x), the counts of moves and of emissions, and the sentences that they are for.
    """
    shift = math.frexp(weights.max())[1] - 1 if len(weights) else 0
    shares, faint = np.ldexp(weights, -shift), _faint(lattice)
    which = np.flatnonzero(shares > 2.0**-900)
    limit = max(math.ldexp(fast.INVISIBLE, -max(shift, 0)), faint)
    while True:
        logs, errors, counts, emitted = sweep(lattice, Goal.COUNTS, which, shares, faint)
        if errors.max(initial=0) > limit:
            which = which[errors[which] <= limit]
            continue
        error = 2 * float(errors.sum())  # the shares are below 2
        counts[counts <= error] = 0
        visits = counts[:, :-1].sum(axis=0)
        if not lattice.moves.has_end:
            counts[:, -1] = 0
        moves = _Rows(counts, counts.sum(axis=1), shift - WHOLE_BITS, error)
        allowed = 2.0**-1074 if lattice.small else STARVED
        starved_moves, starved_emit = moves.sums * allowed < error, visits * allowed < error
        if lattice.by_position:
            emit = _Rows(emitted.T, visits / WHOLE, shift, 0.0)
            starved_emit |= _too_faint(visits, len(lattice.ids), faint)
        else:
            emit = _Rows(emitted.T, visits, shift - WHOLE_BITS, error)
        users = support.users(lattice, which, starved_moves, starved_emit)
        if not users.any():
            return logs, moves, emit, which
        which = which[~users]


def _too_faint(visits: Floats, positions: int, faint: float) -> Flags:
    """The states that would miss the posteriors that were cut, or were below float64's range."""
    return visits * STARVED < 2 * positions * max(faint, WHOLE * 2.0**-1074)


def _plain(rows: _Rows) -> tuple[Floats, Floats]:
    """The counts and their rows' logarithmic scales, when the fast path has them all."""
    unit = math.ldexp(1.0, rows.shift)
    if not (rows.sums[rows.sums > 0] * unit > 2.0**SCALED_BITS).all():
        counts = np.where(rows.counts > rows.error, rows.counts, 0)
        return _in_range(counts, np.full(len(counts), float(rows.shift)))
    if unit != 1:
        np.multiply(rows.counts, unit, out=rows.counts)
    return rows.counts, np.zeros(len(rows.sums))


def _merged(rows: _Rows, more: Wide) -> tuple[Floats, Floats]:
    """The sum of both paths' counts, and its rows' logarithmic scales."""
    terms = [more]
    if rows.sums.any():
        terms.append(widened(np.where(rows.counts > rows.error, rows.counts, 0), rows.shift))
    exponents = [term.imag.max(axis=1, where=term.real > 0, initial=-np.inf) for term in terms]
    tops = np.nan_to_num(np.max(exponents, axis=0), neginf=0)
    counts = np.sum([narrowed(term - 1j * tops[:, None], -WHOLE_BITS) for term in terms], axis=0)
    return _in_range(counts, tops - WHOLE_BITS)


def _in_range(counts: Floats, shifts: Floats) -> tuple[Floats, Floats]:
    """counts · 2^shifts; but a row with a small sum is scaled up, and its scale given."""
    sums, sizes = np.frexp(counts.sum(axis=1))
    small = (sums > 0) & (sizes + shifts < SCALED_BITS)
    powers = np.where(small, -sizes, shifts).astype(np.intc)
    return np.ldexp(counts, powers[:, None]), np.where(small, sizes + shifts, 0) * math.log(2)
