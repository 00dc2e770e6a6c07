"""`audit`: is each snapshot of a run the EM step from the one before it?"""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from emverify.auditing.causes import diagnose
from emverify.auditing.report import Audit, Verdict
from emverify.auditing.reported import Truth, judge_reported, read_reported
from emverify.auditing.snapshots import Snapshots, read_snapshots
from emverify.auditing.steps import CAP, Step
from emverify.checker.case import Case
from emverify.checker.conventions import Conventions
from emverify.checker.oracle import Totals
from emverify.checker.precision import PRECISIONS, Mask
from emverify.checker.verbs.em import EM
from emverify.files.trace import Trace, read_trace
from emverify.formal.certified.results import Gain
from emverify.formal.certified.shards import CertifiedSums, Shards, Task
from emverify.formal.certified.trajectory import difference
from emverify.formal.display.progress import Advance, progress_bar
from emverify.formal.models import HMM, PCFG, Corpus, Model
from emverify.formal.models.corpus import words_of
from emverify.formal.numbers.balls import working_precision

PRECISION = 128  # bits. Each E-step starts afresh from exact floats, so radii do not build up.


def audit(
    models: Any,
    corpus: Any,
    *,
    model: Model | None = None,
    words: Sequence[Any] | None = None,
    log_likelihoods: Any = None,
    fixed: Iterable[Any] = (),
    prior: Any = None,
    dtype: Any = None,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Audit:
    """Judge a run's snapshots: an HMM's `(start, trans, emit[, end])`, an .npz path, models, or
    raw tables `{b: {a: probability}}` of a `model`.

    `words` names the columns of `emit`. `log_likelihoods` are the run's own, one for each
    snapshot. `fixed` and `prior` are those of `em_step`. `dtype` is what the run computed in, if
    the snapshots do not show it. `tolerance` replaces the relative error that rounding excuses.
    """
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < 1):
        raise ValueError(f"tolerance must lie between 0 and 1, unlike {tolerance!r}")
    notes: list[str] = []
    models = read_trace(models) if isinstance(models, str | os.PathLike) else models
    if isinstance(models, Trace):
        models, stored, vocabulary, ignored = models
        words = vocabulary if words is None else words
        log_likelihoods = stored if log_likelihoods is None else log_likelihoods
        notes += [f"The archive's array {name!r} was not read." for name in ignored[:10]]
    corpus = Corpus.of(corpus)
    snapshots = read_snapshots(models, corpus, model, None if words is None else list(words), dtype)
    _check_corpus(snapshots, corpus)
    count = len(snapshots.values)
    own, own_dtype = (
        ([], "float64") if log_likelihoods is None else read_reported(log_likelihoods, count)
    )
    run = _Run(snapshots, corpus, fixed, prior, tolerance, n_jobs)
    with (
        progress_bar("audit", count * len(corpus), progress) as advance,
        working_precision(PRECISION),
        np.errstate(all="ignore"),
    ):
        verdicts, scores = zip(*run.judge(advance), strict=True)
        truths = [run.truth(k, score, own_dtype) for k, score in enumerate(scores)] if own else []
        reported = judge_reported(own, truths, snapshots.model, corpus) if own else ()
        steps = tuple(run.with_gain(verdict, scores, reported) for verdict in verdicts[:-1])
    if not steps[0].ok and all(np.array_equal(x, run.values[0]) for x in run.values):
        notes.append("All snapshots are equal: were the arrays copied when they were recorded?")
    return Audit(steps, scores, reported, snapshots.dtype.name, tuple(notes))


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


class _Run:
    """The snapshots, and what was declared about the run."""

    def __init__(
        self,
        snapshots: Snapshots,
        corpus: Corpus,
        fixed: Any,
        prior: Any,
        tolerance: Any,
        jobs: Any,
    ) -> None:
        model, self.tolerance = snapshots.model, tolerance
        self.snapshots, self.corpus, self.values = snapshots, corpus, snapshots.values
        model.pseudo_counts(prior)  # refuse a wrong one as `em_step` does
        declared = {"prior": prior or 0, "fixed": model.conditions(fixed), "grammars": "general"}
        self.conventions = Conventions.of(declared | {"dtype": snapshots.dtype.name})
        self.text = _in_words(model, corpus)
        self.em = EM(Case(model, self.text), self.conventions)
        self.prior, self.precision = self.em.prior, self.conventions.precision
        self.shards = Shards(model, corpus, len(self.values), jobs, chained=False)

    @cached_property
    def off_one(self) -> list[float]:
        """How far from 1 the row sums of each snapshot are."""
        return [float(np.max(abs(self.snapshots.sums(values) - 1))) for values in self.values]

    def judge(self, advance: Advance) -> Iterator[tuple[Any, Any]]:
        """For each snapshot, the verdict on the step from it, and its ln p(c) if it is a model."""
        last, faults = len(self.values) - 1, 0
        least = -self.precision.rounding(0)  # what is left of a 0 that is computed by subtraction
        tasks = {
            k: Task(np.maximum(values, 0) if values.min() < 0 else values, k < last)
            for k, values in enumerate(self.values)
            if np.isfinite(values).all() and (values >= least).all()
        }
        expectations = self.shards.expectations(list(tasks.values()), advance)
        for k in range(last + 1):
            if k not in tasks:
                advance(len(self.corpus))
                yield Verdict(k, "unchecked"), None
                continue
            found = next(expectations)
            verdict = self._verdict(k, found, first=not faults) if k < last else None
            faults += verdict is not None and not verdict.ok
            is_model = self.off_one[k] <= max(CAP, self.tolerance or 0)
            yield verdict, found.log_likelihood if is_model else None

    def _verdict(self, k: int, found: CertifiedSums, *, first: bool) -> Verdict:
        if found.impossible is not None:
            cause = self.shards.error(np.maximum(self.values[k], 0), found.impossible)
            return Verdict(k, "wrong", diagnosis=f"snapshot {k} has no EM step, for {cause}")
        if min(ball.rel_accuracy_bits() for ball in found.counts) < 60:
            raise ValueError(f"the counts of snapshot {k} cannot be enclosed: a cycle is critical")
        model = self.snapshots.model.with_values(np.maximum(self.values[k], 0))
        case = Case(model, self.text, known=Totals(found.deepest[0], found.counts.astype(float)))
        step = Step(self.snapshots, case, self.conventions, self.values[k + 1], self.tolerance)
        step = step if step.is_right else step.forgiving()
        error, limit = (
            step.trial.verdict.error,
            min(step.trial.verdict.tolerance, step.expected.cap),
        )
        if step.is_right:
            return Verdict(k, "right", error, limit)
        diagnosis = diagnose(step, self.corpus.name(found.deepest[1]), thorough=first)
        return Verdict(k, "wrong", error, limit, step.worst(), diagnosis)

    def _storage(self, k: int, epsilon: float = 0) -> float:
        """How far ln p(c) moves when each parameter is rounded, and each row is off 1."""
        events = 2 * float(self.corpus.float_weights @ np.add(self.em.case.lengths, 1))
        return events * (2 * max(self.precision.epsilon, epsilon) + self.off_one[k])

    def _penalty(self, k: int, among: Mask | bool = True) -> float:
        """Σ prior(a,b) · ln q(a|b)."""
        return float(self.prior @ np.log(np.where((self.prior > 0) & among, self.values[k], 1)))

    def truth(self, k: int, score: Any, dtype: str) -> Truth | None:
        """A run with a prior may report the objective, with or without the Dirichlet's constant."""
        if score is None:
            return None
        value, forms = float(score), list[float]()
        if self.prior.any():
            forms = [value + self._penalty(k), value + self._penalty(k) + self._constant]
        size = max((abs(x) for x in (value, *forms) if math.isfinite(x)), default=0)
        precision = max(self.precision, PRECISIONS[dtype], key=lambda one: one.epsilon)
        terms = max(self.em.case.lengths) + len(self.corpus)
        own = min(float(precision.summing(size, terms)), CAP * max(size, 1))
        own = own if self.tolerance is None else self.tolerance * size
        return Truth(value, own + self._storage(k, precision.epsilon), tuple(forms))

    @cached_property
    def _constant(self) -> float:
        free = ~self.em.is_fixed
        totals = self.snapshots.sums((self.prior + 1) * free)
        each = sum(map(math.lgamma, self.prior[free] + 1))
        return float(sum(map(math.lgamma, totals[totals > 0])) - each)

    def with_gain(self, verdict: Verdict, scores: Any, reported: Any) -> Verdict:
        """The verdict with its certified gain, and the cause of a dip that the user can see."""
        k = verdict.step
        if scores[k] is None or scores[k + 1] is None or float(scores[k]) == -math.inf:
            return verdict
        gain = Gain(difference(scores[k + 1], scores[k]))
        dips = gain.sign == "negative" or _reports_dip(reported, k)
        return replace(verdict, gain=gain, dip=self._dip(verdict, float(gain)) if dips else None)

    def _dip(self, verdict: Verdict, gain: float) -> str:
        k = verdict.step
        noise = self._storage(k) + self._storage(k + 1)
        if gain >= -noise:
            return "rounding"
        if not self.prior.any():  # an EM step never loses, so only its rounding can
            return "rounding" if verdict.ok and math.isfinite(gain) else "real"
        live = (self.values[k] > 0) | (self.values[k + 1] > 0)
        bought = self._penalty(k + 1, live) - self._penalty(k, live)
        return "prior" if verdict.ok or gain + bought >= -noise else "real"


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


def _reports_dip(reported: Any, k: int) -> bool:
    """Whether the run's own likelihood falls from snapshot k to the next."""
    values: dict[int, float] = {}
    for at in range(k, min(k + 3, len(reported))):
        if reported[at].status in ("right", "previous"):
            values.setdefault(at - (reported[at].status == "previous"), reported[at].value)
    return bool(values.get(k + 1, math.nan) < values.get(k, math.nan))
