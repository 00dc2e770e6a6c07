"""Wrong ways to read the text and the parameters, and to sum up the likelihood."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from emverify.checker.families.hmm.tables import Words, padded
from emverify.checker.families.hmm.textbook import ForwardBackward, log_sum
from emverify.checker.families.hmm.variants.changes import except_row
from emverify.checker.precision import Floats
from emverify.checker.textbook import Change, Variant, vary
from emverify.checker.verbs.variants import round_numbers_below

Text = Sequence[Words]
NO_START = "the start distribution is ignored"


def _each(change: Callable[[Words, Text], Words]) -> Change:
    return lambda _, text: tuple(change(x, text) for x in text)


def _longest(text: Text) -> int:
    return max(map(len, text))


def _plus(k: float, _: object, logs: Floats) -> Floats:
    return np.asarray(np.logaddexp(logs, math.log(k)))


def _floored(k: float, _: object, logs: Floats) -> Floats:
    return np.maximum(logs, math.log(k))


def _guarded(k: float, one: ForwardBackward, _: float, *, logged: bool) -> float:
    """The weights are divided by c + k at each word, and ln(c + k) or ln c is summed."""
    total, shortfall = 0.0, 0.0  # ln of the sum of the scaled weights
    for scale in one.scales:
        divisor = np.logaddexp(shortfall + scale, math.log(k))
        total += divisor if logged else shortfall + scale
        shortfall += scale - divisor
    return total


READING = [
    *vary(
        "sentences",
        {
            "the last word is left out": _each(lambda x, _: x[:-1] or x),
            "the first word is left out": _each(lambda x, _: x[1:] or x),
            "the words are read backwards": _each(lambda x, _: x[::-1]),
            "padding is scored as word 0": _each(lambda x, t: x + (0,) * (_longest(t) - len(x))),
            "padding is scored, as a repeat of the last word": _each(
                lambda x, t: x + x[-1:] * (_longest(t) - len(x))
            ),
            "the padding is scored: the lengths are not used": lambda em, _: padded(em.case),
            "sentences are cut to the length of the shortest": _each(
                lambda x, t: x[: min(map(len, t))]
            ),
            "the sentences are joined into one": lambda _, t: (tuple(w for x in t for w in x),),
            "sentences of one word are left out": lambda _, t: [x for x in t if len(x) > 1],
            "word 0 is taken for padding, and left out": _each(
                lambda x, _: tuple(filter(None, x)) or x
            ),
        },
    ),
    Variant(
        "only the first {} words of a sentence are read",
        {"sentences": lambda k, _, text: tuple(x[:k] for x in text)},
        lambda case: round_numbers_below(_longest(case.sentences)),
    ),
    Variant("word numbers are off by one", {"words": lambda _, words: words - 1}),
    Variant("the transition matrix is used transposed", {"trans": lambda _, trans: trans.T}),
    Variant("the end probabilities are ignored", {"stop": lambda _, stop: np.zeros_like(stop)}),
    Variant(NO_START, {"start": lambda _, start: np.zeros_like(start)}),
    Variant(NO_START, {"start": lambda _, start: np.full_like(start, -math.log(len(start)))}),
    Variant(
        "a transition is taken before the first word",
        {"start": lambda em, start: log_sum(start[:, None] + em.trans, axis=0)},
    ),
    *vary(
        "emissions",
        {
            "the first word's emission is left out": except_row(0, 0),
            "each step takes the emission of the word before": lambda _, e: np.vstack(
                [e[0], e[:-1]]
            ),
        },
    ),
    *(
        Variant(message.format("{}", name), {stage: change})
        for stage, name in {"start": "start", "trans": "transition", "emit": "emission"}.items()
        for message, change in {
            "{} is added to each {} probability": _plus,
            "{1} probabilities are floored at {0}": _floored,
        }.items()
    ),
]
LIKELIHOOD = [
    *vary(
        "log_likelihood",
        {
            "the first word's scaling factor is left out": lambda one, x: x - one.scales[0],
            "only the last scaling factor is kept": lambda one, _: one.scales[-1],
            "the last forward weights are maximised, not summed": lambda one, _: one.forward[
                -1
            ].max(),
            "the last forward weights are not summed: the last state is used": lambda one, _: (
                one.forward[-1, -1]
            ),
            "the forward weights of all words are summed, not those of the last": lambda one, _: (
                log_sum(one.forward.ravel())
            ),
        },
    ),
    *(
        Variant("{} is added to each scaling factor", {"log_likelihood": change})
        for change in (
            lambda k, one, _: _plus(k, one, one.scales).sum(),
            partial(_guarded, logged=True),
            partial(_guarded, logged=False),
        )
    ),
]
