"""Known ways to get an HMM wrong."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.families.hmm.tables import Tables, Words, padded
from emverify.checker.families.hmm.textbook import BaumWelch, ForwardBackward, log_sum, tops
from emverify.checker.family import Pattern, whenever
from emverify.checker.precision import Floats, Indices
from emverify.checker.textbook import Change, Variant, instead, only, vary
from emverify.checker.verbs.variants import SCORES, STEPS, round_numbers_below

Text = Sequence[Words]


def _each(change: Callable[[Words, Text], Words]) -> Change:
    return lambda _, text: tuple(change(x, text) for x in text)


def _longest(text: Text) -> int:
    return max(map(len, text))


def _plus(k: float, _: object, logs: Floats) -> Floats:
    return np.asarray(np.logaddexp(logs, math.log(k)))


def _floored(k: float, _: object, logs: Floats) -> Floats:
    return np.maximum(logs, math.log(k))


def _shares(logs: Floats, axis: int = 1) -> Floats:
    return np.asarray(np.exp(logs - log_sum(logs, axis=axis, keepdims=True)))


def _except(at: int, value: float) -> Change:
    """The table, with this row replaced."""

    def change(_: object, table: Floats) -> Floats:
        table = table.copy()
        table[at:][:1] = value
        return table

    return change


def _table(number: int, change: Callable[[Floats, Floats], Floats]) -> Change:
    """A flat stage with one table replaced by `change(transition counts, emission counts)`."""

    def changed(em: BaumWelch, flat: Floats) -> Floats:
        flat = flat.copy()
        em.model.split(flat)[number][:] = change(*em.model.split(em.smoothed)[1:3])  # type: ignore[index]
        return flat

    return changed


def _old(number: int) -> Change:
    def kept(em: BaumWelch, new: Floats) -> Floats:
        places = em.model.split(np.arange(len(new)))[number]
        return np.where(np.isin(range(len(new)), [] if places is None else places), em.values, new)

    return kept


def _once(one: ForwardBackward, said: Floats) -> Floats:
    last = {word: at for at, word in enumerate(one.words.tolist())}
    return said * np.isin(range(len(said)), list(last.values()))[:, None]


def _guarded(k: float, one: ForwardBackward, _: float, *, logged: bool) -> float:
    """The weights are divided by c + k at each word, and ln(c + k) or ln c is summed."""
    total, shortfall = 0.0, 0.0  # ln of the sum of the scaled weights
    for scale in one.scales:
        divisor = np.logaddexp(shortfall + scale, math.log(k))
        total += divisor if logged else shortfall + scale
        shortfall += scale - divisor
    return total


def _greedy(one: ForwardBackward, path: Indices) -> bool:
    return tops(np.vstack([one.em.start, one.em.trans[path[:-1]]]) + one.emissions, path)


def _pointers_late(one: ForwardBackward, path: Indices) -> bool:
    """Each state is read from the pointers of its own word, not of the next."""
    choices = one.delta[:-2] + one.em.trans.T[path[2:]]
    return tops(np.vstack([choices, one.last_choice]), path[1:])


def _gamma_from_pairs(one: ForwardBackward, gamma: Floats) -> Floats:
    return np.vstack([one.xi.sum(axis=2), one.xi[-1:].sum(axis=1)]) if len(one.xi) else gamma


def _by_gamma(em: BaumWelch, totals: Floats) -> Floats:
    """Transitions are divided by the posteriors of the states that are left."""
    leaving = np.sum([one.gamma[:-1].sum(axis=0) for one in em.chains()], axis=0)
    return _table(1, lambda _trans, _emit: leaving[:, None])(em, totals)  # type: ignore[no-any-return]


def in_every_style(variants: list[Variant]) -> Iterator[Variant]:
    """Right code has several ways to normalise, which agree only while its tables are right."""
    for variant in variants:
        by_likelihood = variant.also(by_likelihood=instead(True))
        yield from (variant, by_likelihood, variant.also(gamma=_gamma_from_pairs))
        yield from (v.also(totals=_by_gamma) for v in (variant, by_likelihood))


NO_START = "the start distribution is ignored"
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
            "the first word's emission is left out": _except(0, 0),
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
PASSES = [
    *vary(
        "returning",
        {
            "the backward pass uses the transition matrix transposed": lambda _, x: (
                (x[0], x[1].T, x[2])
            ),
            "the backward pass takes the emission of word t, not of word t + 1": lambda _, x: (
                (x[0], x[1], np.roll(x[2], 1, axis=0))
            ),
            "the backward pass leaves out the emissions": lambda _, x: (
                (x[0], x[1], np.zeros_like(x[2]))
            ),
            "the backward pass starts from the last word's emission, not from 1": lambda _, x: (
                (x[0] + x[2][-1], x[1], x[2])
            ),
            "the backward pass leaves out the end probabilities": lambda _, x: (0 * x[0], *x[1:]),
        },
    ),
    Variant(
        "the forward pass uses the transition matrix transposed",
        {"trans": lambda _, trans: trans.T, "returning": lambda _, x: (x[0], x[1].T, x[2])},
    ),
    *vary(
        "ahead",
        {
            "transition counts leave out the next word's emission": lambda one, _: one.backward[1:],
            "transition counts leave out the backward weight": lambda one, _: one.emissions[1:],
            "transition counts take the emission of word t, not of word t + 1": lambda one, _: (
                one.emissions[:-1] + one.backward[1:]
            ),
            "transition counts take the backward weight at t, not at t + 1": lambda one, _: (
                one.emissions[1:] + one.backward[:-1]
            ),
        },
    ),
]
POSTERIORS = [
    *vary(
        "gamma",
        {
            "the backward weights are left out: this is filtering": lambda one, _: _shares(
                one.forward
            ),
            "the forward weights are left out": lambda one, _: _shares(one.backward),
            "each word's emission is counted twice, in the forward and in the backward weight": (
                lambda one, _: _shares(one.forward + one.backward + one.emissions)
            ),
            "forward · backward is not divided by the likelihood": lambda one, _: np.exp(
                one.forward + one.backward
            ),
            "posteriors are normalised over the words, not over the states": lambda _, gamma: (
                gamma / gamma.sum(axis=0)
            ),
            "each row keeps a scaling factor, and does not sum to 1": lambda one, gamma: (
                gamma * np.exp(one.scales)[:, None]
            ),
        },
    ),
    *vary(
        "posteriors",
        {
            "the rows are in reverse order": lambda _, gamma: gamma[::-1],
            "posteriors are floored at {}": lambda k, _, gamma: np.maximum(gamma, k),
        },
    ),
    *vary(
        "xi",
        {
            "a transition's posterior is taken as the product of two states' posteriors": (
                lambda one, _: one.gamma[:-1, :, None] * one.gamma[1:, None, :]
            ),
            "the transition counts are transposed": lambda _, xi: xi.transpose(0, 2, 1),
            "transition posteriors are normalised by state, not over all pairs": lambda _, xi: (
                xi / xi.sum(axis=2, keepdims=True)
            ),
        },
    ),
    *vary(
        "pair_weights",
        {
            "the last transition is not counted": _except(-1, 0),
            "the first transition is not counted": _except(0, 0),
            "transition posteriors keep a scaling factor": lambda one, _: np.exp(one.scales[1:]),
        },
    ),
]
COUNTS = [
    *vary(
        "said",
        {
            "the last word's emission is not counted": _except(-1, 0),
            "the first word's emission is not counted": _except(0, 0),
            "a word that repeats in a sentence is counted once, as `counts[:, obs] += …` does": (
                _once
            ),
        },
    ),
    *vary(
        "firsts",
        {
            "start counts every word, not just the first": lambda one, _: one.gamma.sum(axis=0),
            "start counts the last word, not the first": lambda one, _: one.gamma[-1],
            "start counts the second word, not the first": lambda one, _: one.gamma[:2][-1],
        },
    ),
    Variant(
        "only the last transition is counted", {"moves": lambda one, _: one.xi[-1:].sum(axis=0)}
    ),
    *vary(
        "totals",
        {
            "transitions are divided by a state's count at every word, the last one included": (
                _table(1, lambda _, emit: emit.sum(axis=1, keepdims=True))
            ),
            "emissions are divided by a state's count at every word but the last": _table(
                2, lambda trans, _: trans.sum(axis=1, keepdims=True)
            ),
            "transitions are normalised without the end counts": _table(
                1, lambda trans, _: trans.sum(axis=1, keepdims=True)
            ),
            "column j is divided by the total of row j: an axis is not kept": _table(
                1, lambda trans, _: trans.sum(axis=1)
            ),
        },
    ),
    *(
        Variant("columns are normalised, not rows", {"totals": change})
        for change in (
            _table(1, lambda trans, _: trans.sum(axis=0)),
            _table(2, lambda _, emit: emit.sum(axis=0)),
        )
    ),
    *vary(
        "new",
        {
            "the start distribution is never updated": _old(0),
            "the transition probabilities are never updated": _old(1),
            "the emission probabilities are never updated": _old(2),
            "the end probabilities are never updated": _old(3),
            "the new transition matrix is returned transposed": _table(
                1, lambda trans, _: (trans / trans.sum(axis=1, keepdims=True)).T
            ),
        },
    ),
]
PATHS = [
    *vary(
        "accepts",
        {
            "this returns the best state per word, not the best path": lambda one, _: partial(
                tops, one.forward + one.backward
            ),
            "this returns the state of the largest forward weight at each word": lambda one, _: (
                partial(tops, one.forward)
            ),
            "the path is chosen greedily, word by word": lambda one, _: partial(_greedy, one),
            "the best state is taken at each word, with no backtrace": lambda one, _: partial(
                tops, one.delta
            ),
            "the backtrace reads the pointers of the wrong word": lambda one, _: partial(
                _pointers_late, one
            ),
            "the path is returned backwards": lambda _, accepts: lambda path: accepts(path[::-1]),
        },
    ),
    Variant("the recursion sums where it should maximise", {"delta": lambda one, _: one.forward}),
    *vary(
        "last_choice",
        {
            "the backtrace always starts from state 0": lambda _, x: -np.arange(len(x)),
            "the backtrace always starts from the last state": lambda _, x: np.arange(len(x)),
        },
    ),
    *vary(
        "best_score",
        {
            "the score is the likelihood, not the best path's probability": lambda one, _: (
                one.total
            ),
            "the score is a probability, not its logarithm": lambda _, score: math.exp(score),
        },
    ),
]
VARIANTS = [
    *only(STEPS, COUNTS),
    *READING,
    *only((*STEPS, "posteriors", "pair_posteriors"), [*POSTERIORS, *in_every_style(PASSES)]),
    *only(SCORES, LIKELIHOOD),
    *only(["viterbi"], PATHS),
]


def _comes_back(case: Case) -> bool:
    """Whether a state with under a millionth of the forward or backward weight is likely."""
    return any(
        ((np.minimum(_shares(one.forward), _shares(one.backward)) < 1e-6) & (one.gamma > 0.1)).any()
        for one in BaumWelch(case, Conventions()).each()
    )


def _spread(case: Case) -> float:
    return max(one.spread for one in BaumWelch(case, Conventions()).chains())


PATTERNS = [
    whenever("a sentence has only one word", lambda case: 1 in map(len, case.sentences)),
    whenever("no sentence has more than one word", lambda case: _longest(case.sentences) == 1),
    whenever("the model has only one state", lambda case: Tables.of(case).states == 1),
    whenever("sentences differ in length", lambda case: len(set(case.lengths)) > 1),
    Pattern(
        "it fails where a state falls far behind and then comes back",
        lambda trial: (
            _longest(trial.case.sentences) > 6
            and Tables.of(trial.case).start.all()
            and _comes_back(trial.case)
        ),
        exceptions=math.inf,
    ),
    Pattern(
        "it fails only where a state's weight falls far behind the others",
        lambda trial: trial.expected.regime == "large" and _spread(trial.case) > 100,
        exceptions=math.inf,
    ),
]
