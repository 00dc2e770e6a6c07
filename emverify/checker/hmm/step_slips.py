"""Known ways to get Baum-Welch wrong, each as a change to the exact counts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.cases import Floats
from emverify.checker.hmm.case import HMMCase
from emverify.checker.hmm.oracle import Parameters, Trellis
from emverify.checker.hmm.slips import SMOOTHINGS, normalised


def _counts(case: HMMCase) -> Parameters:
    return case.model.oracle.counts(case.sentences)


def _summed(part: str, count: Callable[[Trellis], Floats]) -> Callable[[HMMCase], Parameters]:
    """The counts, with those of one table replaced by the sum of `count` over the sentences."""

    def counts(case: HMMCase) -> Parameters:
        total: Any = sum(count(case.model.oracle[sentence]) for sentence in case.sentences)
        return _counts(case)._replace(**{part: total})

    return counts


def _emissions(t: Trellis, posteriors: Floats, words: slice = slice(None)) -> Floats:
    counts = np.zeros_like(t.parameters.emit)
    np.add.at(counts.T, np.array(t.sentence)[words], posteriors[words])
    return counts


def _overwritten(t: Trellis) -> Floats:
    counts = np.zeros_like(t.parameters.emit)
    counts.T[list(t.sentence)] = t.posteriors
    return counts


def _pairs(
    message: str, ahead: Callable[[Floats, Floats], Floats], words: slice = slice(None)
) -> Any:
    """ξ from ln e and ln β, normalised at each word or divided by the likelihood."""

    def count(t: Trellis, each: bool) -> Floats:
        later = ahead(np.log(t.parameters.emit.T[list(t.sentence)]), t.log_backward)
        xi = (t.log_forward[:-1, :, None] + np.log(t.parameters.trans) + later[:, None, :])[words]
        whole = np.logaddexp.reduce(xi, axis=(1, 2), keepdims=True) if each else t.log_likelihood
        return np.asarray(np.exp(xi - whole).sum(axis=0))

    return [(message, _summed("trans", partial(count, each=each))) for each in (True, False)]


def _hard(case: HMMCase) -> Parameters:
    def marks(t: Trellis) -> Floats:
        return np.eye(len(t.parameters.start)).take(t.best_path.astype(int), axis=0)

    own = [(t, marks(t)) for t in map(case.model.oracle.__getitem__, case.sentences)]
    parts = ((m[0], m[:-1].T @ m[1:], _emissions(t, m), m[-1]) for t, m in own)
    start, trans, emit, end = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
    return Parameters(start, trans, emit, None if case.parameters.end is None else end)


def _smoothed(message: str, posteriors: Callable[[Trellis], Floats]) -> Any:
    emit = _summed("emit", lambda t: _emissions(t, posteriors(t)))
    start = _summed("start", lambda t: posteriors(t)[0])
    return [(message, lambda case: emit(case)._replace(start=start(case).start)), (message, emit)]


COUNTS: list[tuple[str, Callable[[HMMCase], Parameters]]] = [
    ("only the best path is counted: this is Viterbi training", _hard),
    ("the transition counts are transposed", _summed("trans", lambda t: t.uses.trans.T)),
    (
        "a transition's posterior is taken as the product of two states' posteriors",
        _summed("trans", lambda t: t.posteriors[:-1].T @ t.posteriors[1:]),
    ),
    *_pairs("transition counts leave out the next word's emission", lambda e, b: b[1:]),
    *_pairs("transition counts leave out the backward weight", lambda e, b: e[1:]),
    *_pairs(
        "transition counts take the emission of word t, not of word t + 1",
        lambda e, b: e[:-1] + b[1:],
    ),
    *_pairs(
        "transition counts take the backward weight at t, not at t + 1", lambda e, b: e[1:] + b[:-1]
    ),
    *_pairs("the last transition is not counted", lambda e, b: (e + b)[1:], slice(-1)),
    *_pairs("the first transition is not counted", lambda e, b: (e + b)[1:], slice(1, None)),
    (
        "the last word's emission is not counted",
        _summed("emit", lambda t: _emissions(t, t.posteriors, slice(-1))),
    ),
    (
        "the first word's emission is not counted",
        _summed("emit", lambda t: _emissions(t, t.posteriors, slice(1, None))),
    ),
    (
        "a word that repeats in a sentence is counted once, as `counts[:, obs] += …` does",
        _summed("emit", _overwritten),
    ),
    (
        "start counts every word, not just the first",
        _summed("start", lambda t: t.posteriors.sum(0)),
    ),
    ("start counts the last word, not the first", _summed("start", lambda t: t.posteriors[-1])),
    (
        "start counts the second word, not the first",
        _summed("start", lambda t: t.posteriors[:2][-1]),
    ),
    *(variant for pair in SMOOTHINGS.items() for variant in _smoothed(*pair)),
]


def _divided(change: Callable[[Parameters], dict[str, Floats]]) -> Callable[[HMMCase], Parameters]:
    def m_step(case: HMMCase) -> Parameters:
        counts = _counts(case)
        unknown = {k: v * np.nan for k, v in counts._asdict().items() if v is not None}
        return counts._replace(**(unknown | change(counts)))

    return m_step


M_STEPS = {
    "transitions are divided by a state's count at every word, the last one included": _divided(
        lambda c: {"trans": c.trans / c.emit.sum(1, keepdims=True)}
    ),
    "emissions are divided by a state's count at every word but the last": _divided(
        lambda c: {"emit": c.emit / c.trans.sum(1, keepdims=True)}
    ),
    "transitions are normalised without the end counts": _divided(
        lambda c: {"trans": normalised(c.trans)}
    ),
    "columns are normalised, not rows": _divided(
        lambda c: {"trans": normalised(c.trans, 0), "emit": normalised(c.emit, 0)}
    ),
    "column j is divided by the total of row j: an axis is not kept": _divided(
        lambda c: {"trans": c.trans / c.trans.sum(1)}
    ),
    "the new transition matrix is returned transposed": _divided(
        lambda c: {"trans": normalised(c.trans).T}
    ),
}
