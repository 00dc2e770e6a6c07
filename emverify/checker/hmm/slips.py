"""Known ways to get an HMM wrong, each as a change to the input or to the exact tables."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.cases import Floats
from emverify.checker.function import Pattern
from emverify.checker.hmm.case import HMMCase
from emverify.checker.hmm.oracle import Oracle, Parameters, Sentence, Trellis

Text = tuple[Sentence, ...]
Misreading = Callable[[Parameters, Text], tuple[Parameters, Text]]


def _model(change: Callable[[Parameters], dict[str, Any]]) -> Misreading:
    return lambda p, text: (p._replace(**change(p)), text)


def _words(change: Callable[[Sentence, Text], Sentence]) -> Misreading:
    return lambda p, text: (p, tuple(change(sentence, text) for sentence in text))


def _entries(change: Callable[[Floats], Floats]) -> Misreading:
    return _model(lambda p: {k: change(v) for k, v in p._asdict().items() if v is not None})


def _first_word_free(p: Parameters, text: Text) -> tuple[Parameters, Text]:
    emit = np.column_stack([p.emit, np.ones(len(p.start))])
    return p._replace(emit=emit), tuple((p.emit.shape[1], *sentence[1:]) for sentence in text)


def _longest(text: Text) -> int:
    return max(map(len, text))


NO_START = "the start distribution is ignored"
INPUTS: list[tuple[str, Misreading]] = [
    ("the transition matrix is used transposed", _model(lambda p: {"trans": p.trans.T})),
    (NO_START, _model(lambda p: {"start": np.ones_like(p.start)})),
    (NO_START, _model(lambda p: {"start": np.ones_like(p.start) / len(p.start)})),
    ("a transition is taken before the first word", _model(lambda p: {"start": p.start @ p.trans})),
    (
        "the end probabilities are ignored",
        _model(lambda p: {"end": None if p.end is None else p.end**0}),
    ),
    (
        "the parameters are rounded to float32",
        _entries(lambda x: x.astype(np.float32).astype(float)),
    ),
    ("the first word's emission is left out", _first_word_free),
    ("the last word is left out", _words(lambda s, _: s[:-1])),
    ("the first word is left out", _words(lambda s, _: s[1:])),
    ("the words are read backwards", _words(lambda s, _: s[::-1])),
    ("each step takes the emission of the word before", _words(lambda s, _: s[:1] + s[:-1])),
    ("word numbers are off by one", _model(lambda p: {"emit": np.roll(p.emit, 1, axis=1)})),
    ("padding is scored as word 0", _words(lambda s, t: s + (0,) * (_longest(t) - len(s)))),
    (
        "padding is scored, as a repeat of the last word",
        _words(lambda s, t: s + s[-1:] * (_longest(t) - len(s))),
    ),
    ("sentences are cut to the length of the shortest", _words(lambda s, t: s[: min(map(len, t))])),
    ("the sentences are joined into one", lambda p, text: (p, (sum(text, ()),))),
]
FLOORS: list[tuple[str, Callable[[float, Parameters, Text], tuple[Parameters, Text]]]] = [
    ("{} is added to each probability", lambda k, *x: _entries(lambda p: p + k)(*x)),
    ("probabilities are floored at {}", lambda k, *x: _entries(lambda p: np.maximum(p, k))(*x)),
    ("{} is added to each emission probability", lambda k, p, x: (p._replace(emit=p.emit + k), x)),
    (
        "{} is added to each transition probability",
        lambda k, p, x: (p._replace(trans=p.trans + k), x),
    ),
]


def normalised(table: Floats, axis: int = -1) -> Floats:
    return np.asarray(table / table.sum(axis, keepdims=True))


def _shares(logarithms: Floats) -> Floats:
    return normalised(np.exp(logarithms - logarithms.max(-1, keepdims=True)))


def _scales(t: Trellis) -> Floats:
    """ln p(xᵢ | x₁…xᵢ₋₁)."""
    return np.asarray(np.diff(np.logaddexp.reduce(t.log_forward, axis=1), prepend=0))


def _changed(t: Trellis, **parts: Floats) -> Trellis:
    return Oracle(t.parameters._replace(**parts))[t.sentence]


def _late_backward(t: Trellis) -> Floats:
    return t.oracle[t.sentence[:1] + t.sentence[:-1]].log_backward


LIKELIHOODS: dict[str, Callable[[Trellis], float]] = {
    "this scores the best path alone, not the sum over paths": lambda t: t.score(t.best_path),
    "the first word's scaling factor is left out": lambda t: t.log_likelihood - _scales(t)[0],
    "only the last scaling factor is kept": lambda t: _scales(t)[-1],
    "the last forward weights are maximised, not summed": lambda t: t.log_forward[-1].max(),
    "the last forward weights are not summed: the last state is used": lambda t: t.log_forward[
        -1, -1
    ],
}


def _guarded(k: float, t: Trellis, logged: bool) -> float:
    """The weights are divided by c + k at each word, and ln(c + k) or ln c is summed."""
    total, shortfall = 0.0, 0.0  # ln of the sum of the scaled weights
    for scale in _scales(t):
        divisor = np.logaddexp(shortfall + scale, np.log(k))
        total += divisor if logged else shortfall + scale
        shortfall += scale - divisor
    return total


GUARDED: list[Callable[[float, Trellis], float]] = [
    lambda k, t: np.logaddexp(_scales(t), np.log(k)).sum(),
    partial(_guarded, logged=True),
    partial(_guarded, logged=False),
]
SMOOTHINGS: dict[str, Callable[[Trellis], Floats]] = {
    "the backward weights are left out: this is filtering, not smoothing": lambda t: _shares(
        t.log_forward
    ),
    "the backward pass uses the transition matrix transposed": lambda t: _shares(
        t.log_forward + _changed(t, trans=t.parameters.trans.T).log_backward
    ),
    "the backward pass takes the emission of word t, not of word t + 1": lambda t: _shares(
        t.log_forward + _late_backward(t)
    ),
    "each word's emission is counted twice, in the forward and in the backward weight": lambda t: (
        normalised(t.posteriors * t.parameters.emit.T[list(t.sentence)])
    ),
}
POSTERIORS: dict[str, Callable[[Trellis], Floats]] = SMOOTHINGS | {
    "the forward weights are left out": lambda t: _shares(t.log_backward),
    "forward · backward is not divided by the likelihood": lambda t: np.exp(
        t.log_forward + t.log_backward
    ),
    "the result is logarithms, not probabilities": lambda t: np.log(t.posteriors),
    "posteriors are normalised over the words, not over the states": lambda t: normalised(
        t.posteriors, 0
    ),
    "the rows are in reverse order": lambda t: t.posteriors[::-1],
    "each row keeps a scaling factor, and does not sum to 1": lambda t: (
        t.posteriors * np.exp(_scales(t))[:, None]
    ),
}


def is_best(t: Trellis, path: Any) -> bool:
    return t.score(path) >= t.score(t.best_path) - 1e-9


def _tops(table: Floats, path: Floats) -> bool:
    chosen = table[np.arange(len(path)), path.astype(int)]
    return bool((chosen >= table.max(axis=1) * (1 - 1e-9)).all())


def _greedy(t: Trellis, path: Floats) -> bool:
    moves = np.vstack([t.parameters.start, t.parameters.trans[path[:-1].astype(int)]])
    return _tops(moves * t.parameters.emit.T[list(t.sentence)], path)


def _no_backtrace(t: Trellis, path: Floats) -> bool:
    """Each state ends a best path through the words so far."""
    open_ended = Oracle(t.parameters._replace(end=None))
    prefixes = ((open_ended[t.sentence[: i + 1]], path[i]) for i in range(min(len(path), 12)))
    return all(
        abs(_best_into(prefix, int(state)) - prefix.score(prefix.best_path)) < 1e-9
        for prefix, state in prefixes
    )


def _best_into(t: Trellis, state: int) -> float:
    forced = _changed(t, end=np.eye(len(t.parameters.start))[state])
    return forced.score(forced.best_path)


PATHS: dict[str, Callable[[Trellis, Floats], bool]] = {
    "this returns the best state per word, not the best path": lambda t, path: _tops(
        t.posteriors, path
    ),
    "this returns the state of the largest forward weight at each word": lambda t, path: _tops(
        _shares(t.log_forward), path
    ),
    "the path is chosen greedily, word by word": _greedy,
    "the best state is taken at each word, with no backtrace": _no_backtrace,
    "the path is returned backwards": lambda t, path: is_best(t, path[::-1]),
}


def _when(feature: str, test: Callable[[HMMCase], Any]) -> Pattern:
    return Pattern(f"it fails whenever {feature}", lambda trial: bool(test(trial.case)))


PATTERNS = [
    _when("a sentence has only one word", lambda c: 1 in map(len, c.sentences)),
    _when("no sentence has more than one word", lambda c: c.length == len(c.sentences)),
    _when("the model has only one state", lambda c: c.model.states == 1),
    _when("sentences differ in length", lambda c: len(set(map(len, c.sentences))) > 1),
    _when("there is more than one sentence", lambda c: len(c.sentences) > 1),
    _when(
        "a state has no counts", lambda c: not c.model.oracle.counts(c.sentences).emit.sum(1).all()
    ),
    _when("a probability is 0", lambda c: not c.parameters.flat().all()),
    Pattern(
        "it fails where a state falls far behind and then comes back",
        lambda trial: trial.case.length > 6 and trial.case.depth > 15 and _comes_back(trial.case),
        exceptions=np.inf,
    ),
]


def _comes_back(case: HMMCase) -> bool:
    """Whether a state with under a millionth of the forward or backward weight is likely."""
    return bool(case.parameters.start.all()) and any(
        (
            (np.minimum(_shares(t.log_forward), _shares(t.log_backward)) < 1e-6)
            & (t.posteriors > 0.1)
        ).any()
        for t in case.trellises
    )
