"""Known ways to get BLEU wrong, or to differ from its definition."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from emverify.checker.conventions import Conventions
from emverify.checker.families.bleu.cases import Segment, Tokens, Translations
from emverify.checker.families.bleu.textbook import Scoring
from emverify.checker.family import Pattern, whenever
from emverify.checker.precision import Floats
from emverify.checker.textbook import Change, Variant, instead, vary
from emverify.checker.verbs.variants import round_numbers_below
from emverify.formal.metrics.ngrams import matches, ngrams


def _declaring(**conventions: Any) -> Change:
    return lambda _, declared: replace(declared, **conventions)


def _each(change: Callable[[Segment], Segment]) -> Change:
    return lambda _, segments: list(map(change, segments))


def _best_single(hypothesis: Tokens, references: Sequence[Tokens], n: int) -> int:
    return max(matches(hypothesis, [reference], n, clip=True) for reference in references)


def _joined(hypothesis: Tokens, references: Sequence[Tokens], n: int) -> int:
    def joined(tokens: Tokens) -> list[str]:
        return ["".join(map(str, gram)) for gram in ngrams(tokens, n).elements()]

    return matches(joined(hypothesis), list(map(joined, references)), 1, clip=True)


def _pooled(hypothesis: Tokens, references: Sequence[Tokens], n: int) -> int:
    return matches(hypothesis, [[w for r in references for w in (*r, None)]], n, clip=True)


def _distinct(hypothesis: Tokens, references: Sequence[Tokens], n: int) -> int:
    return sum(any(gram in ngrams(r, n) for r in references) for gram in ngrams(hypothesis, n))


def _apart(scoring: Scoring, name: str) -> Floats:
    """A stage for each segment by itself, under the variants of the stages before it."""
    variants = tuple(v for v in scoring.variants if {name, "segments"}.isdisjoint(v.changes))
    alone = (Translations((segment,), scoring.case.order) for segment in scoring.segments)
    return np.array([getattr(Scoring(case, scoring.declared, variants), name) for case in alone])


def _unmatched(k: float, scoring: Scoring, precisions: Floats) -> Floats:
    return np.where(precisions > 0, precisions, k) if scoring.matches.any() else precisions


def _types(hypothesis: Tokens, references: Sequence[Tokens], n: int) -> int:
    return len(ngrams(hypothesis, n))


VARIANTS = [
    *vary(
        "conventions",
        {
            "the score is on the scale from 0 to 100": _declaring(bleu_scale=100),
            "the shortest reference is used for the length, not the closest": _declaring(
                bleu_reference="shortest"
            ),
            "case is ignored: words are lowercased": _declaring(bleu_lowercase=True),
            "orders without n-grams are left out (effective order)": _declaring(
                bleu_effective_order=True
            ),
            "the score is smoothed, by sacrebleu's default method exp": _declaring(
                bleu_smoothing="exp"
            ),
            "the score is smoothed: 1 is added to the counts of the orders above 1": _declaring(
                bleu_smoothing="add-k"
            ),
        },
    ),
    *vary(
        "segments",
        {
            "only the last sentence is scored": lambda _, x: x[-1:],
            "only the first sentence is scored": lambda _, x: x[:1],
            "a repeated sentence is counted only once": lambda _, x: list(dict.fromkeys(x)),
            "an empty hypothesis is skipped, and its reference length with it": lambda _, x: (
                [segment for segment in x if segment[0]] or x
            ),
            "only the first reference is used": _each(lambda segment: segment[:2]),
            "only the last reference is used": _each(lambda segment: (segment[0], segment[-1])),
            "references are cut to the number that every sentence has": lambda _, x: [
                segment[: min(map(len, x))] for segment in x
            ],
        },
    ),
    Variant(
        "only the first {} sentences are scored",
        {"segments": lambda k, _, segments: segments[:k]},
        lambda case: round_numbers_below(len(case.segments)),
    ),
    *vary(
        "orders",
        {
            "the order is 4, whatever max_order says": instead(range(1, 5)),
            "the highest order is left out": lambda _, orders: orders[:-1],
        },
    ),
    *vary(
        "count_matches",
        {
            "matches are not clipped": instead(partial(matches, clip=False)),
            "matches are clipped at the sum over the references, not the largest count in one": (
                instead(_pooled)
            ),
            "an n-gram matches at most once: sets are used, not counts": instead(_distinct),
            "each order is matched against its best single reference": instead(_best_single),
            "n-grams are joined into strings, so that different ones collide": instead(_joined),
        },
    ),
    Variant(
        "n-gram types are counted, not tokens",
        {"count_matches": instead(_distinct), "count_ngrams": instead(_types)},
    ),
    *vary(
        "count_ngrams",
        {
            "the denominator counts n-gram types, not tokens": instead(_types),
            "each sentence adds at least 1 to an order's denominator": instead(
                lambda hypothesis, _, n: max(len(hypothesis) - n + 1, 1)
            ),
            "a short sentence adds a negative number to an order's denominator": instead(
                lambda hypothesis, _, n: len(hypothesis) - n + 1
            ),
            "every order is divided by the number of words, not of n-grams": instead(
                lambda hypothesis, *_: len(hypothesis)
            ),
        },
    ),
    Variant(
        "the last n-gram of each sentence is left out",
        {
            "count_matches": instead(
                lambda h, rs, n: matches(h[:-1], [r[:-1] for r in rs], n, clip=True)
            ),
            "count_ngrams": instead(lambda hypothesis, _, n: max(len(hypothesis) - n, 0)),
        },
    ),
    Variant(
        "the score is smoothed: {} is added to each order's matches and total",
        {"matches": lambda k, _, found: found + k, "totals": lambda k, _, totals: totals + k},
    ),
    Variant(
        "the score is smoothed: an order without a match counts {}",
        {"matches": lambda k, _, found: np.where((found == 0) & found.any(), k, found)},
    ),
    Variant("{} is added to each precision", {"used": lambda k, _, p: p + k * p.all()}),
    Variant("{} is added to each precision's denominator", {"totals": lambda k, _, t: t + k}),
    *vary(
        "used",
        {
            "an order without a match has the precision {}, not 0": _unmatched,
            "{} is added to each precision": lambda k, _, precisions: precisions + k,
            "precisions are floored at {}": lambda k, _, precisions: np.maximum(precisions, k),
            "the sentences' precisions are averaged: counts are not pooled": lambda s, _: _apart(
                s, "used"
            ).mean(axis=0),
            "an order without a match is skipped, and does not make the score 0": lambda _, p: (
                np.where(p > 0, p, p.any())
            ),
        },
    ),
    Variant(
        "an order without a match is skipped, and does not make the score 0",
        {"used": lambda _, p: p[p > 0] if p.any() else p},
    ),
    *vary(
        "mean",
        {
            "the precisions' mean is arithmetic, not geometric": lambda s, _: s.used.mean(),
            "the precisions are multiplied without the weights 1/N": lambda s, _: s.used.prod(),
            "the weights are 1/4 whatever the order": lambda s, _: s.used.prod() ** 0.25,
        },
    ),
    *vary(
        "choose_length",
        {
            "a length tie goes to the first reference, not the shorter": instead(
                lambda c, lengths: min(lengths, key=lambda r: abs(r - c))
            ),
            "a length tie goes to the longer reference, not the shorter": instead(
                lambda c, lengths: min(lengths, key=lambda r: (abs(r - c), -r))
            ),
            "the longest reference is used for the length, not the closest": instead(
                lambda _, lengths: max(lengths)
            ),
            "the first reference is used for the length, not the closest": instead(
                lambda _, lengths: lengths[0]
            ),
            "the mean reference length is used, not the closest": instead(
                lambda _, lengths: np.mean(lengths)
            ),
            "the lengths of all references are summed": instead(lambda _, lengths: sum(lengths)),
        },
    ),
    *vary(
        "penalty",
        {
            "the brevity penalty is left out": instead(1),
            "the brevity penalty is inverted: exp(1 − c/r)": lambda s, _: (
                np.exp(1 - 1 / s.ratio) if s.ratio > 1 else 1
            ),
            "the brevity penalty is inverted: it punishes long hypotheses": lambda s, _: min(
                np.exp(1 - 1 / s.ratio), 1
            ),
            "the brevity penalty is inverted: it applies only to long hypotheses": lambda s, _: max(
                np.exp(1 - s.ratio), 1
            ),
            "the brevity penalty is not capped at 1": lambda s, _: np.exp(1 - s.ratio),
            "the brevity penalty is c/r, not exp(1 − r/c)": lambda s, _: min(1 / s.ratio, 1),
        },
    ),
    *(
        Variant(
            "a brevity penalty is taken for each sentence, not once for the corpus",
            {"penalty": partial(lambda pool, scoring, _: pool(_apart(scoring, "penalty")), pool)},
        )
        for pool in (np.mean, np.prod, lambda x: np.exp(np.log(x).mean()), lambda x: x[-1])
    ),
    Variant(
        "this is the mean of the sentence scores, not the corpus score",
        {"score": lambda scoring, _: _apart(scoring, "score").mean()},
    ),
]


def _counts(case: Translations) -> Scoring:
    return Scoring(case, Conventions())


PATTERNS = [
    Pattern(
        "an order without a match does not make the score 0",
        lambda trial: trial.got is not None and trial.expected.values[0] == 0 < trial.got[0],
    ),
    whenever("an order has no match", lambda case: not _counts(case).matches.all()),
    whenever("an order has no n-gram", lambda case: not _counts(case).totals.all()),
    whenever("every hypothesis is empty", lambda case: not any(s[0] for s in case.segments)),
    whenever("a hypothesis is empty", lambda case: not all(s[0] for s in case.segments)),
]
