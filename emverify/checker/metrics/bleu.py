"""The contract of `bleu`, and its known variants."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

import formal
from emverify.checker import notation
from emverify.checker.cases import Kind
from emverify.checker.conventions import Conventions
from emverify.checker.diagnosis import fitted, predicting
from emverify.checker.expected import NOT_ZERO, WRONG, Expected, Numbers
from emverify.checker.function import Function, Pattern, Trial, Variant
from emverify.checker.layouts import Arrays
from emverify.checker.metrics.bleu_case import KINDS, BleuCase, Segment
from emverify.checker.running.outcome import Outcome
from formal.metrics.ngrams import matches, ngrams


@lru_cache(maxsize=256)
def _bleu(case: BleuCase, **options: Any) -> Any:
    texts = case.argument("hypotheses"), case.argument("references")
    return formal.bleu(*texts, max_order=case.order, **options)


@dataclass(frozen=True)
class Scored:
    """A case under the declared conventions, with the pieces that a variant may replace."""

    case: BleuCase
    conventions: Conventions

    def result(self, **options: Any) -> Any:
        declared = {
            "smoothing": self.conventions.bleu_smoothing,
            "reference_length": self.conventions.bleu_reference,
            "effective_order": self.conventions.bleu_effective_order,
            "lowercase": self.conventions.bleu_lowercase,
        }
        return _bleu(self.case, **(declared | options))

    def score(self, **options: Any) -> float:
        return float(self.result(**options).score.evalf(25))

    def on(self, change: Callable[[tuple[Segment, ...]], Any]) -> float:
        segments = tuple(change(self.case.segments))
        return Scored(replace(self.case, segments=segments), self.conventions).score()

    def apart(self) -> list[float]:
        return [self.on(lambda _, s=segment: [s]) for segment in self.case.segments]  # type: ignore[misc]

    @cached_property
    def counts(self) -> Any:
        return self.result().statistics

    def per_order(self, count: Callable[[Any, Any, int], int]) -> Any:
        orders = range(1, self.case.order + 1)
        return np.array([sum(count(s[0], s[1:], n) for s in self.case.segments) for n in orders])

    def with_counts(self, found: Any = None, totals: Any = None, r: float | None = None) -> float:
        found = self.counts.matches if found is None else found
        precisions = np.nan_to_num(np.divide(found, self.counts.totals if totals is None else totals))
        return float(self.penalty(r) * np.exp(np.log(precisions).mean()))

    def penalty(self, r: float | None = None) -> float:
        r = self.counts.reference_length if r is None else r
        return float(min(np.exp(1 - np.divide(r, self.counts.hypothesis_length)), 1))

    def with_length(self, choose: Callable[[int, list[int]], float]) -> float:
        return self.with_counts(r=sum(choose(len(s[0]), [*map(len, s[1:])]) for s in self.case.segments))

    @property
    def precisions(self) -> Any:
        return np.array(self.result().precisions, float)

    @property
    def ratio(self) -> Any:
        """r / c."""
        return np.divide(self.counts.reference_length, self.counts.hypothesis_length)

    @property
    def mean(self) -> float:
        return self.with_counts(r=0)


def _shared(hypothesis: Any, reference: Any, n: int, key: Any = tuple) -> int:
    """Matches against one reference, of n-grams known by `key`."""
    keyed = ([key(gram) for gram in ngrams(t, n).elements()] for t in (hypothesis, reference))
    return matches(next(keyed), list(keyed), 1, clip=True)


def _joined(hypothesis: Any, references: Any, n: int) -> int:
    first, *others = (["".join(g) for g in ngrams(t, n).elements()] for t in (hypothesis, *references))  # type: ignore[arg-type]
    return matches(first, others, 1, clip=True)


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
    "the shortest reference is used for the length, not the closest": lambda s: s.score(reference_length="shortest"),
    "the closest reference is used for the length, not the shortest": lambda s: s.score(reference_length="closest"),
    "a length tie goes to the first reference, not the shorter": lambda s: s.score(reference_length="closest-first"),
    "a length tie goes to the longer reference, not the shorter": lambda s: s.with_length(lambda c, rs: min(rs, key=lambda r: (abs(r - c), -r))),
    "the longest reference is used for the length, not the closest": lambda s: s.with_length(lambda _, rs: max(rs)),
    "the first reference is used for the length, not the closest": lambda s: s.with_length(lambda _, rs: rs[0]),
    "the mean reference length is used, not the closest": lambda s: s.with_length(lambda _, rs: sum(rs) / len(rs)),
    "the brevity penalty is left out": lambda s: s.mean,
    "the brevity penalty is inverted: exp(1 − c/r)": lambda s: s.mean * (np.exp(1 - 1 / s.ratio) if s.ratio > 1 else 1),
    "the brevity penalty is inverted: it punishes long hypotheses": lambda s: s.mean * min(np.exp(1 - 1 / s.ratio), 1),
    "the brevity penalty is inverted: it applies only to long hypotheses": lambda s: s.mean * max(np.exp(1 - s.ratio), 1),
    "the brevity penalty is not capped at 1": lambda s: s.mean * np.exp(1 - s.ratio),
    "the brevity penalty is c/r, not exp(1 − r/c)": lambda s: s.mean * min(1 / s.ratio, 1),
    "this is the mean of the sentence scores, not the corpus score": lambda s: np.mean(s.apart()),
    "only the last sentence is scored": lambda s: s.on(lambda x: x[-1:]),
    "only the first sentence is scored": lambda s: s.on(lambda x: x[:1]),
    "a repeated sentence is counted only once": lambda s: s.on(dict.fromkeys),
    "an empty hypothesis is skipped, and its reference length with it": lambda s: s.on(lambda x: [y for y in x if y[0]] or x),
    "only the first reference is used": _each(lambda segment: segment[:2]),
    "only the last reference is used": _each(lambda segment: (segment[0], segment[-1])),
    "references are cut to the number that every sentence has": lambda s: s.on(lambda x: [y[: min(map(len, x))] for y in x]),
    "case is ignored: words are lowercased": lambda s: s.score(lowercase=True),
    "matches are not clipped": _counting(partial(matches, clip=False)),
    "matches are clipped at the sum over the references, not the largest count in one": _counting(_pooled),
    "an n-gram matches at most once: sets are used, not counts": _counting(_distinct),
    "each order is matched against its best single reference": _counting(lambda h, rs, n: max(_shared(h, r, n) for r in rs)),
    "n-grams are joined into strings, so that different ones collide": _counting(_joined),
    "each sentence adds at least 1 to an order's denominator": _totalling(lambda length, n: max(length - n + 1, 1)),
    "a short sentence adds a negative number to an order's denominator": _totalling(lambda length, n: length - n + 1),
    "every order is divided by the number of words, not of n-grams": _totalling(lambda length, _: length),
    "the precisions' mean is arithmetic, not geometric": lambda s: s.penalty() * s.precisions.mean(),
    "the precisions are multiplied without the weights 1/N": lambda s: s.penalty() * s.precisions.prod(),
    "the weights are 1/4 whatever the order": lambda s: s.penalty() * s.precisions.prod() ** 0.25,
    "the order is 4, whatever max_order says": lambda s: Scored(replace(s.case, order=4), s.conventions).score(),
    "the highest order is left out": lambda s: s.case.order > 1 and Scored(replace(s.case, order=s.case.order - 1), s.conventions).score(),
    "an order without a match is skipped, and does not make the score 0": lambda s: s.precisions.any() * s.penalty() * s.precisions[s.precisions > 0].prod() ** (1 / s.case.order),
    "orders without n-grams are left out (effective order)": lambda s: s.score(effective_order=True),
    "the score is smoothed, by sacrebleu's default method exp": lambda s: s.score(smoothing="exp"),
    "the score is smoothed: 1 is added to the counts of the orders above 1": lambda s: s.score(smoothing="add-k"),
}  # fmt: skip
CONSTANTS: dict[str, Callable[[float, Scored], float]] = {
    "the score is smoothed: {} is added to each order's matches and total": lambda k, s: s.with_counts(np.add(s.counts.matches, k), np.add(s.counts.totals, k)),
    "the score is smoothed: an order without a match counts {}": lambda k, s: s.with_counts([m or k for m in s.counts.matches]) if all(s.counts.totals) and any(s.counts.matches) else math.nan,
    "an order without a match has the precision {}, not 0": lambda k, s: any(s.counts.matches) * s.with_counts([p or k for p in s.precisions], 1),
    "{} is added to each precision": lambda k, s: s.with_counts(s.precisions + k, 1),
    "precisions are floored at {}": lambda k, s: s.with_counts(np.maximum(s.precisions, k), 1),
    "{} is added to each precision's denominator": lambda k, s: s.with_counts(totals=np.add(s.counts.totals, k)),
}  # fmt: skip


class Bleu(Function[BleuCase]):
    @property
    def kinds(self) -> dict[str, list[Kind[BleuCase]]]:
        return KINDS

    def layout(self, case: BleuCase) -> Arrays:
        return Arrays({"score": ()})

    def regime(self, case: BleuCase) -> str:
        scored = Scored(case, self.conventions)
        if self.conventions.precision.depth < scored.ratio < math.inf:
            return "extreme"
        return "ordinary" if all(scored.counts.matches) and case.is_plain else "boundary"

    def expect(self, case: BleuCase) -> Numbers:
        score, precision = Scored(case, self.conventions).score(), self.conventions.precision
        relative = precision.rounding(case.order, math.log(score or 1))
        return Numbers(np.array([score * self.conventions.bleu_scale]), relative, precision.floor)

    def judge(self, case: BleuCase, expected: Expected, outcome: Outcome) -> Trial[BleuCase]:
        """A score that should be 0 is a symptom of its own, so that it hides no other."""
        trial = super().judge(case, expected, outcome)
        if trial.symptom == WRONG and expected.values[0] == 0:
            return replace(trial, verdict=replace(trial.verdict, symptom=NOT_ZERO))
        return trial

    def exact(self, case: BleuCase) -> list[Any]:
        score, scale = Scored(case, self.conventions).result().score, self.conventions.bleu_scale
        return [score if scale == 1 else f"{scale:g}*({score})"]

    def working(self, case: BleuCase) -> str:
        found, totals, c, r = Scored(case, self.conventions).counts
        rows = zip(range(1, case.order + 1), found, totals, strict=True)
        counts = notation.table([("order", "clipped matches", "n-grams"), *rows])
        return f"{counts}\nhypothesis length c = {c}, reference length r = {r}"

    def variants(self, failures: list[Trial[BleuCase]]) -> Iterator[Variant]:
        if failures[0].case.work <= self.patience:
            for message, slip in SLIPS.items():
                yield predicting(message, partial(self._predict, slip))
            for message, change in CONSTANTS.items():
                predict = partial(lambda f, k, case: self._predict(partial(f, k), case), change)
                yield from fitted(message, predict, failures)

    def patterns(self, failures: list[Trial[BleuCase]]) -> Iterator[Pattern]:
        yield Pattern("an order without a match does not make the score 0", _is_not_zero)
        features: dict[str, Callable[[Scored], bool]] = {
            "an order has no match": lambda s: not all(s.counts.matches),
            "an order has no n-gram": lambda s: not all(s.counts.totals),
            "a hypothesis is empty": lambda s: not all(segment[0] for segment in s.case.segments),
        }
        for feature, test in features.items():
            applies = partial(lambda f, trial: f(Scored(trial.case, self.conventions)), test)
            yield Pattern(f"it fails whenever {feature}", applies)

    def _predict(self, slip: Callable[[Scored], Any], case: BleuCase) -> Any:
        return self.conventions.bleu_scale * slip(Scored(case, self.conventions))


def _is_not_zero(trial: Trial[BleuCase]) -> bool:
    return trial.symptom == NOT_ZERO


FUNCTIONS = {"bleu": Bleu}
