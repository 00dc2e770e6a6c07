"""Known ways to get BLEU wrong, or to differ from its definition."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.metrics.bleu_case import Segment
from emverify.checker.metrics.scored import Scored
from emverify.formal.metrics.ngrams import matches, ngrams


def _best_single(hypothesis: Any, references: Any, n: int) -> int:
    return max(matches(hypothesis, [reference], n, clip=True) for reference in references)


def _joined(hypothesis: Any, references: Any, n: int) -> int:
    def joined(tokens: Any) -> list[str]:
        return ["".join(map(str, gram)) for gram in ngrams(tokens, n).elements()]

    return matches(joined(hypothesis), list(map(joined, references)), 1, clip=True)


def _pooled(hypothesis: Any, references: Any, n: int) -> int:
    return matches(hypothesis, [[w for r in references for w in (*r, None)]], n, clip=True)


def _distinct(hypothesis: Any, references: Any, n: int) -> int:
    return sum(any(gram in ngrams(r, n) for r in references) for gram in ngrams(hypothesis, n))


def _each(change: Callable[[Segment], Segment]) -> Callable[[Scored], float]:
    return lambda s: s.on(partial(map, change))


def _counting(count: Callable[[Any, Any, int], int]) -> Callable[[Scored], float]:
    return lambda s: s.with_counts(s.per_order(count))


def _totalling(count: Callable[[int, int], int]) -> Callable[[Scored], float]:
    return lambda s: s.with_counts(totals=s.per_order(lambda h, _, n: count(len(h), n)))


SLIPS: dict[str, Callable[[Scored], Any]] = {
    "the score is on the scale from 0 to 100": lambda s: 100 * s.score(),
    "the shortest reference is used for the length, not the closest": lambda s: s.score(
        reference_length="shortest"
    ),
    "the closest reference is used for the length, not the shortest": lambda s: s.score(
        reference_length="closest"
    ),
    "a length tie goes to the first reference, not the shorter": lambda s: s.score(
        reference_length="closest-first"
    ),
    "a length tie goes to the longer reference, not the shorter": lambda s: s.with_length(
        lambda c, rs: min(rs, key=lambda r: (abs(r - c), -r))
    ),
    "the longest reference is used for the length, not the closest": lambda s: s.with_length(
        lambda _, rs: max(rs)
    ),
    "the first reference is used for the length, not the closest": lambda s: s.with_length(
        lambda _, rs: rs[0]
    ),
    "the mean reference length is used, not the closest": lambda s: s.with_length(
        lambda _, rs: sum(rs) / len(rs)
    ),
    "the brevity penalty is left out": lambda s: s.mean,
    "the brevity penalty is inverted: exp(1 − c/r)": lambda s: (
        s.mean * (np.exp(1 - 1 / s.ratio) if s.ratio > 1 else 1)
    ),
    "the brevity penalty is inverted: it punishes long hypotheses": lambda s: (
        s.mean * min(np.exp(1 - 1 / s.ratio), 1)
    ),
    "the brevity penalty is inverted: it applies only to long hypotheses": lambda s: (
        s.mean * max(np.exp(1 - s.ratio), 1)
    ),
    "the brevity penalty is not capped at 1": lambda s: s.mean * np.exp(1 - s.ratio),
    "the brevity penalty is c/r, not exp(1 − r/c)": lambda s: s.mean * min(1 / s.ratio, 1),
    "this is the mean of the sentence scores, not the corpus score": lambda s: np.mean(s.apart()),
    "only the last sentence is scored": lambda s: s.on(lambda x: x[-1:]),
    "only the first sentence is scored": lambda s: s.on(lambda x: x[:1]),
    "a repeated sentence is counted only once": lambda s: s.on(dict.fromkeys),
    "an empty hypothesis is skipped, and its reference length with it": lambda s: s.on(
        lambda x: [y for y in x if y[0]] or x
    ),
    "only the first reference is used": _each(lambda segment: segment[:2]),
    "only the last reference is used": _each(lambda segment: (segment[0], segment[-1])),
    "references are cut to the number that every sentence has": lambda s: s.on(
        lambda x: [y[: min(map(len, x))] for y in x]
    ),
    "case is ignored: words are lowercased": lambda s: s.score(lowercase=True),
    "matches are not clipped": _counting(partial(matches, clip=False)),
    "matches are clipped at the sum over the references, not the largest count in one": _counting(
        _pooled
    ),
    "an n-gram matches at most once: sets are used, not counts": _counting(_distinct),
    "each order is matched against its best single reference": _counting(_best_single),
    "n-grams are joined into strings, so that different ones collide": _counting(_joined),
    "each sentence adds at least 1 to an order's denominator": _totalling(
        lambda length, n: max(length - n + 1, 1)
    ),
    "a short sentence adds a negative number to an order's denominator": _totalling(
        lambda length, n: length - n + 1
    ),
    "every order is divided by the number of words, not of n-grams": _totalling(
        lambda length, _: length
    ),
    "the precisions' mean is arithmetic, not geometric": lambda s: (
        s.penalty() * s.precisions.mean()
    ),
    "the precisions are multiplied without the weights 1/N": lambda s: (
        s.penalty() * s.precisions.prod()
    ),
    "the weights are 1/4 whatever the order": lambda s: s.penalty() * s.precisions.prod() ** 0.25,
    "the order is 4, whatever max_order says": lambda s: s.of(order=4),
    "the highest order is left out": lambda s: s.case.order > 1 and s.of(order=s.case.order - 1),
    "an order without a match is skipped, and does not make the score 0": lambda s: (
        s.precisions.any()
        * s.penalty()
        * s.precisions[s.precisions > 0].prod() ** (1 / s.case.order)
    ),
    "orders without n-grams are left out (effective order)": lambda s: s.score(
        effective_order=True
    ),
    "the score is smoothed, by sacrebleu's default method exp": lambda s: s.score(smoothing="exp"),
    "the score is smoothed: 1 is added to the counts of the orders above 1": lambda s: s.score(
        smoothing="add-k"
    ),
}
CONSTANTS: dict[str, Callable[[float, Scored], float]] = {
    "the score is smoothed: {} is added to each order's matches and total": lambda k, s: (
        s.with_counts(np.add(s.counts.matches, k), np.add(s.counts.totals, k))
    ),
    "the score is smoothed: an order without a match counts {}": lambda k, s: (
        s.with_counts([m or k for m in s.counts.matches])
        if all(s.counts.totals) and any(s.counts.matches)
        else math.nan
    ),
    "an order without a match has the precision {}, not 0": lambda k, s: (
        any(s.counts.matches) * s.with_counts([p or k for p in s.precisions], 1)
    ),
    "{} is added to each precision": lambda k, s: s.with_counts(s.precisions + k, 1),
    "precisions are floored at {}": lambda k, s: s.with_counts(np.maximum(s.precisions, k), 1),
    "{} is added to each precision's denominator": lambda k, s: s.with_counts(
        totals=np.add(s.counts.totals, k)
    ),
}
