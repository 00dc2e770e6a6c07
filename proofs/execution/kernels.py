"""`numeric`'s kernels, wired up as functions with the checker's contracts.

Where a fast path hands its input over to another, its function here declines it.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import numpy as np

from emverify.proofs.execution.uncompiled import Uncompiled

Function = Callable[..., Any]
Floats = Any  # on symbols, their stand-ins


def _shares(counts: Floats, old: Floats) -> Floats:
    totals = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, totals, out=old.copy(), where=totals > 0)


def _possible(log: float) -> float:
    if log == -math.inf:
        raise ValueError("impossible")
    return log


def _corpus(sequences: Sequence[Any]) -> Any:
    offsets = np.array([0, *accumulate(map(len, sequences))])
    ids, lengths = np.concatenate(sequences).astype(np.uint32), np.diff(offsets)
    return SimpleNamespace(ids=ids, offsets=offsets, lengths=lengths, by_position=False)


def _new_tables(moves: Floats, emitted: Floats, old: Sequence[Floats]) -> tuple[Floats, ...]:
    start, trans, emit, end = old
    onward = _shares(moves[:-1], np.column_stack([trans, end]))
    return _shares(moves[-1, :-1], start), onward[:, :-1], _shares(emitted.T, emit), onward[:, -1]


def fast_hmm(code: Uncompiled, *, copies: int) -> dict[str, Function]:
    """`shards.sweep`. Each sentence is there `copies` times, and a batch takes two or more."""
    shards, lattices, fast = code["hmm.shards"], code["hmm.lattice"], code["hmm.fast"]
    goals = SimpleNamespace(
        SCORES=shards.Goal.SCORES, POSTERIORS=shards.Goal.POSTERIORS, COUNTS=shards.Goal.COUNTS
    )

    def swept(goal: Any, tables: Sequence[Floats], sequences: Sequence[Any]) -> Any:
        start, trans, emit, end = tables
        lattice = _corpus(list(sequences) * copies)
        lattice.n, lattice.moves = len(start), lattices.moves_of(start, trans, end)
        lifted = np.vstack([emit.T * fast.LIFT, np.zeros(len(start))])
        lattice.chain = lattices.chain_of(lattice.moves, lifted)
        found = shards.sweep(lattice, goal, np.arange(len(lattice.lengths)))
        if (found.errors > 0).any():
            raise NotImplementedError
        return found

    def log_likelihood(start: Floats, trans: Floats, emit: Floats, obs: Any, end: Floats) -> Any:
        return swept(goals.SCORES, (start, trans, emit, end), [obs]).logs[-1]

    def posteriors(start: Floats, trans: Floats, emit: Floats, obs: Any, end: Floats) -> Any:
        return swept(goals.POSTERIORS, (start, trans, emit, end), [obs]).emit[-len(obs) :]

    def em_step(start: Floats, trans: Floats, emit: Floats, sequences: Any, end: Floats) -> Any:
        found = swept(goals.COUNTS, (start, trans, emit, end), sequences)
        return _new_tables(found.moves, found.emit, (start, trans, emit, end))

    return {
        "hmm_log_likelihood": log_likelihood,
        "hmm_posteriors": posteriors,
        "hmm_em_step": em_step,
    }


def wide_hmm(code: Uncompiled) -> dict[str, Function]:
    """`wide.Passes`."""
    wide, lattices = code["hmm.wide"], code["hmm.lattice"]

    def passes(*given: Any, end: Floats) -> Any:
        start, trans, emit, obs = given
        lattice = _corpus([obs])
        lattice.n, lattice.moves = len(start), lattices.moves_of(start, trans, end)
        lattice.wide_emit, lattice.span = lambda _: (emit.T, obs), lambda _: slice(None)
        return wide.Passes(lattice, 0)

    def em_step(start: Floats, trans: Floats, emit: Floats, sequences: Any, end: Floats) -> Any:
        moves, emitted = np.zeros((len(start) + 1,) * 2), np.zeros_like(emit.T)
        for obs in sequences:
            passes(start, trans, emit, obs, end=end).count(1.0, moves, emitted)
        return _new_tables(moves, emitted, (start, trans, emit, end))

    return {
        "hmm_log_likelihood": lambda *given, end: passes(*given, end=end).log_likelihood,
        "hmm_posteriors": lambda *given, end: passes(*given, end=end).posteriors(),
        "hmm_em_step": em_step,
    }


def viterbi(code: Uncompiled) -> dict[str, Function]:
    """`viterbi.best_paths`."""
    search, lattices = code["hmm.viterbi"].best_paths, code["hmm.lattice"]

    def best(start: Floats, trans: Floats, emit: Floats, obs: Any, end: Floats) -> Any:
        lattice = _corpus([obs])
        lattice.n, lattice.restored = len(start), lambda logs: logs
        lattice.log_chain = lattices.log_chain_of(
            lattices.moves_of(start, trans, end), np.log(emit.T)
        )
        path, logs = search(lattice)
        return path, logs[0]

    return {"hmm_viterbi": best}


def grammars(code: Uncompiled, *, dense: bool) -> dict[str, Function]:
    """`sparse.run` or `DenseChart`, and `rule_counts`. They take the grammar's `events` first."""
    sparse, charts, weighted = code["pcfg.sparse"], code["pcfg.dense"], code["pcfg.weighted"]
    matrices, graph_of = code["pcfg.blocks"].matrices, code["pcfg.unrolling"].graph_of

    def run(events: Any, rules: Any, start: str, sentences: Any, counting: bool) -> Any:
        known = events.prepared(graph_of)
        q = SimpleNamespace(events=events, floats=np.array(list(rules.values())))
        model: Any = SimpleNamespace(q=q, start=start, prepared=lambda prepare: prepare(model))
        ordered = sorted(sentences, key=len, reverse=True)
        corpus = _corpus([[known.words[word] for word in x] for x in ordered])
        c, spans = np.ones(len(ordered)), np.column_stack([corpus.offsets[:-1], corpus.offsets[1:]])
        if dense:
            chart = charts.DenseChart(matrices(model), corpus.ids, corpus.lengths)
            logs = chart.inside()
            found = chart.outside(c)[0] if counting else []
        else:
            logs, found, _ = sparse.run(model, corpus.ids, spans, c if counting else None)
        if not counting:
            return logs[0]
        slopes = np.zeros(known.first_epsilon + known.nodes)
        for places, terms in found:
            weighted.add_at(slopes, places.ravel(), terms.ravel())
        counts = weighted.rule_counts(model, slopes)
        new = [_shares(counts[events.span(b)], q.floats[events.span(b)]) for b in events.rows]
        return dict(zip(rules, np.concatenate(new), strict=True))

    return {
        "pcfg_log_likelihood": lambda events, rules, start, x: run(
            events, rules, start, [x], False
        ),
        "pcfg_em_step": lambda events, rules, start, corpus: run(
            events, rules, start, corpus, True
        ),
    }


def _softmax(logs: Floats, weights: Floats) -> Floats:
    joint = np.exp(logs) * weights[:, None]
    logs[...] = joint / joint.sum(axis=0)
    return np.log(joint.sum(axis=0))


def _mixture(
    family: str, logs_of: Function, share: Function, step: Function
) -> dict[str, Function]:
    def shared(weights: Floats, *given: Floats) -> tuple[Floats, Floats]:
        logs = np.empty((len(weights), len(given[-1])))
        logs_of(*given, logs)
        return logs, share(logs, weights)

    def em_step(weights: Floats, *given: Floats) -> Any:
        r, x = shared(weights, *given)[0], given[-1]
        return r.sum(axis=1) / len(x), *step(r, *given)

    return {
        f"{family}_mixture_log_likelihood": lambda *given: shared(*given)[1].sum(),
        f"{family}_mixture_posteriors": lambda *given: shared(*given)[0].T,
        f"{family}_mixture_em_step": em_step,
    }


def gaussians(code: Uncompiled, *, full: bool) -> dict[str, Function]:
    """`log_densities` and `scatters`. NumPy's Cholesky factor stands in for LAPACK's."""
    sums = code["distributions.gaussian_sums"]

    def logs_of(means: Floats, covs: Floats, x: Floats, out: Floats) -> None:
        whiten = np.linalg.inv(np.linalg.cholesky(covs)) if full else 1 / np.sqrt(covs[:, None])
        diagonals = whiten.diagonal(0, 1, 2) if full else whiten[:, 0]
        peaks = np.log(diagonals).sum(axis=1) - x.shape[1] * math.log(2 * math.pi) / 2
        sums.log_densities(x, means, whiten, peaks, out)

    def step(r: Floats, means: Floats, covs: Floats, x: Floats) -> tuple[Floats, Floats]:
        linear, square = sums.scatters(x, r, means, full)  # about any centres: here the old means
        n = r.sum(axis=1)[:, None]
        shift = (linear / n)[:, None]
        covs = square / n[:, None] - shift * (shift.mT if full else shift)
        return means + shift[:, 0], covs if full else covs[:, 0]

    return _mixture("gaussian", logs_of, _softmax, step)


def poissons(code: Uncompiled) -> dict[str, Function]:
    """`poisson_logs` and `share`."""
    poisson_logs = code["distributions.counts"].poisson_logs

    def logs_of(rates: Floats, x: Any, out: Floats) -> None:
        poisson_logs([SimpleNamespace(rate=rate) for rate in rates], x, out)

    def step(r: Floats, rates: Floats, x: Any) -> tuple[Floats]:
        return (r @ x / r.sum(axis=1)[:, None],)

    return _mixture("poisson", logs_of, code["distributions.shares"].share, step)
