"""Known ways to get EM wrong that need no knowledge of the family."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from emverify.checker.precision import Floats
from emverify.checker.textbook import Variant, only, vary
from emverify.checker.verbs.em import EM

STEPS, SCORES = ("em_step", "train"), ("log_likelihood", "batch_log_likelihood")
ROUND = {2**k for k in range(1, 21)} | {m * 10**k for k in range(7) for m in (1, 2, 5)}


def round_numbers_below(size: int) -> list[int]:
    """The places at which code may have cut off something of this size."""
    return [n for n in sorted(ROUND, reverse=True) if max(size / 20, 4) < n < size]


def _plus(k: float, logarithms: Any) -> Any:
    return np.logaddexp(logarithms, math.log(k))


def _normalised(em: EM, values: Floats) -> Floats:
    return values / em.case.totals(values)


def _averaged(em: EM, _: Floats) -> Floats:
    estimates = (_normalised(em, one.own_counts + em.prior) for one in em.each())
    return np.asarray(sum(estimates) / len(em.sentences))


def _table_totals(em: EM, totals: Floats) -> Floats:
    totals = totals.copy()
    for places in em.case.parts.values():
        totals[places] = em.smoothed[places].sum()
    return totals


def _carried_over(em: EM, _: Floats) -> Floats:
    case, counts = em.case, np.zeros(len(em.values))
    for _step in range(em.steps):
        counts = counts + case.exact.counts
        case = case.with_values(
            np.where(em.is_fixed, em.values, _normalised(em, counts + em.prior))
        )
    return case.values


def _ones(em: EM) -> Floats:
    """A smoothed bigram's entry for the unseen outcomes gets a pseudo-count for each of them."""
    return np.full(len(em.values), em.model.pseudo_counts(1), float)


def _old_totals(em: EM) -> Floats:
    return em.case.totals(em.counts + em.prior)


def _without_repeats(_: EM, sentences: Sequence[Any]) -> Sequence[Any]:
    return tuple(dict.fromkeys(sentences))


INPUT = [
    *vary(
        "values",
        {
            "the parameters are rounded to float32": lambda _, q: q.astype("f4").astype(float),
            "{} is added to each probability": lambda k, _, q: q + k,
            "probabilities are floored at {}": lambda k, _, q: np.maximum(q, k),
        },
    ),
    *vary(
        "sentences",
        {
            "only the last sentence is counted: statistics are not pooled": lambda _, x: x[-1:],
            "only the first sentence is counted: statistics are not pooled": lambda _, x: x[:1],
            "the last sentence is left out": lambda _, x: x[:-1],
            "the first sentence is left out": lambda _, x: x[1:],
            "a repeated sentence is counted only once": _without_repeats,
        },
    ),
    Variant(
        "only the first {} sentences are read",
        {"sentences": lambda k, _, x: x[:k]},
        lambda case: round_numbers_below(len(case.sentences)),
    ),
    Variant("the sentences' weights are ignored", {"weights": lambda _, c: np.ones_like(c)}),
]
LIKELIHOOD = [
    Variant(
        "this scores the best path alone, or the best tree alone, and not their sum",
        {"log_likelihood": lambda one, _: one.exact.best[0]},
    ),
    *vary(
        "log_likelihoods",
        {
            "{} is added to the probability before the logarithm": lambda k, _, x: _plus(k, x),
            "the probability is floored at {} before the logarithm": lambda k, _, x: np.maximum(
                x, math.log(k)
            ),
        },
    ),
    *vary(
        "scores",
        {
            "logarithms are in base 2": lambda em, _: em.log_likelihoods / math.log(2),
            "logarithms are in base 10": lambda em, _: em.log_likelihoods / math.log(10),
            "this returns the probability, not its logarithm": lambda em, _: np.exp(
                em.log_likelihoods
            ),
            "the sign is reversed: this is the negative log-likelihood": lambda _, x: -x,
            "this returns the mean per word, not the total": lambda em, x: (
                x / [max(np.size(words), 1) for words in em.sentences]
            ),
        },
    ),
    *vary(
        "score",
        {
            "this returns the mean over the corpus, not the sum": lambda em, x: (
                x / len(em.sentences)
            ),
            "the probabilities of the sentences are added, not multiplied": lambda em, _: (
                np.logaddexp.reduce(em.log_likelihoods) / math.log(em.conventions.log_base)
            ),
        },
    ),
]
E_STEP = [
    Variant(
        "only the best path or tree is counted: this is Viterbi training, or hard assignment",
        {"own_counts": lambda one, _: one.exact.best_counts},
    ),
    *vary(
        "own_counts",
        {
            "a sentence's counts are not divided by its probability": lambda one, counts: (
                counts * np.exp(one.log_likelihood)
            ),
            "a sentence's counts are divided by its probability twice": lambda one, counts: (
                counts * np.exp(-one.log_likelihood)
            ),
            "a sentence's counts are divided by its length": lambda one, counts: (
                counts / np.size(one.x)
            ),
            "an extra count of {} is added for each sentence": lambda k, _, counts: counts + k,
        },
    ),
    *vary(
        "counts",
        {
            "the counts lack the factor of the old probability": lambda em, c: c / em.values,
            "the counts are multiplied by the old probability twice": lambda em, c: c * em.values,
            "the old probabilities are added to the counts": lambda em, c: c + em.values,
        },
    ),
]
M_STEP = [
    Variant("a pseudo-count of {} is added", {"prior": lambda k, em, _: k * _ones(em)}),
    Variant(
        "{} is added to each count, but only once to the normaliser",
        {"smoothed": lambda k, _, c: c + k, "totals": lambda k, em, _: _old_totals(em) + k},
    ),
    Variant(
        "{} is added to each count, but not to the normaliser",
        {"smoothed": lambda k, _, c: c + k, "totals": lambda k, em, _: _old_totals(em)},
    ),
    *vary(
        "smoothed",
        {
            "counts are floored at {}": lambda k, _, counts: np.maximum(counts, k),
            "counts are rounded by (count + 1) − 1: declare rounded_counts": lambda _, counts: (
                counts + 1 - 1
            ),
            "counts are cut to whole numbers, as an integer array does": lambda _, c: np.floor(c),
        },
    ),
    *vary(
        "totals",
        {
            "the counts are returned without being normalised": lambda _, t: np.ones_like(t),
            "counts are divided by the total of the whole table, not of their row": _table_totals,
            "counts are divided by the number of sentences, not their total": lambda em, t: (
                np.full_like(t, len(em.sentences))
            ),
            "{} is added to the normaliser": lambda k, _, totals: totals + k,
            "the normaliser is floored at {}": lambda k, _, totals: np.maximum(totals, k),
        },
    ),
    *vary(
        "new",
        {
            "the parameters are returned unchanged": lambda em, _: em.values,
            "the result is logarithms, not probabilities": lambda _, new: np.log(new),
            "an entry without counts keeps its old value": lambda em, new: np.where(
                em.smoothed > 0, new, em.values
            ),
            "each sentence gets its own estimate, and these are averaged": _averaged,
            "new probabilities are floored at {}": lambda k, _, new: np.maximum(new, k),
            "{} is added to each new probability": lambda k, _, new: new + k,
            "the step is damped: the old value keeps a share of {}": lambda k, em, new: (
                new + min(k, 0.999) * (em.values - new)
            ),
        },
    ),
    Variant(
        "new probabilities are floored at {}",
        {"new": lambda k, em, new: _normalised(em, np.maximum(new, k))},
    ),
    Variant(
        "new probabilities are floored at {}",
        {"new": lambda k, _, new: np.where(new > 0, np.maximum(new, k), new)},
    ),
    Variant(
        "{} is added to each new probability",
        {"new": lambda k, em, new: _normalised(em, new + k)},
    ),
    Variant(
        "the result is rounded to {} decimals",
        {"new": lambda k, _, new: new.round(k)},
        lambda _: range(1, 13),
    ),
]
POOLING = [
    Variant(
        "a whole step is taken for each sequence in turn: statistics are not pooled",
        {"step": lambda em, _: em.repeated((x,) for x in em.case.sentences)},
    ),
    Variant(
        "{} EM steps are taken, not one",
        {"step": lambda k, em, _: em.repeated([em.case.sentences] * k)},
        lambda _: range(2, 11),
    ),
]
LOOP = [
    *vary(
        "steps",
        {
            "the loop takes one step too few": lambda _, steps: steps - 1,
            "the loop takes one step too many": lambda _, steps: steps + 1,
        },
    ),
    Variant(
        "the loop takes {} steps, whatever it is asked for",
        {"steps": lambda k, *_: k},
        lambda _: (1, 2, 5, 10, 20),
    ),
    Variant("the counts are not reset between the steps", {"trained": _carried_over}),
]
VARIANTS = [  # the cheapest on a large corpus first
    *only(["train"], LOOP),
    *only(STEPS, M_STEP),
    *INPUT,
    *only(STEPS, [*E_STEP, *POOLING]),
    *only(SCORES, LIKELIHOOD),
]
