"""The steps, likelihoods and dips of a model that is all tables."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from emverify.auditing.report import NOT_COPIED, StepVerdict
from emverify.auditing.reported import Truth, rounding_of
from emverify.auditing.run import PRECISION
from emverify.auditing.steps import CAP
from emverify.auditing.tables.causes import diagnose
from emverify.auditing.tables.snapshots import Snapshots
from emverify.auditing.tables.step import TableStep
from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.oracle import Totals
from emverify.checker.precision import Mask
from emverify.checker.verbs.em import EM
from emverify.formal.certified.shards import CertifiedSums, Shards, Task
from emverify.formal.display.progress import Advance
from emverify.formal.models import HMM, PCFG, Corpus, Model
from emverify.formal.models.corpus import words_of
from emverify.formal.numbers.balls import working_precision


class TableRun:
    """A `RecordedRun`. Its E-steps are shared out by sentences."""

    def __init__(
        self,
        snapshots: Snapshots,
        corpus: Corpus,
        fixed: Iterable[Any],
        prior: Any,
        tolerance: float | None,
        n_jobs: int | None,
    ) -> None:
        _check_corpus(snapshots, corpus)
        model, self.tolerance, self.dtype = snapshots.model, tolerance, snapshots.dtype
        self.snapshots, self.corpus, self.values = snapshots, corpus, snapshots.values
        model.pseudo_counts(prior)  # refuse a wrong one as `em_step` does
        declared = {"prior": prior or 0, "fixed": model.conditions(fixed), "grammars": "general"}
        self.conventions = Conventions.of(declared | {"dtype": self.dtype})
        self.em = EM(Case(model, _in_words(model, corpus)), self.conventions)
        self.prior, self.precision = self.em.prior, self.conventions.precision
        self.shards = Shards(model, corpus, len(self.values), n_jobs, chained=False)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def off_one(self) -> list[float]:
        """How far from 1 the row sums of each snapshot are."""
        return [float(np.max(abs(self.snapshots.sums(values) - 1))) for values in self.values]

    def judge(self, advance: Advance) -> Iterator[tuple[StepVerdict, arb | None]]:
        last, is_first = len(self) - 1, True
        least = -self.precision.rounding(0)  # what is left of a 0 that is computed by subtraction
        tasks = {
            k: Task(np.maximum(values, 0) if values.min() < 0 else values, k < last)
            for k, values in enumerate(self.values)
            if np.isfinite(values).all() and (values >= least).all()
        }
        expectations = self.shards.expectations(list(tasks.values()), advance)
        for k in range(last + 1):
            verdict = StepVerdict(k, "unchecked")
            if k not in tasks:
                advance(len(self.corpus))
                yield verdict, None
                continue
            with working_precision(PRECISION):
                found = next(expectations)
                verdict = self._verdict(k, found, thorough=is_first) if k < last else verdict
            is_first = is_first and verdict.ok
            is_model = self.off_one[k] <= max(CAP, self.tolerance or 0)
            yield verdict, found.log_likelihood if is_model else None

    def _verdict(self, k: int, found: CertifiedSums, *, thorough: bool) -> StepVerdict:
        values, got = np.maximum(self.values[k], 0), self.values[k + 1]
        if found.impossible is not None:
            cause = self.shards.error(values, found.impossible)
            return StepVerdict(k, "wrong", diagnosis=f"snapshot {k} has no EM step, for {cause}")
        if min(ball.rel_accuracy_bits() for ball in found.counts) < 60:
            raise ValueError(f"the counts of snapshot {k} cannot be enclosed: a cycle is critical")
        (depth, deepest), model = found.deepest, self.snapshots.model.with_values(values)
        case = Case(model, self.em.case.corpus, known=Totals(depth, found.counts.astype(float)))
        step = TableStep(case, self.conventions, got, self.tolerance, self.snapshots)
        step = step.forgiving(keep_zeros=bool(self.prior.any() and not got[values == 0].any()))
        if step.is_right:
            return step.verdict(k)
        return step.verdict(k, diagnose(step, self.corpus.name(deepest), thorough=thorough))

    def _storage(self, k: int) -> float:
        """How far ln p(c) moves when each parameter is rounded, and each row is off 1."""
        return self._events * (2 * self.precision.epsilon + self.off_one[k])

    @cached_property
    def _events(self) -> float:
        return 2 * float(self.corpus.float_weights @ np.add(self.em.case.lengths, 1))

    def _penalty(self, k: int, among: Mask | bool = True) -> float:
        """Σ prior(a,b) · ln q(a|b)."""
        return float(self.prior @ np.log(np.where((self.prior > 0) & among, self.values[k], 1)))

    def truth(self, k: int, score: float, dtype: str) -> Truth:
        """A run with a prior may report the objective, with or without the Dirichlet's constant."""
        forms: tuple[float, ...] = ()
        if self.prior.any():
            forms = score + self._penalty(k), score + self._penalty(k) + self._constant
        terms = max(self.em.case.lengths) + len(self.corpus)
        types = self.dtype, dtype
        own = rounding_of((score, *forms), terms, self._events, types, self.tolerance)
        return Truth(score, own + self._events * self.off_one[k], forms)

    @cached_property
    def _constant(self) -> float:
        free = ~self.em.is_fixed
        totals = self.snapshots.sums((self.prior + 1) * free)
        each = sum(map(math.lgamma, self.prior[free] + 1))
        return float(sum(map(math.lgamma, totals[totals > 0])) - each)

    def sizes(self) -> dict[str, float]:
        weights = self.corpus.float_weights
        return {"sentences": float(weights.sum()), "words": float(weights @ self.em.case.lengths)}

    def dip(self, verdict: StepVerdict, gain: float) -> str:
        k = verdict.step
        noise = self._storage(k) + self._storage(k + 1)
        if gain >= -noise:
            return "rounding"
        if not self.prior.any():  # an EM step never loses, so only its rounding can
            return "rounding" if verdict.ok and math.isfinite(gain) else "real"
        live = (self.values[k] > 0) | (self.values[k + 1] > 0)
        bought = self._penalty(k + 1, live) - self._penalty(k, live)
        return "prior" if verdict.ok or gain + bought >= -noise else "real"

    def notes(self) -> Iterator[str]:
        if all(np.array_equal(values, self.values[0]) for values in self.values):
            yield NOT_COPIED


def _check_corpus(snapshots: Snapshots, corpus: Corpus) -> None:
    """A word that the arrays have no column for is a wrong input, not a wrong step."""
    if not len(corpus):
        raise ValueError("the corpus holds no sentence")
    if not any(map(snapshots.model.length, corpus)):
        raise ValueError("all sentences are empty, so any model would be the EM step")
    if snapshots.in_arrays:
        index = vars(snapshots.model)["word_index"]
        for position in np.flatnonzero(corpus.numbered(index) < 0)[:1]:
            words, ids, offsets = corpus.encoded
            k = int(np.searchsorted(offsets, position, side="right")) - 1
            known = f"the numbers 0 to {len(index) - 1}" if 0 in index else "other words"
            raise ValueError(
                f"{corpus.name(k)} has the word {words[ids[position]]!r}, but the columns of emit"
                f" are {known}"
            )


def _in_words(model: Model, corpus: Corpus) -> Corpus:
    """With each sentence as a tuple of words, which is how a textbook reads it."""
    if not isinstance(model, HMM | PCFG):
        return corpus
    if set(corpus.weights) == {1}:
        return Corpus(list(map(words_of, corpus)))
    weights: dict[Any, Any] = {}
    for x, weight in zip(map(words_of, corpus), corpus.weights, strict=True):
        weights[x] = weights.get(x, 0) + weight
    return Corpus(weights)
